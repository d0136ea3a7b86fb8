"""Reading a channel or a thread from the watermark to now, over as many checks as that takes.

Slack has no sort option, so nothing here depends on which end of a time window its pages start from. A window that is
read to its last page is covered. Otherwise only the span from the oldest to the newest message seen is covered. Those
spans are kept in the cursor, so that an app that is allowed one small page a minute never starts over.
"""

from contextlib import suppress
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.producers.source_type import Increment, SourceQuery
from watchline.producers.types.slack.messages import SlackMessage, entry, is_wanted
from watchline.producers.types.slack.spans import Spans
from watchline.producers.types.slack.web_api import call

HISTORY_LAG = 10
"""Seconds. A message may be missing from the history for a moment after the time that it is given."""
PAGE = 200
"""Messages per page: the most that Slack recommends. Slack cuts this to 15 for some apps."""
PAGES = 5
"""How many pages of one window are read before it is split."""
REQUESTS = 17
"""The most requests that one check makes."""

_SPANS = "read"
_MAX_CLOCK_SKEW = 7 * times.DAY * times.MICROS
"""A reply's `Date` header is ignored as wrong if it is further in the past than this."""


class _HistoryPage(BaseModel):
    messages: list[SlackMessage]
    has_more: bool = False
    cursor: str | None = Field(None, validation_alias=AliasPath("response_metadata", "next_cursor"))


class _AuthTest(BaseModel):
    url: str = Field(pattern=r"^https://")


class _ConversationReader:
    def __init__(self, query: SourceQuery[Any], channel: str, parent: int | None) -> None:
        self._query = query
        self._channel = channel
        self._parent = parent
        # With `--since`, the spans that were read before are read again.
        self.spans = Spans.parse(query.since, "" if query.request.options.since else str(query.marks.get(_SPANS, "")))
        self.messages: dict[int, SlackMessage] = {}
        self.requests = 0
        self.has_progressed = False
        self.present = query.now
        """The current time, or Slack's if that is earlier, since messages may yet be posted between the two."""

    async def read(self) -> None:
        pages, now = PAGES, self._query.now
        # Even an empty window is asked for, so that a new watch's first check shows a bad token or channel.
        while self.requests < REQUESTS:
            reach = self.spans.reach
            await self._read_first_gap(min(pages, REQUESTS - self.requests))
            if self.spans.reach >= now:
                return
            if self.spans.reach == reach:
                pages, self.spans = 2, self.spans.halved(now)

    async def _read_first_gap(self, pages: int) -> None:
        oldest, latest = self.spans.first_gap(self._query.now)
        seen: list[int] = []
        cursor = None
        for _ in range(pages):
            page = await self._page(oldest, latest, cursor)
            # The parent may head any page, whatever the bounds.
            inside = {one.ts: one for one in page.messages if oldest <= one.ts <= latest and one.ts != self._parent}
            self.messages |= inside
            seen += inside
            if not (page.cursor or page.has_more):
                self._cover(oldest, latest)
            elif seen:
                self._cover(min(seen), max(seen))
            if not (cursor := page.cursor):
                return

    def _cover(self, start: int, end: int) -> None:
        before, self.spans = self.spans, self.spans.adding(start, end)
        self.has_progressed |= self.spans != before

    async def _page(self, oldest: int, latest: int, cursor: str | None) -> _HistoryPage:
        parameters = {
            "channel": self._channel,
            **({} if self._parent is None else {"ts": times.epoch_text(self._parent)}),
            "oldest": times.epoch_text(oldest),
            "latest": times.epoch_text(latest),
            "inclusive": "true",
            "limit": str(PAGE),
            **({"cursor": cursor} if cursor else {}),
        }
        method = "conversations.history" if self._parent is None else "conversations.replies"
        page, served = await call(self._query, method, parameters, _HistoryPage)
        if served and self._query.now - served < _MAX_CLOCK_SKEW:
            self.present = min(self.present, served - 1)
        self.requests += 1
        for one in page.messages:
            if one.ts == self._parent and one.thread_ts and one.thread_ts != one.ts:
                parent = times.epoch_text(one.thread_ts)
                raise SourceError(f'thread_ts is that of a reply; write its parent\'s, "{parent}"', "misconfig")
        return page


async def read_conversation(query: SourceQuery[Any], channel: str, parent: int | None = None) -> Increment:
    """The new messages of a channel or, given a `parent` message, the new replies to it."""
    reader, stopped = _ConversationReader(query, channel, parent), ""
    try:
        await reader.read()
    except SourceError as error:
        if error.outcome != "ratelimited":
            raise
        if not reader.has_progressed:
            # The one page that the rate limit allowed showed nothing new. Narrow the window, or it would come again.
            narrower = reader.spans.halved(query.now)
            if not (reader.requests == 1 and error.retry_after and narrower != reader.spans):
                raise
            reader.spans = narrower
        stopped = f" ({error})"
    spans = reader.spans
    is_drained = spans.reach >= query.now
    if not (is_drained or stopped or reader.has_progressed):
        return Increment(complete=False, note="Slack says that there are more messages, but its pages hold none")

    found = [one for ts, one in sorted(reader.messages.items()) if ts > query.since and is_wanted(one, query.fields)]
    workspace = await _workspace_url(query) if found else ""
    # Messages that are younger than the lag have to be read again.
    settled = reader.present - query.lag * times.MICROS
    kept = spans.written(until=settled)
    return Increment(
        [entry(query, one, channel, workspace and _permalink(workspace, channel, one)) for one in found],
        advance_to=min(spans.reach, settled),
        note="" if is_drained else f"a backlog remains for the next check{stopped}",
        marks={_SPANS: kept} if kept else {},
    )


async def _workspace_url(query: SourceQuery[Any]) -> str:
    """The start of every permalink, which saves a `chat.getPermalink` call for each. Empty if Slack will not say."""
    with suppress(SourceError):
        workspace, _ = await call(query, "auth.test", {}, _AuthTest)
        return workspace.url.rstrip("/")
    return ""


def _permalink(workspace: str, channel: str, message: SlackMessage) -> str:
    link = f"{workspace}/archives/{channel}/p{message.ts}"
    if message.thread_ts and message.thread_ts != message.ts:
        return f"{link}?thread_ts={times.epoch_text(message.thread_ts)}&cid={channel}"
    return link
