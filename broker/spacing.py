"""Spacing the requests to a host across all workers: like `LocalSpacing`, but kept in Redis and on its clock."""

import math

from watchline.broker.streams import Streams
from watchline.events import times

_TURN = """
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local delay, hold = tonumber(ARGV[1]), tonumber(ARGV[2])
if hold > 0 then
    local last = redis.call('HMGET', KEYS[1], 'at', 'delay')
    -- A later turn than any claim could have written means that the clock was set back.
    local is_sound = last[1] and tonumber(last[1]) <= math.ceil(now + hold)
    local wait = is_sound and last[1] + math.max(delay, tonumber(last[2])) - now or 0
    if wait > 0 then return math.ceil(wait) end
end
redis.call('HSET', KEYS[1], 'at', math.ceil(now + hold), 'delay', delay)
redis.call('PEXPIRE', KEYS[1], 3600000 + hold)
return 0
"""
_HOLD = """
local left, asked = redis.call('PTTL', KEYS[1]), tonumber(ARGV[1])
local last = redis.call('HMGET', KEYS[1], 'length', 'until')
-- More time left than it began with means that Redis's clock was set back.
left = last[1] and left <= tonumber(last[1]) and math.min(left, last[2] - ARGV[2]) or 0
if asked > math.max(left, 0) then
    redis.call('HSET', KEYS[1], 'length', asked, 'until', ARGV[2] + asked)
    redis.call('PEXPIRE', KEYS[1], asked)
end
return math.max(left, 0)
"""


class SharedSpacing:
    def __init__(self, streams: Streams, patience: float) -> None:
        """After `patience` seconds, an unanswered request stops holding up the others on its host."""
        self._patience = patience
        self._streams = streams
        self._script = streams.redis.register_script(_TURN)
        self._hold_script = streams.redis.register_script(_HOLD)

    def claim(self, host: str, delay: float) -> float:
        return self._turn(host, delay, hold=self._patience) / 1000

    def answered(self, host: str, delay: float) -> None:
        self._turn(host, delay, hold=0)

    def hold(self, host: str, seconds: float) -> None:
        self._hold(host, seconds)

    def held_for(self, host: str) -> float:
        return self._hold(host, 0) / 1000

    def _hold(self, host: str, seconds: float) -> int:
        with self._streams.errors():
            milliseconds = [math.ceil(seconds * 1000), round(times.now().timestamp() * 1000)]
            return int(self._hold_script(keys=[self._streams.key(f"held:{host}")], args=milliseconds))

    def _turn(self, host: str, delay: float, hold: float) -> int:
        # Raise a TransportError here, or a Redis outage would be recorded as the source's failure.
        with self._streams.errors():
            key = self._streams.key(f"host:{host}")
            return int(self._script(keys=[key], args=[round(delay * 1000), round(hold * 1000)]))
