"""The MCP tools for news, search, explanations and status. Each tool's docstring is its description."""

from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from watchline.app.application import Watchline
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.ops import Row
from watchline.app.ops.coverage import with_holes
from watchline.app.people import roles
from watchline.app.people.accounts import Accounts
from watchline.app.queries.search import Filters
from watchline.app.queries.syntax import SYNTAX
from watchline.events import times
from watchline.mcp_server.feature_tools import Tool
from watchline.text.headings import cut

Limit = Annotated[int, Field(ge=1, le=200)]
SourceId = Annotated[str, Field(description="Only this source, by its id or title.")]
ClassName = Annotated[str, Field(description="Only this class, such as activity.")]
QueryText = Annotated[str, Field(description=SYNTAX)]
Person = Annotated[str, Field(description="Whose marks is:unread and is:starred mean. The default is me.")]
Moment = Annotated[str, Field(description="A date, a time, or a length of time ago such as 2w.")]

_SUMMARY_CHARS = 600
_ROWS = 50


def _person(app: Watchline, typed: str) -> roles.Person:
    return Accounts(app.workspace).acting_as(typed) if typed else roles.ME


def whats_new(
    app: Watchline,
    after: Annotated[int | str, Field(description="The bookmark from your last call, or a position of the log.")] = 0,
    limit: Limit = 25,
    classification: ClassName = "",
    source: SourceId = "",
    query: QueryText = "",
    person: Person = "",
) -> Row:
    """Items classified after a position of the log, oldest first, with the possible gaps recorded among them.

    While has_more is true, call again with the bookmark, even after a page with no items.
    Skipped items come only when asked for by their class. Muted items are only counted; search finds them.
    Each of the warnings is a reason why this may not be all, so no items with a warning is not "nothing new".
    """
    name = _person(app, person).name
    return app.news_after(after, limit, classification, source, _SUMMARY_CHARS, query=query, person=name)


def search(
    app: Watchline,
    query: QueryText,
    source: SourceId = "",
    classification: ClassName = "",
    since: Moment = "",
    until: Moment = "",
    limit: Limit = 10,
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0,
    person: Person = "",
) -> Row:
    """Recorded items that match a query, best first. If it looks for no words, the newest come first."""
    moments = (times.typed_moment(name, text) if text else None for name, text in (("since", since), ("until", until)))
    filters = Filters([source] * bool(source), [classification] * bool(classification), *moments)
    app.workspace.require_log()
    inbox = Inbox(app, _person(app, person))
    page = inbox.search(Selection(query=query), filters, limit=limit, offset=offset)
    return asdict(page) | {
        "hits": [asdict(hit) | {"title": hit.title.text, "snippet": hit.snippet.text} for hit in page.hits]
    }


def explain(
    app: Watchline,
    item: Annotated[str, Field(description="Its link, its id, or words of its title.")],
    source: SourceId = "",
    limit: Limit = 3,
) -> Row:
    """When an item was seen, how it changed, the rule that classified it and where it went.

    For an item that is not recorded, which spans of time its likely source was covered for.
    """
    found = app.explain(item, source or None, limit)
    for version in (version for one in found["items"] for version in one["versions"]):
        version["summary"] = cut(version["summary"], _SUMMARY_CHARS)
    if not found["source_known"]:
        found["coverage"] = with_holes(found["coverage"])
    return found


def status(app: Watchline) -> Row:
    """How the sources, the fleet and its queues stand, and what needs a person.

    Of many sources, only those that are unwell, paused or muted are listed.
    """
    found = app.status()
    sources = found["sources"]
    unwell = [row for row in sources if row["state"] != "ok" or row["muted_at"] or row["id"] in found["not_covered"]]
    shown = sources if len(sources) <= _ROWS else unwell
    return found | {"source_count": len(sources), "sources": shown}


TOOLS = (Tool(whats_new), Tool(search), Tool(explain), Tool(status))
