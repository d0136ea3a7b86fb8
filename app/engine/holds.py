"""A `Retry-After` delays every source on its host, whichever process received it."""

from collections.abc import Mapping, Sequence

from watchline.events.hosts import HELD, host_asked
from watchline.events.sources import Source
from watchline.projections.sources.state import SourceState


class HostHolds:
    def __init__(self, sources: Sequence[Source], known: Mapping[str, SourceState]) -> None:
        self._refusals: dict[str, dict[str, str]] = {}
        """By host, then by source: when the `Retry-After` from that source's last check ends."""
        self._until: dict[str, str] = {}
        """By host: the latest of those times, cached by `until`."""
        for source in sources:
            if past := known.get(source.id):
                self.note(source, past)

    def note(self, source: Source, past: SourceState) -> None:
        """Update the holds from a source's current state."""
        if not (past.retry_at or self._refusals):
            return
        host = host_asked(source)
        if past.retry_at:
            self._refusals.setdefault(host, {})[source.id] = past.retry_at
            self._until.pop(host, None)
        elif self._refusals.get(host, {}).pop(source.id, None):
            self._until.pop(host, None)

    def until(self, source: Source) -> str:
        """The end of the latest `Retry-After` from the source's host, which may have passed; empty if there is none."""
        if not self._refusals or (host := host_asked(source)) not in self._refusals:
            return ""
        if host not in self._until:
            self._until[host] = max(self._refusals[host].values(), default="")
        return self._until[host]

    def sort_key(self, source: Source, past: SourceState) -> tuple[bool, str]:
        """The order in which to check sources, so that a host's rate limit is not always spent on the same ones.

        The least recently read go first. The source that was refused goes last, as it may be refused again, except
        after its second, fourth, eighth… failure: otherwise the limit might always run out before its turn.
        """
        if not self.until(source):
            return False, ""
        was_refused = bool(past.retry_at) and not past.reason.startswith(HELD)
        is_spared = past.failures > 1 and past.failures.bit_count() == 1
        return was_refused and not is_spared, past.covered_at or ""
