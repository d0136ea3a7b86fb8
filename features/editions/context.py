"""What a step works with: the edition, the editor and the judge.

Every answer is logged, and is taken from the log when it is asked for again. So an interrupted step can run again
from its start without repeating a question or a paid request.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Protocol

from watchline.app.application import Watchline
from watchline.events.errors import FileError
from watchline.events.limits import Limits
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import (
    EditionAsked,
    EditionDecided,
    EditionJudged,
    EditionNoted,
    EditionReopened,
    Verdict,
    Work,
)
from watchline.features.editions.journal import Journal
from watchline.features.editions.persona import Persona
from watchline.features.editions.questions import EditorQuestion
from watchline.features.editions.settings import EditionSettings, TieredSource
from watchline.features.editions.wardley.owm import Map, parse
from watchline.features.llm.client import Judge
from watchline.features.llm.protocol import Question, Shape
from watchline.system.typed_files import read_text

_TURNED_DOWN = "That answer cannot be used: "


class EditionHeldError(Exception):
    """The edition cannot go on until the editor does something. This is not a failure: the command exits 3."""


class RestartError(Exception):
    """The step's input has changed, so the pipeline must choose the next step again."""


class Editor(Protocol):
    def __call__(self, asked: EditionAsked, before: EditionDecided | None) -> EditionDecided | None:
        """Answer the question, or return None to leave it waiting. `before` is an answer that was just refused."""


@dataclass
class EditionContext:
    app: Watchline
    root: Path
    settings: EditionSettings
    persona: Persona
    journal: Journal
    edition: Edition
    sources: Sequence[TieredSource]
    check_feeds: Callable[[Sequence[str]], dict[str, str]]
    """Checks the feeds with these ids and records their items. Returns the reason for each that failed."""
    editor: Editor
    judge: Judge | None
    limits: Limits
    offline: bool = False
    allow_private: bool = False

    @property
    def work(self) -> Work:
        return self.edition.work

    @property
    def map_file(self) -> Path:
        return self.root / self.settings.map

    @property
    def analysis_file(self) -> Path:
        return self.map_file.with_suffix(".md")

    @property
    def inbox(self) -> Path:
        return self.root / self.settings.inbox

    @property
    def landscape(self) -> Map:
        if not self.map_file.exists():
            raise FileError(self.map_file, None, "the map is missing; put it back, or correct edition.map")
        return parse(read_text(self.map_file), self.map_file)

    @property
    def folder(self) -> Path:
        return self.persona.drafts / self.edition.date

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.edition.date}{ending}"

    @property
    def key(self) -> dict[str, Any]:
        return {"persona": self.edition.persona, "date": self.edition.date}

    def consult(self, question: Question[Shape]) -> Shape:
        if question.hash not in self.journal.judged:
            assert self.judge, "a step consulted a judge that it had not looked for"
            answer = self.judge.ask(question)
            value = answer.value.model_dump(mode="json")
            self.journal.record(EditionJudged(**self.key, prompt_hash=question.hash, model=answer.model, answer=value))
        return question.shape.model_validate(self.journal.judged[question.hash])

    def once(self, key: str, find: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The value noted under the key. `find` is called only if there is none yet."""
        if key not in self.edition.noted:
            self.note(key, find())
        return self.edition.noted[key]

    def note(self, key: str, value: dict[str, Any]) -> None:
        if self.edition.noted.get(key) != value:
            self.journal.record(EditionNoted(**self.key, key=key, value=value))

    def reopen(
        self, reason: str, *, steps: Sequence[str] = (), questions: Sequence[str] = (), work: Work | None = None
    ) -> None:
        details: dict[str, Any] = {"steps": steps, "questions": questions, "work": work or Work()}
        self.journal.record(EditionReopened(**self.key, reason=reason, **details))

    def record_verdict(self, gate: str, verdict: Verdict) -> None:
        """Record a verdict before the editor is asked about it. Otherwise `status` would show the gate as NOT RUN."""
        if self.work.verdicts.get(gate) != verdict:
            self.reopen("a gate waits for the editor", work=Work(verdicts={gate: verdict}))

    def restart(self, reason: str, *questions: str, steps: Sequence[str] = ()) -> NoReturn:
        """Forget the answers to these questions, reopen these steps, and leave the current step."""
        self.reopen(reason, steps=steps, questions=questions)
        raise RestartError

    def ask(self, query: EditorQuestion) -> EditionDecided:
        return self.ask_all([query])[query.id]

    def ask_all(self, queries: Sequence[EditorQuestion]) -> dict[str, EditionDecided]:
        """Return the answers by question id. The questions wait together, so the editor can answer them all at once.

        An answer is missing only if the editor chose one that ends the batch, such as "skip all that are left".
        """
        while open_ones := self._unanswered(queries):
            turned_down = {query.id: self.edition.answers.get(query.id) for query, _ in open_ones}
            asked = [self._asked(query, problem) for query, problem in open_ones]
            self.journal.record(*(one for one in asked if self.edition.pending.get(one.question) != one))
            for one, (query, problem) in zip(asked, open_ones, strict=True):
                if answer := self.editor(one, turned_down[query.id] if problem else None):
                    self.journal.record(answer)
                    break
            else:
                raise EditionHeldError
        return {query.id: answer for query in queries if (answer := self._answer(query))}

    def _answer(self, query: EditorQuestion) -> EditionDecided | None:
        answer = self.edition.answers.get(query.id)
        fits = answer and answer.about == query.about and any(one.name == answer.choice for one in query.choices)
        return answer if fits else None

    def _unanswered(self, queries: Sequence[EditorQuestion]) -> list[tuple[EditorQuestion, str]]:
        """The questions still to ask, each with the reason why its last answer was refused, if one was."""
        wrong, missing, ended = [], [], False
        for query in queries:
            if not (answer := self._answer(query)):
                missing.append((query, ""))
                continue
            ended = ended or any(one.ends and one.name == answer.choice for one in query.choices)
            try:
                query.check(answer)
            except ValueError as error:
                wrong.append((query, str(error)))
        still_wrong = [one for one in missing if self._problem(one[0])]
        return wrong + (still_wrong if ended else missing)

    def _problem(self, query: EditorQuestion) -> str:
        """Why the last answer to a waiting question was turned down."""
        waiting = self.edition.pending.get(query.id)
        last = waiting.lines[-1] if waiting and waiting.about == query.about else ""
        return last.removeprefix(_TURNED_DOWN) if last.startswith(_TURNED_DOWN) else ""

    def _asked(self, query: EditorQuestion, problem: str) -> EditionAsked:
        problem = problem or self._problem(query)
        lines = (*filter(None, query.lines), *([_TURNED_DOWN + problem] if problem else []))
        return EditionAsked(**self.key, question=query.id, about=query.about, lines=lines, choices=tuple(query.choices))
