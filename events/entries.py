"""An entry as fetched."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import unescape

from watchline.text.links import untracked

_TARGET = re.compile(r"""href=(?<=\shref=)(?:"([^"<>]*+)|'([^'<>]*+))""")


@dataclass(frozen=True, slots=True)
class Details:
    """More facts about an entry. A field is empty or None where the feed does not give it."""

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


@dataclass
class Entry:
    """An entry as fetched.

    Treat it as immutable: it is not frozen only because that is several times slower to build and pickle.
    """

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
    """Parsed only if the request sets `details`."""
    references: tuple[str, ...] | None = None
    """What a page's text points to and shows: links, images, indentation. A change in them is an edit."""
    summary_rest: str = ""
    """The end of a long summary, which was cut from `summary`."""
    html: str = ""
    """The content's HTML, where the content says more than the summary."""
    summary_html: str = ""
    content: str = ""
    """Plain text beyond the summary, where there is no HTML for it."""
    content_hash: str = ""
    """A hash of the content's text, the references and the attachments, which `hash` need not cover."""
    watches_content: bool = False
    """Whether a change in the content alone is an edit."""
    author: str = ""
    enclosures: tuple[Enclosure, ...] = ()
    earlier_hash: str = ""
    """The `hash` that an earlier release would compute from the same document, if it read the document differently."""
    earlier_content_hash: str = ""
    outline: str = ""
    """For a page: the elements around its words, so that `ignore` can be applied to any recorded version."""
    is_ignored: bool = False
    """Whether an `ignore` selector matches this whole row of a page."""


def attachments(html: str, enclosures: Iterable[Enclosure], author: str) -> str:
    """An entry's link targets, enclosures and author, one to a line.

    An enclosure's query is left out, since it is often a token that expires.
    """
    targets = (untracked(unescape(double or single)) for double, single in _TARGET.findall(html))
    return "\n".join(filter(None, (*targets, *(one.url.partition("?")[0] for one in enclosures), author)))
