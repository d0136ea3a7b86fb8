"""The relay: publishes the log to Redis, in order, from where each stream ends.

It reads only what the index holds, and the index holds only what is synced.
"""

import logging
from functools import partial

from watchline.consumers.ledger import Ledger
from watchline.events.payloads import KfmCandidate
from watchline.events.streams import Streams
from watchline.projections.state import State

logger = logging.getLogger(__name__)

_BATCH = 500

# Appends only if the stream still ends where the caller saw it end. So a wipe between two batches
# leaves no hole, and two relays at once publish each line once.
_PUBLISH = """
local last = '0'
if redis.call('EXISTS', KEYS[1]) == 1 then
    local info = redis.call('XINFO', 'STREAM', KEYS[1])
    for i = 1, #info, 2 do
        if info[i] == 'last-generated-id' then last = string.match(info[i + 1], '%d+') end
    end
end
if last ~= ARGV[1] then return 0 end
for i = 3, #ARGV, 2 do redis.call('XADD', KEYS[1], ARGV[i] .. '-0', 'event', ARGV[i + 1]) end
if ARGV[2] ~= '0' then redis.call('XTRIM', KEYS[1], 'MAXLEN', ARGV[2]) end
return 1
"""


class Relay:
    def __init__(self, ledger: Ledger, streams: Streams, keep_events: int) -> None:
        self._ledger = ledger
        self._streams = streams
        self._keep_events = keep_events
        self._publish = streams.redis.register_script(_PUBLISH)

    def pump(self) -> bool:
        """Publish all that is missing, and say whether there was any."""
        published = False
        for stream, kind, keep in (
            (self._streams.candidates, KfmCandidate.type, 0),
            (self._streams.events, None, self._keep_events),
        ):
            while self._publish_batch(stream, kind, keep):
                published = True
        return published

    def _publish_batch(self, stream: str, kind: str | None, keep: int) -> bool:
        last, line = self._streams.last_entry(stream)
        lines = self._ledger.read(partial(_lines_after, last, line, kind, keep))
        if lines is None:
            self._start_again(stream, last)
        elif lines:
            self._publish(keys=[stream], args=[last, keep, *(part for pair in lines for part in pair)])
        return lines != []

    def _start_again(self, stream: str, position: int) -> None:
        """The groups go with the stream: one that kept its position would silently skip the new events."""
        logger.warning("%s does not match the log at position %d; publishing it again from the log", stream, position)
        notice = {"notice": "log-rewound", "stream": stream, "was_at": position}
        self._streams.redis.pipeline().delete(stream).xadd(self._streams.key("notices"), notice, maxlen=100).execute()


def _lines_after(
    last: int, line: bytes | None, kind: str | None, keep: int, state: State
) -> list[tuple[int, bytes]] | None:
    """None if the stream came from another history than this log's."""
    if last and (last > state.position or state.line_at(last) != line):
        return None
    if keep and state.position - last > keep:
        last = max(last, state.start_of_last(keep))  # What would be trimmed at once is not sent at all.
    return state.lines_after(last, _BATCH, kind)
