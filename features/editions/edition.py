"""An edition's state, made by applying its own events in order. Pure."""

import re
from dataclasses import dataclass, field
from typing import Any

from watchline.features.editions.events import (
    NOT_RUN,
    EditionAsked,
    EditionDecided,
    EditionJudged,
    EditionNoted,
    EditionPayload,
    EditionPublished,
    EditionReopened,
    EditionStarted,
    EditionStepDone,
    Movement,
    Phase,
    Story,
    Verdict,
    Work,
)
from watchline.features.editions.front_matter import digest

REJECTED = "REJECTED"

_NOTHING = Work()


def merged(work: Work, more: Work) -> Work:
    changes = {
        name: getattr(work, name) | value if isinstance(value, dict) else value
        for name, value in more
        if value != getattr(_NOTHING, name)
    }
    return work.model_copy(update=changes | {"notes": tuple(dict.fromkeys(work.notes + more.notes))})


@dataclass
class Edition:
    persona: str
    date: str
    started: EditionStarted | None = None
    work: Work = _NOTHING
    prep: "Edition | None" = None
    """In the finalise phase, the edition as its prep phase left it."""
    done: dict[str, str] = field(default_factory=dict)
    """The finished steps of this phase, each with the digest of the texts that it read."""
    pending: dict[str, EditionAsked] = field(default_factory=dict)
    answers: dict[str, EditionDecided] = field(default_factory=dict)
    noted: dict[str, dict[str, Any]] = field(default_factory=dict)
    published: EditionPublished | None = None
    has_judged: bool = False

    def apply(self, event: EditionPayload) -> None:
        match event:
            case EditionStarted():
                self._begin(event)
            case EditionStepDone():
                self.work = merged(self.work, event.work)
                self.done[event.step] = event.read
                self.pending.clear()
            case EditionReopened():
                self.work = merged(self.work, event.work)
                self.done = {step: read for step, read in self.done.items() if step not in event.steps}
                self.answers = {name: one for name, one in self.answers.items() if name not in event.questions}
                self.pending.clear()
            case EditionAsked():
                self.pending[event.question] = event
                self.answers.pop(event.question, None)
            case EditionDecided():
                self.answers[event.question] = event
                asked = self.pending.pop(event.question, None)
                if asked and any(one.ends and one.name == event.choice for one in asked.choices):
                    self.pending.clear()
            case EditionJudged():
                self.has_judged = True
            case EditionNoted():
                self.noted[event.key] = event.value
            case EditionPublished():
                self.published = event

    def _begin(self, event: EditionStarted) -> None:
        if event.phase != "finalise":
            self.prep, self.answers, self.noted, self.has_judged = None, {}, {}, False
        elif self.started and self.started.phase == "prep":
            self.prep = Edition(self.persona, self.date, self.started, self.work, noted=self.noted)
        # Restarting the finalise phase keeps the current texts, since the editor may have worked on them.
        texts = {"body": self.work.body, "post": self.work.post, "disclosure": self.work.disclosure}
        carried = self.prep.work.model_copy(update={"verdicts": {}, "rounds": {}, **texts}) if self.prep else _NOTHING
        self.started, self.work = event, merged(carried, Work(notes=event.notes))
        self.done, self.pending, self.published = {"0": ""}, {}, None

    @property
    def start(self) -> EditionStarted:
        assert self.started, "a step ran before its edition began"
        return self.started

    @property
    def phase(self) -> Phase:
        return self.start.phase

    @property
    def is_roundup(self) -> bool:
        """Whether the edition is made of starred items or a view's items, which need no scoring and no review."""
        return bool(self.started and self.started.picks)

    @property
    def has_map(self) -> bool:
        return not self.is_roundup and self.noted.get("has-map", {}).get("value", True)

    @property
    def number(self) -> int:
        """The issue number. The one in the title wins, since the editor may have changed it there."""
        return int(title[1]) if (title := re.search(r"(?m)^# Issue (\d{1,9}):", self.work.body)) else self.start.number

    @property
    def is_finished(self) -> bool:
        """Whether this phase's last step is done."""
        return "17" in self.done

    @property
    def fresh(self) -> dict[str, Story]:
        """The stories that this phase has to work on."""
        return {key: story for key, story in self.work.stories.items() if story.late == bool(self.prep)}

    @property
    def failed_sources(self) -> list[str]:
        searched = ["news-search"] if any(one.failure for one in self.work.backing.values()) else []
        return [name for name, reading in self.work.readings.items() if reading.rung == "none"] + searched

    @property
    def failed_tier_1(self) -> list[str]:
        return [name for name, reading in self.work.readings.items() if (reading.tier, reading.rung) == (1, "none")]

    @property
    def movements(self) -> tuple[Movement, ...]:
        return self.work.map.movements if self.work.map else ()

    @property
    def moved_the_map(self) -> bool:
        """Whether this phase edited the map."""
        update = self.work.map
        return bool(update and update.status == "mutated" and not (self.prep and self.prep.work.map == update))

    def is_kept(self, key: str) -> bool:
        score = self.work.scores.get(key)
        return score is not None and (len(score.actions) >= 2 if score.kept is None else score.kept)

    def is_weak(self, key: str) -> bool:
        return key in self.work.backing and self.work.backing[key].tag == "WEAK_ATTRIBUTION"

    @property
    def shortlist(self) -> dict[str, Story]:
        """The stories of this phase that may become a full item or change the map."""
        return {key: story for key, story in self.fresh.items() if self.is_kept(key) and not self.is_weak(key)}

    @property
    def chosen(self) -> list[str]:
        """The keys of the stories that the editor wants in the edition, best first."""
        takes = self.work.takes
        return [key for key in self.work.ranking if key in takes and takes[key].outcome in ("agree", "adjust", "keep")]

    def verdict(self, gate: str, text: str | None = None) -> Verdict:
        """A gate's verdict. If `text` is not the text that the gate read, the verdict is NOT RUN."""
        found = self.work.verdicts.get(gate) or Verdict(verdict=NOT_RUN)
        if text is not None and found.digest and found.digest != digest(text):
            return Verdict(verdict=NOT_RUN, note=f"its {found.verdict} is void: the text has been edited since")
        return found

    def is_rejected_by(self, *gates: str) -> bool:
        return any(self.verdict(gate, self.work.body).verdict == REJECTED for gate in gates)
