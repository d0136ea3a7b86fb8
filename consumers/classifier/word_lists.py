"""Lists of words as patterns, and back, so that a person can read and write a rule without regular expressions.

A word matches whole. A `*` at its start or end lets it be part of a longer one: `deprecat*`.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import product

_MOST_WORDS = 1000
_BOUNDARY = "\b"
"""Stands for `\\b` in the texts that a pattern is expanded to. No pattern may contain this character itself."""
_SPECIAL = r"\\.^$*+?{}\[\]|()"
_TOKEN = re.compile(rf"\(\?:|[()|?]|\\b|\\\W|[^{_SPECIAL}]")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "HALFWIDTH", "HANGUL", "THAI", "LAO", "KHMER")


def pattern_for(words: Iterable[str]) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for word in words:
        if not (letters := word.strip("* ")) or "*" in letters:
            raise ValueError(f'"{word}" has a * that is not at the start or the end of a word; move it, or remove it')
        start, end = (r"\b" if _has_boundary(word[side]) else "" for side in (0, -1))
        groups.setdefault((start, end), []).append(re.sub(f"[{_SPECIAL}]", r"\\\g<0>", letters))
    return "|".join(
        f"{start}({'|'.join(group)}){end}" if group[1:] else f"{start}{group[0]}{end}"
        for (start, end), group in groups.items()
    )


def words_in(pattern: str) -> list[str] | None:
    """The inverse of `pattern_for`: a list of words that matches the same texts, or None if there is no such list."""
    tokens = _TOKEN.findall(pattern)
    if "".join(tokens) != pattern:
        return None
    try:
        return list(dict.fromkeys(map(_word, _spelled_out(tokens[::-1]))))
    except (ValueError, RecursionError):
        return None


def _has_boundary(character: str) -> bool:
    """Whether a word boundary can be found next to this character. In Japanese, for example, it cannot."""
    is_letter = character.isalnum() or character == "_"
    return is_letter and not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)


def _spelled_out(tokens: list[str]) -> list[str]:
    """Every text that the tokens match, up to the end of their group. Tokens are popped from the end of the list."""
    finished: list[str] = []
    texts = [""]
    while tokens and (token := tokens.pop()) != ")":
        if token == "|":
            finished, texts = finished + texts, [""]
            continue
        if token == "?":
            raise ValueError("a flag, a look-around or a lazy match")
        choices = _spelled_out(tokens) if token in ("(", "(?:") else [_BOUNDARY if token == r"\b" else token[-1]]
        if tokens[-1:] == ["?"]:
            tokens.pop()
            choices = ["", *choices]
        if len(finished) + len(texts) * len(choices) > _MOST_WORDS or len(texts[-1]) > _MOST_WORDS:
            raise ValueError("too many words to list")
        texts = [text + choice for text, choice in product(texts, choices)]
    return finished + texts


def _word(text: str) -> str:
    letters = text.strip(_BOUNDARY)
    if not letters or letters != " ".join(letters.split()) or re.search(f"[*,、，{_BOUNDARY}]", letters):
        raise ValueError("it cannot be typed in a list")
    stars = []
    for side in (0, -1):
        if text[side] == _BOUNDARY and not _has_boundary(letters[side]):
            raise ValueError("a list would not ask for this boundary")
        stars.append("*" if _has_boundary(text[side]) else "")
    return letters.join(stars)
