"""From an XML feed's text to its tree: strictly, else repaired and then strictly again.

lxml's own recovery is never used. It accepts half a document, and turns "?a=1&b=2" into "?a=1=2".
"""

import re

from lxml import etree

from watchline.events.entries import Limits
from watchline.events.errors import SourceError
from watchline.producers.feeds import bounds
from watchline.producers.feeds.prolog import Root, expand_entities
from watchline.producers.feeds.repair import ENTRY_TAG, repair

_NODE = re.compile(
    r"""<!\[CDATA\[.*?(?:\]\]>|\Z) | <!--.*?(?:-->|\Z)
    | <(?P<entry>/?(?:item|entry))(?=[\s>]) | (?P<node><[^\W\d]|=\s*+["'])""",
    re.I | re.S | re.X,
)
_TOO_LONG = bounds.MAX_NAMESPACE_CHARS + 1
_HUGE_NAMESPACE = re.compile(rf"""xmlns(?::[^\s=:]++)?\s*+=\s*+(?:"[^"]{{{_TOO_LONG}}}|'[^']{{{_TOO_LONG}}})""")


def parse_tree(text: str, root: Root, limits: Limits) -> etree._Element:
    text = expand_entities(text[root.start :], root.entities)
    if len(text) > bounds.SMALL_DOCUMENT:
        _check_size(text, limits)
    end_tag = f"</{root.name}>"
    end = text.rfind(end_tag)
    # What follows the root is a server's warning, unless it holds entries.
    if end > 0 and not ENTRY_TAG.search(text, end) and not _needs_a_closer_look(text):
        try:
            return _parse(text[: end + len(end_tag)])
        except etree.XMLSyntaxError:
            pass
    try:
        return _parse(repair(text, limits))
    except etree.XMLSyntaxError as error:
        if "depth" in str(error):
            raise SourceError("the document is nested too deeply") from None
        raise SourceError("the feed's XML is broken beyond repair") from None


def _needs_a_closer_look(text: str) -> bool:
    """Faults that well-formed XML can have. A CDATA section left open just ends with the next one."""
    return bool(_HUGE_NAMESPACE.search(text)) or text.count("<![CDATA[") > text.count("]]>")


def _parse(text: str) -> etree._Element:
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
    return etree.fromstring(text.encode(errors="ignore"), parser)


def _check_size(text: str, limits: Limits) -> None:
    """Refuse a document before its tree is built. Nested entries are left for the exact count."""
    room = bounds.max_nodes(limits)
    entries, inside = 0, False
    for token in _NODE.finditer(text):
        if token.lastgroup and (room := room - 1) < 0:
            raise bounds.too_many_nodes(limits)
        if token.lastgroup == "entry":
            entries += inside and token["entry"][0] == "/"
            inside = token["entry"][0] != "/"
            if entries > limits.entries:
                raise bounds.too_many_entries(limits)
