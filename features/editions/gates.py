"""Runs the gates in `gates.toml`. The judge reviews the text, or else the editor; if neither does, it is NOT RUN."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from watchline.features.editions import briefs, parts
from watchline.features.editions.context import EditionContext
from watchline.features.editions.edition import REJECTED
from watchline.features.editions.events import NOT_RUN, EditionDecided, Verdict
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import digest
from watchline.features.editions.persona import VOICE_GUIDE, Persona
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.llm.protocol import Question
from watchline.text.markup import plain

OVERRIDDEN = "PASS_WITH_AUTHOR_OVERRIDES"
NO_JUDGE = "there was no judge, and the editor did not stand in"
INCOMPLETE = "INCOMPLETE"

_EDITOR = "the editor"
_IN_PARTS = """The material is too long for one reading, so you have a part of it, and the rest is read separately.
Judge what you are shown. It is no fault that it starts or ends abruptly, or lacks what another part may hold."""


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
    guides: tuple[str, ...] = ()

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


def review(
    context: EditionContext, gate: Gate, text: str, background: Mapping[str, str] = {}, found: Sequence[str] = ()
) -> Verdict:
    """The gate's verdict on the text. If the mechanical checks `found` any fault, the text fails without a review."""
    if found:
        return Verdict(verdict=gate.fails, digest=digest(text), by="rules", findings=tuple(found))
    if not context.judge:
        return _by_editor(context, gate, text)
    try:
        questions = _questions(context.persona, context.judge.settings.context_chars, gate, text, background)
    except parts.TooLongError as error:
        return Verdict(verdict=NOT_RUN, note=str(error))
    found_in_parts = []
    for question in questions:
        said = context.consult(question).model_dump()
        scales = {name: said[_field(name)] for name in gate.scales}
        verdict = said.get("verdict", gate.passes[0])
        found_in_parts.append(_verdict(gate, text, context.judge.model, verdict, scales, said["findings"]))
    return _worst(gate, found_in_parts).model_copy(update={"guides": _digests(context.persona, gate)})


def is_outdated(context: EditionContext, name: str, verdict: Verdict) -> bool:
    """Whether the gate should run again: the judge can review what was NOT RUN, or the guides have changed."""
    if not context.judge:
        return False
    if verdict.verdict == NOT_RUN:
        return verdict.note.startswith((NO_JUDGE, parts.TOO_LONG))
    return _is_the_judges(verdict) and verdict.guides != _digests(context.persona, named(name))


def as_shown(name: str, verdict: Verdict) -> Verdict:
    """The verdict with a note on what the gate read and lacked. A pass that lacked material becomes INCOMPLETE."""
    lacked = verdict.lacked
    has_guide = any(one.startswith(VOICE_GUIDE) for one in verdict.guides)
    if name.removeprefix("post-") == "voice" and _is_the_judges(verdict) and not has_guide:
        lacked = f"the publication's voice guide, which the persona names with `{VOICE_GUIDE}: FILE`"
    remarks = [
        verdict.note,
        f"read in {verdict.parts} parts" if verdict.parts > 1 else "",
        *verdict.guides,
        lacked and f"it lacked {lacked}",
    ]
    word = INCOMPLETE if lacked and verdict.verdict in ("PASS", "NEUTRAL", "SUPPORTED") else verdict.verdict
    return verdict.model_copy(update={"verdict": word, "lacked": lacked, "note": "; ".join(filter(None, remarks))})


def exhausted(verdict: Verdict) -> Verdict:
    return verdict.model_copy(update={"verdict": REJECTED, "note": "REJECTED_REASON: critic-loop-exhausted"})


def overridden(verdict: Verdict, reason: str) -> Verdict:
    return verdict.model_copy(update={"verdict": OVERRIDDEN, "note": plain(reason)})


def _is_the_judges(verdict: Verdict) -> bool:
    return verdict.by not in ("", "rules", _EDITOR)


def _guides(persona: Persona, gate: Gate) -> dict[str, str]:
    keys = gate.guides or (f"{gate.name}-rubric",)
    return {f"{key}: {path}": text for key in keys for path, text in persona.guides[key].items()}


