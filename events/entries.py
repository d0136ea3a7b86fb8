"""An entry as fetched."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Details:
    """Empty, or None, where the feed does not say."""

    creator: str = ""
    format: str = ""
    duration: int | None = None
    language: str = ""


@dataclass(frozen=True, slots=True)
class Enclosure:
    """A file that comes with an entry. It is never fetched."""

    url: str
    type: str = ""
    length: int | None = None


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
    summary_rest: str = ""
    """What `summary` leaves out for its length."""
    html: str = ""
    """The content's, or the summary's if `html_is_summary`."""
    html_is_summary: bool = False
    content: str = ""
    """Plain text beyond the summary, where there is no HTML for it."""
    content_hash: str = ""
    """Of the content's text and the references, which `hash` need not cover."""
    watches_content: bool = False
    """Whether a change in the content alone is an edit."""
    author: str = ""
    enclosures: tuple[Enclosure, ...] = ()


class Bounds(Protocol):
    """Those of the limits that reading a document needs."""

    @property
    def entries(self) -> int: ...

    @property
    def summary_chars(self) -> int: ...
