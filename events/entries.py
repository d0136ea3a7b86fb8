"""An entry as fetched."""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Details:
    """Empty, or None, where the feed does not say."""

    creator: str = ""
    format: str = ""
    duration: int | None = None
    language: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    """The source's own id, else the link, else the hash. Not always unique within a document."""
    hash: str
    """SHA-256 of the title, a newline and the whole summary."""
    title: str
    summary: str
    link: str
    """Empty when the entry has none."""
    published: str | None
    """`YYYY-MM-DDTHH:MM:SSZ`."""
    zoned: bool = True
    """False when the date had no zone, or an unknown one, and was read as UTC."""
    tags: tuple[str, ...] = ()
    details: Details | None = None
    """Read only when asked for."""
    references: tuple[str, ...] | None = None
    """What a page's text points to and shows: link targets and images' descriptions. A change in them is an edit."""


class Bounds(Protocol):
    """Those of the limits that reading a document needs."""

    @property
    def entries(self) -> int: ...

    @property
    def summary_chars(self) -> int: ...


def shape_of(title: str, summary: str) -> str:
    """A hash of a text with its numbers left out."""
    return sha256(re.sub(r"\d[\d.,]*", "0", f"{title}\n{summary}").encode()).hexdigest()[:12]
