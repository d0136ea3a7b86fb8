"""The feeds that a source's site advertises now."""

from collections.abc import AsyncIterator

from watchline.app.config.discovery import Candidate, known_feeds
from watchline.app.config.whitelist.entry import feed_key, same_feed
from watchline.app.sources.mending.deaths import SiteNotes
from watchline.app.sources.mending.visitor import Visitor
from watchline.app.sources.mending.visits import Visit
from watchline.events.hosts import host_in
from watchline.producers.http.getter import PAGES
from watchline.text.links import is_web
from watchline.text.masking import recorded_address

_CANDIDATES = 4
_COMMENTS_RANK = 2


async def offered_feeds(
    visitor: Visitor, visit: Visit, homepage: str, site: SiteNotes
) -> AsyncIterator[tuple[str, Visit]]:
    """Each other feed that the site advertises and that can be read, with a sentence that says where."""
    # If the listed address fails, a variant of it may work, so only the exact address is ruled out.
    spelt = feed_key if visit.feed else str
    old = {*map(spelt, visit.path)}
    async for home, via, candidates in _offers(visitor, visit, homepage, site):
        others = [one for one in candidates if spelt(one.url) not in old]
        site.is_advertised |= others != candidates
        if visit.feed and site.is_advertised:
            return  # The others are for the site's other sections.
        others = sorted((one for one in others if one.rank < _COMMENTS_RANK), key=lambda one: one.rank)
        for candidate in others[:_CANDIDATES]:
            said = f"{recorded_address(home)} advertises {recorded_address(candidate.url)}"
            there = await visitor.lead(candidate.url, via)
            if spelt(there.end) in old or (not there.feed and same_feed(there.url, visit.url)):
                site.is_advertised = True
            elif there.feed:
                yield said, there
            else:
                site.is_site_unread |= not (there.is_missing or there.is_nameless or there.page)
                site.remarks.append(f"{said}, which cannot be read: {there.problem or 'it is a page'}")


async def _offers(
    visitor: Visitor, visit: Visit, homepage: str, site: SiteNotes
) -> AsyncIterator[tuple[str, tuple[str, ...], list[Candidate]]]:
    """Each page that may name the feed, the addresses that led to it, and the feeds that it names."""
    if visit.page and visit.page.feeds:
        yield visit.end, visit.path, visit.page.feeds
    homes = {homepage: visit.path[:1]}
    if visit.feed and not visit.hops and not same_feed(visit.feed.homepage, homepage):
        homes[visit.feed.homepage] = visit.path
    for home, via in homes.items():
        if not is_web(home) or (visit.page and same_feed(home, visit.end)):
            continue
        if not visit.status and host_in(home) == host_in(visit.end):
            continue  # That host has just failed to answer.
        if feeds := known_feeds(home):
            yield home, (*via, home), feeds
            continue
        there = await visitor.lead(home, via, PAGES)
        if there.page and there.page.feeds:
            yield there.end, there.path, there.page.feeds
        else:
            site.is_site_unread |= bool(there.problem) and not (there.is_missing or there.is_nameless)
            why = f"cannot be read: {there.problem}" if there.problem else "advertises no feed"
            site.remarks.append(f"its homepage, {recorded_address(home)}, {why}")
