"""Whether a feed at another address is the same publication, and the evidence for that. Pure."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from watchline.app.sources.mending.history import Continuity, History
from watchline.events.entries import Entry
from watchline.text.headings import heading
from watchline.text.plurals import counted

_FILLERS = {"the", "a", "an", "of", "and", "on", "s", "blog", "feed", "rss", "atom", "podcast", "posts", "www", "com"}
_COMMON = {"news", "latest", "updates", "articles", "releases", "changelog", "home", "all"}
_TITLE_CHARS = 120
_ENOUGH_ITEMS = 3


class Resemblance(NamedTuple):
    verdict: Literal["same", "unclear", "other"]
    evidence: tuple[str, ...]
    known: int


def resemblance(
    history: History,
    entries: Sequence[Entry],
    title: str | None = None,
    titles: Iterable[str] = (),
    *,
    voucher: str = "",
    has_moved: bool = False,
) -> Resemblance:
    """`title` is the feed's, and None for a watch. `titles` are those that the source has had.

    `voucher` is any other evidence that ties the feed to the source. `has_moved` means a permanent redirect to it.
    """
    continuity = Continuity(history, entries)
    known, strangers = len(continuity.known), continuity.strangers
    own, former = _words(title or ""), [_words(one) for one in titles]
    has_its_title = bool(own) and (own in former or (has_moved and any(_is_part(own, one) for one in former)))
    evidence = [_reading(entries, title, has_its_title)]
    if voucher:
        evidence.append(voucher)
    if history.items:
        what = ("recorded item",) if history.source.id else ("entry of the old feed", "entries of the old feed")
        evidence.append(f"it lists {known} of the {counted(len(history.items), *what)}")
    else:
        evidence.append("no item is recorded yet to compare it with")
    if strangers:
        evidence.append(f"it has {counted(strangers, 'other entry', 'other entries')} from the same period")
    if history.source.id and (restated := len(continuity.restated)):
        evidence.append(f"the move has changed the text or links in {counted(restated, 'item')}, which is not an edit")
    if archive := len(continuity.archive):
        evidence.append(f"{counted(archive, 'older entry', 'older entries')} would join the baseline")

    is_named = has_its_title or bool(voucher)
    # Another publication may reprint an item or two.
    has_its_items = known > strangers and (is_named or known >= min(_ENOUGH_ITEMS, len(history.items)))
    if entries and (has_its_items or (is_named and not strangers)):
        return Resemblance("same", tuple(evidence), known)
    if latest := max(entries, key=lambda entry: entry.published or "", default=None):
        evidence.append(f"its latest entry is {quoted(heading(latest.title, latest.summary))}")
    is_unrelated = history.items and entries and not (known or voucher or any(own & words for words in former))
    return Resemblance("other" if is_unrelated else "unclear", tuple(evidence), known)


def newest(entries: Iterable[Entry]) -> str:
    return max((entry.published or "" for entry in entries), default="")


def quoted(title: str) -> str:
    return f'"{title[:_TITLE_CHARS]}{"…" * (len(title) > _TITLE_CHARS)}"'


def _reading(entries: Sequence[Entry], title: str | None, has_its_title: bool) -> str:
    amount = counted(len(entries), "entry", "entries") + (
        f", the newest from {at[:10]}" if (at := newest(entries)) else ""
    )
    if title is None:
        return f"the watch can read that address: {amount}"
    named = "a matching title" if has_its_title else "another title"
    return f"that is a feed with {f'{named}, {quoted(title)},' if title else 'no title'} and {amount}"


def _is_part(one: set[str], other: set[str]) -> bool:
    """Whether one title's words include the other's. People shorten titles in readers, and publishers add slogans."""
    return (one <= other or other <= one) and bool((one & other) - _FILLERS - _COMMON)


def _words(title: str) -> set[str]:
    words = {*re.findall(r"\w+", unicodedata.normalize("NFKC", title[:1000]).casefold())}
    return words - _FILLERS or words
