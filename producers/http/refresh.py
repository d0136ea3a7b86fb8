"""A page that says, with `<meta http-equiv="refresh">` or a `Refresh` header, that it has moved."""

import re
from html import escape

import httpx
from w3lib.html import get_meta_refresh

from watchline.producers.http.body import Body

AT_ONCE = 10
"""Seconds. A page that waits longer is there to be read, and then times a session out or shows the next slide."""

_START_BYTES = 1 << 16
_OPENS_AS_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<\?xml[^>]*+>|<!--(?>.*?-->))*+<(?:!doctype\s+html|html|head|meta|title|script|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)


def refresh_target(response: httpx.Response, body: Body, within: float = AT_ONCE) -> httpx.URL | None:
    """The body's start says whether it is a page. A static host serves one as XML if it is named feed.xml, and a feed
    may quote one."""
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
