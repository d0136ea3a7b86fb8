"""Building the events that record a person's marks and notes. A mark that would change nothing is not recorded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pyroaring import BitMap

from watchline.app.inbox.reading import entries_named
from watchline.app.inbox.selection import Scope
from watchline.app.ops.stories import Classes
from watchline.app.people.roles import Person, Right
from watchline.events.envelope import Event, decode
from watchline.events.errors import ForbiddenError, NotFoundError, UsageError
from watchline.events.item_events import ItemClassified
from watchline.events.stories import StoriesMerged, StorySplit
from watchline.events.triage import TEAM_MARKS, ActionUndone, ItemsMarked, NoteAdded
from watchline.projections.inbox.marks import LAST_POSITION
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.sets import bitmap
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel

NOTE_CHARS = 10_000
MOST_IDS = 100_000
_MOST_MERGED = 1000

Reach = Literal["story", "same", "item"]
"""What an id stands for: its whole story, the items that say no more than it does, or itself alone."""


@dataclass(frozen=True)
class ActionResult:
    count: int
    """How many items were changed."""
    position: int | None
    """The event's position, which `undo` takes. None if nothing was changed."""
    in_words: str
    """Such as "marked 3 items read"."""


def right_to(event: ItemsMarked | NoteAdded) -> Right:
    return Right.TRIAGE if isinstance(event, NoteAdded) or event.mark in TEAM_MARKS else Right.MARK_OWN


def is_private(state: ReadModel, position: int) -> bool:
    """Whether the event at this position is a mark that a person made only for themselves, or undoes such a mark."""
    event = decode(position, state.log.line_at(position))
    if isinstance(event, Event) and isinstance(event.payload, ActionUndone):
        position = event.payload.cause
    action = state.inbox.action_at(position)
    return action is not None and right_to(action.event.payload) is Right.MARK_OWN


def on_items(
    state: ReadModel,
    mark: ItemsMarked,
    numbers: Sequence[int],
    now: str,
    reach: Reach = "item",
    order: Sequence[str] = (),
) -> ItemsMarked:
    """`mark`, with the items that these numbers name filled in.

    Raises NotFoundError if any number names no item. The reach "same" needs the `order` of the classes.
    """
    if len(numbers) > MOST_IDS:
        raise UsageError(f"{len(numbers):,} items are too many to name at once; name at most {MOST_IDS:,}")
    wanted = [number if 0 < number <= state.log.position else 0 for number in numbers]
    firsts = {entry.id: entry for entry in state.inbox.entries(wanted) if entry.id == entry.position}
    for number in set(numbers) - firsts.keys():
        first = entries_named(state, number)[0]
        firsts[first.id] = first
    if reach != "item":
        mates = state.stories.seen_with(firsts, mark.through, only_hard=reach == "same")
        if reach == "same":
            mates = _saying_no_more(state, firsts, mates, order)
        if mark.mark == "read":
            mates = _without_snoozed(state, mark, bitmap(firsts), bitmap(mates), now)
        firsts |= {entry.id: entry for entry in state.inbox.entries(mates)}
    named = {"items": tuple(sorted(firsts)), "source_ids": _source_ids(state, firsts.values())}
    return _counted(state, mark.model_copy(update=named), now)


def _without_snoozed(state: ReadModel, mark: ItemsMarked, named: BitMap, mates: BitMap, now: str) -> list[int]:
    """The named items' story mates, without those that are snoozed: once read, they would never come back.

    The whole story of a named item that is itself snoozed is kept.
    """
    views = state.inbox.views(mark.person, now)
    snoozed = views.ids_of(views.select("snoozed"))
    meant = bitmap(state.stories.seen_with(named & snoozed, mark.through, only_hard=False))
    return list(mates - (snoozed - meant))


def _saying_no_more(state: ReadModel, seen: Iterable[int], copies: Iterable[int], order: Sequence[str]) -> list[int]:
    """The copies that add nothing to the seen items.

    A copy may add something if it was edited, has a more important class, or has no class yet.
    """
    views = state.inbox.views("", "")
    classes = Classes(views, order)
    rank = max(map(classes.rank, state.inbox.entries(list(views.entries_of(bitmap(seen))))), default=0)
    unedited = state.inbox.entries(list(bitmap(copies) & views.current))
    return [entry.id for entry in unedited if classes.of(entry) and classes.rank(entry) >= rank]


def _source_ids(state: ReadModel, entries: Iterable[InboxEntry]) -> tuple[str, ...]:
    sources = map(state.sources.keyed, {entry.source for entry in entries})
    return tuple(sorted(source.id for source in sources if source and source.id))


