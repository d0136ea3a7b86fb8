"""The limits on a caller who may choose sources, but may not reach this host's files, secrets or network. Pure."""

import unicodedata
from dataclasses import replace
from html import unescape
from urllib.parse import unquote

import httpx

from watchline.app.config.discovery import is_private_address
from watchline.app.config.whitelist.entry import NewFeed, foreign_address
from watchline.app.config.whitelist.fields import PUBLIC_HOSTS_ONLY
from watchline.system.http.addresses import PRIVATE, AddressGuard

OPTIONS = ((PUBLIC_HOSTS_ONLY, "true"),)
"""The options that every feed and watch from such a caller gets. Each later check of the source obeys them."""
VERSIONS = ("versions", "true")
"""The only other option that such a caller may set, since it only labels items."""

_MOST_DECODINGS = 8


def names_variable(text: str) -> bool:
    """Whether `${` is in the text, or would be once it was decoded or tidied."""
    for _ in range(_MOST_DECODINGS):
        if "${" in text:
            return True
        decoded = unicodedata.normalize("NFKC", unescape(unquote(text)))
        decoded = "".join(one for one in decoded if one.isprintable() and one != "\\")
        if decoded == text:
            return False
        text = decoded
    return True


def check_text(field: str, text: str) -> None:
    if names_variable(text):
        raise ValueError(f"its {field} names an environment variable, which only the command line may do")


def limited(feed: NewFeed) -> NewFeed:
    """The feed as such a caller may list it. Raises ValueError if they may not."""
    url = foreign_address(feed.url)
    for field, text in (("address", feed.url), ("title", feed.title), *(("folder", one) for one in feed.folders)):
        check_text(field, text)
    return NewFeed(
        url=url,
        title=feed.title,
        homepage=_unless_variable(feed.homepage),
        kind=feed.kind,
        id=feed.id,
        options=(*OPTIONS, VERSIONS) if VERSIONS in feed.options else OPTIONS,
        rationale=_unless_variable(feed.rationale),
        folders=feed.folders,
    )


def limited_unseen(feed: NewFeed, guard: AddressGuard) -> NewFeed:
    """Like `limited`, for a feed that is listed without being fetched. A plainly private address is refused at once."""
    feed = limited(feed)
    try:
        is_refused = is_private_address(feed.url) and not guard.lists(httpx.URL(feed.url))
    except httpx.InvalidURL:
        raise ValueError("its address is not valid") from None
    if is_refused:
        raise ValueError(PRIVATE)
    return feed


def with_own_title(feed: NewFeed, title: str) -> NewFeed:
    """The feed with its own title, if the caller gave none.

    The caller did not choose that title, so one that names a variable is dropped, not refused; the host's name is used.
    """
    return replace(feed, title=feed.title or _unless_variable(title))


def _unless_variable(text: str) -> str:
    return "" if names_variable(text) else text
