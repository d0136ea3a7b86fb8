"""What comes before an XML feed's root: a declaration, a DTD, a server's warning.

The XML parser is given none of it. With no DTD it has no entity to multiply and no file to open,
so its own size limits, which also refuse honest feeds, can be lifted.
"""

import re
from dataclasses import dataclass

from watchline.events.errors import SourceError
from watchline.producers.parsing.decoding import cut_off, opens_page, refusal

_MAX_ADDED_CHARS = 5_000_000
_MAX_ENTITY_DEPTH = 16

_LANDMARK = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <!ENTITY\s++(?P<entity>[\w.-]++)\s++(?P<value>"[^"]*+"|'[^']*+')
    | <(?P<root>(?:[\w.-]++:)?(?:rss|feed|rdf|channel))(?=[\s/>]|\Z)
    | (?P<json>\A\{\s*+"|"items"\s*+:|"version"\s*+:\s*+"http)""",
    re.I | re.S | re.X,
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_ELEMENT = re.compile(r"<\w")
_ONLY_PROLOG = re.compile(r"(?:<[?!][^<>]*+>\s*+){0,50}(?:<(?:[?!][^<>]*+|[\w:]*+))?\Z")
_REFERENCE = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|&([\w.-]++);", re.S)
_PREDEFINED = frozenset({"amp", "lt", "gt", "quot", "apos"})


@dataclass(frozen=True, slots=True)
class Root:
    name: str
    """As written, with any prefix."""
    start: int
    entities: dict[str, str]
    """The DTD's internal entities. External ones are not noted, so a reference to one stays as text."""


def find_root(text: str) -> Root | None:
    """Find an XML feed's root element. Return None if the text is not an XML feed; it may still be a JSON feed."""
    entities: dict[str, str] = {}
    for landmark in _LANDMARK.finditer(text):
        if landmark["json"]:
            return None
        if name := landmark["root"]:
            preamble = _COMMENT.sub("", text[: landmark.start()])
            # Refuse a channel inside an unknown root: the channel's end tag does not show that the document is whole.
            if _ELEMENT.search(preamble) and (opens_page(preamble) or name.lower().endswith("channel")):
                raise refusal(text, "a feed")
            return Root(name, landmark.start(), entities)
        if landmark["entity"] and landmark["entity"] not in _PREDEFINED:
            entities.setdefault(landmark["entity"], landmark["value"][1:-1])
    if text.startswith("<") and _ONLY_PROLOG.match(text) and not opens_page(text):
        raise cut_off()
    if text.startswith("<?xml"):
        raise refusal(text, "a feed")
    return None


def expand_entities(text: str, entities: dict[str, str]) -> str:
    expanded: dict[str, str] = {}
    room = _MAX_ADDED_CHARS

    def expand(source: str, depth: int) -> str:
        def replace(reference: re.Match[str]) -> str:
            nonlocal room
            name = reference[1]
            if name not in entities:
                return reference[0]
            if name not in expanded:
                expanded[name] = expand(entities[name], depth + 1)
            room -= len(expanded[name])
            if room < 0:
                raise SourceError("the document's entities expand to an unreasonable size")
            return expanded[name]

        if depth > _MAX_ENTITY_DEPTH:
            raise SourceError("the document's entities are nested too deeply")
        return _REFERENCE.sub(replace, source)

    return expand(text, 0) if entities else text
