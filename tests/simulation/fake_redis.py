"""The Redis commands that the streams use, with redis-py's replies. `fakeredis` is too slow for 100,000 schedules.

`test_fakes.py` sends whole schedules to a real server too, and compares every reply.
"""

from dataclasses import dataclass, field

from redis import ResponseError


def _bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()


def _id(number):
    return b"%d-0" % number


def _number(entry_id):
    return int(_bytes(entry_id).partition(b"-")[0])


@dataclass
class _Group:
    delivered: int
    held: dict = field(default_factory=dict)
    """By entry: the member, and since when."""


@dataclass
class _Stream:
    entries: dict = field(default_factory=dict)
    last: int = 0
    groups: dict = field(default_factory=dict)


class FakeRedis:
    def __init__(self, seconds):
        self._seconds = seconds
        self._keys = {}
        self._serial = 0

    def entries(self, key):
        return self._keys.get(key, _Stream()).entries

    def entry(self, key, entry_id):
        return self.entries(key).get(_number(entry_id))

    def next_id(self):
        """Like an id made from the time, it is not used again after a wipe."""
        self._serial += 1
        return _id(self._serial)

    def flushall(self):
        self._keys.clear()
        return True

    def delete(self, *keys):
        return sum(self._keys.pop(key, None) is not None for key in keys)

    def time(self):
        return divmod(int(self._seconds() * 1e6), 10**6)

    def _idle(self, since):
        return max(0, int((self._seconds() - since) * 1000))

    def expire(self, key, seconds):
        return key in self._keys

    def smembers(self, key):
        return self._keys.get(key, set())

    def hset(self, key, name, value):
        fields = self._keys.setdefault(key, {})
        is_new, fields[_bytes(name)] = _bytes(name) not in fields, _bytes(value)
        return int(is_new)

    def hgetall(self, key):
        return dict(self._keys.get(key, {}))

    def hdel(self, key, name):
        return int(self._keys.get(key, {}).pop(name, None) is not None)

    def rpush(self, key, *values):
        self._keys.setdefault(key, []).extend(values)
        return len(self._keys[key])

    def publish(self, keys, args):
        """The script in `events/streams.py`."""
        [key], (after, keep, *lines) = keys, args
        if self._keys.get(key, _Stream()).last != after:
            return 0
        for position, line in zip(lines[::2], lines[1::2], strict=True):
            self.xadd(key, {"event": line}, id=_id(position))
        if keep:
            self.xtrim(key, keep)
        return 1

    def xadd(self, key, fields, id, maxlen=None):
        stream = self._keys.setdefault(key, _Stream())
        if _number(id) <= stream.last:
            raise ResponseError("The ID specified in XADD is equal or smaller than the target stream top item")
        stream.last = _number(id)
        stream.entries[stream.last] = {_bytes(name): _bytes(value) for name, value in fields.items()}
        return id

    def xtrim(self, key, maxlen, approximate=False):
        entries = self.entries(key)
        return self.xdel(key, *list(entries)[: max(0, len(entries) - maxlen)])

    def xdel(self, key, *ids):
        return sum(self.entries(key).pop(_number(one), None) is not None for one in ids)

    def xlen(self, key):
        return len(self.entries(key))

    def xrange(self, key, count):
        return [(_id(number), fields) for number, fields in list(self.entries(key).items())[:count]]

    def xinfo_stream(self, key):
        stream = self._stream(key)
        last = next(((_id(number), fields) for number, fields in reversed(stream.entries.items())), None)
        return {"last-generated-id": _id(stream.last), "last-entry": last}

    def xinfo_groups(self, key):
        groups = sorted(self._stream(key).groups.items())
        return [{"name": name.encode(), "last-delivered-id": _id(group.delivered)} for name, group in groups]

    def xgroup_create(self, key, name, after, mkstream):
        groups = self._keys.setdefault(key, _Stream()).groups
        if name in groups:
            raise ResponseError("BUSYGROUP Consumer Group name already exists")
        groups[name] = _Group(_number(after))
        return True

    def xreadgroup(self, name, member, streams, count, block):
        [key] = streams
        group, entries = self._group(key, name), self.entries(key)
        if not (numbers := [number for number in entries if number > group.delivered][:count]):
            return []
        group.delivered = numbers[-1]
        group.held.update(dict.fromkeys(numbers, (member, self._seconds())))
        return [[key.encode(), [(_id(number), entries[number]) for number in numbers]]]

    def xpending(self, key, name):
        held = self._group(key, name).held
        members = [{"name": member.encode()} for member in sorted({member for member, _ in held.values()})]
        return {"pending": len(held), "min": _id(min(held)) if held else None, "consumers": members}

    def xpending_range(self, key, name, first, last, count, member=None):
        return [
            {"message_id": _id(number), "time_since_delivered": self._idle(since)}
            for number, (holder, since) in sorted(self._group(key, name).held.items())
            if member in (None, holder)
        ][:count]

    def xclaim(self, key, name, member, idle, ids):
        held, entries, claimed = self._group(key, name).held, self.entries(key), []
        for number in map(_number, ids):
            if number not in entries:
                held.pop(number, None)
            elif number in held and self._idle(held[number][1]) >= idle:
                held[number] = member, self._seconds()
                claimed.append((_id(number), entries[number]))
        return claimed

    def xack(self, key, name, *ids):
        group = self._keys.get(key, _Stream()).groups.get(name, _Group(0))
        return sum(group.held.pop(_number(one), None) is not None for one in ids)

    def _stream(self, key):
        if key not in self._keys:
            raise ResponseError("no such key")
        return self._keys[key]

    def _group(self, key, name):
        if not (group := self._keys.get(key, _Stream()).groups.get(name)):
            raise ResponseError("NOGROUP No such key or consumer group")
        return group
