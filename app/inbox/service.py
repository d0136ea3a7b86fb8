"""One person's inbox. The command line, the web app, its API and MCP all work through it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from watchline.app.application import Watchline
from watchline.app.inbox import listing, marking, reading
from watchline.app.inbox.marking import ActionResult, Reach
from watchline.app.inbox.selection import Scope, Selection, named
from watchline.app.ops import Row
from watchline.app.ops.health import Watched
from watchline.app.people.accounts import Accounts
from watchline.app.people.roles import ME, Person, Right
from watchline.app.queries.matcher import Matcher, Searching
from watchline.app.queries.query import BASELINE
from watchline.app.queries.search import Filters, SearchPage, search
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.triage import ORDERS, Action, ItemsMarked, Mark, Order
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.plurals import counted

T = TypeVar("T")

_BEFORE = re.compile(r"(?:(interest-[0-9]{1,10}-[0-9]{1,10}-[0-9a-f]{6})-)?([0-9]{1,100})")


class Inbox:
    def __init__(self, app: Watchline, person: Person, searching: Searching | None = None) -> None:
        self._app = app
        self.person = person
        self._searching: Searching = searching or (lambda work: work(app.workspace.search_index()))

    def read(self, query: Callable[[ReadModel, Views], T]) -> T:
        """Run `query` on a snapshot, with this person's views of it."""
        return self._app.read(lambda state: query(state, state.inbox.views(self.person.name, _now())))

    def read_selection(self, selection: Selection, query: Callable[[ReadModel, Views, Scope], T]) -> T:
        watched = self._app.watched()
        return self.read(lambda state, views: query(state, views, self._scope(state, views, watched, selection)))

    def search(
        self, selection: Selection, filters: Filters | None = None, *, limit: int = 10, offset: int = 0
    ) -> SearchPage:
        """The items that match the selection's query and filters, best first, whatever its view."""
        narrowing = filters or Filters()
        if selection.classification.strip().lower() == BASELINE:  # Only search accepts "baseline" as a class.
            selection, narrowing = replace(selection, classification=""), replace(narrowing, classes=[BASELINE])

        def read(state: ReadModel, views: Views, scope: Scope) -> SearchPage | None:
            return search(scope.matcher, scope.entries(views), selection.query, narrowing, limit, offset)

        while not (page := self.read_selection(replace(selection, view="all", query=""), read)):
            pass  # An item was edited meanwhile.
        return page

    def page(
        self,
        selection: Selection,
        limit: int,
        before: int | str | None = None,
        after: int | None = None,
        *,
        by_story: bool = False,
    ) -> Row:
        """One page of the selection. Pass an earlier page's `before` to get the next page, in the same order."""
        key = None
        if before is not None:
            if not (given := _BEFORE.fullmatch(str(before).strip())):
                raise UsageError(f'"{str(before)[:80]}" names no page; give the `before` of the last one, as it is')
            selection, key = replace(selection, order=given[1] or "newest"), int(given[2])

        def read(state: ReadModel, views: Views, scope: Scope) -> Row:
            page = listing.page(state, views, scope, limit, key, after, by_story=by_story)
            if page["order"] != "newest":
                page |= {"order": "interest", "before": page["before"] and f"{page['order']}-{page['before']}"}
            return page | {"coverage": listing.completeness(state, scope.watched, scope.source_ids)}

        if not self._app.workspace.has_log():
            self._app.configuration  # noqa: B018 - it says what is wrong with a folder that is no workspace.
        return self.read_selection(selection, read)

    def kept_order(self) -> Order:
        return Accounts(self._app.workspace).order_of(self.person.name)

    def keep_order(self, typed: str) -> None:
        self.person.require(Right.MARK_OWN)
        Accounts(self._app.workspace).keep_order(self.person.name, named(typed, ORDERS, "order"))

    def item(self, number: int) -> Row:
        return self.read(lambda state, views: reading.item(state, views, number))

    def mark(
        self,
        mark: Mark,
        items: Sequence[int] | Selection,
        *,
        through: int | None = None,
        looked_at: datetime | None = None,
        until: datetime | None = None,
        assignee: str = "",
        classification: str = "",
        reach: Reach = "story",
        opened: bool = False,
    ) -> ActionResult:
        """Mark the items with these ids and the rest of their stories, or all that a selection has.

        `through` is the log's position when the person looked. What has arrived or been edited since stays unmarked.
        So does an item that has joined a selection since. `looked_at` tells that for snoozes, which end with no event.
        `until` is for snooze, and `assignee` for assign.
        `classification` is for classify; leave it empty to restore the class that the rules gave.
        `opened` is for read: the person opened these items, which teaches the order by interest.
        """
        details = {
            "until": _waking_time(until) if mark == "snooze" else None,
            "assignee": named(assignee, self.assignees(), "member or admin") if mark == "assign" else None,
        }
        asked = ItemsMarked(person=self.person.name or ME.name, mark=mark, count=0, through=1, **details)
        self.person.require(marking.right_to(asked))
        if isinstance(items, Selection) and items.query:
            # Building the search index can take minutes, which must not pass under the log's lock.
            self.read_selection(items, lambda state, views, scope: scope.entries(views))

        def decide(state: ReadModel) -> tuple[Action | None, int, str]:
            last = max(1, state.log.position if through is None else min(through, state.log.position))
            name = self._app.watched().class_named(state, classification) if mark == "classify" else ""
            event = asked.model_copy(update={"through": last, "classification": name or None})
            if isinstance(items, Selection):
                scope = self._scope(state, state.inbox.views(self.person.name, _now()), self._app.watched(), items)
                event = marking.on_scope(state, event, scope, _now(), times.stamp(looked_at) if looked_at else "")
            else:
                order = self._app.watched().classes(state) if reach == "same" else ()
                event = marking.on_items(state, event, items, _now(), reach, order)
                if opened and mark == "read":
                    event = event.model_copy(update={"opened": tuple(sorted({*map(state.items.stable_id, items)}))})
            return (
                event if event.count else None,
                event.count,
                event.in_words(counted(event.count, "item", commas=True)),
            )

        return self._record(decide)

    def assignees(self) -> list[str]:
        """The names of the people to whom an item can be assigned."""
        people = Accounts(self._app.workspace).people()
        return [person.name for person in people or [ME] if person.may(Right.TRIAGE)]

    def note(self, number: int, text: str) -> ActionResult:
        self.person.require(Right.TRIAGE)
        return self._record(lambda state: (marking.note_on(state, self.person, number, text), 1, "left a note"))

    def split(self, number: int) -> ActionResult:
        """Take an item out of its story, for everyone."""
        self.person.require(Right.TRIAGE)

        def decide(state: ReadModel) -> tuple[Action | None, int, str]:
            event = marking.splitting(state, self.person, number)
            return event, int(bool(event)), event.in_words() if event else ""

        return self._record(decide)

    def merge(self, numbers: Sequence[int]) -> ActionResult:
        """Make one story of these items' stories, for everyone."""
        self.person.require(Right.TRIAGE)

        def decide(state: ReadModel) -> tuple[Action | None, int, str]:
            event = marking.merging(state, self.person, numbers)
            return (event, len(event.items), event.in_words()) if event else (None, 0, "")

        return self._record(decide)

    def undo(self, position: int | None = None) -> ActionResult:
        """Take back the mark or note at this position of the log, by default the person's last."""
        self.person.require(Right.MARK_OWN)

        def decide(state: ReadModel) -> tuple[Action, int, str]:
            event, done = marking.undoing(state, self.person, position)
            count = done.count if isinstance(done, ItemsMarked) else 1
            return event, count, f"undid: {done.in_words(counted(count, 'item', commas=True))}"

        return self._record(decide)

    def _record(self, decide: Callable[[ReadModel], tuple[Action | None, int, str]]) -> ActionResult:
        def write(state: ReadModel) -> tuple[list[Action], tuple[Action | None, int, str]]:
            decision = decide(state)
            return [decision[0]] if decision[0] else [], decision

        self._app.workspace.require_log()
        with self._app.recording(needs_settings=False) as store, store.transaction():
            event, count, words = store.write(write)
            # Other tools append without the lock, so the position is known only afterwards.
            position = store.read(lambda state: next(state.log.latest(type(event), 1)).position) if event else None
        return ActionResult(count, position, words)

    def _scope(self, state: ReadModel, views: Views, watched: Watched, selection: Selection) -> Scope:
        return Scope(Matcher(state, views, self._app.names(state), self._searching), watched, selection)


def _now() -> str:
    return times.stamp(times.now())


def _waking_time(until: datetime | None) -> str:
    if not until or until <= times.now():
        raise UsageError("a snooze needs a time in the future, such as 3h, 2d or a date")
    return times.stamp(until)
