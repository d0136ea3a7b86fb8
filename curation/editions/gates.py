"""The one runner of the gates in `gates.toml`: the judge reads the text, or the editor does, or it is NOT RUN."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from watchline.consumers.judge.protocol import Question
from watchline.curation.editions import briefing
from watchline.curation.editions.desk import Desk
from watchline.curation.editions.edition import REJECTED
from watchline.curation.editions.folder import live_file
from watchline.curation.editions.front_matter import digest
from watchline.curation.editions.questions import Query, choice, needed
from watchline.events.editions import NOT_RUN, EditionDecided, Verdict
from watchline.events.text import plain

OVERRIDDEN = "PASS_WITH_AUTHOR_OVERRIDES"
NO_JUDGE = "there was no judge, and the editor did not stand in"


class Gate(BaseModel, frozen=True, extra="forbid", alias_generator=lambda name: name.replace("_", "-")):
    name: str
    heading: str
    rubric: str
    passes: tuple[str, ...]
    fails: str
    label: str = "VERDICT"
    scales: dict[str, tuple[str, ...]] = {}
    scales_label: str = ""
    fails_on: tuple[str, ...] = ()
    scales_decide: bool = False
    rounds: int = 1
    then: Literal["report", "ask"] = "report"
    may_reject: bool = False

    @property
    def shape(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            "findings": (list[str], Field(description="One for each fault; none if it has none."))
        }
        fields |= {_field(name): (Literal[values], ...) for name, values in self.scales.items()}
        fields |= {} if self.scales_decide else {"verdict": (Literal[(*self.passes, self.fails)], ...)}
        return create_model(self.name.title().replace("-", "") + "Gate", **fields)


@cache
def named(name: str) -> Gate:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return Gate.model_validate(tables.get(tables[name].pop("like", name)) | tables[name] | {"name": name})


def weigh(desk: Desk, gate: Gate, text: str, context: Mapping[str, str] = {}, found: Sequence[str] = ()) -> Verdict:
    """`found` is what software has found already. It fails the gate by itself, and nobody is asked."""
    if found:
        return Verdict(verdict=gate.fails, digest=digest(text), by="rules", findings=tuple(found))
    if not desk.judge:
        return _by_editor(desk, gate, text)
    if (size := len(text) + sum(map(len, context.values()))) > desk.judge.settings.context_chars:
        return Verdict(verdict=NOT_RUN, note=f"it would have to read {size} characters; raise judge.context-chars")
    instructions = f"You review a text before it is published.\n{gate.rubric.strip()}\n{briefing.voice(desk.persona)}"
    said = desk.consult(Question(instructions, {"text": text, **context}, gate.shape)).model_dump()
    scales = {name: said[_field(name)] for name in gate.scales}
    return _verdict(gate, text, desk.judge.model, said.get("verdict", gate.passes[0]), scales, said["findings"])


def exhausted(verdict: Verdict) -> Verdict:
    return verdict.model_copy(update={"verdict": REJECTED, "note": "REJECTED_REASON: critic-loop-exhausted"})


def overridden(verdict: Verdict, reason: str) -> Verdict:
    return verdict.model_copy(update={"verdict": OVERRIDDEN, "note": plain(reason)})


def _field(scale: str) -> str:
    return scale.lower().replace("-", "_")


def _verdict(gate: Gate, text: str, by: str, said: str, scales: dict[str, str], findings: Sequence[str]) -> Verdict:
    verdict = gate.fails if any(value in gate.fails_on for value in scales.values()) else said
    listed = tuple(filter(None, map(plain, findings)))
    return Verdict(verdict=verdict, digest=digest(text), by=by, scales=scales, findings=listed)


def _by_editor(desk: Desk, gate: Gate, text: str) -> Verdict:
    lines = ["There is no judge to run the review gates. Will you stand in for it?"]
    choices = [choice("myself", "Ask me for each verdict"), choice("skip", f"Mark them {NOT_RUN}")]
    if desk.ask(Query("gates", lines, choices)).choice == "skip":
        return Verdict(verdict=NOT_RUN, note=NO_JUDGE)

    def scales_of(answer: EditionDecided) -> dict[str, str]:
        given = {name: answer.words.get(name.lower(), values[0]).lower() for name, values in gate.scales.items()}
        for name in (name for name, value in given.items() if value not in gate.scales[name]):
            raise ValueError(f"{name.lower()}: write one of {', '.join(gate.scales[name])}")
        return given

    is_post = gate.name.startswith("post-")
    path = (
        desk.map_file.with_suffix(".md")
        if gate.name == "map-critic"
        else live_file(desk, "post" if is_post else "body")
    )
    ratings = [needed(name.lower(), ", ".join(values), values[0]) for name, values in gate.scales.items()]
    choices = [
        choice("pass", gate.passes[0], *ratings),
        choice("fail", gate.fails, needed("findings", "what is wrong"), *ratings),
        choice("skip", NOT_RUN),
    ]
    lines = [f"{gate.heading}{f' ({gate.name})' * is_post}: read {path}", " ".join(gate.rubric.split())]
    answer = desk.ask(Query(gate.name, lines, choices, digest(text), scales_of))
    if answer.choice == "skip":
        return Verdict(verdict=NOT_RUN, note=NO_JUDGE)
    said = gate.passes[0] if answer.choice == "pass" else gate.fails
    return _verdict(gate, text, "the editor", said, scales_of(answer), answer.words.get("findings", "").splitlines())
