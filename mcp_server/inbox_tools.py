"""The MCP tools for the inbox. Each tool's docstring is its description."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from watchline.app.application import Watchline
from watchline.app.inbox.marking import ActionResult
from watchline.app.inbox.saved_views import selection_named
from watchline.app.inbox.service import Inbox
from watchline.app.ops import Row
from watchline.app.people.accounts import Accounts
from watchline.app.queries.syntax import SYNTAX
from watchline.events import times
from watchline.events.triage import VIEWS, Mark, Order
from watchline.mcp_server.feature_tools import Tool
from watchline.mcp_server.tools import ClassName, Limit, SourceId

As = Annotated[str, Field(description="Whose inbox it is. The default is me.")]
ItemId = Annotated[int, Field(description="An id that inbox gave.")]


def _inbox_of(app: Watchline, person: str) -> Inbox:
    return Inbox(app, Accounts(app.workspace).acting_as(person))


def _outcome(result: ActionResult) -> Row:
    return {"changed": result.count, "position": result.position}


def inbox(
    app: Watchline,
    query: Annotated[str, Field(description=f"Only items that match. {SYNTAX}")] = "",
    person: As = "",
    view: Annotated[str, Field(description=f"A saved view's name, or one of {', '.join(VIEWS)}.")] = "",
    source: SourceId = "",
    folder: str = "",
    classification: ClassName = "",
    limit: Limit = 25,
    before: Annotated[int | str | None, Field(description="The before of the last page, for the next.")] = None,
    everything: Annotated[bool, Field(description="Also what is read, done, snoozed or skipped.")] = False,
    order: Annotated[Order, Field(description="By interest, an item that fits has a reason.")] = "newest",
) -> Row:
    """A person's items, latest first or by their interests: by default those that are unread and not done.

    Items with the same story are about one thing.
    Unless coverage.complete is true, an empty inbox does not mean that nothing is new.
    """
    selection = selection_named(app, ["all" if everything else "", view], query, source, folder, classification)
    return _inbox_of(app, person).page(replace(selection, order=order), limit, before)


def mark(
    app: Watchline,
    mark: Mark,
    ids: list[ItemId],
    person: As = "",
    until: Annotated[str, Field(description="For snooze: a length such as 2d, a date or a time.")] = "",
    assignee: Annotated[str, Field(description="For assign.")] = "",
    classification: Annotated[str, Field(description="For classify. With none, the rules' class is back.")] = "",
    through: Annotated[
        int | None, Field(description="The through from inbox. A later edit then stays unmarked.")
    ] = None,
    alone: Annotated[bool, Field(description="Leave the other items of their stories unmarked.")] = False,
    opened: Annotated[bool, Field(description="For read: the person chose to read them. It shows interest.")] = False,
) -> Row:
    """Mark items' stories for a person (read, star, snooze) or the team (done, assign, classify), or unmark them."""
    wakes = times.typed_moment("until", until, ahead=True) if until else None
    return _outcome(
        _inbox_of(app, person).mark(
            mark,
            ids,
            through=through,
            until=wakes,
            assignee=assignee,
            classification=classification,
            reach="item" if alone else "story",
            opened=opened,
        )
    )


def note(app: Watchline, id: ItemId, text: str, person: As = "") -> Row:
    """Leave a note on an item, for the team."""
    return _outcome(_inbox_of(app, person).note(id, text))


def split(app: Watchline, id: ItemId, person: As = "") -> Row:
    """Take an item out of a story that it does not belong to, for the team."""
    return _outcome(_inbox_of(app, person).split(id))


def merge(app: Watchline, ids: list[ItemId], person: As = "") -> Row:
    """Make one story of the stories of these items, for the team."""
    return _outcome(_inbox_of(app, person).merge(ids))


def undo(
    app: Watchline,
    position: Annotated[int | None, Field(description="The position that mark or note gave.")] = None,
    person: As = "",
) -> Row:
    """Take back a mark or a note: by default the person's last."""
    return _outcome(_inbox_of(app, person).undo(position))


TOOLS = (Tool(inbox), *(Tool(tool, writes=True) for tool in (mark, note, split, merge, undo)))
