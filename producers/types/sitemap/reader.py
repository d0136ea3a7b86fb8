"""One sitemap, in XML or plain text, read without building its tree. Pure."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat

from watchline.events.errors import SourceError
from watchline.producers.parsing.decoding import cut_off, opens_page, refusal
from watchline.text.blocks import slices
from watchline.text.links import is_web

_ROOT = re.compile(r"<!--.*?(?:-->|\Z)|<((?:[\w.-]++:)?(urlset|sitemapindex))(?=[\s/>]|\Z)", re.I | re.S)
_PROLOG_CHARS = 65_536
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)", re.S)
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#0*+(?:[1-8]|1[124-9]|2\d|3[01])?;|&#x0*+(?:[1-8bcef]|1[\da-f])?;", re.I
)
"""Control characters, which come with pasted headlines and which XML does not allow."""
_DEEPEST = 20
_FIELDS = {("loc",): 0, ("lastmod",): 1, ("news", "title"): 2, ("news", "publication_date"): 3}


class Listed(NamedTuple):
    """A page, or in an index a sitemap, as it is written."""

    loc: str
    lastmod: str = ""
    title: str = ""
    published: str = ""


def is_index(text: str) -> bool:
    """Whether the text is a sitemap index. The start of the text is enough to tell."""
    return bool((root := _root(text)) and root[2].lower() == "sitemapindex")


def read_sitemap(text: str) -> Iterator[Listed]:
    """Yield what a sitemap lists. If it is not a whole sitemap, raise `SourceError`, possibly after the last entry."""
    if root := _root(text):
        return _read_xml(text[root.start() :])
    if is_web(text):
        return _read_lines(text)
    raise refusal(text, "a sitemap")


def _root(text: str) -> re.Match[str] | None:
    root = next((found for found in _ROOT.finditer(text, 0, _PROLOG_CHARS) if found[1]), None)
    return None if root and opens_page(text[: root.start()]) else root


def _read_lines(text: str) -> Iterator[Listed]:
    for line in re.finditer(r"\S[^\r\n]*+", text):
        if not is_web(address := line[0].rstrip()):
            number = text.count("\n", 0, line.start()) + 1
            raise SourceError(f"the response is not a sitemap: its line {number} is not an address")
        yield Listed(address)


def _read_xml(text: str) -> Iterator[Listed]:
    """Read XML that starts at its root element. Without a DTD, it has no entity to expand and no file to open."""
    text = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", _FORBIDDEN.sub("", text))
    # Namespaces are ignored, since many sitemaps misspell theirs, or use a prefix that they never declare.
    parser, reading = expat.ParserCreate("utf-8"), _TagHandler()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reading.start, reading.end
    parser.CharacterDataHandler = reading.text
    try:
        for piece in slices(text):
            parser.Parse(piece.encode(errors="ignore"))
            yield from reading.take()
    except expat.ExpatError as error:
        # What follows the root is a server's warning, unless it lists more.
        rest = text.encode(errors="ignore")[parser.ErrorByteIndex :]
        if not reading.has_ended or re.search(rb"(?i)[<:]loc>", rest):
            raise SourceError(f"the sitemap's XML is broken: {expat.ErrorString(error.code)}") from None
        yield from reading.take()
    if not reading.has_ended:
        raise cut_off()
    if reading.lacking and not reading.found:
        raise SourceError("none of the sitemap's entries has a <loc>")


class _TagHandler:
    def __init__(self) -> None:
        self.has_ended = False
        self.found = self.lacking = 0
        self._open: list[str] = []
        self._fields: dict[int, list[str]] = {}
        self._field: list[str] | None = None
        self._listed: list[Listed] = []

    def take(self) -> list[Listed]:
        listed, self._listed = self._listed, []
        return listed

    def start(self, name: str, attributes: object) -> None:
        self._open.append(name.rpartition(":")[2].lower())
        if len(self._open) > _DEEPEST:
            raise SourceError("the document is nested too deeply")
        place = _FIELDS.get(tuple(self._open[2:]))
        self._field = None if place is None or place in self._fields else self._fields.setdefault(place, [])

    def text(self, text: str) -> None:
        if self._field is not None:
            self._field.append(text)

    def end(self, name: str) -> None:
        self._open.pop()
        self._field, self.has_ended = None, not self._open
        if len(self._open) == 1:
            listed = Listed(*("".join(self._fields.get(place, ())).strip() for place in _FIELDS.values()))
            self._listed += [listed] * bool(listed.loc)
            self.found += bool(listed.loc)
            self.lacking += not listed.loc
            self._fields = {}
