"""Working out the lines that an erasure rewrites, in the log or a kept original. No line is added or removed."""

import re
from collections.abc import Callable, Iterable, Iterator

import orjson

from watchline.app.erase.erasure import Erasure, Holder
from watchline.app.erase.holders import holders
from watchline.events.envelope import Event, Unreadable, decode
from watchline.events.erasures import ERASED
from watchline.events.errors import ContractError
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import LogChecksum, Payload
from watchline.store import checksums
from watchline.store.log import line_text
from watchline.text.json_strings import strings_changed
from watchline.text.links import link_key

_ENVELOPE_KEYS = (b'"type":', b'"type": ', b'"timestamp":', b'"sessionId":')
_HASH = re.compile(r"\b[0-9a-f]{64}\b")
_ESCAPE = re.compile(r"\\[nrt]")
_CUT_ID = re.compile(r'"(?:item_id|entry_id|title|link|article_\w+)": ?"([^"]{4,})$')


class ChangedLines:
    """The new lines of one file, by position."""

    def __init__(self, erasure: Erasure, is_suspect: Callable[[int, bytes], bool], *, is_original: bool) -> None:
        """`is_suspect` says whether a line may be damaged, in which case its type and ids cannot be trusted."""
        self.lines: dict[int, bytes] = {}
        self.types: list[str] = []
        """The event type of each changed line, apart from checksums."""
        self.alike: dict[tuple[str, str], int] = {}
        """A position for each kept item that shares its text, its link or an unusual word with an erased item."""
        self._unsealed: dict[bytes, bytes] = {}
        """Maps old line to new line, for those changed since the last checksum."""
        self._last = 0
        self._erasure = erasure
        self._is_suspect = is_suspect
        self._is_original = is_original

    def survey(self, lines: Iterable[bytes]) -> None:
        """First pass: collect the erased items' texts. A line may quote a text that only a later line holds."""
        for _, _, event in self._events(lines):
            if isinstance(event, Event):
                self._erased(event)

    def find(self, lines: Iterable[bytes]) -> None:
        for position, line, event in self._events(lines):
            self._last = position
            if isinstance(event, Event) and isinstance(event.payload, LogChecksum):
                new, self._unsealed = checksums.reseal(line, self._unsealed) if self._unsealed else line, {}
            elif (new := self._cleaned(position, line, event)) != line:
                self._unsealed[line] = new
                unread = "damaged" if event else "another tool's"
                self.types.append(event.payload.type if isinstance(event, Event) else unread)
            if new != line:
                self.lines[position] = new

    def applied(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the file's new lines, with their old endings. Checksums appended since `find` are updated too."""
        for position, raw in enumerate(lines, 1):
            new = self.lines.get(position)
            if position > self._last and self._unsealed:
                new = checksums.reseal(line_text(raw), self._unsealed)
            yield raw if new is None else new + raw[len(raw.rstrip(b"\r\n")) :]

    def _events(self, lines: Iterable[bytes]) -> Iterator[tuple[int, bytes, Event[Payload] | Unreadable | None]]:
        self._erasure.about, self._erasure.is_original = set(), self._is_original
        for position, raw in enumerate(lines, 1):
            line = line_text(raw)
            try:
                yield position, line, decode(position, line)
            except ContractError as error:
                yield position, line, Unreadable(str(error))

    def _cleaned(self, position: int, line: bytes, event: Event[Payload] | Unreadable | None) -> bytes:
        if isinstance(event, Unreadable):
            return _struck_out(line) if self._may_hold_text(line) else line
        if not event:
            return self._strings_unquoted(line)
        payload = self._erased(event)
        if holder := holders().get(type(payload)):
            payload = self._unquoted(payload, holder)
        if payload != event.payload:
            body = payload.__pydantic_serializer__.to_json(payload, exclude_defaults=True)
            return orjson.dumps(orjson.loads(line) | {"payload": orjson.Fragment(body)})
        if position in self._erasure.about and isinstance(payload, ItemSeen):
            return line
        if self._is_suspect(position, line):
            return self._strings_unquoted(line)
        if isinstance(payload, ItemSeen) and not self._is_original and self._is_alike(payload):
            self.alike.setdefault((payload.source_id, payload.item_id), position)
        return line if holder else self._strings_unquoted(line)

    def _erased(self, event: Event[Payload]) -> Payload:
        holder = holders().get(type(event.payload))
        if not (holder and holder.erase) or (fields := holder.erase(event, self._erasure)) is None:
            return event.payload
        self._erasure.about.add(event.position)
        return event.payload.model_copy(update=fields)

    def _unquoted(self, payload: Payload, holder: Holder) -> Payload:
        if not holder.quoting:
            return payload
        prose = payload.model_dump(mode="json", include=set(holder.quoting), exclude_defaults=True)
        if (clean := {name: self._erasure.unquoted(value) for name, value in prose.items()}) == prose:
            return payload
        return payload.model_validate(payload.model_dump(mode="json") | clean)

    def _strings_unquoted(self, line: bytes) -> bytes:
        """Replace quotations in the line's JSON strings only, so that another tool's numbers and spacing are kept."""
        new = strings_changed(line, self._erasure.unquoted, except_after=_ENVELOPE_KEYS)
        # An item's line with a damaged type or id also has markup and short fields, so it is replaced whole.
        is_item = new != line and b'"sessionId":"watchline-' in line
        return _struck_out(line) if is_item and self._has_hash(line.decode(errors="replace")) else new

    def _may_hold_text(self, line: bytes) -> bool:
        erasure, text = self._erasure, _ESCAPE.sub(" ", line.decode(errors="replace"))
        if self._has_hash(text) or erasure.quotes.found_in(text):
            return True
        names = (mark.format(name) for name in erasure.source_ids for mark in ('"source_id":"{}"', "kfm-cand-{}-"))
        # If a line of this source is cut off inside an id or a title, its item is unknown, so assume the worst.
        return any(name in text for name in names) and (erasure.order.item is None or bool(_CUT_ID.search(text)))

    def _has_hash(self, text: str) -> bool:
        return not self._erasure.hashes.isdisjoint(_HASH.findall(text))

    def _is_alike(self, item: ItemSeen) -> bool:
        erasure = self._erasure
        if item.hash in erasure.hashes or erasure.quotes.has_unusual_word(f"{item.title} {item.whole_summary}"):
            return True
        # A feed may give all its entries the same link.
        return item.source_id not in erasure.source_ids and link_key(item.link) in erasure.links


def _struck_out(line: bytes) -> bytes:
    """Return a stand-in for the line. A line torn by a crash stays torn, which is harmless; others stay damaged."""
    is_torn = checksums.audit([line]).verdict(1) is checksums.Verdict.TORN
    return (b'{"type":"' if is_torn else b"") + ERASED.encode()
