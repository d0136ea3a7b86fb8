"""The log as readers are given it: without the secrets that an earlier release wrote into it.

Those are the token in a source's address, wherever that source echoed it, and the login in a publisher's link.
The file is never rewritten. An index keeps only where each such address is, so no copy of a token is made.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import orjson

from watchline.events import kfm
from watchline.events.envelope import Event, decode
from watchline.events.item_events import ItemSeen
from watchline.events.registry import payload_of
from watchline.events.source_events import SourceListed
from watchline.store.log import Log, line_text
from watchline.text.masking import recorded_address, without_login, without_logins
from watchline.text.scrubbing import Scrubber, stand_ins_for

TABLES = """
-- The offsets of the listings that spell out a token, under each id that their source has had.
CREATE TABLE exposures (source_id TEXT, start INTEGER, PRIMARY KEY (source_id, start)) WITHOUT ROWID;
-- A kfm candidate's key comes from its item's id, which redaction may change.
CREATE TABLE redacted_keys (written TEXT PRIMARY KEY, key TEXT) WITHOUT ROWID;
"""

_LINKS = ("id", "item_id", "entry_id", "link", "article_url")
_PROSE = ("title", "summary", "tags", "article_title", "suggested_symptom", "raw_excerpt")
_OTHER = ("homepage", "reason", "note", "error", "etag")
_FROM_PUBLISHERS = ("item-seen", "item-classified", "items-rekeyed", "items-damped", "source-imported", "kfm-candidate")
_LOGIN = re.compile(rb'//[^/?#\s"]*@')
_SOURCE_ID = re.compile(rb'"source_id": ?"([^"]*)"')


class RedactedLog(Log):
    """A redacting view of the log, for one use of an index. It reads `TABLES`, and writes to them if `is_indexing`."""

    def __init__(self, log: Log, db: sqlite3.Connection, *, is_indexing: bool = False) -> None:
        super().__init__(log.path)
        self._db = db
        self._is_indexing = is_indexing
        self._written = log
        self.has_redacted = False

    def survey(self, start: int) -> None:
        """Note the listings from this offset on that hold a token.

        This is done ahead of reading, because a source's import comes before its listing.
        """
        for at, raw in self._written.lines_with(f'"{SourceListed.type}"'.encode(), start):
            if listed := _listing(raw):
                if recorded_address(listed.url) != listed.url:
                    self._db.execute("INSERT OR IGNORE INTO exposures VALUES (?, ?)", (listed.source_id, at))
                if listed.renamed_from:
                    inherited = "INSERT OR IGNORE INTO exposures SELECT ?, start FROM exposures WHERE source_id = ?"
                    self._db.execute(inherited, (listed.source_id, listed.renamed_from))
        vars(self).pop("_addresses", None)

    def scrubber(self, source_id: str) -> Scrubber | None:
        """A scrubber for this source's tokens that are in the log. None if the log holds none."""
        return _scrubber(self._addresses[source_id]) if source_id in self._addresses else None

    def blocks(self, start: int, size: int) -> Iterator[tuple[list[int], list[bytes]]]:
        for starts, lines in self._written.blocks(start, size):
            if (redacted := self._all_redacted(lines)) != lines and self._is_indexing:
                keys = (_keys(written, line) for written, line in zip(lines, redacted, strict=True) if written != line)
                self._db.executemany("INSERT OR IGNORE INTO redacted_keys VALUES (?, ?)", filter(None, keys))
            yield starts, redacted

    def read_at(self, starts: Iterable[int]) -> Iterator[tuple[bytes, int]]:
        for text, after in self._written.read_at(starts):
            yield self.redacted(text), after

    @cached_property
    def _addresses(self) -> dict[str, tuple[str, ...]]:
        addresses: dict[str, tuple[str, ...]] = {}
        for source_id, start in self._db.execute("SELECT source_id, start FROM exposures").fetchall():
            [(raw, _)] = self._written.read_at([start])
            if listed := _listing(raw):
                addresses[source_id] = (*addresses.get(source_id, ()), listed.url)
        return addresses

    def _all_redacted(self, lines: list[bytes]) -> list[bytes]:
        if self._addresses:
            return list(map(self.redacted, lines))
        return [self.redacted(line) if b"@" in line else line for line in lines]

    def redacted(self, line: bytes) -> bytes:
        scrubbers = self._scrubbers_for(line) if self._addresses else []
        if not scrubbers and not (b"@" in line and _LOGIN.search(line)):
            return line
        try:
            envelope = orjson.loads(line)
        except orjson.JSONDecodeError:
            return line
        if not _is_ours(envelope) or (payload := _cleaned(envelope, scrubbers)) == envelope["payload"]:
            return line
        self.has_redacted = True
        return orjson.dumps(envelope | {"payload": payload}) + line[len(line.rstrip(b"\r\n")) :]

    def _scrubbers_for(self, line: bytes) -> list[Scrubber]:
        """The scrubbers of the sources that the line names. One source's token may be a plain word for another."""
        named = {name.decode(errors="replace") for name in _SOURCE_ID.findall(line)}
        if not named and b"kfm-cand-" in line:
            named = {name for name in self._addresses if f"kfm-cand-{name}-".encode() in line}
        return [scrubber for name in sorted(named) if (scrubber := self.scrubber(name))]


def _listing(raw: bytes) -> SourceListed | None:
    event = decode(0, line_text(raw))
    return event.payload if isinstance(event, Event) and isinstance(event.payload, SourceListed) else None


@lru_cache(1024)
def _scrubber(addresses: tuple[str, ...]) -> Scrubber:
    scrubber = Scrubber()
    for address in addresses:
        scrubber.learn(stand_ins_for(address))
    return scrubber


def _is_ours(envelope: object) -> bool:
    if not isinstance(envelope, dict) or not isinstance(kind := envelope.get("type"), str):
        return False
    return payload_of(kind) is not None and isinstance(envelope.get("payload"), dict)


def _cleaned(envelope: dict[str, Any], scrubbers: list[Scrubber]) -> Any:
    is_from_publisher = envelope["type"] in _FROM_PUBLISHERS

    def clean(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: clean(name, member) for name, member in value.items()}
        if isinstance(value, list):
            return [clean(key, member) for member in value]
        if not isinstance(value, str):
            return value
        if key == "url" and envelope["type"] == SourceListed.type:
            return recorded_address(value)
        for scrubber in scrubbers if key in (*_LINKS, *_PROSE, *_OTHER) else ():
            value = scrubber.scrub(value)
        if is_from_publisher and key in _LINKS:
            return without_login(value)
        return without_logins(value) if is_from_publisher and key in _PROSE else value

    return clean("", envelope["payload"])


def _keys(written: bytes, redacted: bytes) -> tuple[str, ...] | None:
    events = (decode(0, line_text(line)) for line in (written, redacted))
    items = [one.payload for one in events if isinstance(one, Event) and isinstance(one.payload, ItemSeen)]
    return tuple(map(kfm.item_key, items)) if len(items) == 2 and kfm.is_candidate_by_phrase(items[0]) else None
