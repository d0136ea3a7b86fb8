"""Markdown as its reader sees it: the words without their markup, and where the links lead."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from watchline.system.typed_files import composed

HIDDEN = "\ufffc"
"""Replaces one hidden character, so that the other characters keep their positions."""

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_ADDRESS = re.compile(r"(?i)\bhttps?://(?:[^\s<>()\"“”]|\([^\s<>()]*\))+(?<![.,;:!?'’])")
_TAG = re.compile(r"(?s)<!--.*?(?:-->|\Z)|<[^<>]*>")
_STOP = re.compile(r"""[.!?…]["'”’)\]]* |[。！？]""")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.$")
_HREF = re.compile(r"""(?i)<a\s[^<>]*?href=["']([^"'<>]+)""")


@dataclass(frozen=True)
class TextBlock:
    tag: str
    """As in HTML: `p`, `h3`, `td`; `code` for a block of code."""
    text: str
    own: str
    """The text with code, addresses, link text and block quotes hidden."""
    lead: str = ""
    """The bold words that the block starts with, if any."""
    links: tuple[str, ...] = ()
    starts: tuple[int, ...] = ()
    """The position in `text` at which each link starts."""


def blocks(markdown: str) -> list[TextBlock]:
    found, quoted = [], 0
    tokens = _PARSER.parse(composed(markdown))
    for index, token in enumerate(tokens):
        if token.tag == "blockquote":
            quoted += token.nesting
        elif token.type == "inline":
            found.append(_block(tokens[index - 1].tag, token.children or [], quoted > 0))
        elif token.type == "html_block":
            found.append(_block("p", [token], quoted > 0))
        elif token.tag == "code":
            found.append(TextBlock("code", code := token.content.strip(), HIDDEN * len(code)))
    return [block for block in found if block.text.strip() or block.links]


def links(markdown: str) -> list[str]:
    """The addresses of inline, reference and bare links. Pictures are left out."""
    return [link for block in blocks(markdown) for link in block.links]


def has_embeds(markdown: str) -> bool:
    """Whether the Markdown has a picture or HTML, which a reader's program would fetch or run."""
    tokens = (one for token in _PARSER.parse(markdown) for one in (token, *(token.children or ())))
    return any(token.type == "image" or token.type.startswith("html") for token in tokens)


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def sentences(text: str) -> list[str]:
    """Split one block's text. No sentence ends before a lower-case word, or after an initial or an abbreviation."""
    text = " ".join(text.split())
    ends = [stop.end() for stop in _STOP.finditer(text) if not _goes_on(text, stop)]
    return [one for start, end in pairwise([0, *ends, len(text)]) if (one := text[start:end].strip())]


def _goes_on(text: str, stop: re.Match[str]) -> bool:
    following = text[stop.end() : stop.end() + 2]
    in_lower_case = following[:1].islower() and following.islower()  # But vLLM and iOS may open a sentence.
    return in_lower_case or bool(_ABBREVIATION.search(text, max(0, stop.start() - 6), stop.start() + 1))


def _block(tag: str, tokens: list[Token], quoted: bool) -> TextBlock:
    text, own, addresses = "", "", []
    starts: list[int] = []
    for token, words, in_link in _spans(tokens):
        if token.type == "link_open":
            addresses.append(str(token.attrs["href"]))
        elif token.type.startswith("html"):
            addresses += map(html.unescape, _HREF.findall(token.content))
        borrowed = in_link or token.type == "code_inline"
        starts += [len(text)] * (len(addresses) - len(starts))
        for bare in () if borrowed else _ADDRESS.finditer(words):
            addresses.append(bare[0])
            starts.append(len(text) + bare.start())
        text += words
        own += HIDDEN * len(words) if borrowed or quoted else _ADDRESS.sub(lambda bare: HIDDEN * len(bare[0]), words)
    shown = [token for token in tokens if token.type != "text" or token.content]
    bold = [token.type for token in shown[:3]] == ["strong_open", "text", "strong_close"]
    return TextBlock(tag, text, own, shown[1].content if bold else "", tuple(addresses), tuple(starts))


def _spans(tokens: list[Token]) -> Iterator[tuple[Token, str, bool]]:
    depth = 0
    for token in tokens:
        depth += token.nesting if token.tag == "a" else 0
        if token.tag == "br":
            words = " "
        elif token.type.startswith("html"):
            words = re.sub(r"\s+", " ", html.unescape(_TAG.sub("", re.sub(r"(?i)<br\s*/?>", " ", token.content))))
        else:
            words = "" if token.type == "image" else token.content
        yield token, words, depth > 0
