"""Rewrite a complete but ill-formed feed as well-formed XML.

The result is read by the same code as a sound feed. A second, lenient parser would extract slightly
different text, and one broken entry would then make all its neighbours look edited.
Damage that could hide an entry is refused, not repaired.
"""

import re
from collections.abc import Iterable
from html import escape
from html.entities import html5
from itertools import takewhile
from urllib.parse import quote

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.decoding import cut_off
from watchline.producers.parsing.feeds import bounds
from watchline.producers.parsing.feeds.sections import ENTRY_NAME, ENTRY_START, ENTRY_TAG, check_cdata, check_comment
from watchline.text.blocks import blocks, slices

_NAME = r"[a-zA-Z_][a-zA-Z0-9_.-]*+"
# A quote counts as left open if it passes its tag's end and meets another tag, or if it meets an entry's tag.
_QUOTED = "|".join(rf"{q}[^{q}<>]*+(?:>[^{q}<]*+|(?:<(?!/?{ENTRY_NAME})[^{q}<]*+)*+){q}" for q in "\"'")
_ATTRIBUTES = rf"""(?:[^<>"']*+(?:(?<=[=\s])(?:{_QUOTED})[^<>"']*+){{0,200}}|[^<>]*+)"""
# Adjacent CDATA sections count as one, since that is how a "]]>" is quoted.
_TOKEN = re.compile(
    rf"""<(?: (?P<slash>/?)(?P<name>{_NAME}(?::{_NAME})?)(?=[\s/>])(?P<attributes>{_ATTRIBUTES})>
    | !\[CDATA\[(?P<cdata>.*?)(?:\]\]>(?!<!\[CDATA\[)|\Z) | !--(?P<comment>.*?)(?:-->|\Z)
    | (?:\?|!(?i:doctype))[^<>]*+> )""",
    re.S | re.X,
)
_SEAM = "]]><![CDATA["
_ATTRIBUTE = re.compile(r"""([^\s="']++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s"']++)))?""")
_ATTRIBUTE_NAME = re.compile(rf"(?:xml:|xmlns:(?!xml)|rdf:)?{_NAME}")
_AMPERSAND = re.compile(
    r"&(?!(?:amp|lt|gt|quot|apos);)(?:#([0-9]{1,8});|#[xX]([0-9a-fA-F]{1,8});|([a-zA-Z0-9]{1,32};))?"
)
_FORBIDDEN = re.compile("[\x00-\x08\x0e-\x1b\ud800-\udfff\ufffe\uffff]")
_FORBIDDEN_SPACES = re.compile("[\x0b\x0c\x1c-\x1f]")
_DEEPEST_FIELD = 50
_ENTRIES = ("item", "entry")
_CONTAINERS = (*_ENTRIES, "channel")


def repair(text: str, start: int, limits: Limits) -> list[str]:
    """Return the repaired document as a list of strings. Its root element is at `start`."""
    if text.count("&") > 8 * bounds.max_nodes(limits):
        raise bounds.too_many_nodes(limits)
    if _FORBIDDEN.search(text) or _FORBIDDEN_SPACES.search(text):
        text, start = "".join(map(_legal, slices(text, start))), 0
    last_entry = max((tag.start() for tag in ENTRY_TAG.finditer(text, start)), default=0)
    writer = _Writer()
    position = start
    for count, token in enumerate(_TOKEN.finditer(text, start)):
        if count > 3 * bounds.max_nodes(limits):
            raise bounds.too_many_nodes(limits)
        if not count and (token.start() > start or not token["name"]):
            break
        if position < token.start():
            writer.text(map(_escape, blocks(slices(text, position, token.start()))))
        position = token.end()
        name, attributes = token["name"], token["attributes"]
        if not name:
            if token.lastgroup:
                writer.section(text, token.span(token.lastgroup), is_comment=token.lastgroup == "comment")
        elif not token["slash"]:
            writer.start(name, attributes)
            if not count and attributes.endswith("/") and not last_entry:
                return writer.finish()
        elif name.lower() != writer.root:
            writer.end(name)
        elif token.start() >= last_entry:
            return writer.finish()
    raise cut_off()


