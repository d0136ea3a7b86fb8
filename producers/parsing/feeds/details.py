"""An entry's creator, format, duration and language, where its feed states them. Nothing is guessed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lxml import etree

from watchline.events.entries import Details, Entry
from watchline.producers.parsing.feeds.names import ElementNames, attribute
from watchline.system.secrets import Secrets
from watchline.text.markup import plain

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CREATORS = ("dc:creator", "author", "atom:author", "itunes:author")
_LANGUAGES = ("language", "dc:language")
_CREDITS = (*_CREATORS, *_LANGUAGES)
_MEDIA = ("enclosure", "media:content", "link", "atom:link")
_SHORT = re.compile(r"https?://(www\.)?youtube\.com/shorts/")
_CLOCK = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{1,7})(?:\.\d+)?", re.ASCII)


def described(entry: Entry, details: Details, secrets: Secrets) -> Entry:
    """Set an entry's details in place. The entry must be newly made, so that nothing else refers to it yet."""
    creator = secrets.scrub(details.creator)
    entry.details = details if creator == details.creator else replace(details, creator=creator)
    return entry


class XmlDetails:
    def __init__(self, names: ElementNames) -> None:
        self._names = names
        self._channels: dict[etree._Element | None, tuple[str, str]] = {}

    def creator(self, entry: etree._Element, fields: Mapping[str, Sequence[etree._Element]]) -> str:
        """The entry's creator, or else its feed's."""
        return self._creator(fields) or self._channel(entry)[0]

    def of(self, entry: etree._Element, entry_id: str, link: str) -> Details:
        parts = list(self._parts(entry))
        names = {name for name, _ in parts}
        creator, language = self._channel(entry)
        if not names.isdisjoint(_CREDITS) or entry.get(_XML_LANG):
            own = self._credits(entry)
            creator, language = own[0] or creator, own[1] or language
        media = [
            part for name, part in parts if name in _MEDIA and (name[-4:] != "link" or part.get("rel") == "enclosure")
        ]
        lengths = [part.text or "" for name, part in parts if name == "itunes:duration"]
        lengths += [attribute(part, "duration") for part in media]
        types = [attribute(part, "medium") or attribute(part, "type") for part in media]
        return Details(creator, _format(types, entry_id, link), _duration(lengths) if lengths else None, language)

    def _parts(self, entry: etree._Element) -> Iterator[tuple[str, etree._Element]]:
        for child in entry:
            yield (name := self._names(child)), child
            if name == "media:group":
                yield from ((self._names(member), member) for member in child)

    def _channel(self, entry: etree._Element) -> tuple[str, str]:
        if (channel := entry.getparent()) not in self._channels:
            self._channels[channel] = self._credits(channel) if channel is not None else ("", "")
        return self._channels[channel]

    def _credits(self, holder: etree._Element) -> tuple[str, str]:
        first: dict[str, list[etree._Element]] = {}
        for child in holder:
            first.setdefault(self._names(child), [child])
        languages = (holder.get(_XML_LANG), *(first[name][0].text for name in _LANGUAGES if name in first))
        return self._creator(first), _language(_first(languages))

    def _creator(self, fields: Mapping[str, Sequence[etree._Element]]) -> str:
        people = (fields[name][0] for name in _CREATORS if name in fields)
        return _first(
            next((part.text for part in one if self._names(part).endswith("name")), one.text) for one in people
        )


def tables(value: object) -> list[dict[str, Any]]:
    """The objects in a JSON value that should be one, or a list of them."""
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]


def json_creator(item: Mapping[str, Any], feed: Mapping[str, Any]) -> str:
    return _first(
        one.get("name") for holder in (item, feed) for key in ("authors", "author") for one in tables(holder.get(key))
    )


def whole_number(written: str) -> int | None:
    """Parse a whole number. Return None for anything else, and for 0, which publishers write for "not known"."""
    return int(written) or None if re.fullmatch("[0-9]{1,15}", written) else None


def json_details(item: Mapping[str, Any], feed: Mapping[str, Any], link: str) -> Details:
    files = tables(item.get("attachments"))
    return Details(
        json_creator(item, feed),
        _format((str(file.get("mime_type")) for file in files), "", link),
        _duration(str(file.get("duration_in_seconds")) for file in files),
        _language(_first((item.get("language"), feed.get("language")))),
    )


def _first(values: Iterable[object]) -> str:
    return next(filter(None, (plain(value[:400])[:200] for value in values if isinstance(value, str))), "")


def _language(written: str) -> str:
    tag = written.lower().replace("_", "-")
    return tag if re.fullmatch("[a-z]{2,3}(-[a-z0-9]{1,8})*", tag) and tag != "und" else ""


def _format(types: Iterable[str], entry_id: str, link: str) -> str:
    if _SHORT.match(link):
        return "short"
    stated = {kind.lower().partition("/")[0] for kind in types}
    return "video" if "video" in stated or entry_id.startswith("yt:video:") else "audio" if "audio" in stated else ""


def _duration(lengths: Iterable[str]) -> int | None:
    """The first valid duration, in seconds. A 0 is skipped, since publishers write it for "not known"."""
    clocks = filter(None, (_CLOCK.fullmatch(length.strip()) for length in lengths))
    return next(filter(None, (int(one[1] or 0) * 3600 + int(one[2] or 0) * 60 + int(one[3]) for one in clocks)), None)
