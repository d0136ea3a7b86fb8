"""Every foreseeable failure. Each message names the cause and, where there is one, the fix.

WatchlineError          exit 1
├── UsageError          exit 2: a bad argument
│   ├── FileError       exit 2: a bad whitelist, settings or rules file, with its line
│   ├── NotFoundError   exit 2: an id that names nothing
│   └── ForbiddenError  exit 2: the person's role does not allow it
├── ContractError       stored data that this release must not touch
├── StorageError        the disk refused a read or a write
├── TransportError      Redis is unreachable, or refused a command
│   └── UnfitRedisError it is too old or refused the password, which waiting will not mend
├── NamespaceError      the Redis namespace is bound to another log
├── DeliveryError       one attempt at a delivery failed; it is tried again, or parked
├── JudgeError          the judge gave no answer that can be used; what it was asked stays undecided
└── SourceError         one source failed; it becomes a failed check and stops nothing else
"""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

Failure = Literal["hold", "ratelimited", "error", "misconfig"]


class WatchlineError(Exception):
    exit_code = 1


class UsageError(WatchlineError):
    exit_code = 2


class FileError(UsageError):
    def __init__(self, path: Path, line: int | None, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}" if line else f"{path}: {problem}")
        self.path = path
        self.line = line
        self.problem = problem


class NotFoundError(UsageError):
    pass


class ForbiddenError(UsageError):
    pass


class ContractError(WatchlineError):
    pass


class StorageError(WatchlineError):
    pass


class TransportError(WatchlineError):
    pass


class UnfitRedisError(TransportError):
    pass


class NamespaceError(WatchlineError):
    pass


class DeliveryError(WatchlineError):
    """A failed attempt at a delivery. For a mail, `reached` has a hash of each recipient who got it anyway."""

    def __init__(
        self, reason: str, *, final: bool = False, retry_after: float | None = None, reached: tuple[str, ...] = ()
    ) -> None:
        super().__init__(reason)
        self.final = final
        self.reached = reached
        self.retry_after = retry_after


class JudgeError(WatchlineError):
    pass


class SourceError(WatchlineError):
    """The message is one sentence with no full stop, fit for a fetch note."""

    def __init__(self, reason: str, outcome: Failure = "error", retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.outcome = outcome
        self.retry_after = retry_after


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for a mistyped name: the nearest known one, else all of them."""
    names = list(known)
    if close := get_close_matches(word.lower(), names, n=1):
        return f'did you mean "{close[0]}"?'
    if not names:
        return "there are none yet"
    return "use one of: " + ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
