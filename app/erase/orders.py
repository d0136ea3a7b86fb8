"""Turning what the user typed into an `Order`, which says what to erase."""

from pydantic import BaseModel

from watchline.app.ops.health import Watched, source_named
from watchline.app.ops.lookup import find
from watchline.events.erasures import erased_id
from watchline.events.errors import NotFoundError, UsageError
from watchline.events.sources import CATALOG_KIND
from watchline.projections.items.queries import Item
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.text.headings import heading
from watchline.text.masking import masked

_NAMED_AT_MOST = 5


class Order(BaseModel, frozen=True):
    source: int
    """The source's key."""
    source_id: str
    item: str | None
    """The item's id once it is erased. None means all the source's items."""
    by: str
    allows_edits: bool

    def source_in(self, state: ReadModel) -> SourceState:
        """The order's source. It is looked up by id first, since a repair may have changed the keys."""
        if source := state.sources.get(self.source_id) or state.sources.keyed(self.source):
            return source
        raise NotFoundError(f'the log no longer has the source "{self.source_id}"')

    def items_in(self, state: ReadModel) -> list[Item]:
        return [one for one in state.items.history(self.source_in(state)) if self.item in (None, erased_id(one.id))]


def order_for(
    state: ReadModel, watched: Watched, item: str | None, source: str | None, by: str, *, allows_edits: bool
) -> Order:
    """Build the order. If both an item and a source are given, the source only narrows the search for the item."""
    named = None if source is None else source_named(watched.rows(state, removed=True), source)["id"]
    found, item_id = state.sources.get(named or ""), None
    if named and not found:
        raise NotFoundError(f"the log holds nothing of {named}, so there is nothing to erase")
    if item is not None:
        found, item_id = _only_match(state, item, found)
    assert found
    if found.kind == CATALOG_KIND:
        raise UsageError("the model catalog cannot be erased: each check is compared with its whole text")
    item_id = item_id and erased_id(item_id)
    return Order(source=found.key, source_id=found.id or "", item=item_id, by=by, allows_edits=allows_edits)


def item_in_words(state: ReadModel, position: int) -> str:
    """The id, source and heading of the item that has an `item-seen` at this position."""
    [event] = state.versions.items_at([position])
    item = event.payload
    return f'item {state.items.stable_id(position)} of {item.source_id}, "{heading(item.title, item.summary)}"'


def _only_match(state: ReadModel, typed: str, source: SourceState | None) -> tuple[SourceState, str]:
    if not (query := masked(typed.encode(errors="replace").decode().strip())):
        raise UsageError("--item: give the item's number, link, id or some words of its title")
    owners = state.items.owners(find(state, query, source.id if source else None))
    matches = [(key, item_id) for key, item_id in owners if not source or key == source.key]
    if not matches:
        raise NotFoundError("no recorded item matches --item; `watchline search WORDS` finds an item's number")
    if len(matches) > 1:
        positions = (state.versions.item_position(*match) for match in matches[:_NAMED_AT_MOST])
        listed = "; ".join(item_in_words(state, position) for position in positions)
        raise UsageError(
            f"--item matches {len(matches)} items, so nothing was erased. Name one as /items/NUMBER: {listed}"
            + ("; …" if len(matches) > _NAMED_AT_MOST else "")
        )
    [(key, item_id)] = matches
    return state.sources.keyed(key) or SourceState(), item_id
