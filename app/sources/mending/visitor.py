"""Requesting an address to see where it leads, even past redirects at which a check would stop.

Only the listed address gets the source's credentials. Another address is requested only if it holds none of the
source's secrets and is not rejected. Once a public host has pointed the way, private addresses are refused.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

import httpx

from watchline.app.config.discovery import Candidate, advertised, is_private_address
from watchline.app.config.probe import ProbedFeed
from watchline.app.config.whitelist.entry import foreign_address
from watchline.app.config.whitelist.rejected import RejectedSources
from watchline.app.sources.mending.visits import Hop, HtmlPage, Visit
from watchline.app.sources.untrusted import check_text
from watchline.events.checks import Failed, Request
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.sources import Source
from watchline.producers import registry
from watchline.producers.attempt import Attempt
from watchline.producers.checking import check_source
from watchline.producers.http.getter import FEEDS, Http, Reply, _Redirect
from watchline.producers.http.guards import guard_for
from watchline.producers.http.redirects import may_follow, same_host
from watchline.producers.http.spacing import Spacing
from watchline.producers.parsing.decoding import decode, opens_page
from watchline.producers.parsing.feeds import read_feed
from watchline.producers.parsing.feeds.about import about_feed
from watchline.producers.parsing.feeds.moves import new_feed_url
from watchline.producers.types.page.redirects import refuse_stand_in
from watchline.producers.types.page.tree import parse_page, select, text_of
from watchline.system.http.client import Client
from watchline.system.secrets import Secrets
from watchline.text.links import is_web
from watchline.text.masking import credentials_in, without_login

_MOST_REDIRECTS = 10


def as_fetched(source: Source) -> Source | None:
    """The source with its address and options in a feed's fields. None if it has no single web address to examine."""
    if not (watch := source.watch):
        return source if source.type == "feed" and is_web(source.url) else None
    url = str(watch.fields.get("url", "")).strip()
    is_plain = not (watch.is_local or watch.credentials or "${" in str(watch.fields))
    if not (watch.is_built_in and watch.is_window and is_plain and is_web(url)):
        return None
    fields = registry.type_of(source).fields.model_validate(watch.fields)
    hosts, agent = getattr(fields, "redirect_host", ()), getattr(fields, "user_agent", "")
    return source.model_copy(update={"url": url, "redirect_hosts": hosts, "user_agent": agent or source.user_agent})