def on_scope(state: ReadModel, mark: ItemsMarked, scope: Scope, now: str, looked_at: str = "") -> ItemsMarked:
    """`mark`, applied to a whole view. It holds the view's filters if it can, to stay short for any number of items."""
    views = state.inbox.views(mark.person, now)
    listed = scope.entries(views)
    has_muted = scope.shows_muted and views.muted.intersect(listed)
    unseen = listed & _changed_since(state, views, scope, mark.through, looked_at)
    if scope.query or scope.selection.since or scope.selection.until or scope.sources == [] or has_muted or unseen:
        # The event has no field for a query, times, muted items or exceptions, and no `source_ids` means every source.
        seen = [position for position in listed - unseen if position <= mark.through]
        return on_items(state, mark, [entry.id for entry in state.inbox.entries(seen)], now)
    source_ids = tuple(source.id for source in scope.sources or () if source.id)
    filters = {"view": scope.selection.view, "classes": tuple(scope.classes), "source_ids": source_ids}
    return _counted(state, mark.model_copy(update=filters), now, [source.key for source in scope.sources or ()])


def _changed_since(state: ReadModel, views: Views, scope: Scope, through: int, looked_at: str) -> BitMap:
    """The entries that may have joined the list after the person looked, although they had arrived before."""
    changed = views.entries_of(state.inbox.touched_after(views.person, through))
    if looked_at:
        changed |= views.woken_after(looked_at)
    if scope.classes or scope.query:
        causes = (event.payload.cause for event in state.log.events(ItemClassified, through + 1))
        changed |= bitmap(cause for cause in causes if cause <= through)
    changed.remove_range(through + 1, LAST_POSITION)
    return changed


def _counted(state: ReadModel, mark: ItemsMarked, now: str, sources: Sequence[int] = ()) -> ItemsMarked:
    return mark.model_copy(update={"count": state.inbox.changed_by(mark, sources, now)})


def note_on(state: ReadModel, person: Person, number: int, typed: str) -> NoteAdded:
    if not (text := "\n".join(typed.encode(errors="replace").decode().splitlines()).strip()):
        raise UsageError("the note is empty; write some text")
    if len(text) > NOTE_CHARS:
        raise UsageError(f"the note has {len(text):,} characters; keep it to {NOTE_CHARS:,}")
    first = entries_named(state, number)[0]
    return NoteAdded(person=person.name, item=first.id, text=text, source_ids=_source_ids(state, [first]))


def splitting(state: ReadModel, person: Person, number: int) -> StorySplit | None:
    """The event that takes an item out of its story. None if the item is in no story with others."""
    first = entries_named(state, number)[0]
    if not state.stories.member(first.id):
        return None
    return StorySplit(person=person.name, item=first.id, source_ids=_source_ids(state, [first]))


def merging(state: ReadModel, person: Person, numbers: Sequence[int]) -> StoriesMerged | None:
    """The event that merges these items' stories. None if they are one story already."""
    if len(numbers) > _MOST_MERGED:
        raise UsageError(f"{len(numbers):,} items are too many to merge at once; name at most {_MOST_MERGED:,}")
    firsts = {(first := entries_named(state, number)[0]).id: first for number in numbers}
    if len(firsts) < 2:
        raise UsageError("a merge needs two or more different items; give the id of one in each story")
    stories = state.stories.story_ids(firsts)
    if len({stories.get(item, item) for item in firsts}) == 1:
        return None
    return StoriesMerged(person=person.name, items=tuple(firsts), source_ids=_source_ids(state, firsts.values()))


def _refuse_regrouping(state: ReadModel, person: Person, last_mark: int) -> None:
    """Refuse to undo if the person's last action was a split or a merge: they do not mean the mark before it."""
    latest: list[Event[StorySplit | StoriesMerged]] = [
        *state.log.events(StorySplit, last_mark + 1),
        *state.log.events(StoriesMerged, last_mark + 1),
    ]
    for event in sorted(latest, key=lambda event: -event.position):
        if event.payload.person == person.name:
            remedy = "merge ID ID" if isinstance(event.payload, StorySplit) else "split ID"
            fix = f"use `watchline mark {remedy}`, or name an earlier mark's event"
            raise UsageError(f"{person.name} last {event.payload.in_words()}, which undo does not take back; {fix}")


def undoing(state: ReadModel, person: Person, position: int | None) -> tuple[ActionUndone, ItemsMarked | NoteAdded]:
    """The event that undoes an action, by default the person's last, and that action."""
    if position is None:
        action = state.inbox.last_action(person.name)
        _refuse_regrouping(state, person, action.event.position if action else 0)
        if not action:
            raise UsageError(f"{person.name} has no mark or note to undo")
    elif not (action := state.inbox.action_at(position) if 0 < position <= state.log.position else None):
        raise NotFoundError(f"event {position} is no mark or note; `watchline explain ID` lists those of an item")
    done = action.event.payload
    person.require(right_to(done))
    if action.owner != person.name and not (person.role == "admin" and right_to(done) is Right.TRIAGE):
        whose = done.person if right_to(done) is Right.TRIAGE else "someone else"
        raise ForbiddenError(f"event {action.event.position} is {whose}'s, so {person.name} may not undo it")
    if action.undone_by:
        raise UsageError(f"event {action.event.position} has been undone already")
    return ActionUndone(person=person.name, cause=action.event.position, source_ids=done.source_ids), done
