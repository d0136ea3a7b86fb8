"""The review as an MCP tool."""

from typing import Annotated

from pydantic import Field

from watchline.app.application import Watchline
from watchline.app.ops import Row
from watchline.events import times
from watchline.events.errors import UsageError, suggest
from watchline.features.ranking import open_ranker
from watchline.features.review.review import review_of
from watchline.features.review.service import ReviewService
from watchline.features.review.state import time_text
from watchline.mcp_server.feature_tools import Tool
from watchline.mcp_server.tools import Limit, Moment


def review(
    app: Watchline,
    since: Moment,
    interests: Annotated[tuple[str, ...], Field(description="Topics to rank by.")] = (),
    exclude: Annotated[tuple[str, ...], Field(description="Such as topic:WORDS, source:ID or duration>2h.")] = (),
    sources: Annotated[tuple[str, ...], Field(description="Ids from the whitelist; by default all.")] = (),
    limit: Limit = 10,
    offline: Annotated[bool, Field(description="Read the log, and fetch nothing.")] = False,
) -> Row:
    """The few new things worth attention, ranked with reasons, and which sources could not be covered.

    It reads the log, checks every source afresh unless offline, and records nothing.
    """
    # The command also takes addresses and files, but this tool takes only ids: fetched text could steer an agent.
    ids = [one.id for one in app.configuration.sources]
    for name in sources:
        if name.lower() not in ids:
            raise UsageError(f'the whitelist has no source "{name}"; {suggest(name, ids)}')
    since = time_text(times.typed_moment("since", since))
    service = ReviewService(
        app.workspace, sources=sources, checkpoint=since, interests=interests, exclude=exclude, limit=limit
    )
    found = review_of(service.observe(offline=offline), service.options, open_ranker("terms"))
    del found["state"], found["proposed_baseline"]
    for name in ("held_over", "excluded", "unmatched_items", "duplicates", "unresolved"):
        found |= {name: found[name][:limit], f"{name}_count": len(found[name])}
    return found


TOOLS = (Tool(review, fetches=True),)