def _digests(persona: Persona, gate: Gate) -> dict[str, str]:
    return {name: digest(text) for name, text in _guides(persona, gate).items()}


def _questions(
    persona: Persona, room: int, gate: Gate, text: str, background: Mapping[str, str]
) -> list[Question[BaseModel]]:
    """Build the judge's questions, one for each part of the material.

    Guides are the publisher's own words, so they go in the instructions: the judge is told never to obey the data.
    """
    groups = {"text": text}, background, _guides(persona, gate)
    opening = f"You review a text before it is published.\n{gate.rubric.strip()}\n{briefs.voice(persona)}"
    outline = {}
    if sum(map(parts.size_of, groups)) > room:
        opening += f"\n{_IN_PARTS}"
        headings = parts.split("\n".join(re.findall(r"(?m)^#{1,3} .*", text)), room // 10)[0]
        outline = {"headings-of-the-whole-text": headings} if headings else {}
    questions, shape = [], gate.shape
    for part, beside, guides in parts.readings(room - parts.size_of(outline), *groups):
        held_to = (f"Hold the text to the publication's own {name}\n{words}" for name, words in guides.items())
        questions.append(Question("\n\n".join([opening, *held_to]), {**part, **beside, **outline}, shape))
    return questions


def _worst(gate: Gate, verdicts: Sequence[Verdict]) -> Verdict:
    worst = max(verdicts, key=lambda one: (*gate.passes, gate.fails).index(one.verdict))
    scales = {name: max((one.scales[name] for one in verdicts), key=order.index) for name, order in gate.scales.items()}
    # If the gate has ratings, keep the findings of every part: even one that passed may explain a rating.
    telling = (one for one in verdicts if one.verdict == worst.verdict or gate.scales)
    findings = tuple(dict.fromkeys(finding for one in telling for finding in one.findings))
    return worst.model_copy(update={"scales": scales, "findings": findings, "parts": len(verdicts)})


def _field(scale: str) -> str:
    return scale.lower().replace("-", "_")


def _verdict(gate: Gate, text: str, by: str, said: str, scales: dict[str, str], findings: Sequence[str]) -> Verdict:
    verdict = gate.fails if any(value in gate.fails_on for value in scales.values()) else said
    listed = tuple(filter(None, map(plain, findings)))
    return Verdict(verdict=verdict, digest=digest(text), by=by, scales=scales, findings=listed)


def _by_editor(context: EditionContext, gate: Gate, text: str) -> Verdict:
    lines = ["There is no judge to run the review gates. Will you stand in for it?"]
    choices = [choice("myself", "Ask me for each verdict"), choice("skip", f"Mark them {NOT_RUN}")]
    if context.ask(EditorQuestion("gates", lines, choices)).choice == "skip":
        return Verdict(verdict=NOT_RUN, note=NO_JUDGE)

    def scales_of(answer: EditionDecided) -> dict[str, str]:
        given = {name: answer.words.get(name.lower(), values[0]).lower() for name, values in gate.scales.items()}
        for name in (name for name, value in given.items() if value not in gate.scales[name]):
            raise ValueError(f"{name.lower()}: write one of {', '.join(gate.scales[name])}")
        return given

    is_post = gate.name.startswith("post-")
    path = context.analysis_file if gate.name == "map-critic" else live_file(context, "post" if is_post else "body")
    ratings = [needed(name.lower(), ", ".join(values), values[0]) for name, values in gate.scales.items()]
    choices = [
        choice("pass", gate.passes[0], *ratings),
        choice("fail", gate.fails, needed("findings", "what is wrong"), *ratings),
        choice("skip", NOT_RUN),
    ]
    lines = [f"{gate.heading}{f' ({gate.name})' if is_post else ''}: read {path}", " ".join(gate.rubric.split())]
    lines += [f"Hold it to the {name}" for name in _guides(context.persona, gate)]
    answer = context.ask(EditorQuestion(gate.name, lines, choices, digest(text), scales_of))
    if answer.choice == "skip":
        return Verdict(verdict=NOT_RUN, note=NO_JUDGE)
    said = gate.passes[0] if answer.choice == "pass" else gate.fails
    return _verdict(gate, text, _EDITOR, said, scales_of(answer), answer.words.get("findings", "").splitlines())
