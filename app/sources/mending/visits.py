"""Where an address led, what was there, and how to say that."""

import socket
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from watchline.app.config.discovery import Candidate
from watchline.app.config.probe import ProbedFeed
from watchline.app.sources.mending.resemblance import quoted
from watchline.system.http.failures import in_words
from watchline.text.masking import recorded_address


class Hop(NamedTuple):
    url: str
    is_permanent: bool


class HtmlPage(NamedTuple):
    title: str
    feeds: list[Candidate]
    is_stand_in: bool
    """Whether a redirect led to what looks like a sign-in or a maintenance page."""


@dataclass
class Visit:
    url: str
    via: tuple[str, ...] = ()
    """The addresses that led to `url`, from the listed one on. Empty if it is the listed one."""
    hops: list[Hop] = field(default_factory=list)
    status: int = 0
    """The HTTP status of the answer at `end`; 0 if there was no answer."""
    problem: str = ""
    """Empty if a feed or a page was read."""
    is_declined: bool = False
    """Whether Watchline's own rules kept `end` from being read."""
    feed: ProbedFeed | None = None
    announced: str = ""
    """The feed's `itunes:new-feed-url`."""
    page: HtmlPage | None = None

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.via, self.url, *(hop.url for hop in self.hops))

    @property
    def end(self) -> str:
        return self.path[-1]

    @property
    def is_missing(self) -> bool:
        return self.status in (404, 410)

    @property
    def is_nameless(self) -> bool:
        return self.problem == in_words(socket.gaierror())

    @property
    def redirects(self) -> list[str]:
        """The redirects in words. Several permanent ones in a row, or several temporary ones, are told as one."""
        runs = groupby(self.hops, lambda hop: "permanently" if hop.is_permanent else "for the time being")
        steps = [f"{how} to {recorded_address([*hops][-1].url)}" for how, hops in runs]
        return [f"it redirects {', and then '.join(steps[:3])}"] if steps else []

    @property
    def outcome(self) -> str:
        """What the visit found, or why it failed, in words."""
        if self.feed:
            return f"it leads to the feed {quoted(self.feed.title)}"
        if not self.page:
            return f"it answers {self.problem}" if self.problem.startswith("HTTP ") else self.problem
        what = "what looks like a sign-in page or another stand-in" if self.page.is_stand_in else "a page, not a feed"
        return f"it gives {what}" + (f": {quoted(self.page.title)}" if self.page.title else "")
