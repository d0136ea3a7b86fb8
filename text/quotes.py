"""Find passages of known texts in other prose, whatever their letter case, spacing, punctuation and escapes.

A passage is a run of five words, a whole text that is shorter, or one word that looks like a key or an address.
"""

import re
from collections.abc import Iterator

from watchline.text.links import is_web, link_key
from watchline.text.tokens import may_name_token

_RUN = 5
_SHORTEST = 8
"""In characters. A shorter text, such as the title "News", is too common to be a quotation."""

_WORD = re.compile(r"""(?i:https?://)[^\s<>"`)\]]*[^\s<>"'`)\].,;:!?*\\]|[^\W_]+(?:(?:\\?[-_.@+/=])+[^\W_]+)*""")
_UNUSUAL = re.compile(r"(?!\d{4}-\d\d-\d\d)(?:(?=.*\d)(?=.*[^\W\d_]).{10}|.{20}|.+@|[\u2e80-\ud7ff]{6})")
_ASSIGNED = re.compile(r"(?<![^?&#=])([^?&#=]*+)=(?=([^&#=]+))")
"""A key is often part of a longer word, as in `API_KEY=…` or `?token=…`."""


class Quotes:
    def __init__(self) -> None:
        self._passages: set[int] = set()
        """The passages' hashes. The runs of words themselves would take many times the memory of the text."""
        self._unusual: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._passages or self._unusual)

    def learn(self, text: str) -> None:
        if is_web(text) and " " not in text:
            self._passages.add(hash((_plain(text),)))
        words = list(map(_plain, _WORD.findall(text)))
        if len(words) < _RUN and len(" ".join(words)) >= _SHORTEST:
            self._passages.add(hash(tuple(words)))
        self._passages.update(map(hash, zip(*(words[start:] for start in range(_RUN)), strict=False)))
        # Many texts link to the same pages, so an address counts by itself only if it is the whole text.
        self._unusual.update(word for word in words if not is_web(word) and _UNUSUAL.match(word))
        for word in (one for one in words if "=" in one):
            values = (value for name, value in _ASSIGNED.findall(word) if not is_web(word) or may_name_token(name))
            self._unusual.update(filter(_UNUSUAL.match, values))

    def has_unusual_word(self, text: str) -> bool:
        return bool(self._unusual) and any(map(self._is_unusual, _WORD.findall(text.casefold())))

    def found_in(self, text: str) -> bool:
        return any(self._spans(text))

    def replaced(self, text: str, stand_in: str) -> str:
        pieces, done = [], 0
        for start, end in self._spans(text):
            if start >= done:
                pieces += [text[done:start], stand_in]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _is_unusual(self, word: str) -> bool:
        if word in self._unusual:
            return True
        return "=" in word and any(value in self._unusual for _, value in _ASSIGNED.findall(word))

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each known passage in the text, sorted by start. They may overlap."""
        found = list(_WORD.finditer(text)) if self else []
        words = tuple(_plain(one[0]) for one in found)
        for first, word in enumerate(words):
            ends = range(min(first + _RUN, len(words)), first, -1)
            end = next((end for end in ends if hash(words[first:end]) in self._passages), 0)
            if end := end or (first + 1) * self._is_unusual(word):
                is_next_cut = end < len(found) and text.startswith("…", found[end].end())
                yield found[first].start(), found[end if is_next_cut else end - 1].end()


def _plain(word: str) -> str:
    word = word.replace("\\", "")
    return (link_key(word.replace("&amp;", "&")) if is_web(word) else word).casefold()
