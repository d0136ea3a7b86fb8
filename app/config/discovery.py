"""Finding the feeds for a URL, from its form or from its page's links. No I/O."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from socket import inet_aton
from urllib.parse import parse_qs, urlsplit

from lxml import etree

from watchline.app.config.whitelist.entry import feed_key, foreign_address
from watchline.producers.parsing.feeds.links import resolve
from watchline.system.http.addresses import is_public
from watchline.text.markup import plain

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json", "application/rdf+xml")
# Pages also link to their APIs and sitemaps with these media types.
_VAGUE_TYPES = ("application/json", "application/xml", "text/xml", "")
_FEED_WORD = re.compile(r"(?<![a-z])(?:feeds?|rss|atom)(?![a-z])", re.I)
_COMMENTS = re.compile(r"\bcomments? (?:feed|rss|atom)\b|^comments\b|[/=]comments(?:[/.-]|$)", re.I)
_MAX_CANDIDATES = 100
_GITHUB = re.compile(
    r"/([\w-]+)(?:/([\w.-]+?)(?:\.git)?(?:/(releases|tags|commits|tree|blob|issues|pulls)(/.*?)?)?)?/?"
)
_RELEASES = re.compile(
    r"""(?ix) /[^/?]+/[^/?]+/(?:-/)?(?:releases|tags)(?:\.atom\?|\.rss\?|\?(?:.*&)?format=atom)
    | ^(?:test\.)?pypi\.org/rss/project/"""
)
"""The release and tag feed URLs of GitHub, GitLab, Forgejo and PyPI."""
_NOT_OWNERS = ("orgs", "topics", "trending", "features", "marketplace", "sponsors", "security-advisories")


@dataclass(frozen=True)
class Candidate:
    url: str
    label: str = ""
    rank: int = 0
    """Without --pick, only a candidate of the lowest rank is chosen."""
    title: str = ""
    """Replaces the feed's own title, where that would be a poor one."""
    refusal: str = ""
    """Why the URL must not be requested. Empty if it may be."""
    note: str = ""
    watch: tuple[tuple[str, str | bool], ...] = ()
    """Empty for a feed. Otherwise the watch's `type`, and the keys that select what it records."""
    needs_pick: bool = False
    """Whether it is offered, but chosen only with --pick."""

    @property
    def settings(self) -> list[str]:
        """The `watch` keys as `key = value` lines."""
        return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.watch]

    @property
    def selector(self) -> str:
        return next((one for one in self.settings if one.startswith(("items =", "text ="))), "")


def is_youtube(url: str) -> bool:
    return bool(re.match(r"(?i)https?://(\w+\.)?youtube\.com/(?!feeds/)", url))


def is_release_feed(url: str) -> bool | None:
    """Whether the feed lists releases. None if the URL does not tell, so that the titles must decide."""
    parts = urlsplit(url)
    if _RELEASES.search(f"{parts.netloc}{parts.path}?{parts.query}"):
        return True
    return False if re.search(r"/commits(?:[/.]|$)", parts.path) else None


def known_feeds(url: str) -> list[Candidate]:
    """Return the feeds that can be derived from a GitHub or YouTube page's URL, best first."""
    parts = urlsplit(url)
    host = re.sub(r"^(?:www|m|music)\.", "", parts.netloc.lower())
    if host == "github.com" and not parts.path.endswith(".atom"):
        return _github(f"{parts.scheme}://github.com", parts.path)
    if host == "youtube.com":
        return _youtube(f"{parts.scheme}://www.youtube.com/feeds/videos.xml", parts.path, parts.query)
    return []


def _github(site: str, path: str) -> list[Candidate]:
    if not (found := _GITHUB.fullmatch(path)) or found[1] in _NOT_OWNERS:
        return []
    owner, repository, tab, below = found.groups()
    if not repository:
        return [Candidate(f"{site}/{owner}.atom", "activity", title=f"{owner} on GitHub")]
    if tab in ("issues", "pulls"):
        return []
    feeds = ["releases", "tags", "commits"]
    if tab in feeds:
        feeds = [tab + (below or "").rstrip("/") if tab == "commits" else tab]
    return [
        Candidate(f"{site}/{owner}/{repository}/{one}.atom", one, title=f"{owner}/{repository} {one}") for one in feeds
    ]


def _youtube(feed: str, path: str, query: str) -> list[Candidate]:
    """A URL with a handle or a user name has no channel id, so it gives no feed here and its page must be fetched."""
    if channel := re.match(r"/channel/(UC[\w-]+)(?:/|$)", path, re.ASCII):
        return [Candidate(f"{feed}?channel_id={channel[1]}", "channel")]
    playlist = parse_qs(query).get("list", [""])[0]
    if path.rstrip("/") == "/playlist" and re.fullmatch(r"[\w-]+", playlist, re.ASCII):
        note = "a playlist's feed holds only its first 15 videos, so those added at its end may never show"
        return [Candidate(f"{feed}?playlist_id={playlist}", "playlist", note=note)]
    return []


def advertised(page: str, page_url: str) -> list[Candidate]:
    """Return the feeds that a page links to, in page order. Its section's feed ranks first, and comment feeds last."""
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True)
    if (tree := etree.fromstring(page.encode(errors="ignore"), parser)) is None:
        return []
    base = resolve(page_url, next((one.get("href", "") for one in tree.iter("base")), "")) or page_url
    found: dict[str, Candidate] = {}
    canonical = ""
    for link in tree.iter("link", "a"):
        relations, label = link.get("rel", "").lower().split(), plain(link.get("title", ""))[:200]
        kind, url = link.get("type", "").partition(";")[0].strip().lower(), resolve(base, link.get("href", ""))
        is_named = kind in _VAGUE_TYPES and link.get("hreflang") is None and _FEED_WORD.search(f"{label} {url[-40:]}")
        if "canonical" in relations:
            canonical = url
        elif (
            url
            and len(found) < _MAX_CANDIDATES
            and {"alternate", "feed"} & {*relations}
            and (kind in _FEED_TYPES or is_named)
        ):
            found.setdefault(feed_key(url), _candidate(url, label, page_url))
    with suppress(ValueError):
        if not found and urlsplit(canonical).path.startswith("/channel/"):
            return known_feeds(canonical)
    return list(found.values())


def _candidate(written: str, label: str, page_url: str) -> Candidate:
    try:
        url = foreign_address(written)
    except ValueError as error:
        return Candidate(written[:400], label, refusal=str(error))
    if is_private_address(url) and not is_private_address(page_url):
        return Candidate(url, label, refusal="a public page names a private address; if you trust it, add it itself")
    section = re.sub(r"/index\.\w+$", "", urlsplit(page_url).path).rstrip("/")
    is_comments = _COMMENTS.search(label) or _COMMENTS.search(url)
    is_own = section and re.match(rf"{re.escape(section)}[/.]", urlsplit(url).path)
    return Candidate(url, label, 2 if is_comments else 0 if is_own else 1)


def is_private_address(url: str) -> bool:
    """Whether the URL spells out an address on this machine or its network. Names are not looked up."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(OSError, ValueError):
        return not is_public(str(ip_address(host if ":" in host else inet_aton(host))))
    return "." not in host or host.endswith((".localhost", ".local", ".internal"))
