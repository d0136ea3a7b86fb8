"""What a selector picks in a page whose scripts may still be at work. Pure."""

import re
from typing import NamedTuple

from watchline.producers.types.page.tree import parse_page, select, text_of

_PLACEHOLDER = re.compile(r"(?i)(?:loading|please wait)\W*|loading\b[\w ]{0,30}(?:\.\.\.|…)")
_SHORT_TEXT = 200
"""A longer text may have a "Loading…" that waits for a scroll, and never goes."""


class PageSelection(NamedTuple):
    texts: list[str]
    is_loading: bool

    @property
    def is_filled(self) -> bool:
        return any(self.texts) and not self.is_loading


def selection_in(html: str, selector: str, most: int) -> PageSelection:
    found = select(parse_page(html)[0], selector)[:most]
    texts = [text_of(one) or " ".join(image.get("src", "") for image in one.iter("img")) for one in found]
    words = (str(text).strip() for one in found for text in one.itertext())
    is_placeholder = sum(map(len, texts)) < _SHORT_TEXT and any(map(_PLACEHOLDER.fullmatch, words))
    is_busy = any(one.get("aria-busy") == "true" for block in found for one in (block, *block.iterancestors()))
    return PageSelection(texts, is_placeholder or is_busy)
