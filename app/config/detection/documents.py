"""Telling what a response is when it is no feed, and which watches would follow it."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit

from lxml import etree

from watchline.app.config.detection.json_paths import study_json
from watchline.app.config.detection.pages import study_page
from watchline.app.config.discovery import Candidate
from watchline.events.errors import SourceError
from watchline.producers.parsing.decoding import opens_page
from watchline.producers.parsing.feeds.prolog import find_root
from watchline.producers.parsing.json_body import parse_json
from watchline.producers.types.page.tree import parse_page
from watchline.text.masking import recorded_address

_HEAD_CHARS = 65_536
_XML_ROOT = re.compile(r"(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<![^<>]*+>\s*+)*+<(?:[\w.-]++:)?([\w.-]++)", re.S)
_ADDRESSES = re.compile(r"(?:https?://\S++[ \t]*+(?:[\r\n]\s*+|\Z)){2,}+")
_PAGE_PART = re.compile(r"<(?:title|meta|main|article|section|div|h[1-3])[\s>]", re.I)
_JSON = re.compile(r"""\{\s*+(?:["}]|\Z)|\[\s*+(?:[\[\]{"]|-?[\d.]++\s*+,|\Z)""")
_FEED_ADDRESS = re.compile(r"(?i)(?:/(?:feed|rss2?|atom)(?:\.xml|\.php)?|\.(?:rss|atom))/?$")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_ERRORS = ("error", "errors", "errorresponse", "fault", "exception")

_NEEDS_SCRIPTS = "its text comes from scripts; `watchline sources add --render` runs them, and sets render = true"
_LITTLE_TEXT = "the page has little text; if scripts fill it in, add it with `watchline sources add --render`"
_NO_END = "the page has no end tag, so a copy that is cut off cannot be told from a whole one"


@dataclass(frozen=True)
class DetectedDocument:
    text: str
    """The document's text, with secrets removed. Empty for a PDF."""
    media_type: str
    feeds: list[Candidate]
    """The feeds that it advertises."""
    not_a_feed: SourceError

    @property
    def is_page(self) -> bool:
        head = self.text[:_HEAD_CHARS].partition("</")[0]
        if self.feeds:
            return True
        # JSON and Markdown may quote HTML.
        is_html = "html" in self.media_type and not _JSON.match(head)
        return (is_html or head.startswith("<")) and (opens_page(head) or (is_html and _starts_bare(self.text)))


def _starts_bare(text: str) -> bool:
    """Whether it is a page that leaves out `html`, `head` and `body`, as HTML allows."""
    return bool(_PAGE_PART.match(text)) and not _has_feed_root(text)


def watches_for(url: str, document: DetectedDocument, rendered: str = "") -> list[Candidate]:
    """The watches that could follow a document, best first. `rendered` is the page after its scripts have run.

    Raises SourceError if the document is broken, or is an error message instead of what was asked for.
    """
    parts = urlsplit(recorded_address(url))
    title = unquote(parts.netloc.rpartition("@")[2].removeprefix("www.") + parts.path.rstrip("/"))
    seems_feed = bool(_FEED_ADDRESS.search(parts.path))
    if not document.is_page:
        return [replace(one, title=one.title or title) for one in _for_file(url, document, seems_feed)]
    try:
        found = _for_page(url, document.text, rendered, title)
    except SourceError:
        if document.feeds:
            return []
        raise
    # A feed that fails, or a block page in its place, must not quietly become a watch of something else.
    return [replace(one, needs_pick=bool(document.feeds) or seems_feed) for one in found]


def _for_page(url: str, text: str, rendered: str, address: str) -> list[Candidate]:
    page, render = study_page(rendered or text), bool(rendered)
    if not page.proposals:
        raise SourceError(_NEEDS_SCRIPTS if page.may_need_scripts and not render else "the page has no text to watch")
    # A page that stops inside a tag is cut off, not open-ended, and its check reports that.
    is_open_ended = not (parse_page(text)[1] if render else page.has_end) and text.rfind("<") < text.rfind(">")
    extra = {key: True for key, is_set in (("render", render), ("open_ended", is_open_ended)) if is_set}
    note = _NO_END if is_open_ended else _LITTLE_TEXT if page.may_need_scripts and not render else ""
    return [
        Candidate(url, label, title=page.title or address, note=note, watch=(("type", "page"), *(keys | extra).items()))
        for label, keys in page.proposals
    ]


def _for_file(url: str, document: DetectedDocument, seems_feed: bool) -> list[Candidate]:
    text, media_type = document.text, document.media_type
    whole = (("type", "page"),)
    if not text:
        return [Candidate(url, "a PDF", watch=whole)]
    root = found[1].lower() if (found := _XML_ROOT.match(text, 0, _HEAD_CHARS)) else ""
    if root in ("urlset", "sitemapindex") or _ADDRESSES.fullmatch(text):
        return [Candidate(url, "a sitemap", watch=(("type", "sitemap"),))]
    if media_type in _FEED_TYPES:
        raise document.not_a_feed
    if _JSON.match(text) or media_type.endswith(("/json", "+json")):
        value = parse_json(text, "JSON")
        if isinstance(value, dict) and "jsonfeed.org" in str(value.get("version")):
            raise document.not_a_feed
        try:
            title, proposals = study_json(value)
        except RecursionError:
            raise SourceError("the document is nested too deeply") from None
        return [
            Candidate(url, label, title=title, watch=(("type", "json"), *keys.items())) for label, keys in proposals
        ]
    if root == "opml":
        raise SourceError("it is a list of feeds, in OPML; save it, and give it to `sources import`")
    is_xml = text.startswith("<?xml") or media_type.endswith("xml")
    if seems_feed or root in _ERRORS or _has_feed_root(text) or (not is_xml and "html" in media_type):
        raise document.not_a_feed
    if (is_xml or (text.startswith("<") and not media_type.startswith("text/"))) and not _is_well_formed(text):
        raise SourceError("it is XML that is broken or cut off")
    return [Candidate(url, "an XML file" if is_xml else "a text file", watch=whole)]


def _has_feed_root(text: str) -> bool:
    """Whether it starts as a feed does, perhaps after a server's warning. Prose may mention `<feed>` further on."""
    try:
        root = find_root(text[:_HEAD_CHARS])
    except SourceError as error:
        return "cut off" in str(error)
    return bool(root and (text.startswith("<") or "<?xml" in text[: root.start] or "=" in text[root.start :][:20]))


def _is_well_formed(text: str) -> bool:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    try:
        etree.fromstring(text.encode(errors="ignore"), parser)
    except etree.XMLSyntaxError:
        return False
    return True
