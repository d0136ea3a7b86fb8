"""Limits on a document's size. A parsed node takes tens of times more memory than its text."""

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.text.plurals import counted

SMALL_DOCUMENT = 1_000_000
"""Up to this many characters, even the worst tree is cheap enough to build before its nodes are counted."""

MAX_NAMESPACE_CHARS = 200
"""lxml repeats a namespace in each element's name, so a huge namespace would be copied many times."""


def max_nodes(limits: Limits) -> int:
    return max(1_000_000, 50 * limits.entries)


def _allowed(limits: Limits) -> str:
    return counted(limits.entries, "entry", "entries", commas=True)


def too_many_entries(limits: Limits) -> SourceError:
    return SourceError(f"the feed has more than {_allowed(limits)}; raise limits.entries in watchline.toml")


def too_many_nodes(limits: Limits) -> SourceError:
    return SourceError(
        f"the feed has more markup than {_allowed(limits)} should need; raise limits.entries in watchline.toml"
    )
