"""Which recorded items a feed at another address lists, and the events that carry them over to it. Pure.

A move can change every id, link and date at once. The recorder cannot assume that of an ordinary check, so the items
are paired here, when a person has accepted the move.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from watchline.app.sources.mending.restating import changed_by_the_move, slug_of, words_in
from watchline.consumers.recorder.identity import Match, has_moved, identify
from watchline.events import times
from watchline.events.entries import Entry
from watchline.events.item_events import ItemSeen, ItemsRekeyed, Rekeyed
from watchline.events.payloads import Payload
from watchline.events.versions import Texts, recorded_fields
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import SourceState
from watchline.text.links import link_key

_ZONES_APART = timedelta(hours=26)


class History(NamedTuple):
    source: SourceState
    items: Sequence[Item]
    versions: dict[str, ItemSeen]
    """The latest version of each item, by its id. An item from an imported snapshot has none."""

    @classmethod
    def of_entries(cls, entries: Sequence[Entry]) -> "History":
        """A history as if the entries had been recorded. It stands in for the log before a source's first check."""
        named = {match.item_id: match.entry for match in identify([], entries)}
        items = [Item(name, one.id, one.hash, one.link, 1, one.published) for name, one in named.items()]
        return cls(SourceState(), items, {name: _seen(SourceState(), name, one) for name, one in named.items()})


class Continuity:
    def __init__(self, history: History, entries: Sequence[Entry]) -> None:
        self.history = history
        matches = identify(history.items, entries)
        self.known = [match for match in matches if match.known and self._is_alike(match.known, match.entry)]
        self._unknown = [match for match in matches if not match.known]
        self._free = {item.id: item for item in history.items if item.id in history.versions}
        for match in matches:
            self._free.pop(match.item_id, None)
        # A move can give every entry today's date. One entry alone with an old text and a new date is a repeat.
        recorded = {_text_and_slug(item) for item in self._free.values()} - {None}
        redated = sum(_text_and_slug(one.entry) in recorded for one in self._unknown if not self._was_out(one.entry))
        self._pair(lambda title, one: _text_and_slug(one), lambda _, entry: redated > 1 or self._was_out(entry))
        self._pair(lambda title, one: title and one.published and (title, one.published[:10]), self._are_coeval)
        self._pair(lambda title, one: (slug := slug_of(one.link)) and (slug, one.published), self._are_coeval)
        self._pair(lambda title, one: title, self._are_coeval)
        self._pair(lambda title, one: one.hash, self._lack_a_date)
        self._pair(lambda title, one: title and (slug := slug_of(one.link)) and (title, slug), self._lack_a_date)

    @property
    def strangers(self) -> int:
        """How many entries were not recorded, though they are dated among the items that were."""
        dates = self._dates()
        return sum(min(dates) <= (one.entry.published or "") <= max(dates) for one in self._unknown) if dates else 0

    @property
    def archive(self) -> list[Match]:
        """The entries older than the source's listing and than any item. A first check would make them baseline."""
        if not (dates := self._dates()) or not (listed := self.history.source.listed_at):
            return []
        edge = min(*dates, times.whole_seconds(listed))
        return [match for match in self._unknown if "" < (match.entry.published or "") < edge]

    @cached_property
    def restated(self) -> list[Match]:
        """The items whose text the move itself has changed."""
        versions, source = self.history.versions, self.history.source
        changed = [
            (match, Texts.of(versions[item.id]), Texts.of(_seen(source, item.id, match.entry)))
            for match in self.known
            if (item := match.known) and item.id in versions and not item.untold
            if (item.hash, item.content_hash) != (match.entry.hash, match.entry.content_hash)
        ]
        moved = changed_by_the_move([(was, now) for _, was, now in changed], len(self.known))
        return [changed[at][0] for at in sorted(moved)]

    def events(self) -> Iterator[Payload]:
        """The events that carry the items over. After them, a check finds only what is new or was really edited."""
        source, restated = self.history.source, self.restated
        for match in (*reversed(self.archive), *restated):
            before = self.history.versions.get(match.item_id)
            article = {"article": before.article, "article_problem": before.article_problem} if before else {}
            yield _seen(source, match.item_id, match.entry).model_copy(update=article)
        done = {match.item_id for match in restated}
        if moved := [match for match in self.known if has_moved(match) and match.item_id not in done]:
            items = [Rekeyed(item_id=one.item_id, entry_id=one.entry.id, link=one.entry.link) for one in moved]
            yield ItemsRekeyed(source_id=source.id or "", items=items)

    def _dates(self) -> list[str]:
        return [item.published for item in self.history.items if item.published]

    def _is_alike(self, item: Item, entry: Entry) -> bool:
        """Whether an entry with an item's id is that item. An id is no proof: two feeds may both count from 1."""
        before = self.history.versions.get(item.id)
        has_its_link = bool(entry.link) and link_key(entry.link) == link_key(item.link)
        return not before or has_its_link or item.hash == entry.hash or "" != _title(before) == _title(entry)

    def _pair(self, key: Callable[[str, Item | Entry], Hashable], fits: Callable[[Item, Entry], bool]) -> None:
        """Pair the items and entries that have the same key, where only one of each has it.

        An ambiguous key pairs nothing, since a new entry that is mistaken for an old one would be lost.
        """
        groups: dict[Hashable, tuple[list[Item], list[Entry]]] = defaultdict(lambda: ([], []))
        for item in self._free.values():
            groups[key(_title(self.history.versions[item.id]), item)][0].append(item)
        for match in self._unknown:
            groups[key(_title(match.entry), match.entry)][1].append(match.entry)
        paired = set()
        for shared, (items, entries) in groups.items():
            if shared and len(items) == len(entries) == 1 and fits(items[0], entries[0]):
                self.known.append(Match(entries[0], items[0].id, self._free.pop(items[0].id)))
                paired.add(id(entries[0]))
        self._unknown = [match for match in self._unknown if id(match.entry) not in paired]

    def _are_coeval(self, item: Item, entry: Entry) -> bool:
        if not (item.published and entry.published and self._was_out(entry)):
            return False
        return abs(times.parse(item.published) - times.parse(entry.published)) <= _ZONES_APART

    def _lack_a_date(self, item: Item, entry: Entry) -> bool:
        return not (item.published and entry.published) and self._was_out(entry)

    def _was_out(self, entry: Entry) -> bool:
        """Whether the entry was published by the last good check. A later entry cannot have been recorded."""
        return (entry.published or "") <= (self.history.source.covered_at or "9999")


def _seen(source: SourceState, item_id: str, entry: Entry) -> ItemSeen:
    return ItemSeen(
        source_id=source.id or "-",
        item_id=item_id,
        entry_id="" if item_id == entry.id else entry.id,
        change="baseline",
        kind=source.kind,
        **recorded_fields(entry),
    )


def _text_and_slug(one: Item | Entry) -> tuple[str, str] | None:
    return (one.hash, slug) if (slug := slug_of(one.link)) else None


def _title(one: Entry | ItemSeen) -> str:
    return " ".join(words_in(one.title))
