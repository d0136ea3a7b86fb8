"""Decodes a response's bytes to text. Any charset label that the response carries may be wrong."""

import codecs
import re
from contextlib import suppress

from w3lib.encoding import resolve_encoding

from watchline.events.errors import SourceError
from watchline.text.charsets import unicode_form

# Servers and templates use these labels by default, so any other label is better evidence.
_DEFAULT_LABELS = ("utf-8", "cp1252")
# Python also has codecs that are no character sets (zlib, punycode), which a server must not choose.
_CHARSETS = re.compile("utf-8$|cp|iso|koi8|mac-|euc|gb|big5|shift_jis|tis|hz|johab|kz|ptcp|hp-|palmos")
# These encodings use only ASCII bytes, with escape sequences.
_SEVEN_BIT = ("iso2022", "hz")
# Publishers name the standard set but use its vendor's additions. Big5-HKSCS has other punctuation than Big5.
_SUPERSETS = {"big5hkscs": "cp950", "gbk": "gb18030"}
# "Win-1251" and "cp-1251" are not among the spellings that w3lib knows.
_CODE_PAGE = re.compile(r"(?i)\b(?:windows|win|cp|ms|ibm)[-_ ]?(?=\d{3})")
_DECLARATION = re.compile(r"""<\?xml[^<>]{0,100}?encoding\s*+=\s*+["']?([^"'<>?]{1,40})""", re.I)
_META = re.compile(r"""<!--.*?(?:-->|\Z)|<meta[\s/][^<>]*?charset\s*+=\s*+["']?\s*+([\w:.-]+)""", re.I | re.S)
_HEAD_BYTES = 16_384

_PAGE = re.compile(r"<(?:!doctype\s{1,9}html|html|head|body|form|script)[\s>]", re.I)
_FRAGMENT = re.compile(r"<(?:a|b|br|center|div|h[1-6]|meta|p|pre|span|table|title)[\s/>]", re.I)
_VISIBLE = re.compile(r"[^\s\x00\ufeff]")


def decode(body: bytes, charset: str | None, *, is_feed: bool = False) -> str:
    """Decode the body, from its first visible character on. The only error is for a body with no such character."""
    label = _label(body, charset, is_feed)
    is_escaped = label.startswith(_SEVEN_BIT) and body.isascii()
    text = body.decode(label if is_escaped else unicode_form(body) or label, "watchline-cp1252")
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
    """Choose the encoding: by the XML declaration, else the server's label (often site-wide), else a `<meta>`."""
    head = body[:_HEAD_BYTES].decode("latin-1")
    declared, served = _codec(found[1] if (found := _DECLARATION.search(head)) else ""), _codec(charset or "")
    if not is_feed and served in (None, "utf-8"):
        served = _codec(next(filter(None, _META.findall(head)), ""))
    return next((one for one in (declared, served) if one and one not in _DEFAULT_LABELS), None) or _default_label(body)


def _codec(label: str) -> str | None:
    """The character set that browsers know by this label, else the one that Python does."""
    label = _CODE_PAGE.sub("cp", label[:40]).strip("\"' ").lower()
    if "hkscs" in label:
        return "big5hkscs"
    for name in (resolve_encoding(label) or "", label.removeprefix("x-")):
        with suppress(LookupError, ValueError):
            if _CHARSETS.match(codec := codecs.lookup(name).name):
                return _SUPERSETS.get(codec, codec)
    return None


def _default_label(body: bytes) -> str:
    """UTF-8 or cp1252, whichever fits most characters. One stray byte must not garble, and so edit, every entry."""
    text = body.decode(errors="ignore")
    stray, sound = len(body) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    return "utf-8" if sound >= stray else "cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """Decode invalid bytes as cp1252, since they were nearly always pasted from a Windows program."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "ignore"), error.end


codecs.register_error("watchline-cp1252", _as_cp1252)
