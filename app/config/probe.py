"""Looking at an address once, to learn which feed it stands for. Nothing is recorded."""

import asyncio
import re
import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

import httpx

from watchline.app.config.discovery import Candidate, advertised, known_feeds
from watchline.app.config.whitelist.entry import feed_key
from watchline.events.checks import Request
from watchline.events.entries import Entry
from watchline.events.errors import SourceError, UsageError
from watchline.producers.attempt import Attempt
from watchline.producers.checking import check_source
from watchline.producers.http.getter import FEEDS, Http
from watchline.producers.http.guards import guard_for
from watchline.producers.http.redirects import same_host
from watchline.producers.http.spacing import LocalSpacing
from watchline.producers.parsing.decoding import decode, opens_page
from watchline.producers.parsing.feeds import read_feed
from watchline.producers.parsing.feeds.about import about_feed
from watchline.system.http.client import Client
from watchline.system.secrets import Secrets
from watchline.text.masking import tokens_masked

_PAGE_OR_FEED = "text/html, application/xhtml+xml, application/atom+xml;q=0.9, application/rss+xml;q=0.9, */*;q=0.5"
_TRIES = 5
_ARENA_CONTENTS = re.compile(r"^/v[23]/channels/[^/]+/contents/?$")
_USER = re.compile(r"(\w+://)([^/?#]*@)?")


@dataclass(frozen=True)
class Feed:
    url: str
    title: str
    homepage: str
    entries: list[Entry]
    logs_in: bool = True
    """False on another host than the one that the user gave a login for."""


@dataclass
class ProbeResult:
    candidates: list[Candidate]
    chosen: Candidate | None = None
    feed: Feed | None = None
    """None if nothing was chosen, or the choice is watched already."""
    problems: dict[Candidate, str] = field(default_factory=dict)


def find_feed(
    request: Request,
    watched: Container[str],
    pick: int | None = None,
    check_address: Callable[[str], object] = str,
    seconds: float | None = None,
) -> ProbeResult:
    """`request` holds the address as typed. `watched` has the `feed_key` of each listed source.

    `check_address` raises ValueError for an address that must not be requested. `seconds` limits all the requests.
    """
    prober, url = _Prober(request, check_address, seconds), request.source.url
    if known := known_feeds(url):
        return _choose(known, prober.feed, watched, pick, differ_in_content=True)
    if feed_key(url) in watched:
        return ProbeResult([itself := Candidate(url)], itself)
    found = prober.page_or_feed(url)
    if isinstance(found, Feed):
        return _choose([Candidate(url)], lambda _: found, watched, pick)
    if not found:
        raise SourceError("it is a page that advertises no feed; look on it for a feed's address, and add that")
    probed = _choose(found, prober.feed, watched, pick)
    if probed.feed and not probed.feed.homepage and "${" not in url:
        probed.feed = replace(probed.feed, homepage=url)
    return probed


def _choose(
    candidates: list[Candidate],
    read: Callable[[str], Feed],
    watched: Container[str],
    pick: int | None,
    differ_in_content: bool = False,
) -> ProbeResult:
    """The next candidate replaces one that fails. Where they differ in content, it replaces only an empty one."""
    probed = ProbeResult(candidates, problems={one: one.refusal for one in candidates if one.refusal})
    if pick is not None and not 1 <= pick <= len(candidates):
        raise UsageError(f"--pick {pick}: there is no such feed among the {len(candidates)} found; see --dry-run")
    allowed = [one for one in (candidates if pick is None else [candidates[pick - 1]]) if not one.refusal]
    best = [one for one in allowed if one.rank == min(other.rank for other in allowed)]
    # If one is watched already, the others are most likely the same news in another format.
    probed.chosen = next((one for one in best if feed_key(one.url) in watched), None)
    for candidate in [] if probed.chosen else best[:_TRIES]:
        try:
            feed = read(candidate.url)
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
    def __init__(self, request: Request, check_address: Callable[[str], object], seconds: float | None) -> None:
        self._seconds = seconds
        self._started = time.monotonic()
        self._check_address = check_address
        self._request = request
        self._secrets = Secrets.of(request.source)
        self._spacing = LocalSpacing()

    def page_or_feed(self, url: str) -> Feed | list[Candidate]:
        """HTML is asked for first, or a site with ActivityPub would answer with JSON."""
        try:
            found = self._request_once(url, _PAGE_OR_FEED)
        except SourceError as error:
            if not str(error).startswith("HTTP 406"):
                raise
            return self.feed(url)
        if not found:
            with suppress(SourceError):
                return self.feed(url)  # One address may be a page to a browser and a feed to a reader.
        return found

    def feed(self, url: str) -> Feed:
        try:
            self._check_address(url)
        except ValueError as error:
            raise SourceError(str(error)) from None
        if not isinstance(found := self._request_once(url, FEEDS), Feed):
            raise SourceError("the response is an HTML page, not a feed")
        return found

    def _request_once(self, url: str, accept: str) -> Feed | list[Candidate]:
        left = self._seconds and max(0, self._started + self._seconds - time.monotonic())
        try:
            return asyncio.run(asyncio.wait_for(self._fetch(url, accept), left))
        except TimeoutError:
            raise SourceError(
                f"timed out after {self._seconds:g} s; try again, or raise limits.fetch-seconds in watchline.toml"
            ) from None
        except SourceError as error:
            raise SourceError(tokens_masked(self._secrets.scrub(str(error)))) from None

    async def _fetch(self, url: str, accept: str) -> Feed | list[Candidate]:
        source, scrub = self._request.source, self._secrets.scrub
        if logs_in := url == source.url or self._is_own_host(url):
            url = self._secrets.restored(url)
            user = found[2] if (found := _USER.match(source.url)) else None
            source = source.model_copy(update={"url": _USER.sub(lambda own: own[1] + (user or own[2] or ""), url, 1)})
        else:
            source = source.model_copy(update={"url": url, "auth_headers": (), "basic_auth": ""})
        request = self._request.model_copy(update={"source": source})
        async with Client(guard=guard_for(request)) as client:
            if source.type == "arena":
                entries = (await check_source(Attempt(request), client, self._spacing))().entries or []
                channel = urlsplit(source.address).path.removesuffix("/contents").rpartition("/")[2]
                return Feed(source.url, scrub(channel), "https://www.are.na/", entries)
            reply = await Http(request, client, self._spacing, Secrets.of(source), accept).get()
        body = reply.body.take() if reply.body else b""
        try:
            entries = read_feed(
                body, base_url=reply.url, charset=reply.charset, limits=request.limits, secrets=self._secrets
            )
        except SourceError:
            page = scrub(decode(body, reply.charset))
            if (candidates := advertised(page, reply.url)) or opens_page(page[:65_536].partition("</")[0]):
                self._secrets.hide_those_in(" ".join(one.url for one in candidates))
                return [replace(one, label=scrub(one.label)) for one in candidates]
            if _ARENA_CONTENTS.search(urlsplit(reply.url).path):
                raise SourceError("it is no feed; for an Are.na channel, add --kind arena") from None
            raise
        title, homepage = map(scrub, about_feed(decode(body, reply.charset), reply.url, request.limits))
        return Feed(source.url, title, "" if "${" in homepage else homepage, entries, logs_in)

    def _is_own_host(self, url: str) -> bool:
        try:
            return same_host(httpx.URL(self._secrets.expanded_url()), httpx.URL(url))
        except (httpx.InvalidURL, UnicodeError):
            return False
