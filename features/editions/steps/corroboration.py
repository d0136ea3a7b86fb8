"""Step 4b: searches the news for primary outlets that carry a story that came only from aggregators."""

import asyncio
import re
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import quote_plus

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.features.editions.citations.addresses import host_of, is_on
from watchline.features.editions.citations.pages import CitedPage, Fetcher
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Backing, Outlet, Story, Work
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.feeds.prolog import find_root
from watchline.producers.parsing.feeds.tree import parse_tree
from watchline.text.escaping import markdown_link
from watchline.text.markup import plain

_SAME_OUTLET = {
    "bbc.co.uk": "bbc.com",
    "thetimes.co.uk": "thetimes.com",
    "abcnews.go.com": "abcnews.com",
    "politico.eu": "politico.com",
}
_WIRES = {"reuters": "reuters.com", "ap": "apnews.com", "associated press": "apnews.com", "bloomberg": "bloomberg.com"}
_REPOST = re.compile(
    r"(?i)(?:\b(?:per|via|according to)\s+(?:the\s+)?|\()(reuters|ap|associated press|afp|bloomberg)\b"
)
_NAME = re.compile(r"\b[A-Z][\w.'’&-]*\w(?: [A-Z0-9][\w.'’&-]*)*")


def step(context: EditionContext) -> Work:
    kept = {key: story for key, story in context.edition.fresh.items() if context.edition.is_kept(key)}
    lacking = [key for key, story in kept.items() if _lacks_primary(context, story)]
    found = {key: context.once(f"search-{key}", partial(_search, context, key)) for key in lacking}
    return Work(backing={key: Backing.model_validate(one) for key, one in found.items()})


def _lacks_primary(context: EditionContext, story: Story) -> bool:
    return story.tier != 1 and all(is_on(link, context.persona.aggregators) for link in (story.link, *story.also))


def _search(context: EditionContext, key: str) -> dict[str, Any]:
    entity = context.work.scores[key].entity or entity_in(context.work.stories[key].title)
    try:
        backing = _backing(context, entity)
    except SourceError as error:
        backing = Backing(tag="WEAK_ATTRIBUTION", query=entity, failure=str(error))
    return backing.model_dump(mode="json")


def entity_in(title: str) -> str:
    """What to search for: the longest run of capitalised words, or the title's start if no run is a likely name."""
    title = re.sub(r"^(?:Why|How|What|When|The|An?|On|In|Inside|Is) ", "", title)
    longest = max(_NAME.findall(title), key=lambda name: (name.count(" "), not title.startswith(name)), default="")
    return re.sub("['’]s$", "", longest) if longest and longest.count(" ") < 4 else " ".join(title.split()[:8])


def _backing(context: EditionContext, entity: str) -> Backing:
    if context.offline or not context.settings.news_search:
        raise SourceError("not searched offline" if context.offline else "edition.news-search is empty")
    if not context.persona.outlets:
        raise SourceError(f"no outlet counts as primary; add `outlets: …` to {context.persona.path.name}")
    # The search is the user's own setting, like a whitelisted feed, so it may be on their own network.
    fetcher = Fetcher(context.limits, allow_private=True)
    page = asyncio.run(fetcher.get(context.settings.news_search.replace("{query}", quote_plus(entity))))
    if page.transport != "live":
        raise SourceError(page.note)
    primary, style, now = context.persona.outlets, context.persona.style, times.now()
    found: dict[str, Outlet] = {}
    first, last = (
        times.stamp(moment) for moment in (now - timedelta(days=style.corroboration_days), now + timedelta(days=1))
    )
    for home, published, outlet in _results(page, context.limits):
        domain = is_on(home, primary)
        repost = _REPOST.search(outlet.headline)
        if domain and first <= published <= last and not (repost and _WIRES.get(repost[1].lower()) != domain):
            found.setdefault(_SAME_OUTLET.get(domain, domain), outlet)
    strength = [_SAME_OUTLET.get(domain, domain) for domain in primary]
    return Backing(
        tag="CORROBORATED_PRIMARY" if len(found) >= style.outlets_needed else "WEAK_ATTRIBUTION",
        query=entity,
        count=len(found),
        outlets=tuple(found[domain] for domain in sorted(found, key=strength.index)[: style.outlets_needed]),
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
