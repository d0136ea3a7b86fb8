"""Reading the items that a program sends. If any is bad, all are refused. Pure."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from io import StringIO
from typing import Any, NamedTuple, TypeVar

import orjson

from watchline.events import times
from watchline.events.entries import Entry
from watchline.events.errors import UsageError, suggest
from watchline.events.limits import Limits
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.entries import MAX_ID_CHARS, MAX_LINK_CHARS, MAX_TITLE_CHARS, make_entry
from watchline.system.secrets import Secrets
from watchline.text.escaping import one_line
from watchline.text.markup import html_to_text, is_html, plain

T = TypeVar("T")

MAX_BYTES = 16 << 20
MAX_ITEMS = 10_000
_MAX_CHARS = {
    "id": MAX_ID_CHARS,
    "title": MAX_TITLE_CHARS,
    "summary": 1_000_000,
    "content": 1_000_000,
    "link": MAX_LINK_CHARS,
    "published": 100,
}
_PROBLEMS_NAMED = 10
_EXAMPLE = '{"id": "42", "title": "Deployed"}'


class TooLargeError(UsageError):
    def __init__(self, limit: str = f"{MAX_BYTES >> 20} MiB") -> None:
        super().__init__(f"this is more than {limit}; send it in parts. Nothing was recorded")


class PushedItem(NamedTuple):
    id: str
    title: str
    summary: str
    content: str
    link: str
    published: tuple[str, bool] | None

    def entry(self, limits: Limits, secrets: Secrets) -> Entry:
        """The item as an entry. Its hash omits the date, which a sender may take from its clock at each attempt."""
        summary_html, html = (text if is_html(text) else "" for text in (self.summary, self.content))
        return make_entry(
            id=self.id,
            title=plain(self.title),
            summary=html_to_text(summary_html) if summary_html else plain(self.summary),
            summary_html=summary_html,
            html=html,
            content=None if html else plain(self.content),
            link=self.link,
            date=self.published,
            body="\n".join((self.link, summary_html, self.content)),
            limits=limits,
            secrets=secrets,
        )


def from_lines(data: bytes) -> list[PushedItem]:
    if len(data) > MAX_BYTES:
        raise TooLargeError
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # As Windows PowerShell writes a file.
        with suppress(UnicodeError):
            data = data.decode("utf-16").encode()
    # Files that were joined may each bring a byte-order mark.
    lines = (line.lstrip("\ufeff") for line in StringIO(data.decode(errors="surrogateescape"), newline=None))
    return _items("line", ((number, line) for number, line in enumerate(lines, 1) if line.strip()), _parsed)


def from_mappings(items: Iterable[Mapping[str, Any]]) -> list[PushedItem]:
    if isinstance(items, Mapping | str | bytes):
        raise UsageError(f"give the items as a list, such as [{_EXAMPLE}]. Nothing was recorded")
    return _items("item", enumerate(items, 1), lambda item: item)


def _items(unit: str, numbered: Iterator[tuple[int, T]], parse: Callable[[T], object]) -> list[PushedItem]:
    items: list[PushedItem] = []
    problems: list[str] = []
    size = 0
    for number, written in numbered:
        if len(items) == MAX_ITEMS:
            raise TooLargeError(f"{MAX_ITEMS:,} items")
        try:
            items.append(item := _item(parse(written)))
        except ValueError as error:
            if len(problems) == _PROBLEMS_NAMED:
                problems.append(f"There are more from {unit} {number} on")
                break
            problems.append(f"{unit} {number}: {error}")
        else:
            if (size := size + sum(len(text) for text in item if isinstance(text, str))) > MAX_BYTES:
                raise TooLargeError
    if problems:
        raise UsageError(f"{'. '.join(problems)}. Nothing was recorded; correct that, and send it all again")
    return items


def _parsed(line: str) -> object:
    try:
        return orjson.loads(line.encode())
    except UnicodeError:
        raise ValueError("it is not UTF-8; convert it, as `iconv -t UTF-8` does") from None
    except orjson.JSONDecodeError as error:
        fix = "write each item as one object on one line, as `jq -c` does"
        raise ValueError(f"it is not JSON at column {min(error.pos + 1, len(line.rstrip()))}; {fix}") from None


def _item(fields: object) -> PushedItem:
    if not isinstance(fields, Mapping):
        fix = "give each item by itself, as `jq -c '.[]'` does" if isinstance(fields, list) else f"write {_EXAMPLE}"
        raise ValueError(f"it is not an object; {fix}")
    for key in fields:
        if key not in _MAX_CHARS:
            name = one_line(str(key))[:40]
            fix = 'did you mean "link"?' if name == "url" else suggest(name, _MAX_CHARS)
            raise ValueError(f'unknown key "{name}" ({fix})')
    texts = {key: _text(key, fields.get(key)) for key in _MAX_CHARS}
    for key in ("id", "title"):
        if not plain(texts[key]):
            raise ValueError(f'"{key}" is missing or empty; every item needs one, as in {_EXAMPLE}')
    published = texts.pop("published").strip()
    return PushedItem(**texts, published=_date(published) if published else None)


def _text(key: str, value: object) -> str:
    if key == "published" and isinstance(value, date):
        value = value.isoformat()
    # A float is refused as an id: an integer too long for 64 bits is parsed as a float, and loses its last digits.
    elif type(value) in {"id": (int,), "published": (int, float)}.get(key, ()):
        value = str(value)
    if not isinstance(value, str | None):
        raise ValueError(f'"{key}" is not text; write it as a string, in quotes')
    if len(text := value or "") > _MAX_CHARS[key]:
        raise ValueError(f'"{key}" has more than {_MAX_CHARS[key]:,} characters; shorten it')
    return text


def _date(written: str) -> tuple[str, bool]:
    whole = written.partition(".")[0]
    if whole.isascii() and whole.isdigit() and len(whole) in (9, 10):
        return times.whole_seconds(times.from_micros(int(whole) * times.MICROS)), True
    if not (found := parse_date(written)):
        raise ValueError('"published" is not a time; write one such as "2026-08-05T09:00:00Z", or epoch seconds')
    return found
