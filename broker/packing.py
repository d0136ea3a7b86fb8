"""A check as it travels through the inbox.

Most of a document's entries are known, and what identifies them is all that the recorder looks at. So that part of
each is in the check's JSON. The texts follow apart, compressed a few at a time, and are validated when first used.
"""

import sys
from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from itertools import count, repeat
from operator import attrgetter
from typing import Any

import orjson
from pydantic import TypeAdapter

from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEAD = ("id", "hash", "link", "published", "content_hash", "earlier_hash", "references", "is_ignored")
_Head = tuple[str, str, str, str | None, str, str, tuple[str, ...] | None, bool]
_HEADS, _ENTRY = TypeAdapter(list[_Head]), TypeAdapter(Entry)

_GROUP = 5
"""How many entries' texts are compressed together."""
_MOST_GROWTH = 32
"""No group is inflated by more, so a small message cannot take much memory. A sender pads one that would be."""


def packed(check: Check) -> dict[str, bytes]:
    """The fields of its inbox entry."""
    written = check.model_dump(mode="json", exclude_defaults=True, exclude={"result": {"entries"}})
    groups = {}
    if isinstance(check.result, FetchResult) and (entries := check.result.entries) is not None:
        written["result"]["entries"] = list(map(attrgetter(*_HEAD), entries))
        texts = [_ENTRY.dump_json(entry, exclude=set(_HEAD), exclude_defaults=True) for entry in entries]
        for number, first in enumerate(range(0, len(texts), _GROUP)):
            group = b"\n".join(texts[first : first + _GROUP])
            groups[f"texts-{number}"] = zstd.compress(group, 1).ljust(len(group) // _MOST_GROWTH + 1)
    return {"check": orjson.dumps(written), **groups}


def unpacked(message: Mapping[bytes, bytes]) -> Check:
    written = orjson.loads(message[b"check"])
    if b"texts-0" in message:
        heads = _HEADS.validate_python(written["result"]["entries"])
        written["result"]["entries"] = list(map(_PackedEntry, heads, repeat(message), count()))
    return Check.model_validate(written)


@lru_cache(1)
def _texts_in(group: bytes) -> list[bytes]:
    return zstd.ZstdDecompressor().decompress(group, _MOST_GROWTH * len(group)).split(b"\n")


class _PackedEntry(Entry):
    """It becomes a plain `Entry` once a field outside its head is read, which fails if its text is unsound."""

    def __init__(self, head: _Head, message: Mapping[bytes, bytes], number: int) -> None:
        self._message, self._number = message, number
        (
            self.id,
            self.hash,
            self.link,
            self.published,
            self.content_hash,
            self.earlier_hash,
            self.references,
            self.is_ignored,
        ) = head

    def unpack(self) -> Entry:
        group, place = divmod(self._number, _GROUP)
        rest = orjson.loads(_texts_in(self._message[b"texts-%d" % group])[place])
        whole = _ENTRY.validate_python({**rest, **{name: getattr(self, name) for name in _HEAD}})
        entry: Any = self
        entry.__dict__, entry.__class__ = vars(whole), Entry
        return self


for _name in {field.name for field in fields(Entry)} - set(_HEAD):
    setattr(_PackedEntry, _name, property(lambda entry, name=_name: getattr(entry.unpack(), name)))  # type: ignore[misc]
