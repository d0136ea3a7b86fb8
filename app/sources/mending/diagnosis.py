"""What has become of one source, and what would mend it."""

import re
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from itertools import takewhile

import httpx

from watchline.app.config.whitelist.entry import foreign_address, same_feed
from watchline.app.config.whitelist.rejected import RejectedSources
from watchline.app.sources.mending.deaths import SiteNotes, failure, is_lasting, may_have_moved
from watchline.app.sources.mending.findings import Finding
from watchline.app.sources.mending.history import History
from watchline.app.sources.mending.offers import offered_feeds
from watchline.app.sources.mending.resemblance import Resemblance, newest, resemblance
from watchline.app.sources.mending.visitor import Visitor
from watchline.app.sources.mending.visits import Visit
from watchline.events import times
from watchline.events.checks import Failed
from watchline.events.sources import Source
from watchline.producers.http.getter import PAGES
from watchline.producers.http.redirects import may_follow
from watchline.projections.sources.state import SourceState
from watchline.text.links import link_key, site_of
from watchline.text.masking import recorded_address

USER_AGENTS = (
    "Mozilla/5.0 (compatible; Watchline)",
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
)
STALE = timedelta(days=180)


class Diagnosis:
    def __init__(
        self,
        source: Source,
        past: SourceState,
        read_history: Callable[[], History],
        visitor: Visitor,
        rejected: RejectedSources,
        *,
        trusted: bool,
    ) -> None:
        self._source, self._past, self._read_history = source, past, read_history
        self._visitor, self._rejected, self._trusted = visitor, rejected, trusted
        self._site = SiteNotes()
        self.visit: Visit
        """The visit to the listed address."""

    async def finding(self) -> Finding | None:
        """Examine the source. Returns None if nothing is wrong with it."""
        if self._source.watch:
            return await self._of_watch()
        visit = self.visit = await self._visitor.own()
        if visit.is_nameless:
            visit = self.visit = await self._visitor.own()  # A DNS resolver may drop one query among hundreds.
        if visit.status in (403, 406):
            for agent in USER_AGENTS:
                if (again := await self._visitor.own(user_agent=agent)).feed:
                    said = f"it answers Watchline with {visit.problem}, but serves another user agent"
                    return await self._mend(again, said, user_agent=agent)
            self._site.remarks.append("other user agents are refused too")
        found = await self._mend(visit) if visit.feed else None
        if self._visitor.has_secret:
            return found if visit.feed else failure(self._source, self._past, visit, self._site, has_secret=True)
        if visit.feed and not (found and found.kind == "no-mend"):
            return _best([await self._announced(visit) or await self._fresher(visit), found])
        if visit.feed or may_have_moved(self._past, visit):
            found = _best([found, *[one async for one in self._replacements(visit)]])
        if found and (visit.feed or found.kind == "mendable"):
            return found
        self._site.remarks += found.evidence[1:] if found else ()
        return failure(self._source, self._past, visit, self._site)

    async def _announced(self, visit: Visit) -> Finding | None:
        """Follow the feed's `itunes:new-feed-url`, unless it leads back to this feed, as many podcasts' do."""
        if not visit.announced or any(same_feed(visit.announced, one) for one in visit.path):
            return None
        said = f"its feed announces {recorded_address(visit.announced)} with itunes:new-feed-url"
        there = await self._visitor.lead(visit.announced, visit.path)
        if not (there.feed and visit.feed):
            unread = f"that cannot be read: {there.problem or 'it is a page'}"
            return Finding(self._source, "no-mend", (said, unread))
        if same_feed(there.end, visit.end) or same_feed(there.announced, visit.end):
            return None
        is_behind = newest(there.feed.entries) < newest(visit.feed.entries)
        return await self._mend(there, said, doubt="the old feed has newer entries" * is_behind)

    async def _fresher(self, visit: Visit) -> Finding | None:
        last = newest(visit.feed.entries) if visit.feed else ""
        if not last or last > times.stamp(times.now() - STALE):
            return None
        return _best([one async for one in self._replacements(visit, newer_than=last)])

    async def _replacements(self, visit: Visit, newer_than: str = "") -> AsyncIterator[Finding]:
        opening = f"its newest entry is from {newer_than[:10]}" if newer_than else visit.outcome
        if not (visit.status or visit.hops or visit.is_nameless) and visit.url.lower().startswith("http:"):
            secure = await self._visitor.lead(f"https{visit.url[4:]}", visit.path)
            if secure.feed and (found := await self._mend(secure, opening, "the same address answers over https")):
                yield found
                return
        async for said, there in offered_feeds(self._visitor, visit, self._source.homepage, self._site):
            if newer_than and there.feed and newest(there.feed.entries) <= newer_than:
                continue
            doubt = "" if visit.feed or is_lasting(self._past, visit) else "the failure may pass"
            doubt = "its site still advertises the old address too" if self._site.is_advertised else doubt
            if found := await self._mend(there, *visit.redirects, opening, said, doubt=doubt):
                yield found
                if found.is_sure:
                    return

    async def _mend(self, visit: Visit, *said: str, doubt: str = "", user_agent: str = "") -> Finding | None:
        """The change that would let a check reach this visit's feed. None if a check reaches it directly already."""
        source, feed, is_listed = self._source, visit.feed, not visit.via
        assert feed
        address, hosts = self._settled(visit)
        if hosts and not self._trusted and not self._visitor.has_secret:
            address, hosts = visit.end, []
            doubt = f"the redirect is temporary; to allow it and keep the address, run: {self._command}"
        moves = not is_listed or address != visit.url
        change = {"url": foreign_address(address) * moves, "redirect-host": ", ".join(hosts), "user-agent": user_agent}
        if not (change := {key: value for key, value in change.items() if value}):
            return None
        evidence = [*said, *visit.redirects]
        was_read = is_listed and not user_agent and not self._hosts(visit.url, visit)
        has_moved = is_listed and address != visit.url
        voucher = ""
        if is_listed and visit.hops and link_key(feed.homepage) == link_key(source.homepage):
            voucher = "it names the same homepage"
        elif has_moved and _publisher(visit.url) == _publisher(address):
            voucher = "it is on the same site"
        old = self.visit.feed if not is_listed else None
        history = History.of_entries(old.entries) if old and not self._history.items else self._history
        titles = [source.title, *([old.title] if old else [])]
        alike = resemblance(history, feed.entries, feed.title, titles, voucher=voucher, has_moved=has_moved)
        if is_listed and same_feed(visit.url, visit.end):
            alike = alike._replace(verdict="same")
        try:
            self._rejected.check(feed.title, feed.homepage)
        except ValueError as error:
            return Finding(source, "no-mend", (*evidence, *alike.evidence[:1], str(error)))
        if not self._trusted and [*change] != ["url"]:
            alike = alike._replace(
                evidence=(*alike.evidence, f"only the command line sets options; run: {self._command}")
            )
            change = {}
        # A line written from the web app may not reach private addresses, though the old line perhaps could.
        elif not self._trusted and is_listed and (problem := (await self._visitor.lead(address, [visit.url])).problem):
            return Finding(source, "no-mend", (*evidence, problem))
        found = self._judged(alike, evidence, change, doubt)
        return replace(found, leads_to=visit.end, entries=() if was_read else feed.entries)

    async def _of_watch(self) -> Finding | None:
        source, watch = self._source, self._source.watch
        assert watch
        visit = self.visit = await self._visitor.own(PAGES if watch.type == "page" else "*/*")
        if visit.problem:
            # The watch's own check may fetch in another way, such as through a browser.
            is_telling = visit.hops or visit.is_missing or visit.is_nameless or self._past.failures
            return failure(source, self._past, visit, self._site) if is_telling else None
        address, hosts = self._settled(visit)
        if address == visit.url and not hosts:
            return None
        if visit.page and visit.page.is_stand_in:
            return failure(source, self._past, visit, self._site)
        if hosts:
            fix = f"if you trust that, add {', '.join(hosts)} to the watch's redirect_host in watchline.toml"
            return Finding(source, "no-mend", (*visit.redirects, fix))
        moved = watch.model_copy(update={"fields": watch.fields | {"url": foreign_address(address)}})
        entries = await self._visitor.checked(source.model_copy(update={"watch": moved}), visit)
        if isinstance(entries, Failed):
            return Finding(source, "no-mend", (*visit.redirects, f"the watch cannot read that: {entries.reason}"))
        # A watch of one text uses the watch's own title, so only equal text shows that this is the same page.
        hashes = {item.hash for item in self._history.items}
        is_changed = len(entries) == 1 and bool(hashes) and entries[0].hash not in hashes
        alike = resemblance(self._history, entries)
        if same_feed(visit.url, visit.end):
            alike, is_changed = alike._replace(verdict="same"), False
        if not self._trusted:
            only = f"only the command line changes a watch; run: {self._command}"
            return Finding(source, "no-mend", (*visit.redirects, *alike.evidence, only))
        found = self._judged(alike, visit.redirects, {"url": moved.fields["url"]}, "its text differs" * is_changed)
        return replace(found, entries=entries if self._hosts(visit.url, visit) else ())

    def _judged(self, alike: Resemblance, said: list[str], change: dict[str, str], doubt: str) -> Finding:
        evidence = (*said, *alike.evidence)
        if alike.verdict == "other":
            return Finding(self._source, "no-mend", (*evidence, "it looks like another publication"))
        if not change:
            return Finding(self._source, "no-mend", evidence)
        doubts = filter(None, ("it may be another publication" * (alike.verdict != "same"), doubt))
        is_sure = alike.verdict == "same" and not doubt
        return Finding(self._source, "mendable", (*evidence, *doubts), is_sure, change, known=alike.known)

    def _settled(self, visit: Visit) -> tuple[str, list[str]]:
        """The address after the permanent redirects, and the other hosts that a check must be allowed from there.

        A source with a secret keeps its address, or its checks would take the secret along.
        """
        lasting = [] if self._visitor.has_secret else [*takewhile(lambda hop: hop.is_permanent, visit.hops)]
        address = lasting[-1].url if lasting else visit.url
        return address, self._hosts(address, replace(visit, hops=visit.hops[len(lasting) :]))

    def _hosts(self, address: str, visit: Visit) -> list[str]:
        origin, allowed = httpx.URL(address), self._visitor.redirect_hosts
        barred = (url for hop in visit.hops if not may_follow(origin, url := httpx.URL(hop.url), allowed))
        names = ((f"[{url.host}]" if ":" in url.host else url.host) + f":{url.port}" * bool(url.port) for url in barred)
        return list(dict.fromkeys(names))

    @cached_property
    def _history(self) -> History:
        return self._read_history()

    @property
    def _command(self) -> str:
        return f"watchline sources fix {self._source.id}"


def _publisher(address: str) -> str:
    """The site, without a subdomain such as `blog.`.

    Any other subdomain is kept: it may be one customer's, whose closed blog redirects to the platform's own.
    """
    return re.sub(r"^(?:blog|feeds?|news|rss)\.", "", site_of(address))


def _best(found: list[Finding | None]) -> Finding | None:
    """The most useful finding: mendable first, then sure, then with most known items. The first wins a tie."""
    return max(filter(None, found), key=lambda one: (one.kind == "mendable", one.is_sure, one.known), default=None)
