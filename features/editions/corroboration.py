"""Whether primary outlets carry a story that only an aggregator brought."""

import asyncio
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from urllib.parse import quote_plus

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.features.editions.citations.addresses import host_of, is_on
from watchline.features.editions.citations.pages import CitedPage, Fetcher
from watchline.features.editions.events import Backing, Outlet
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.feeds.prolog import find_root
from watchline.producers.parsing.feeds.tree import parse_tree
from watchline.text.escaping import markdown_link
from watchline.text.markup import plain

NEEDED = 3
PRIMARY_OUTLETS = (
    *("reuters.com", "apnews.com", "bloomberg.com", "ft.com", "nytimes.com", "washingtonpost.com", "wsj.com"),
    *("latimes.com", "cnn.com", "cnbc.com", "nbcnews.com", "abcnews.go.com", "abcnews.com", "cbsnews.com", "bbc.com"),
    *("bbc.co.uk", "theguardian.com", "thetimes.com", "thetimes.co.uk", "lemonde.fr", "spiegel.de"),
    *("theinformation.com", "theverge.com", "arstechnica.com", "techcrunch.com", "wired.com", "politico.com"),
    *("politico.eu", "axios.com"),
)
"""The strongest first."""

_SAME_OUTLET = {
    "bbc.co.uk": "bbc.com",
    "thetimes.co.uk": "thetimes.com",
    "abcnews.go.com": "abcnews.com",
    "politico.eu": "politico.com",
}
_WINDOW = timedelta(days=10)
_WIRES = {"reuters": "reuters.com", "ap": "apnews.com", "associated press": "apnews.com", "bloomberg": "bloomberg.com"}
_REPOST = re.compile(
    r"(?i)(?:\b(?:per|via|according to)\s+(?:the\s+)?|\()(reuters|ap|associated press|afp|bloomberg)\b"
)
_NAME = re.compile(r"\b[A-Z][\w.'’&-]*\w(?: [A-Z0-9][\w.'’&-]*)*")


def entity_in(title: str) -> str:
    """The longest run of capitalised words, unless the title is nearly all such words."""
    title = re.sub(r"^(?:Why|How|What|When|The|An?|On|In|Inside|Is) ", "", title)
    longest = max(_NAME.findall(title), key=lambda name: (name.count(" "), not title.startswith(name)), default="")
    return re.sub("['’]s$", "", longest) if longest and longest.count(" ") < 4 else " ".join(title.split()[:8])


def corroborate(entity: str, search: str, own_outlets: tuple[str, ...], limits: Limits) -> Backing:
    # The search is the user's own setting, like a whitelisted feed, so it may be on their own network.
    fetcher = Fetcher(limits, allow_private=True)
    page = asyncio.run(fetcher.get(search.replace("{query}", quote_plus(entity))))
    try:
        return backing_in(page, entity, own_outlets, times.now(), limits)
    except SourceError as error:
        return Backing(tag="WEAK_ATTRIBUTION", query=entity, failure=str(error))


def backing_in(page: CitedPage, entity: str, own_outlets: tuple[str, ...], now: datetime, limits: Limits) -> Backing:
    if page.transport != "live":
        raise SourceError(page.note)
    primary = PRIMARY_OUTLETS + own_outlets
    found: dict[str, Outlet] = {}
    first, last = (times.stamp(moment) for moment in (now - _WINDOW, now + timedelta(days=1)))
    for home, published, outlet in _results(page, limits):
        domain = is_on(home, primary)
        repost = _REPOST.search(outlet.headline)
        if domain and first <= published <= last and not (repost and _WIRES.get(repost[1].lower()) != domain):
            found.setdefault(_SAME_OUTLET.get(domain, domain), outlet)
    return Backing(
        tag="CORROBORATED_PRIMARY" if len(found) >= NEEDED else "WEAK_ATTRIBUTION",
        query=entity,
        count=len(found),
        outlets=tuple(found[domain] for domain in sorted(found, key=primary.index)[:NEEDED]),
    )


def _results(page: CitedPage, limits: Limits) -> Iterator[tuple[str, str, Outlet]]:
    text = decode(page.body, page.charset)
    if not (root := find_root(text)) or (channel := parse_tree(text, root, limits).find("channel")) is None:
        raise SourceError("the answer is not an RSS feed")
    for item in channel.iter("item"):
        link, source = markdown_link((item.findtext("link") or "").strip()), item.find("source")
        home = link if source is None else source.get("url", "").strip()
        name = plain(item.findtext("source") or "") or host_of(home)
        if link and (date := parse_date(item.findtext("pubDate") or "")):
            headline = plain(item.findtext("title") or "").removesuffix(f" - {name}")
            yield home, date[0], Outlet(name=name, headline=headline, link=link)
