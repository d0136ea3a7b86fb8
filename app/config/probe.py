"""Fetching a URL once, to learn which feed or watch to add for it. Nothing is recorded."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar
from urllib.parse import urlsplit

import httpx

from watchline.app.config.detection.documents import DetectedDocument, watches_for
from watchline.app.config.discovery import Candidate, advertised, is_youtube, known_feeds
from watchline.app.config.whitelist.entry import feed_key
from watchline.events.checks import Request
from watchline.events.entries import Entry
from watchline.events.errors import SourceError, UsageError
from watchline.events.sources import Source
from watchline.producers.attempt import Attempt
from watchline.producers.checking import check_source
from watchline.producers.files import File
from watchline.producers.http.api import Api
from watchline.producers.http.getter import FEEDS, Http
from watchline.producers.http.guards import guard_for
from watchline.producers.http.redirects import same_host
from watchline.producers.http.spacing import LocalSpacing
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.feeds import read_feed
from watchline.producers.parsing.feeds.about import about_feed
from watchline.producers.parsing.time_limit import parsed_in_time
from watchline.producers.source_type import SourceQuery
from watchline.producers.types.page import PageFields
from watchline.producers.types.page.fetching import fetch_page
from watchline.producers.types.page.pdf import is_pdf
from watchline.system.http.client import Client
from watchline.system.secrets import Secrets
from watchline.text.masking import tokens_masked

_PAGE_OR_FEED = "text/html, application/xhtml+xml, application/atom+xml;q=0.9, application/rss+xml;q=0.9, */*;q=0.5"
_TRIES = 5
_ARENA_CONTENTS = re.compile(r"^/v[23]/channels/[^/]+/contents/?$")
_USER = re.compile(r"(\w+://)([^/?#]*@)?")
_T = TypeVar("_T")


@dataclass(frozen=True)
class ProbedFeed:
    """What was read at an address: a feed, or what a watch of it would record."""

    url: str
    title: str
    homepage: str
    entries: list[Entry]
    logs_in: bool = True
    """False if the feed is on a different host from the one that the user gave a login for."""


@dataclass
class ProbeResult:
    candidates: list[Candidate]
    chosen: Candidate | None = None
    feed: ProbedFeed | None = None
    """None if nothing was chosen, or the choice is watched already."""
    problems: dict[Candidate, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Watching:
    """How to try a URL as a watch, when it has no feed."""

    source_for: Callable[[Candidate], Source]
    render: bool = False


def find_source(
    request: Request,
    watched: Container[str],
    pick: int | None = None,
    check_address: Callable[[str], object] = str,
    seconds: float | None = None,
    watching: Watching | None = None,
) -> ProbeResult:
    """Find the feeds and watches for the URL in `request`, which is as the user typed it, and choose one.

    `watched` has the `feed_key` of each listed feed. `check_address` raises ValueError for a URL that must not be
    requested. `seconds` limits all the requests together. Without `watching`, only feeds are found.
    """
    prober, url = _Prober(request, check_address, seconds, watching), request.source.url
    render = bool(watching and watching.render)
    if not render and (known := known_feeds(url)):
        return _choose(known, prober.read, watched, pick, differ_in_content=True)
    if feed_key(url) in watched:
        return ProbeResult([itself := Candidate(url)], itself)
    found = prober.feed_or_document(url)
    if isinstance(found, ProbedFeed):
        if render:
            raise UsageError("--render: it is a feed, which has no scripts to run; leave that out")
        return _choose([Candidate(url)], lambda _: found, watched, pick)
    feeds = [] if render else found.feeds
    # A YouTube page with no feed is most likely the consent page, which is not worth watching.
    if not (candidates := feeds + (prober.watches(found) if watching and not is_youtube(url) else [])):
        if not found.is_page:
            raise found.not_a_feed
        raise SourceError("it is a page that advertises no feed; look on it for a feed's address, and add that")
    probed = _choose(candidates, prober.read, watched, pick)
    if probed.feed and not probed.feed.homepage and "${" not in url:
        probed.feed = replace(probed.feed, homepage=url)
    return probed


def _choose(
    candidates: list[Candidate],
    read: Callable[[Candidate], ProbedFeed],
    watched: Container[str],
    pick: int | None,
    differ_in_content: bool = False,
) -> ProbeResult:
    """Choose the first of the best-ranked candidates that can be read.

    With `differ_in_content`, the next candidate is tried only if one is empty, and not if it fails.
    """
    probed = ProbeResult(candidates, problems={one: one.refusal for one in candidates if one.refusal})
    if pick is not None and not 1 <= pick <= len(candidates):
        raise UsageError(f"--pick {pick}: there is no such choice among the {len(candidates)} found; see --dry-run")
    offered = [one for one in candidates if not one.needs_pick] if pick is None else [candidates[pick - 1]]
    allowed = [one for one in offered if not one.refusal]
    best = [one for one in allowed if one.rank == min(other.rank for other in allowed)]
    # If one is watched already, the others are most likely the same news in another format.
    probed.chosen = next((one for one in best if feed_key(one.url) in watched), None)
    for candidate in [] if probed.chosen else best[:_TRIES]:
        try:
            feed = read(candidate)
        except SourceError as error:
            probed.problems[candidate] = str(error)
            if differ_in_content:
                break
            continue
        if feed.entries or not probed.feed:
            probed.chosen, probed.feed = candidate, replace(feed, title=candidate.title or feed.title)
        if feed.entries or not differ_in_content:
            break
        probed.problems[candidate] = "it is empty"
    return probed


class _Prober:
    def __init__(
        self, request: Request, check_address: Callable[[str], object], seconds: float | None, watching: Watching | None
    ) -> None:
        self._seconds = seconds
        self._started = time.monotonic()
        self._check_address = check_address
        self._request = request
        self._watching = watching
        self._secrets = Secrets.of(request.source)
        self._spacing = LocalSpacing()

    def feed_or_document(self, url: str) -> ProbedFeed | DetectedDocument:
        """Ask for HTML first, because a site with ActivityPub would otherwise answer with JSON."""
        try:
            found = self._in_time(self._fetch(url, _PAGE_OR_FEED))
        except SourceError as error:
            if not str(error).startswith(("HTTP 406", "HTTP 415")):
                raise
            return self._in_time(self._fetch(url, FEEDS))
        if isinstance(found, DetectedDocument) and found.is_page and not found.feeds:
            with suppress(SourceError):
                return self._feed(url)  # The same URL may serve a page to a browser and a feed to a feed reader.
        return found

    def watches(self, document: DetectedDocument) -> list[Candidate]:
        assert self._watching
        url = self._request.source.url
        if not self._watching.render:
            return watches_for(url, document)
        if not document.is_page:
            raise UsageError("--render: it is not an HTML page, so it has no scripts to run; leave that out")
        whole = Candidate(url, watch=(("type", "page"), ("render", True), ("open_ended", True)))
        return watches_for(
            url, replace(document, feeds=[]), self._in_time(self._render(self._watching.source_for(whole)))
        )

    def read(self, candidate: Candidate) -> ProbedFeed:
        if not (candidate.watch and self._watching):
            return self._feed(candidate.url)
        entries = self._in_time(self._check(self._watching.source_for(candidate)))
        return ProbedFeed(candidate.url, candidate.title, "", entries)

    def _feed(self, url: str) -> ProbedFeed:
        try:
            self._check_address(url)
        except ValueError as error:
            raise SourceError(str(error)) from None
        if isinstance(found := self._in_time(self._fetch(url, FEEDS)), DetectedDocument):
            raise SourceError("the response is an HTML page, not a feed") if found.is_page else found.not_a_feed
        return found

    def _in_time(self, work: Awaitable[_T]) -> _T:
        left = self._seconds and max(0, self._started + self._seconds - time.monotonic())
        try:
            return asyncio.run(asyncio.wait_for(work, left))
        except TimeoutError:
            raise SourceError(
                f"timed out after {self._seconds:g} s; try again, or raise limits.fetch-seconds in watchline.toml"
            ) from None
        except SourceError as error:
            raise self._scrubbed(error) from None

    def _scrubbed(self, error: SourceError) -> SourceError:
        return SourceError(tokens_masked(self._secrets.scrub(str(error))))

    async def _check(self, source: Source) -> list[Entry]:
        """Return the entries that the source's first check would find."""
        request = self._request.model_copy(update={"source": source})
        async with Client(guard=guard_for(request)) as client:
            found = await check_source(Attempt(request), client, self._spacing)
        return (parsed_in_time(found, request.limits) if callable(found) else found).entries or []

    async def _render(self, source: Source) -> str:
        request, secrets = self._request.model_copy(update={"source": source}), Secrets.of(source)
        fields = PageFields.model_validate(source.watch.fields if source.watch else {})
        async with Client(guard=guard_for(request)) as client:
            api = Api(request, client, self._spacing, secrets)
            reply = await fetch_page(SourceQuery(fields, request, 0, secrets, File(request, None), api))
        return self._secrets.scrub(decode(reply.body.take() if reply.body else b"", reply.charset))

    async def _fetch(self, url: str, accept: str) -> ProbedFeed | DetectedDocument:
        source, scrub = self._request.source, self._secrets.scrub
        if logs_in := url == source.url or self._is_own_host(url):
            url = self._secrets.restored(url)
            user = found[2] if (found := _USER.match(source.url)) else None
            source = source.model_copy(update={"url": _USER.sub(lambda own: own[1] + (user or own[2] or ""), url, 1)})
        else:
            source = source.model_copy(update={"url": url, "auth_headers": (), "basic_auth": ""})
        if source.type == "arena":
            channel = urlsplit(source.address).path.removesuffix("/contents").rpartition("/")[2]
            return ProbedFeed(source.url, scrub(channel), "https://www.are.na/", await self._check(source))
        request = self._request.model_copy(update={"source": source})
        async with Client(guard=guard_for(request)) as client:
            reply = await Http(request, client, self._spacing, Secrets.of(source), accept).get()
        body = reply.body.take() if reply.body else b""
        try:
            entries = read_feed(
                body, base_url=reply.url, charset=reply.charset, limits=request.limits, secrets=self._secrets
            )
        except SourceError as error:
            text = "" if is_pdf(body, reply.media_type) else scrub(decode(body, reply.charset))
            feeds = advertised(text, reply.url)
            self._secrets.hide_those_in(" ".join(one.url for one in feeds))
            feeds = [replace(one, label=scrub(one.label)) for one in feeds]
            document = DetectedDocument(text, reply.media_type, feeds, self._scrubbed(error))
            if not document.is_page and _ARENA_CONTENTS.search(urlsplit(reply.url).path):
                raise SourceError("it is no feed; for an Are.na channel, add --kind arena") from None
            return document
        title, homepage = map(scrub, about_feed(decode(body, reply.charset), reply.url, request.limits))
        return ProbedFeed(source.url, title, "" if "${" in homepage else homepage, entries, logs_in)

    def _is_own_host(self, url: str) -> bool:
        try:
            return same_host(httpx.URL(self._secrets.expanded_url()), httpx.URL(url))
        except (httpx.InvalidURL, UnicodeError):
            return False
