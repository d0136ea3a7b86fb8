"""From a response's bytes to text, when any label that it carries may be wrong."""

import codecs
import re

from w3lib.encoding import html_body_declared_encoding, resolve_encoding

from watchline.events.charsets import detect
from watchline.events.errors import SourceError

# Servers and templates say these when nobody chose, so any other label is better evidence.
_DEFAULT_LABELS = ("utf-8", "cp1252")
_USELESS_LABELS = (None, "utf-16-le", "utf-16-be", "replacement", "x-user-defined")
# "Win-1251" and "cp-1251" are not among the spellings that w3lib knows.
_CODE_PAGE = re.compile(r"(?i)\b(?:win|cp|ms)[-_ ]?(?=\d{3})")
_HEAD_BYTES = 16_384

_PAGE = re.compile(r"<(?:!doctype\s{1,9}html|html|head|body|form|script)[\s>]", re.I)
_FRAGMENT = re.compile(r"<(?:a|b|br|center|div|h[1-6]|meta|p|pre|span|table|title)[\s/>]", re.I)
_VISIBLE = re.compile(r"[^\s\x00\ufeff]")


def decode(body: bytes, charset: str | None, *, is_feed: bool = False) -> str:
    """The text from its first visible character on. Only a body with none is refused."""
    label = _label(body, charset, is_feed)
    text = body.decode(detect(body, label) or label, "watchline-cp1252")
    if not (first := _VISIBLE.search(text)):
        raise SourceError("the response is empty")
    return text[first.start() :]


def opens_page(preamble: str) -> bool:
    """Whether what follows is part of a web page, rather than a document after a server's warning."""
    return bool(_PAGE.search(preamble)) and "</html>" not in preamble[-500:].lower()


def refusal(text: str, wanted: str) -> SourceError:
    """The error for a text that holds no document of the wanted kind, such as "a feed"."""
    if _PAGE.search(text, 0, 65_536) or _FRAGMENT.match(text):
        return SourceError(f"the response is an HTML page, not {wanted}")
    return SourceError(f"the response is not {wanted}")


def cut_off() -> SourceError:
    return SourceError("the document is cut off before its end")


def _label(body: bytes, charset: str | None, is_feed: bool) -> str:
    """A feed's own label comes before its server's, which is often site-wide. For a page, browsers do the opposite."""
    head = body[:_HEAD_BYTES].decode("latin-1")
    start = max(0, head.find("<?xml")) if is_feed else 0  # A server's warning may come first.
    own = html_body_declared_encoding(_CODE_PAGE.sub("cp", head[start:]))
    served = resolve_encoding(_CODE_PAGE.sub("cp", charset or "").strip("\"'"))
    labels = [label for label in ((own, served) if is_feed else (served, own)) if label not in _USELESS_LABELS]
    return next((label for label in labels if label and label not in _DEFAULT_LABELS), None) or _default_label(body)


def _default_label(body: bytes) -> str:
    """The one that most of its characters fit. One pasted byte must not garble, and so edit, every other entry."""
    text = body.decode(errors="ignore")
    stray, sound = len(body) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    return "utf-8" if sound >= stray else "cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """A byte that does not fit was nearly always pasted from a Windows program."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "ignore"), error.end


codecs.register_error("watchline-cp1252", _as_cp1252)
