"""The relay: publishes the log to Redis, in order, from where each stream ends.

It reads the log through the index, so it never publishes a line that is not yet synced.
"""

import logging
from functools import partial
from itertools import accumulate

from watchline.broker.streams import Streams
from watchline.events.report_events import KfmCandidate
from watchline.projections.read_model import ReadModel, Store

logger = logging.getLogger(__name__)

_BATCH = 500
_BATCH_BYTES = 400_000
"""Redis holds several copies of a batch while it takes it, and may be nearly full."""


class Relay:
    def __init__(self, store: Store, streams: Streams, keep_events: int) -> None:
        self._store = store
        self._streams = streams
        self._keep_events = keep_events

    def publish(self) -> bool:
        """Publish all that is missing, and say whether there was any."""
        published = False
        for stream, kind, keep in (
            (self._streams.candidates, KfmCandidate.type, 0),
            (self._streams.events, None, self._keep_events),
        ):
            while self._publish_batch(stream, kind, keep):
                published = True
        return published

    def matches(self, state: ReadModel) -> bool:
        """Whether both streams came from this log. After a restore they do not, until the next `publish`."""
        streams = self._streams
        return all(_is_from(state, *streams.last_entry(stream)) for stream in (streams.candidates, streams.events))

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
    """None if the stream came from another history than this log's."""
    if not _is_from(state, last, line):
        return None
    if keep and state.log.position - last > keep:
        last = max(last, state.log.start_of_last(keep))  # What would be trimmed at once is not sent at all.
    return state.log.lines_after(last, _BATCH, kind)
