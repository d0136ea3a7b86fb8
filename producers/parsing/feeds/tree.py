"""Parses an XML feed strictly. If that fails, the text is repaired and parsed strictly again.

lxml's own recovery is never used. It accepts half a document, and turns "?a=1&b=2" into "?a=1=2".
"""

import re
from collections.abc import Iterable
from typing import IO, cast

from lxml import etree

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.feeds import bounds
from watchline.producers.parsing.feeds.prolog import Root, expand_entities
from watchline.producers.parsing.feeds.repair import repair
from watchline.producers.parsing.feeds.sections import ENTRY_START, ENTRY_TAG
from watchline.text.blocks import blocks, slices

_NODE = re.compile(
    r"""<!\[CDATA\[.*?(?:\]\]>|\Z) | <!--.*?(?:-->|\Z)
    | <(?P<entry>/?(?:item|entry))(?=[\s>]) | (?P<node><[^\W\d]|=\s*+["'])""",
    re.I | re.S | re.X,
)
_TOO_LONG = bounds.MAX_NAMESPACE_CHARS + 1
_HUGE_NAMESPACE = re.compile(rf"""xmlns(?::[^\s=:]++)?\s*+=\s*+(?:"[^"]{{{_TOO_LONG}}}|'[^']{{{_TOO_LONG}}})""")


def parse_tree(text: str, root: Root, limits: Limits) -> etree._Element:
    start = root.start
    if root.entities:
        text, start = expand_entities(text[start:], root.entities), 0
    if len(text) > bounds.SMALL_DOCUMENT:
        _check_size(text, start, limits)
    if (tree := _parse_if_sound(text, start, f"</{root.name}>")) is not None:
        return tree
    try:
        return _parse(blocks(repair(text, start, limits)))
    except etree.XMLSyntaxError as error:
        if "depth" in str(error):
            raise SourceError("the document is nested too deeply") from None
        raise SourceError("the feed's XML is broken beyond repair") from None


def _parse_if_sound(text: str, start: int, end_tag: str) -> etree._Element | None:
    end = text.rfind(end_tag, start)
    # What follows the root is a server's warning, unless it holds entries.
    if end < 0 or ENTRY_TAG.search(text, end) or _HUGE_NAMESPACE.search(text, start):
        return None
    try:
        tree = _parse(slices(text, start, end + len(end_tag)))
    except etree.XMLSyntaxError:
        return None
    # A stray "<!--", "<?" or "<![CDATA[" can swallow entries and leave the document well-formed.
    written = sum(1 for _ in ENTRY_START.finditer(text, start))
    return tree if written == sum(1 for _ in tree.iter("{*}item", "{*}entry")) else None


class _TextAsFile:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._encoded = filter(None, (piece.encode(errors="ignore") for piece in pieces))

    def read(self, size: int = -1, /) -> bytes:
        """The next piece, whatever its size: lxml buffers the bytes that it did not ask for."""
        return next(self._encoded, b"")


def _parse(pieces: Iterable[str]) -> etree._Element:
    # A parser is cheap to make, and threads cannot share one.
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    return etree.parse(cast(IO[bytes], _TextAsFile(pieces)), parser).getroot()


def _check_size(text: str, start: int, limits: Limits) -> None:
    """Refuse a document before its tree is built. Nested entries are left for the exact count."""
    room = bounds.max_nodes(limits)
    entries, inside = 0, False
    for token in _NODE.finditer(text, start):
        if token.lastgroup and (room := room - 1) < 0:
            raise bounds.too_many_nodes(limits)
        if token.lastgroup == "entry":
            entries += inside and token["entry"][0] == "/"
            inside = token["entry"][0] != "/"
            if entries > limits.entries:
                raise bounds.too_many_entries(limits)
