"""Host spacing that holds across workers: `LocalSpacing`, kept in Redis and on its clock."""

from watchline.events.streams import Streams
from watchline.producers.spacing import PATIENCE

_TURN = """
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local delay, hold = tonumber(ARGV[1]), tonumber(ARGV[2])
if hold > 0 then
    local last = redis.call('HMGET', KEYS[1], 'at', 'delay')
    local wait = last[1] and last[1] + math.max(delay, tonumber(last[2])) - now or 0
    if wait > 0 then return math.ceil(wait) end
end
redis.call('HSET', KEYS[1], 'at', math.ceil(now + hold), 'delay', delay)
redis.call('PEXPIRE', KEYS[1], 3600000 + hold)
return 0
"""


class SharedSpacing:
    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._script = streams.redis.register_script(_TURN)

    def claim(self, host: str, delay: float) -> float:
        return self._turn(host, delay, hold=PATIENCE) / 1000

    def answered(self, host: str, delay: float) -> None:
        self._turn(host, delay, hold=0)

    def _turn(self, host: str, delay: float, hold: float) -> int:
        # Put into words here, or an outage would be recorded as the source's failure.
        with self._streams.errors():
            key = self._streams.key(f"host:{host}")
            return int(self._script(keys=[key], args=[round(delay * 1000), round(hold * 1000)]))
