"""The relay: publishes the log to Redis, in order, from where each stream ends.

It reads the log through the index, so it never publishes a line that is not yet synced.
"""

import logging
from functools import partial
from itertools import accumulate

from watchline.broker.streams import Streams
from watchline.projections.read_model import ReadModel, Store

logger = logging.getLogger(__name__)

_BATCH = 500
_BATCH_BYTES = 400_000
"""Kept small: Redis holds several copies of a batch while receiving it, and may be nearly full."""


class Relay:
    def __init__(self, store: Store, streams: Streams, keep_events: int) -> None:
        self._store = store
        self._streams = streams
        self._keep_events = keep_events
        self._targets: list[tuple[str | None, str]] = [*streams.by_type.items(), (None, streams.events)]
        """Pairs of an event type and its stream. None stands for every type, and only that stream is trimmed."""

    def publish(self) -> bool:
        """Publish all that is missing, and say whether there was any."""
        published = False
        for kind, stream in self._targets:
            while self._publish_batch(stream, kind, 0 if kind else self._keep_events):
                published = True
        return published

    def matches(self, state: ReadModel) -> bool:
        """Whether the streams came from this log. After the log is restored they do not, until the next `publish`."""
        return all(_is_from(state, *self._streams.last_entry(stream)) for _, stream in self._targets)

    def _publish_batch(self, stream: str, kind: str | None, keep: int) -> bool:
        last, line = self._streams.last_entry(stream)
        lines = self._store.read(partial(_lines_after, last, line, kind, keep))
        if lines is None:
            logger.warning("%s does not match the log at position %d; publishing it again from the log", stream, last)
            self._streams.start_again(stream, last)
        elif lines:
            sizes = accumulate(len(line) for _, line in lines)
            self._streams.publish(stream, last, lines[: 1 + sum(size < _BATCH_BYTES for size in sizes)], keep)
        return lines != []


def _is_from(state: ReadModel, last: int, line: bytes | None) -> bool:
    return not last or (last <= state.log.position and state.log.line_at(last) == line)


def _lines_after(
    last: int, line: bytes | None, kind: str | None, keep: int, state: ReadModel
) -> list[tuple[int, bytes]] | None:
    """The next batch of lines after position `last`, or None if the stream's last line is not in this log."""
    if not _is_from(state, last, line):
        return None
    if keep and state.log.position - last > keep:
        last = max(last, state.log.start_of_last(keep))  # Skip the lines that would be trimmed at once.
    return state.log.lines_after(last, _BATCH, kind)
