"""A page that says, with `<meta http-equiv="refresh">` or a `Refresh` header, that it has moved."""

import re
from html import escape

import httpx
from w3lib.html import get_meta_refresh

from watchline.producers.http.body import Body

AT_ONCE = 10
"""The longest refresh delay, in seconds, that counts as a redirect.

A longer delay means that the page is there to be read, and then ends a session or shows the next slide.
"""

_START_BYTES = 1 << 16
_OPENS_AS_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<\?xml[^>]*+>|<!--(?>.*?-->))*+<(?:!doctype\s+html|html|head|meta|title|script|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)


def refresh_target(response: httpx.Response, body: Body, within: float = AT_ONCE) -> httpx.URL | None:
    """The address that a page's refresh leads to, or None if there is no refresh to follow.

    The start of the body decides whether it is a page: a static host serves a page named feed.xml as XML, and a feed
    may quote a page.
    """
    start = body.start(_START_BYTES)
    is_text = response.headers.get("content-type", "").lower().startswith("text/plain")
    if start.strip() and (is_text or not _OPENS_AS_PAGE.match(start)):
        return None
    page, here = start.decode(errors="replace"), response.request.url.copy_with(fragment=None)
    if header := response.headers.get("refresh"):
        page = f'<meta http-equiv="refresh" content="{escape(header)}">'
    seconds, written = get_meta_refresh(page, str(here))
    if seconds is None or not written or seconds > within:
        return None
    target = httpx.URL(written).copy_with(fragment=None)
    is_reload = target == here or (seconds and target.copy_with(query=None) == here.copy_with(query=None))
    return target if target.scheme in ("http", "https") and not is_reload else None
