"""A child process that parses feeds while its parent fetches and records. It is only ever a short cut.

Whatever it does not answer, because a document is faulty or it has died, the parent parses itself.
"""

import pickle
import select
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from watchline.events.checks import FetchResult
from watchline.system.processes import on_second_core

_BROKEN = (OSError, ValueError, EOFError, pickle.UnpicklingError)


@dataclass(frozen=True)
class Portable:
    """A producer's slow half that can be pickled: it holds its document, and no open file."""

    read: Callable[[], dict[str, Any]]
    """Gives the fields of a `FetchResult`."""

    def __call__(self) -> FetchResult:
        return FetchResult(**self.read())


class SecondCore:
    """It has one list of work at a time, so neither side can block the other's pipe."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self.was_started = self._is_up = False
        self._owes_answer = True

    def start(self) -> None:
        """Once only: a child that has died is not replaced."""
        if not self.was_started:
            self.was_started, self._child = True, on_second_core("watchline.producers.parsing.feeds.reading")

    def begin(self, work: Sequence[Portable]) -> bool:
        """Whether it took the work. It takes none until the child is up."""
        if not work or not (child := self._child):
            return False
        assert child.stdin
        assert child.stdout
        try:
            if not self._is_up and not self.is_busy():
                self._is_up = pickle.load(child.stdout)
            if self._is_up:
                pickle.dump([one.read for one in work], child.stdin)
                child.stdin.flush()
                self._owes_answer = True
        except _BROKEN:
            self.close()
        return self._is_up

    def is_busy(self) -> bool:
        """Whether the child is still starting, or at work."""
        answers = self._child.stdout if self._child and self._owes_answer else None
        return bool(answers and not select.select([answers], [], [], 0)[0])

    def finish(self, work: Sequence[Portable]) -> Sequence[Callable[[], FetchResult]]:
        """Waits for the work that it took, and gives the quickest way to each reading."""
        assert self._child
        assert self._child.stdout
        self._owes_answer = False
        try:
            answers = zip(work, pickle.load(self._child.stdout), strict=True)
        except _BROKEN:
            self.close()
            return work
        return [partial(FetchResult.model_validate_json, answer) if answer else one for one, answer in answers]

    def close(self) -> None:
        child, self._child, self._is_up = self._child, None, False
        if child:
            with suppress(OSError), child:
                child.kill()