class _Writer:
    """Balances tags. An element that is never closed swallows none of the elements after it."""

    def __init__(self) -> None:
        self.root = ""
        self._pieces: list[str] = []
        self._open: list[tuple[str, int]] = []
        """Each open element's name, and the place of its start tag among the pieces."""
        self._counts: dict[str, int] = {}
        self._prefixes: set[str] = {"rdf"}
        self._last_closed = ""
        self._last_entry = -1

    def text(self, escaped: Iterable[str]) -> None:
        self._pieces += filter(None, escaped)

    def section(self, text: str, span: tuple[int, int], *, is_comment: bool) -> None:
        if ENTRY_START.search(text, *span):
            if is_comment:
                check_comment(text, span, lambda name: bool(self._counts.get(name)))
            else:
                check_cdata(text, span, self._fields().__contains__)
            self._last_closed = ""
        position, end = span
        while not is_comment and position < end:
            seam = text.find(_SEAM, position, end)
            seam = end if seam < 0 else seam
            self.text(escape(piece, quote=False) for piece in slices(text, position, seam))
            position = seam + len(_SEAM)

    def start(self, name: str, attributes: str) -> None:
        is_empty = attributes.endswith("/") and bool(self._pieces)
        self.root = self.root or name.lower()
        self._last_closed = ""
        if ":" in name:
            self._prefixes.add(name.partition(":")[0])
        if not is_empty:
            if _local(name) in _ENTRIES:
                self._last_entry = len(self._pieces)
            self._open.append((name, len(self._pieces)))
            self._counts[name.lower()] = self._counts.get(name.lower(), 0) + 1
        self._pieces.append(f"<{name}{_attributes(attributes)}{'/' if is_empty else ''}>")

    def end(self, name: str) -> None:
        key = name.lower()
        if self._counts.get(key):
            while self._open[-1][0].lower() != key:
                self._abandon(keep_text=_local(name) in _CONTAINERS)
            self._pieces.append(f"</{self._pop()[0]}>")
        elif _local(name) in _ENTRIES and self._last_closed != key:
            raise SourceError("the feed's XML is broken: an entry ends that never began")
        self._last_closed = key

    def finish(self) -> list[str]:
        while len(self._open) > 1:
            if self._open[-1][1] == self._last_entry:
                raise cut_off()
            self._abandon(keep_text=True)
        root = self._pieces[0][:-1]
        declared = set(re.findall(r" xmlns:([^=\s]++)=\"", root))
        missing = sorted(self._prefixes - declared - {"xml"})
        self._pieces[0] = root + "".join(f' xmlns:{name}="undeclared:{name}"' for name in missing) + ">"
        return [*self._pieces, f"</{self._open[0][0]}>"]

    def _fields(self) -> set[str]:
        """The names of the elements open inside the innermost entry or channel, or its own name if none is open."""
        names = [name.lower() for name, _ in reversed(self._open[-_DEEPEST_FIELD:])]
        return set(takewhile(lambda name: _local(name) not in _CONTAINERS, names)) or set(names[:1])

    def _pop(self) -> tuple[str, int]:
        name, place = self._open.pop()
        self._counts[name.lower()] -= 1
        return name, place

    def _abandon(self, *, keep_text: bool) -> None:
        """Close an element that has no end tag: a field after its text, and a tag in prose at once."""
        name, place = self._pop()
        if keep_text and _local(name) in _CONTAINERS:
            self._pieces.append(f"</{name}>")
            return
        while keep_text and place + 1 < len(self._pieces) and self._pieces[place + 1][0] != "<":
            place += 1
        self._pieces[place] += f"</{name}>"


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _attributes(written: str) -> str:
    kept: dict[str, str] = {}
    for attribute in _ATTRIBUTE.finditer(written.removesuffix("/")):
        name, value = attribute[1], attribute[2] or attribute[3] or attribute[4] or ""
        if name.startswith("xmlns"):
            value = quote(value.strip().partition("#")[0], safe=":/")[: bounds.MAX_NAMESPACE_CHARS]
            if not value and name != "xmlns":
                continue
        if _ATTRIBUTE_NAME.fullmatch(name):
            kept.setdefault(name, _escape(value).replace('"', "&quot;"))
    return "".join(f' {name}="{value}"' for name, value in kept.items())


def _legal(text: str) -> str:
    return _FORBIDDEN.sub("", _FORBIDDEN_SPACES.sub(" ", text))


def _escape(text: str) -> str:
    return _escape_brackets(_AMPERSAND.sub(_reference, text) if "&" in text else text)


def _escape_brackets(text: str) -> str:
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _reference(match: re.Match[str]) -> str:
    if match[1] or match[2]:
        code = int(match[1]) if match[1] else int(match[2], 16)
        characters = _legal(chr(code)) if code <= 0x10FFFF else ""
    elif not (characters := html5.get(match[3], "")):
        return "&amp;" + match[0][1:]
    return "".join(f"&#{ord(character)};" for character in characters)
