"""Finding the items that a link, an id or some words name, or else the sources that might have had them."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from watchline.app.ops import Row
from watchline.events.envelope import Event, decode
from watchline.events.item_events import ItemSeen
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.system.typed_files import composed
from watchline.text.links import is_web, link_key
from watchline.text.masking import masked, without_login

_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
_STABLE_ID = re.compile(r"(?:/items/)?([0-9]{1,18})")


def find(state: ReadModel, typed: str, source_id: str | None) -> list[int]:
    """The positions of the matching versions: by id or link, else by the whole title, else by a part of it."""
    query = without_login(typed)
    source = state.sources.get(source_id) if source_id else None

    def has_match(positions: list[int]) -> bool:
        return any(not source or key == source.key for key, _ in state.items.owners(positions))

    # A number may be both a publisher's id and a stable one. Then both items are meant.
    if has_match(named := state.items.named([query]) + _with_stable_id(state, query)):
        return named
    if has_match(linked := _linked(state, query, _is_same_link)):
        return linked
    whole, part = _in_any_version(state, query)
    return whole if has_match(whole) else part + _linked(state, query, _is_on_page)


def _with_stable_id(state: ReadModel, query: str) -> list[int]:
    number = int(typed[1]) if (typed := _STABLE_ID.fullmatch(query)) else 0
    return [number] if state.log.event_of(ItemSeen, number) and state.items.stable_id(number) == number else []


def _is_same_link(typed: str, link: str) -> bool:
    return link_key(typed) == link_key(link)


def _is_on_page(typed: str, link: str) -> bool:
    """Whether just one of them names a part of the other. Two parts of one page are different items."""
    return _is_same_link(typed.partition("#")[0], link) or _is_same_link(typed, link.partition("#")[0])


def _linked(state: ReadModel, query: str, matches: Callable[[str, str], bool]) -> list[int]:
    """The items whose present link matches, or whose id is a link that does."""
    rows = state.items.links_containing(_clue(query)) if is_web(query) else ()
    return [position for position, *links in rows if any(matches(query, link) for link in links)]


def _in_any_version(state: ReadModel, query: str) -> tuple[list[int], list[int]]:
    """The versions that the query names, and those that it only resembles. It reads the whole log."""
    wanted, is_link, clue = _folded(query), is_web(query), _clue(query).encode()
    whole, part = [], []
    for position, line in state.log.scan():
        if b'"item-seen"' in line and clue in line.lower():
            event = decode(position, line)
            if isinstance(event, Event) and isinstance(item := event.payload, ItemSeen):
                title, link = _folded(item.title), masked(without_login(item.link))  # The query is masked too.
                if wanted == title or query == masked(item.entry_id) or _is_same_link(query, link):
                    whole.append(position)
                elif wanted in title or (is_link and _is_on_page(query, link)):
                    part.append(position)
    return whole, part


def _clue(query: str) -> str:
    """A word that every match has, in JSON too. Most lines are ruled out by it without being decoded."""
    if is_web(query):
        query = re.sub(r"%\w+", " ", link_key(query).removeprefix("https://").partition("#")[0])
    return max(re.findall("[a-z0-9]+", query.lower()), key=len, default="")


def _folded(title: str) -> str:
    return " ".join(composed(title).casefold().translate(_PLAIN_PUNCTUATION).split())


def likely_sources(state: ReadModel, rows: Sequence[Row], link: str) -> list[Row]:
    """The sources whose address, homepage or latest item shares the most of this link's host and path."""

    def parts(address: str) -> list[str]:
        return link_key(address.partition("#")[0]).lower().split("/")[2:] if is_web(address) else []

    def shared(row: Row) -> int:
        source = state.sources.get(row["id"]) or SourceState()
        items = (event.payload.link for event in state.items.latest(source, 1))
        alike = (map(str.__eq__, parts(link), parts(one)) for one in (row["url"], source.homepage, *items))
        return max(sum(takewhile(bool, same)) for same in alike)

    scores = [shared(row) for row in rows] if is_web(link) else []
    best = max(scores, default=0)
    return [row for row, score in zip(rows, scores, strict=False) if best and score == best]
