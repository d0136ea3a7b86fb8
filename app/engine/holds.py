"""A `Retry-After` holds every source on its host, in whichever process it was received."""

from collections.abc import Mapping, Sequence

from watchline.events.hosts import HELD, host_asked
from watchline.events.sources import Source
from watchline.projections.sources.state import SourceState


class HostHolds:
    def __init__(self, sources: Sequence[Source], known: Mapping[str, SourceState]) -> None:
        self._refusals: dict[str, dict[str, str]] = {}
        """By host, then by source: the end of the `Retry-After` that its last check drew."""
        self._until: dict[str, str] = {}
        """By host: the latest of those, once it has been asked for."""
        for source in sources:
            if past := known.get(source.id):
                self.note(source, past)

    def note(self, source: Source, past: SourceState) -> None:
        """Take in how a source stands now."""
        if not (past.retry_at or self._refusals):
            return
        host = host_asked(source)
        if past.retry_at:
            self._refusals.setdefault(host, {})[source.id] = past.retry_at
            self._until.pop(host, None)
        elif self._refusals.get(host, {}).pop(source.id, None):
            self._until.pop(host, None)

    def until(self, source: Source) -> str:
        """The end of its host's latest `Retry-After`, which may have passed; empty if there is none."""
        if not self._refusals or (host := host_asked(source)) not in self._refusals:
            return ""
        if host not in self._until:
            self._until[host] = max(self._refusals[host].values(), default="")
        return self._until[host]

    def sort_key(self, source: Source, past: SourceState) -> tuple[bool, str]:
        """The order in which to check sources, so that a host's rate limit is not always spent on the same ones.

        The least recently read go first, and the source that drew the refusal goes last, as it may do so again.
        At its second, fourth, eighth… failure it is not put last, or the limit might always run out before its turn.
        """
        if not self.until(source):
            return False, ""
        was_refused = bool(past.retry_at) and not past.reason.startswith(HELD)
        is_spared = past.failures > 1 and past.failures.bit_count() == 1
        return was_refused and not is_spared, past.covered_at or ""
