"""A page of matches as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pyroaring import BitMap

from watchline.events.item_events import Change
from watchline.projections.search.documents import Document, Documents
from watchline.projections.search.snippets import Marked, marked, snippet
from watchline.projections.search.terms import Term
from watchline.store.lines import Lines


@dataclass(frozen=True)
class Hit:
    id: int
    """The item's stable id."""
    source_id: str | None
    """None if a rename has given this source's id to another source."""
    source: str
    item_id: str
    position: int
    change: Change
    classification: str | None
    date: str
    """When it was published, or else first seen."""
    published: str | None
    link: str
    title: Marked
    snippet: Marked
    earlier: bool
    """Whether the item matches only by words that it no longer has. The snippet then shows those words."""


def hits_at(
    log: Lines, positions: Sequence[int], terms: Sequence[Term], matches_now: Callable[[BitMap], BitMap]
) -> list[Hit]:
    """The hits at these positions, without their classes, which come from the inbox.

    `matches_now` narrows a set of positions to those whose latest version matches.
    """
    query = "SELECT documents.*, id, title FROM documents JOIN sources ON key = source WHERE position = ?"
    rows = [row for position in positions for row in log.db.execute(query, (position,))]
    documents, found = Documents(log), [Document._make(row[:-2]) for row in rows]
    items = list(documents.as_indexed(found))
    lost = {one.position: old for one in found if (old := documents.earlier(one))}
    only_earlier = BitMap(lost) - matches_now(BitMap(lost))
    earlier = [" … ".join(lost[one.position]) if one.position in only_earlier else "" for one in found]
    titles = marked([item.title for item in items], [term for term in terms if "title" in term.columns])
    shown = [old or item.full_text for item, old in zip(items, earlier, strict=True)]
    texts = marked(shown, [term for term in terms if "text" in term.columns])
    return [
        Hit(
            id=document.stable_id,
            source_id=source_id,
            source=source or item.source_id,
            item_id=item.item_id,
            position=document.position,
            change=item.change,
            classification=None,
            date=document.date,
            published=item.published,
            link=item.link,
            title=title,
            snippet=snippet(text),
            earlier=bool(old),
        )
        for (*_, source_id, source), document, item, old, title, text in zip(
            rows, found, items, earlier, titles, texts, strict=True
        )
    ]
