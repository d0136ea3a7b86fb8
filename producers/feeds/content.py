"""The text of a title, summary or content element, by what it says of its own type."""

import binascii
from collections.abc import Callable
from html import escape

from lxml import etree

from watchline.producers.text import description_to_text, html_to_text, plain


def read_text(element: etree._Element, untyped: Callable[[str], str]) -> str:
    """`untyped` reads the field when it states no type."""
    kind = (element.get("type") or "").lower()
    text = element.text or ""
    if element.get("mode") == "base64":
        text = _from_base64(text)
    elif kind.startswith(("image/", "audio/", "video/", "application/octet", "application/pdf")):
        return ""
    if len(element):
        # Only XHTML's text is surely text. Elsewhere escaped and unescaped HTML come mixed.
        if "xhtml" in kind or kind.startswith("text/plain") or kind == "text" or untyped is plain:
            read = html_to_text if "html" in kind else description_to_text
            return read(_markup(element, str if kind in ("html", "text/html") else escape))
        return (html_to_text if "html" in kind else untyped)(_markup(element, str))
    if "html" in kind:
        return html_to_text(text) if "xhtml" not in kind else description_to_text(text)
    return plain(text) if kind in ("text", "plain", "text/plain") else untyped(text)


def _markup(element: etree._Element, write: Callable[[str], str]) -> str:
    """The element's content as HTML, with no prefixes, which would hide what each tag is."""
    pieces = [write(element.text or "")]
    for child in element:
        for event, node in etree.iterwalk(child, events=("start", "end")):
            name = node.tag.rpartition("}")[2]
            has_end = bool(node.text or len(node))
            if event == "end":
                pieces.append((f"</{name}>" if has_end else "") + write(node.tail or ""))
            elif has_end or not (node.keys() or name.lower() in ("script", "style")):
                pieces.append(f"<{name}>{write(node.text or '')}")
            else:
                pieces.append(f"<{name}></{name}>")
    return "".join(pieces)


def _from_base64(text: str) -> str:
    try:
        return binascii.a2b_base64(text).decode(errors="replace")
    except ValueError:
        return text
