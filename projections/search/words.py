"""What counts as a word, the same way in an item and in a query. SQLite then only splits at spaces, and stems."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from watchline.text.escaping import one_line
from watchline.text.links import is_web, link_key, untracked
from watchline.text.vocabulary import PLAIN_LETTERS

TOKENIZERS = {"stems": "porter ascii", "written": "ascii"}
"""The tokenizer of each full-text table."""
RESERVED = "\ue000"
"""A character that no folded word starts with, so it can mark facets and separators."""

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Thai, Lao, Myanmar, Khmer, Chinese and Japanese put no space between words, nor Korean before a particle.
_A_WORD_ALONE = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)
_EMOJI = re.compile("[\u2600-\u27bf\U0001f000-\U0001faff]")
# Accents, Hebrew and Arabic vowel points, and variation selectors. Other scripts' marks are part of the spelling.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_LANGUAGE = re.compile(r"(?<![a-z0-9])(?:[cg]\+\+|[cf]#(?![a-z0-9]))", re.IGNORECASE | re.ASCII)
_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()


@lru_cache(maxsize=1 << 16)
def _fold_one(char: str) -> str:
    if char.isascii():
        return char
    category = unicodedata.category(char)
    if category == "Cf" and char != "\u200b" and one_line(char) == char:
        return ""  # A soft hyphen or a joiner, inside a word.
    if _EMOJI.match(char):
        return f" {char} "
    if category[0] not in "LNM":
        return " "
    if _A_WORD_ALONE.match(usual := unicodedata.normalize("NFKC", char)):
        return f" {usual} "
    return _OPTIONAL.sub("", unicodedata.normalize("NFKD", char).casefold()).translate(PLAIN_LETTERS)


def folded(text: str) -> str:
    """Reduce the text to words and spaces, in lower case and without accents."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _fold_one(found[0]), unicodedata.normalize("NFC", text))
    if "++" in text or "#" in text:
        # Keep C++ and C# apart from C. The text keeps its length, which `offsets` relies on.
        text = _LANGUAGE.sub(lambda found: found[0].replace("++", "\ue001 ").replace("#", "\ue002"), text)
    return text.encode().translate(_BYTES).decode()


def offsets(text: str) -> Sequence[int]:
    """Where each character of a composed text starts in `folded(text)`, followed by the folded text's length."""
    if text.isascii():
        return range(len(text) + 1)
    return list(accumulate(map(len, map(_fold_one, text)), initial=0))


def link_text(link: str) -> str:
    """The link's `link_key` without the scheme, since a user may type a link without one."""
    return link_key(link).removeprefix("https://") if is_web(link) else untracked(link)
