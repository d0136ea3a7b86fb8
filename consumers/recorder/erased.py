"""Keeps an erased item's text out of the log while its source still serves it.

Before anything else sees the check, the item's entry is replaced by one with no text and with the item's erased id.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache

from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry
from watchline.events.erasures import ERASED, PREFIX, erased_id, fingerprint, is_erased, link_fingerprint
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.projections.erasures import Erasures
from watchline.projections.items.queries import Item
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState

Recognise = Callable[[Entry], Item | None]

_SHARERS = 50


def without_text(state: ReadModel, source: SourceState, check: Check) -> Check:
    result, erasures = check.result, Erasures(state.log)
    if not (isinstance(result, FetchResult) and result.entries and (ids := erasures.item_ids(source.key))):
        return check
    pages = result.paging.pages if result.paging else ()
    if result.coverage:
        recognise = _by_id(state.items.history(source, ids=[erased_id(entry.id) for entry in result.entries]))
    else:
        listed = [entry for page in (result.entries, *pages) for entry in page]
        recognise = _Likeness(state.items.history(source), set(ids), listed).item_of
    latest = cache(lambda: erasures.latest(source.key))

    def masked(entry: Entry) -> Entry:
        if not (item := recognise(entry)):
            return entry
        name = item.id if result.coverage else item.entry_id
        if (erasure := latest().get(item.id)) and erasure.payload.allows_edits:
            versions = state.versions.at(item.id, state.versions.positions(source.key, item.id, -1, erasure.position))
            if {one.item.hash for one in versions}.isdisjoint((entry.hash, entry.earlier_hash)):
                return replace(entry, id=name)
        return _blank(entry, name)

    update: dict[str, object] = {"entries": list(map(masked, result.entries))}
    if result.paging:
        update["paging"] = result.paging.model_copy(update={"pages": tuple(list(map(masked, page)) for page in pages)})
    return check.model_copy(update={"result": result.model_copy(update=update)})


def without_backlog(events: Sequence[Payload]) -> list[Payload]:
    """Drop the backlog events of erased items, so that `--since` lists no item that has no text to show."""
    return [one for one in events if not (isinstance(one, ItemSeen) and one.change == "backlog" and is_blank(one))]


def is_blank(item: ItemSeen) -> bool:
    return item.title == ERASED and is_erased(item.item_id)


def _blank(entry: Entry, name: str) -> Entry:
    """The entry without its text. The hashes are kept, since they show whether the entry has changed."""
    return Entry(
        id=name,
        hash=entry.hash,
        title=ERASED,
        summary="",
        link="",
        published=entry.published,
        zoned=entry.zoned,
        content_hash=entry.content_hash,
        # A whole page is its source's only item, so to hold back its changes would silence the source.
        watches_content=entry.id == "text" and entry.references is not None,
        earlier_hash=entry.earlier_hash,
        earlier_content_hash=entry.earlier_content_hash,
        is_ignored=entry.is_ignored,
    )


def _by_id(items: Sequence[Item]) -> Recognise:
    """Recognise erased items by id alone. This is for watches, whose ids can be trusted."""
    known = {item.id: item for item in items}
    return lambda entry: known.get(erased_id(entry.id))


class _Likeness:
    """Recognises a feed's erased items by several clues, since feeds change, share and reuse ids.

    A new post that was mistaken for an erased one would be lost.
    """

    def __init__(self, history: Sequence[Item], erased: Collection[str], entries: Sequence[Entry]) -> None:
        self._others = {(item.entry_id, item.link, item.hash) for item in history if item.id not in erased}
        self._sharers = Counter(name for name, _ in {(entry.id, entry.link or entry.hash) for entry in entries})
        self._links = Counter(link for _, link in {(entry.id, entry.link) for entry in entries})
        self._items: dict[str, list[Item]] = defaultdict(list)
        for item in history:
            if item.id in erased:
                for clue in {*_ids(item), _link(item), item.hash} - {""}:
                    self._items[clue].append(item)

    def item_of(self, entry: Entry) -> Item | None:
        if (entry.id, entry.link, entry.hash) in self._others:
            return None
        ids, link = _spellings(entry.id), link_fingerprint(entry.link)
        # An item imported from a snapshot may have its link as its id. Only the latest few items with a clue are tried.
        clues = (entry.hash, entry.earlier_hash, *ids, link, fingerprint(entry.link))
        items = [item for clue in clues for item in self._items.get(clue, ())[-_SHARERS:]]
        best = max(items, key=lambda item: self._rank(entry, ids, link, item), default=None)
        return best if best and self._rank(entry, ids, link, best) else None

    def _rank(self, entry: Entry, ids: set[str], link: str, item: Item) -> int:
        """How well the entry matches the erased item: higher is better, and 0 means that it is another post."""
        has_id, has_link = not ids.isdisjoint(_ids(item)), bool(link) and link == _link(item)
        has_date = bool(entry.published) and entry.published == item.published
        if item.hash in (entry.hash, entry.earlier_hash) and (has_id or has_link or has_date):
            return 4 + has_id + has_link + has_date
        if item.position is None:
            return int(has_id or fingerprint(entry.link) in _ids(item))
        is_later = "" < (item.published or "") < (entry.published or "")
        if has_id and (has_link or (self._sharers[entry.id] == 1 and not (link and is_later))):
            return 2 + has_link
        return int(has_link and has_date and self._links[entry.link] == 1)


def _spellings(entry_id: str) -> set[str]:
    scheme, _, rest = entry_id.partition("://")
    names = (f"http://{rest}", f"https://{rest}") if scheme in ("http", "https") else (entry_id,)
    return set(map(fingerprint, names))


def _ids(item: Item) -> set[str]:
    return {name.removeprefix(PREFIX)[:32] for name in (item.id, item.entry_id)}


def _link(item: Item) -> str:
    return item.entry_id.removeprefix(PREFIX).partition(":")[2]
