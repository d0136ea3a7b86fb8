"""Erasing text from Redis, while every consumer group keeps its position."""

from collections.abc import Mapping

from rq.registry import FailedJobRegistry

from watchline.broker.jobs import fetch_queue
from watchline.broker.streams import Streams

# An entry cannot be changed, and XDEL leaves its bytes in memory. So this script rebuilds the stream, atomically.
_REWRITE = """
if redis.call('EXISTS', KEYS[1]) == 0 then return end
local function named(list)
    local fields = {}
    for i = 1, #list, 2 do fields[list[i]] = list[i + 1] end
    return fields
end
local stream, copy, new, after = KEYS[1], KEYS[2], named(ARGV), '-'
redis.call('DEL', copy)
redis.call('XGROUP', 'CREATE', copy, 'none', '0', 'MKSTREAM')
redis.call('XGROUP', 'DESTROY', copy, 'none')
repeat
    local entries = redis.call('XRANGE', stream, after, '+', 'COUNT', 1000)
    for _, entry in ipairs(entries) do
        local line = new[entry[1]]
        if line ~= '' then redis.call('XADD', copy, entry[1], unpack(line and {'event', line} or entry[2])) end
        after = '(' .. entry[1]
    end
until #entries == 0
redis.call('XSETID', copy, named(redis.call('XINFO', 'STREAM', stream))['last-generated-id'])
for _, group in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    group = named(group)
    redis.call('XGROUP', 'CREATE', copy, group.name, group['last-delivered-id'])
    for _, held in ipairs(redis.call('XPENDING', stream, group.name, '-', '+', group.pending + 1)) do
        local id, member, idle, tries = unpack(held)
        redis.call('XCLAIM', copy, group.name, member, 0, id, 'IDLE', idle, 'RETRYCOUNT', tries, 'FORCE', 'JUSTID')
    end
end
redis.call('RENAME', copy, stream)
"""


def rewrite_stream(streams: Streams, stream: str, events: Mapping[str, bytes]) -> None:
    """Replace the `event` field of the entries with these ids. An empty value removes the entry."""
    streams.redis.eval(_REWRITE, 2, stream, streams.key("erasing"), *(part for pair in events.items() for part in pair))


def drop_work_under_way(streams: Streams) -> None:
    """Delete queued messages, resent events, follow-ups and jobs, since they hold items' text.

    The log's host queues that work again.
    """
    redis, queue = streams.redis, fetch_queue(streams)
    kinds = ("deliveries:*", "refill:*", "receipts:*")
    keys = [key for kind in kinds for key in redis.scan_iter(streams.key(kind), count=1000)]
    failed = FailedJobRegistry(queue=queue).key
    jobs = [*redis.lrange(queue.key, 0, -1), *redis.zrange(failed, 0, -1)]
    redis.delete(queue.key, failed, *keys, *(kind + job for job in jobs for kind in (b"rq:job:", b"rq:results:")))
