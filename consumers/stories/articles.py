"""The article that an item stands for: its own link, or the one that an aggregator's entry points at. Pure."""

import base64
import binascii
import html
import re
from urllib.parse import unquote

from watchline.events.item_events import ItemSeen
from watchline.text.links import is_web, link_key

_FRONT_PAGE = re.compile(
    r"""https://[^/?#]*+
    (?: /[a-z]{2}(?:[-_][a-z]{2})? )?
    (?: /(?:home|blog|news|posts|articles|feed|rss|changelog|releases|updates|security|advisories|status|about) )?
    (?: /(?:index|default)\.\w+ )?
    (?: \?(?:(?:ref|source|src|from|via|lang|hl|locale)=[^&#]*+&?)*+ )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_STANDING_PAGE = re.compile(
    r"""https://(?:github\.com|gitlab\.com|codeberg\.org)/[^/?#]++/[^/?#]++
    | [^?#]*/(?:change-?log|changes|history|news|pricing|releases|release-?notes|status|updates|whats-?new)(?:\.\w+)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What publishers add to the links in their feeds, and aggregators' users leave out. `link_key` drops the usual ones.
_FROM_A_FEED = re.compile(
    r"(?i)(?<=[?&])(?:at_(?:medium|campaign)=|(?:source|partner|emc|ref|src|from)=(?:rss|atom|feed)|triedRedirect=)[^&#]*&?"
    r"|#(?:atom|rss)(?:-[\w-]*)?$"
)
# How hnrss and Reddit mark an entry's subject. A link in running text is only a citation.
_ARTICLE_URL = re.compile(r"""Article URL:\s*(?:<a\s[^<>]{0,200}?href=["']?)?(https?://[^\s"'<>]+)""")
_LINK_LABEL = re.compile(r"""href=["'](https?://[^\s"'<>]+)["'][^<>]{0,200}>\s*\[link\]""")
_REDIRECT = re.compile(
    r"https://(?:(?:news\.)?google\.[a-z.]+/(?:news/)?url|bing\.com/news/apiclick\.aspx)\?(?:[^#]*&)?(?:url|q)=(http[^&#]+)"
)
_GOOGLE_NEWS = re.compile(r"https://news\.google\.com/[^?#]*articles/([\w-]+)", re.ASCII)
_FIRST_FIELD = re.compile(rb'\x08\x13"([\x80-\xff]?[\x00-\x7f])(http.*)', re.DOTALL)
_THREAD = re.compile(r"https?://(?:news\.ycombinator\.com/item|lobste\.rs/s/)")


def articles(item: ItemSeen) -> dict[str, bool]:
    """The keys of the item's links, each with whether the item only points there. Front pages are left out."""
    found = {}
    if is_web(item.link):
        own = _key(item.link)
        found[own] = bool(_THREAD.match(item.entry_id or item.item_id)) and not _THREAD.match(own)
        if target := _unwrapped(own) or _labelled(item):
            found.setdefault(_key(target), True)
    return {key: points for key, points in found.items() if not _FRONT_PAGE.fullmatch(key)}


def is_standing_page(key: str) -> bool:
    """Whether it is a page that stays while the news on it changes, such as a changelog or a repository."""
    return bool(_STANDING_PAGE.fullmatch(key))


def _key(link: str) -> str:
    return link_key(_FROM_A_FEED.sub("", link) if "?" in link or "#" in link else link)


def _labelled(item: ItemSeen) -> str:
    text = item.whole_summary
    if text.startswith("Article URL:"):
        targets = _ARTICLE_URL.findall(item.listed_html or text)[:1]
    elif "[link]" in text or "[link]" in item.html:
        targets = _LINK_LABEL.findall(item.listed_html)[-1:]  # The label follows whatever the poster wrote.
    else:
        return ""
    return html.unescape(targets[0]) if targets else ""


def _unwrapped(link: str) -> str:
    """Where a news search's link redirects to, if it says so."""
    if redirect := _REDIRECT.match(link):
        return unquote(redirect[1])
    if not (encoded := _GOOGLE_NEWS.match(link)):
        return ""
    try:
        field = _FIRST_FIELD.match(base64.urlsafe_b64decode(encoded[1] + "=="))
    except binascii.Error:
        return ""
    # A protocol buffer, whose string comes after its length, seven bits to a byte.
    length = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(field[1])) if field else 0
    return field[2][:length].decode(errors="replace") if field else ""
