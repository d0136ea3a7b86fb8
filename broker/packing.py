"""A check as it travels through the inbox.

Most of a document's entries are known, and what identifies them is all that the recorder looks at. So that part of
each is in the check's JSON, and the texts follow apart. An entry's text is decoded and validated when it is first used.
"""

from collections.abc import Mapping
from dataclasses import fields
from itertools import accumulate, repeat
from typing import Any

import orjson
from pydantic import NonNegativeInt, TypeAdapter

from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry

_HEAD = ("id", "hash", "link", "published", "content_hash", "earlier_hash", "references", "is_ignored")
_Row = tuple[str, str, str, str | None, str, str, tuple[str, ...] | None, bool, NonNegativeInt]
"""The fields of `_HEAD`, and the length of the entry's other fields in the texts."""

_ROWS, _ENTRY = TypeAdapter(list[_Row]), TypeAdapter(Entry)


def packed(check: Check) -> dict[str, bytes]:
    """The fields of its inbox entry."""
    written = check.model_dump(mode="json", exclude_defaults=True, exclude={"result": {"entries"}})
    if not isinstance(check.result, FetchResult) or (entries := check.result.entries) is None:
        return {"check": orjson.dumps(written)}
    texts = [_ENTRY.dump_json(entry, exclude=set(_HEAD), exclude_defaults=True) for entry in entries]
    written["result"]["entries"] = [
        [*(getattr(entry, name) for name in _HEAD), len(text)] for entry, text in zip(entries, texts, strict=True)
    ]
    return {"check": orjson.dumps(written), "texts": b"".join(texts)}


def unpacked(message: Mapping[bytes, bytes]) -> Check:
    written = orjson.loads(message[b"check"])
    if (texts := message.get(b"texts")) is not None:
        rows = _ROWS.validate_python(written["result"]["entries"])
        starts = accumulate((row[-1] for row in rows), initial=0)
        written["result"]["entries"] = list(map(_PackedEntry, rows, repeat(texts), starts))
    return Check.model_validate(written)


class _PackedEntry(Entry):
    """It becomes a plain `Entry` once a field outside its head is read. That raises ValueError if they are unsound."""

    def __init__(self, row: _Row, texts: bytes, start: int) -> None:
        self._texts, self._start = texts, start
        (
            self.id,
            self.hash,
            self.link,
            self.published,
            self.content_hash,
            self.earlier_hash,
            self.references,
            self.is_ignored,
            self._length,
        ) = row

    def unpack(self) -> Entry:
        rest = orjson.loads(self._texts[self._start : self._start + self._length])
        whole = _ENTRY.validate_python({**rest, **{name: getattr(self, name) for name in _HEAD}})
        entry: Any = self
        entry.__dict__, entry.__class__ = vars(whole), Entry
        return self


for _name in {field.name for field in fields(Entry)} - set(_HEAD):
    setattr(_PackedEntry, _name, property(lambda entry, name=_name: getattr(entry.unpack(), name)))  # type: ignore[misc]
