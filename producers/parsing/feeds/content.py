"""Reads the text of a title, summary or content element, according to its `type` attribute."""

import binascii
from collections.abc import Callable
from html import escape

from lxml import etree

from watchline.text.markup import description_to_text, html_to_text, is_html, plain, title_to_text

_PLAIN_TYPES = ("text", "plain", "text/plain")
_NEVER_WORDS = ("br", "script", "style")
_VOID = ("br", "hr", "img", "source", "wbr")
_BINARY_TYPES = ("image/", "audio/", "video/", "application/octet", "application/pdf")


def read_text(element: etree._Element, untyped: Callable[[str], str]) -> str:
    """The element's plain text. `untyped` converts the text if the element states no type."""
    kind = (element.get("type") or "").lower()
    if kind.startswith(_BINARY_TYPES):
        return ""
    read = html_to_text if "html" in kind else plain if kind in _PLAIN_TYPES else untyped
    if not len(element):
        text = element.text or ""
        if element.get("mode") == "base64":
            text = _from_base64(text)
        # XHTML with no elements is either bare text or HTML that was escaped by mistake.
        return description_to_text(text) if "xhtml" in kind else read(text)
    if "xhtml" in kind:
        return html_to_text(_markup(element, escape, is_xhtml=True))
    if read is plain:
        return description_to_text(_markup(element, escape))
    return read(_markup(element, str, never_words=("br",) if read is title_to_text else _NEVER_WORDS))


def read_html(element: etree._Element, untyped: Callable[[str], str]) -> str:
    """The HTML that `read_text` took its text from, or "" if it took plain text."""
    kind = (element.get("type") or "").lower()
    if len(element):
        is_escaped = "xhtml" in kind or kind in _PLAIN_TYPES or untyped is plain
        markup = _markup(element, escape if is_escaped else str, with_attributes=True)
    else:
        markup = _from_base64(element.text or "") if element.get("mode") == "base64" else element.text or ""
        if kind in _PLAIN_TYPES or (untyped is plain and "html" not in kind):
            return ""
    is_stated = ("html" in kind and "xhtml" not in kind) or untyped is html_to_text
    return markup.strip() if is_stated or is_html(markup) else ""


def _markup(
    element: etree._Element,
    write: Callable[[str], str],
    *,
    is_xhtml: bool = False,
    with_attributes: bool = False,
    never_words: tuple[str, ...] = _NEVER_WORDS,
) -> str:
    """The element's content as HTML. Namespace prefixes are removed, so that each tag is recognised."""
    pieces = [write(element.text or "")]
    for child in element:
        for event, node in etree.iterwalk(child, events=("start", "end")):
            name = node.tag.rpartition("}")[2]
            if event == "start":
                attributes = _attributes(node) if with_attributes else ""
                pieces.append(f"<{name}{attributes}>{write(node.text or '')}")
                continue
            if with_attributes and name.lower() in _VOID:
                pieces.append(write(node.tail or ""))
                continue
            # A bare, empty element may be a word, as in "Vec<T>". An end tag would make it count as markup.
            if is_xhtml or node.text or len(node) or node.keys() or name.lower() in never_words:
                pieces.append(f"</{name}>")
            pieces.append(write(node.tail or ""))
    return "".join(pieces)


def _attributes(node: etree._Element) -> str:
    return "".join(f' {str(name).rpartition("}")[2]}="{escape(str(value))}"' for name, value in node.items())


def _from_base64(text: str) -> str:
    try:
        return binascii.a2b_base64(text).decode(errors="replace")
    except ValueError:
        return text
