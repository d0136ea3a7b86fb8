"""From a response's bytes to text, when any label that it carries may be wrong."""

import codecs
import re

from watchline.events.errors import SourceError

# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Where the zero bytes fall when a wide encoding with no mark starts with ASCII.
_ZEROS: dict[tuple[bool, ...], str] = {
    (False, True, True, True): "utf-32-le",
    (True, True, True, False): "utf-32-be",
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}
_DECLARATION = re.compile(rb"<\?xml[^<>]{0,100}?encoding\s{0,9}=\s{0,9}[\"']?([^\"'<>?]{1,40})", re.I)
_NUMBERED = re.compile(r"(?:windows|win|cp|ms|ibm)(\d{3,4})|iso8859(\d\d?)")

# Python also has codecs that are not character sets (zlib, punycode), which a server must not choose.
_CHARSETS = ("cp", "iso8859", "iso2022", "koi8", "mac-", "euc", "gb", "big5", "shift_jis", "tis", "ascii")
# Publishers name the small standard set and then use its vendor's additions.
_SUPERSETS = {
    "ascii": "cp1252",
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "shift_jis": "cp932",
    "tis-620": "cp874",
}
_SPELLINGS = {"iso88598i": "iso8859-8", "ksc56011987": "cp949", "windows31j": "cp932", "koi8r": "koi8-r"}
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") for byte in range(0x80, 0x100)}

_PAGE = re.compile(r"<(?:!doctype\s{1,9}html|html|head|body|form|script)[\s>]", re.I)
_FRAGMENT = re.compile(r"<(?:a|b|br|center|div|h[1-6]|meta|p|pre|span|table|title)[\s/>]", re.I)
_VISIBLE = re.compile(r"[^\s\x00\ufeff]")


def decode(body: bytes, charset: str | None) -> str:
    """The text from its first visible character on. Only a body with none is refused."""
    text = _decode_wide(body) or _decode_narrow(body.removeprefix(codecs.BOM_UTF8).lstrip(), charset)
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


def _decode_wide(body: bytes) -> str | None:
    for mark, codec in _MARKS:
        if body.startswith(mark):
            return body.decode(codec, "replace") or " "
    unmarked = _ZEROS.get(tuple(byte == 0 for byte in body[:4]))
    return body.decode(unmarked, "replace") if unmarked else None


def _decode_narrow(body: bytes, charset: str | None) -> str:
    # Other encodings almost never form valid UTF-8 by chance, so the bytes outrank every label.
    # ISO 2022 is the exception: it is all ASCII, with escapes.
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return _decode_legacy(body, _labels(body, charset))
    if "\x1b" in text and text.isascii():
        for codec in _labels(body, charset):
            if codec.startswith("iso2022"):
                return body.decode(codec, "replace")
    return text


def _decode_legacy(body: bytes, labels: list[str]) -> str:
    readable = body.decode(errors="ignore")
    stray = len(body) - len(readable.encode())
    sound = len(readable) - len(readable.encode("ascii", "ignore"))
    # Latin-1 is what servers and templates say when nobody chose, so any other label is better evidence.
    chosen = [codec for codec in labels if codec != "cp1252"]
    if sound >= stray * (4 if chosen else 1):
        # One pasted byte must not garble, and so "edit", every other entry of a UTF-8 feed.
        return body.decode(errors="surrogateescape").translate(_STRAY_BYTES)
    for codec in chosen:
        try:
            return body.decode(codec)
        except UnicodeDecodeError:
            continue
    return body.decode(chosen[0] if chosen else "cp1252", "replace")


def _labels(body: bytes, charset: str | None) -> list[str]:
    """The legacy codecs named: the document's own first, since a server's is often a site-wide default."""
    declared = _DECLARATION.search(body, 0, 8192)
    labels = (declared[1].decode("latin-1") if declared else None, charset)
    return [codec for label in labels if label and (codec := legacy_codec(label))]


def legacy_codec(label: str) -> str | None:
    words = re.findall(r"[a-z0-9]+", label[:40].lower().removeprefix("x-"))
    squeezed = "".join(words)
    if numbered := _NUMBERED.fullmatch(squeezed):
        words = ["cp" + numbered[1]] if numbered[1] else ["iso8859", numbered[2]]
    try:
        name = codecs.lookup(_SPELLINGS.get(squeezed) or "_".join(words)).name
    except LookupError:
        return None
    return _SUPERSETS.get(name, name) if name.startswith(_CHARSETS) else None
