"""A publisher's HTML, made safe to put in a page."""

import re
from html import escape
from typing import NamedTuple
from urllib.parse import urljoin

import nh3

from watchline.text.escaping import web_uri
from watchline.text.masking import masked

_MOST_TAGS = 20_000
"""Parsing time grows with the square of the nesting depth, so HTML with more tags than this is shown as plain text."""
_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "header", "footer", "nav", "aside", "article"}
_ATTRIBUTES = {
    "*": {"dir", "lang"},
    "a": {"href", "title"},
    "abbr": {"title"},
    "img": {"src", "alt", "title"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan", "scope"},
}
_UNDECLARED_HTML = re.compile(r"<(?:div|p|h[1-6])[ >].*</(?:div|p)>", re.DOTALL)
"""Some Atom feeds leave out `type="html"`, so their articles are recorded as text, tags and all."""
_REORDERING = dict.fromkeys((*range(0x202A, 0x202F), *range(0x2066, 0x206A)))


class SafeHtml(NamedTuple):
    html: str
    images: int
    """How many images the HTML has, shown or not."""


def safe_html(html: str, text: str, link: str, *, with_images: bool) -> SafeHtml:
    """The HTML without scripts, styles, forms and frames. `text` is used if there is no HTML; `link` is the item's."""
    if not html.strip() and _UNDECLARED_HTML.fullmatch(text):
        html = text
    if not html.strip() or html.count("<") > _MOST_TAGS:
        return SafeHtml(f"<p>{escape(text.translate(_REORDERING))}</p>" if text else "", 0)
    images = 0

    def checked(tag: str, name: str, value: str) -> str | None:
        nonlocal images
        if name not in ("href", "src"):
            return value
        try:
            # A relative address means the publisher's site, and must never lead into Watchline's own pages.
            address = urljoin(web_uri(link), value.strip())
        except ValueError:
            return None
        if address.startswith("mailto:") and name == "href":
            return address
        if not web_uri(address) or masked(address) != address:
            return None
        images += name == "src"
        return web_uri(address) if name == "href" or with_images else None

    cleaned = nh3.clean(
        html.translate(_REORDERING),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=checked,
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
        set_tag_attribute_values={"img": {"loading": "lazy"}, "pre": {"tabindex": "0"}},
    )
    return SafeHtml(cleaned, images)
