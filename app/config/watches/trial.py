"""Testing a user's checker against the contract. It runs the checker, and records nothing."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from watchline.events import times
from watchline.events.checks import Request
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.events.sources import Source, Watch
from watchline.producers.files import File
from watchline.producers.http.api import Api
from watchline.producers.http.spacing import LocalSpacing
from watchline.producers.source_type import AnyFields, Increment, SourceQuery
from watchline.producers.types import executable
from watchline.system.http.client import Client
from watchline.system.secrets import Secrets

_BUG = re.compile(r"\b(Attribute|Name|Type|Import|ModuleNotFound|Syntax|UnboundLocal|Index)Error\b")
_ROUNDS = 4


class TrialFinding(NamedTuple):
    check: str
    result: Literal["ok", "failed", "not run"]
    detail: str


class _CheckerRun(NamedTuple):
    lines: int
    answer: Increment | None
    detail: str
    is_broken: bool = False


class CheckerTrial:
    def __init__(self, folder: Path, name: str, credentials: tuple[str, ...], limits: Limits) -> None:
        self._folder, self._name, self._credentials, self._limits = folder, name, credentials, limits

    def findings(self, example: Mapping[str, Any], since: int) -> Iterator[TrialFinding]:
        plausible, nonsense = self._run(example, since), self._run({"nonsense": [None, "--help"]}, since)
        for check, run in (("a plausible entry", plausible), ("a nonsense entry", nonsense)):
            yield TrialFinding(check, "failed" if run.is_broken else "ok", run.detail)
        counts = {plausible.lines, nonsense.lines}
        detail = "" if counts == {1} else f"it printed {plausible.lines} and {nonsense.lines}; write all else to stderr"
        yield TrialFinding("one line out", "ok" if counts == {1} else "failed", detail)
        yield TrialFinding("a watermark that advances", *self._advances(example, since, plausible))

    def _advances(
        self, example: Mapping[str, Any], first: int, run: _CheckerRun
    ) -> tuple[Literal["ok", "failed", "not run"], str]:
        """Test that the watermark advances, by passing each answer's watermark back to the checker as a check would."""
        since, seen = first, set[tuple[str, str]]()
        for _ in range(_ROUNDS):
            if not (answer := run.answer):
                return "not run", "it gave no clean or dirty result; give it real values as KEY=VALUE, and --credential"
            now, reported = (
                times.micros(times.stamp(times.now())),
                {(entry.title, entry.hash) for entry in answer.entries},
            )
            reached = now if answer.advance_to is None else answer.advance_to
            if not answer.complete:
                return "failed", "it holds its watermark; a prefix that was seen whole is complete: give its advance_to"
            if reached > now + 60 * times.MICROS:
                return "failed", f"its advance_to, {times.epoch_text(reached)}, is in the future"
            if reached < since or (reached == since and (reported or since == first)):
                return "failed", f"given {times.epoch_text(since)}, it answers {times.epoch_text(reached)}"
            if reported and reported <= seen:
                return "failed", "it reports the same activity again after its watermark has passed it"
            if not reported and since > first:
                break
            since, seen = reached, seen | reported
            run = self._run(example, since)
        return "ok", f"from {times.epoch_text(first)} to {times.epoch_text(since)}"

    def _run(self, fields: Mapping[str, Any], since: int) -> _CheckerRun:
        watch = Watch(type=self._name, fields=dict(fields), is_built_in=False, credentials=self._credentials)
        source = Source(id="trial", title="", kind="general", url="", type="watch", watch=watch)
        request, secrets = Request(source=source, limits=self._limits), Secrets.of(source)
        api = Api(request, Client(), LocalSpacing(), secrets)
        query = SourceQuery(AnyFields(), request, since, secrets, File(request, None), api, self._folder)
        try:
            output, stderr = asyncio.run(executable.run(query))
        except SourceError as error:
            return _CheckerRun(0, None, str(error), is_broken=True)
        lines = len(output.strip().split("\n")) if output.strip() else 0
        if secrets.scrub(output) != output:
            return _CheckerRun(lines, None, "it printed its credential", is_broken=True)
        try:
            answer = executable.read_result(query, output)
        except ValueError as error:
            return _CheckerRun(lines, None, executable.in_words(error, secrets.scrub(stderr)), is_broken=True)
        except SourceError as error:
            return _CheckerRun(lines, None, f"{error.outcome}: {error}", is_broken=bool(_BUG.search(str(error))))
        return _CheckerRun(lines, answer, "dirty" if answer.entries else "clean" if answer.complete else "hold")
