"""Reading `search.messages` from the watermark on.

Slack merges nearby matches and applies the user's own search filters, so even a whole result may lack messages.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.producers.look_back import with_look_back
from watchline.producers.source_type import Increment, SourceQuery
from watchline.producers.types.slack.messages import SlackMessage, entry, is_wanted
from watchline.producers.types.slack.web_api import call

INDEX_LAG = 120
"""Seconds by which Slack's search index may lag. A watch's own `lag` can only add to it."""
PAGE = 100
PAGES = 5
LAST_PAGE = 100
"""Slack serves no page after this one."""

_PAGE_COUNT = AliasChoices(AliasPath("messages", "paging", "pages"), AliasPath("messages", "pagination", "page_count"))


class SlackMatch(SlackMessage):
    channel: str = Field(validation_alias=AliasPath("channel", "id"))
    channel_name: str | None = Field(None, validation_alias=AliasPath("channel", "name"))
    permalink: str | None = None

    @property
    def is_direct(self) -> bool:
        return self.channel.startswith("D")

    @property
    def place(self) -> str:
        # A direct message's channel is named with a user's id.
        return " in a direct message" if self.is_direct else f" in #{self.channel_name or self.channel}"


class _MatchPage(BaseModel):
    matches: list[SlackMatch] = Field(validation_alias=AliasPath("messages", "matches"))
    pages: int = Field(validation_alias=_PAGE_COUNT)


class _CachedPages:
    def __init__(self, query: SourceQuery[Any], words: str) -> None:
        self._parameters = {"query": words, "sort": "timestamp", "sort_dir": "asc", "count": str(PAGE)}
        self._query = query
        self._pages: dict[int, _MatchPage] = {}

    async def page(self, number: int) -> _MatchPage:
        if number not in self._pages:
            parameters = self._parameters | {"page": str(number)}
            self._pages[number], _ = await call(self._query, "search.messages", parameters, _MatchPage)
        return self._pages[number]

    async def first_after(self, since: int) -> int:
        """The first page with a match after `since`. It bisects, so that older days cannot use up the requests."""
        low, high, probe = 1, min((await self.page(1)).pages, LAST_PAGE), 1
        while low < high:
            matches = (await self.page(probe)).matches
            if matches and all(match.ts <= since for match in matches):
                low = probe + 1
            else:
                high = probe
            probe = (low + high) // 2
        return low


@dataclass(frozen=True)
class _SlackSearch:
    query: SourceQuery[Any]
    terms: str
    counts: Callable[[SlackMatch], bool]
    results_by_day: dict[str, _CachedPages] = field(default_factory=dict)

    async def read(self, since: int, until: int, pages: int) -> Increment:
        query = self.query
        # `after:` takes a day, which it may leave out, in a time zone that is not documented.
        day = times.from_micros(since - 2 * times.DAY * times.MICROS)[:10]
        results = self.results_by_day.setdefault(day, _CachedPages(query, f"{self.terms} after:{day}"))
        first = await results.first_after(since)
        matches: list[SlackMatch] = []
        reach, note = since, "a backlog remains for the next check"
        for number in range(first, LAST_PAGE + 1):
            try:
                page = await results.page(number)
            except SourceError as error:
                if error.outcome != "ratelimited" or reach == since:
                    raise
                note += f" ({error})"
                break
            matches += (match for match in page.matches if match.ts > since)
            # A message in another channel may have the same time, and be on the next page.
            reach = query.now if number >= page.pages else max([reach, *(match.ts - 1 for match in page.matches)])
            if reach >= until:
                note = ""
                break
            if number - first + 1 >= pages and reach > since:
                break
        is_stuck = bool(note) and reach == since
        return Increment(
            [
                entry(query, match, match.channel, match.permalink or "", match.place)
                for match in sorted(matches, key=lambda match: match.ts)
                if self.counts(match) and is_wanted(match, query.fields)
            ],
            advance_to=min(reach, query.now - INDEX_LAG * times.MICROS),
            complete=not is_stuck,
            note=f"Slack's {LAST_PAGE} pages of results end before the watermark is passed" if is_stuck else note,
        )


async def search(query: SourceQuery[Any], terms: str, counts: Callable[[SlackMatch], bool]) -> Increment:
    return await with_look_back(query, _SlackSearch(query, terms, counts).read, PAGES)