class Visitor:
    """Requests addresses for one source. `request.source` must be what `as_fetched` returns."""

    def __init__(self, request: Request, spacing: Spacing, rejected: RejectedSources, *, trusted: bool) -> None:
        self._request, self._source = request, request.source
        self._spacing, self._rejected, self._trusted = spacing, rejected, trusted
        self._secrets = Secrets.of(request.source)
        self._listed = without_login(self._secrets.expanded_url())
        self.redirect_hosts = request.source.redirect_hosts
        spelt_out = [one for one in credentials_in(request.source.url) if not one.may_be_public]
        self.has_secret = bool(self._secrets.names or spelt_out)

    async def own(self, accept: str = FEEDS, user_agent: str = "") -> Visit:
        source = self._source.model_copy(update={"user_agent": user_agent or self._source.user_agent})
        return await self._follow(Visit(self._listed), source, accept)

    async def lead(self, url: str, via: Sequence[str], accept: str = FEEDS) -> Visit:
        return await self._follow(Visit(without_login(url), tuple(via)), self._source, accept)

    async def checked(self, watch: Source, visit: Visit) -> list[Entry] | Failed:
        """What a check finds once the watch has an address that this visit has reached."""
        attempt = Attempt(self._limited(watch, visit))
        try:
            async with Client(guard=guard_for(attempt.request)) as client:
                attempt.fetched = await check_source(attempt, client, self._spacing)
        except SourceError as error:
            return attempt.failure(error)
        result = await asyncio.to_thread(attempt.read)
        return result if isinstance(result, Failed) else result.entries or []

    async def _follow(self, visit: Visit, source: Source, accept: str) -> Visit:
        """Follow the visit to its end, with one request chain (leg) for each host.

        Only the leg that starts at the listed address is requested as a check would request it.
        """
        try:
            while True:
                is_own = len(visit.path) == 1
                request = self._request.model_copy(update={"source": source}) if is_own else self._leg(source, visit)
                with suppress(_LeavesHostError):
                    async with Client(guard=guard_for(request)) as client:
                        reply = await _TracedHttp(request, client, self._spacing, accept, visit, self._vet).get()
                    await asyncio.to_thread(self._read, visit, reply, accept)
                    return visit
        except SourceError as error:
            visit.problem, visit.is_declined = str(error), error.outcome == "misconfig"
            return visit

    def _leg(self, source: Source, visit: Visit) -> Request:
        visit.status = 0
        try:
            if self._secrets.scrub(visit.end) != visit.end:
                raise ValueError("its address holds this source's secret, so it was not requested")
            url = foreign_address(visit.end)
            if not self._trusted:
                check_text("address", url)
            bare = {"url": url, "auth_headers": (), "basic_auth": "", "redirect_hosts": ()}
            return self._limited(source.model_copy(update=bare), visit)
        except (ValueError, httpx.InvalidURL) as error:
            raise SourceError(str(error), "misconfig") from None

    def _limited(self, source: Source, visit: Visit) -> Request:
        target = httpx.URL(visit.end)
        is_inside = all(is_private_address(one) or same_host(httpx.URL(one), target) for one in visit.path[:-1])
        if source.public_hosts_only or (self._trusted and is_inside):
            return self._request.model_copy(update={"source": source})
        # On the command line a proxy is the user's own choice. A host that resolves to a private address is refused.
        policy = self._request.policy.model_copy(update={"trust_proxy": True} if self._trusted else {})
        guarded = source.model_copy(update={"public_hosts_only": True})
        return self._request.model_copy(update={"source": guarded, "policy": policy})

    def _vet(self, visit: Visit) -> None:
        if len(visit.hops) > _MOST_REDIRECTS:
            raise SourceError(f"it redirects more than {_MOST_REDIRECTS} times")
        try:
            if len(visit.path) > 1:
                self._rejected.check("", visit.end)
        except ValueError as error:
            raise SourceError(str(error), "misconfig") from None

    def _read(self, visit: Visit, reply: Reply, accept: str) -> None:
        body, limits = reply.body.take() if reply.body else b"", self._request.limits
        text = self._secrets.scrub(decode(body, reply.charset))
        try:
            entries = read_feed(
                body,
                base_url=reply.url,
                charset=reply.charset,
                limits=limits,
                secrets=self._secrets if self.has_secret else Secrets(visit.end),
                watch_body=self._source.watch_body,
            )
        except SourceError:
            if (feeds := advertised(text, reply.url)) or opens_page(text[:65_536].partition("</")[0]):
                visit.page = _page(visit, reply, text, feeds)
            elif accept == FEEDS:
                raise
        else:
            visit.feed = ProbedFeed(visit.end, *about_feed(text, reply.url, limits), entries)
            visit.announced = new_feed_url(text, reply.url, limits)


def _page(visit: Visit, reply: Reply, text: str, feeds: list[Candidate]) -> HtmlPage:
    root, _ = parse_page(text)
    title = next(map(text_of, select(root, "title")), "")
    is_temporary = not all(hop.is_permanent for hop in visit.hops)
    try:
        refuse_stand_in(visit.url, Reply(None, reply.url, diverted_from=visit.url * is_temporary), root, {})
    except SourceError:
        return HtmlPage(title, feeds, is_stand_in=True)
    return HtmlPage(title, feeds, is_stand_in=False)


class _LeavesHostError(Exception):
    pass


class _TracedHttp(Http):
    """Notes each answer in the visit, and stops at a redirect that the source may not follow."""

    def __init__(
        self,
        request: Request,
        client: Client,
        spacing: Spacing,
        accept: str,
        visit: Visit,
        vet: Callable[[Visit], None],
    ) -> None:
        super().__init__(request, client, spacing, Secrets.of(request.source), accept)
        self._visit, self._vet, self._start = visit, vet, visit.end

    async def _exchange(
        self, url: httpx.URL, own: dict[bytes, bytes], content: bytes | None = None
    ) -> Reply | _Redirect:
        self._visit.status = 0
        self._vet(self._visit)
        answer = await super()._exchange(url, own, content)
        if not isinstance(answer, Reply):
            target = answer.to.copy_with(userinfo=b"", fragment=None)
            self._visit.hops.append(Hop(str(target), answer.is_permanent))
            if not may_follow(httpx.URL(self._start), target, self._request.source.redirect_hosts):
                raise _LeavesHostError
        return answer

    def _wait_asked(self, response: httpx.Response) -> float | None:
        self._visit.status = response.status_code
        return super()._wait_asked(response)
