"""`page`: a web page with no feed. CSS selectors pick a list of items, or one block of text whose changes are edits."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from html import escape
from typing import Literal, NamedTuple, Self

from cssselect import SelectorError
from lxml import etree
from pydantic import field_validator, model_validator

from watchline.events.checks import FetchResult
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.producers.cursors import EXTRACTOR
from watchline.producers.http.getter import Reply
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.source_type import Answer, Fields, Manifest, SourceQuery, SourceType, Strings
from watchline.producers.types.page.links import References, indentation
from watchline.producers.types.page.pdf import is_pdf, read_pdf
from watchline.producers.types.page.redirects import redirect_marks, refuse_stand_in
from watchline.producers.types.page.tree import Element, page_around, parse_page, select, text_of
from watchline.system.secrets import Secrets
from watchline.text.links import is_web
from watchline.text.markup import plain
from watchline.text.masking import SECRET_NAME
from watchline.text.plurals import counted
from watchline.text.stable_links import row_id

_PARTS = ("item_title", "item_link", "item_date", "item_summary")
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_SHORT_TITLE = 120
_DOCUMENT = re.compile(r"(?:<[?!][^<>]*+>\s*+){0,20}<(?:html|head|body)[\s>]|<!doctype\s+html", re.I)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)


class _ParsedPage(NamedTuple):
    root: Element
    form: Literal["html", "xml", "text"]
    indents: tuple[str, ...] = ()


class PageFields(Fields, frozen=True):
    url: str
    items: str = ""
    text: str = ""
    item_title: str = ""
    item_link: str = ""
    item_date: str = ""
    item_summary: str = ""
    open_ended: bool = False
    redirect_host: Strings = ()
    user_agent: str = ""

    @field_validator("url")
    @classmethod
    def _is_web(cls, url: str) -> str:
        if not (is_web(url := url.strip()) or SECRET_NAME.fullmatch(url)) or not url.isprintable():
            raise ValueError("write one address that starts with https:// or http://")
        return url

    @field_validator("user_agent")
    @classmethod
    def _fits_a_header(cls, user_agent: str) -> str:
        if not (user_agent.isascii() and user_agent.isprintable()) or "${" in user_agent:
            raise ValueError("write one line of ASCII, with no ${NAME}")
        return user_agent.strip()

    @field_validator("items", "text", *_PARTS)
    @classmethod
    def _is_a_selector(cls, selector: str) -> str:
        try:
            if selector:
                select(etree.Element("html"), selector)
        except (SelectorError, etree.XPathError, RecursionError, ValueError) as error:
            raise ValueError(f'not a CSS selector that can be used ({error}); write one such as "main li"') from None
        return selector

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.text and (other := next((key for key in ("items", *_PARTS) if getattr(self, key)), None)):
            raise ValueError(f"text picks one block, and {other} is for a list; remove one of them")
        if not self.items and (part := next((key for key in _PARTS if getattr(self, key)), None)):
            raise ValueError(f"{part} picks part of an item; add items")
        return self


async def check(query: SourceQuery[PageFields]) -> Answer:
    request, page = query.request, query.fields
    # After a change of selectors, neither the old hashes nor a "not modified" reply can show an edit.
    selectors = [page.items, page.text and [page.text, request.source.title], *(getattr(page, key) for key in _PARTS)]
    if not (page.items or page.text):
        selectors.append(request.source.title)
    picked = f"{EXTRACTOR}+{sha256(repr(selectors).encode()).hexdigest()[:12]}"
    # A cursor with no "picked" is from a release that recorded no links. Fetch the page whole to record them.
    is_cursor_current = request.cursor.get("picked") == picked
    document = query.api.document(page.url, page.redirect_host, user_agent=page.user_agent)
    reply = await document.get(
        validators=request.cursor if is_cursor_current and not (request.options or request.whole) else None
    )
    if reply.body is None and reply.diverted_from:
        reply = await document.get()  # Any old page, a sign-in page too, is "not modified" since our date.
    if (body := reply.body) is None:
        return query.not_modified()

    def read() -> FetchResult:
        content = body.take()
        parsed = _parse(query, reply, content)
        entries = _entries(query, reply, parsed)
        if parsed.form != "html" and request.cursor.get("extractor") == picked and not is_cursor_current:
            earlier = _hashes_as_html(query, reply, content)
            entries = [replace(entry, earlier_hash=earlier.get(entry.id, "")) for entry in entries]
        marks = {"extractor": picked, "picked": picked, **redirect_marks(reply)}
        return FetchResult(
            cursor={**({} if reply.diverted_from else reply.validators), **marks},
            entries=entries,
            max_age=reply.max_age,
        )

    return read


def _hashes_as_html(query: SourceQuery[PageFields], reply: Reply, body: bytes) -> dict[str, str]:
    """The hashes that an earlier release took, by reading every body as HTML. They show if its record still holds."""
    with suppress(SourceError):
        root, _ = parse_page(decode(body, reply.charset))
        return {entry.id: entry.hash for entry in _entries(query, reply, _ParsedPage(root, "html"))}
    return {}


def _parse(query: SourceQuery[PageFields], reply: Reply, body: bytes) -> _ParsedPage:
    """Parse a PDF, XML, plain text or HTML into a tree that the selectors can be matched against."""
    page, limits = query.fields, query.request.limits
    key, selector = ("items", page.items) if page.items else ("text", page.text)
    takes_all = not selector or bool(select(page_around(""), selector))
    check_redirect = partial(refuse_stand_in, page.url, reply, cursor=query.cursor)
    if is_pdf(body, reply.media_type):
        check_redirect(None)
        if not takes_all:
            raise SourceError(f'it is a PDF, in which {key} = "{selector}" picks nothing; remove {key} to watch it all')
        return _ParsedPage(page_around(*read_pdf(body, limits)), "text")
    text = decode(body, reply.charset)
    is_markup = reply.media_type.endswith(("html", "/xml", "+xml"))
    is_xml = is_markup and "html" not in reply.media_type and not _DOCUMENT.match(text)
    if is_xml and takes_all:
        check_redirect(None)
        return _ParsedPage(page_around(text), "text")
    if is_xml and page.text:
        text = _CDATA.sub(lambda section: escape(section[1]), text)  # The HTML parser would drop it.
    # Servers also send HTML as plain text, or with no type, and a selector shows that HTML is expected.
    is_mislabelled = selector and (_DOCUMENT.match(text) or not (takes_all and reply.media_type))
    if not (is_markup or is_mislabelled):
        check_redirect(None)
        if reply.media_type == "application/pdf":
            raise SourceError("the response is not a PDF, though its type says so")
        if "\0" in text and not reply.media_type.startswith("text/"):
            raise SourceError("it is not HTML, text or a PDF; watch the page that links to it")
        return _ParsedPage(page_around(text), "text", tuple(indentation(Secrets(page.url).scrub(text))))
    root, has_end = parse_page(text)
    check_redirect(root)
    if not selector:
        raise SourceError('it is an HTML page, which needs items, or text; add one, such as text = "main"')
    if not (has_end or page.open_ended):
        if reply.media_type and not (is_markup or _DOCUMENT.match(text)):
            raise SourceError(f'it is not HTML, so {key} = "{selector}" picks nothing; remove {key} to watch it all')
        raise SourceError(
            "the page is cut off, or is not HTML: it has no </body> or </html>; if it never has, set open_ended = true"
        )
    return _ParsedPage(root, "xml" if is_xml else "html")


def _entries(query: SourceQuery[PageFields], reply: Reply, parsed: _ParsedPage) -> list[Entry]:
    page, source, limits = query.fields, query.source, query.request.limits
    root, secrets = parsed.root, Secrets(page.url)
    entry = partial(make_entry, limits=limits, secrets=secrets)
    base = next((resolve(reply.url, one.get("href", "")) for one in select(root, "base[href]")), "") or reply.url
    references = References(reply.url, base, secrets, is_xml=parsed.form == "xml")
    found = select(root, page.text or page.items or "body")
    if len(found) > limits.entries:
        allowed = counted(limits.entries, "entry", "entries", commas=True)
        raise SourceError(f"it has over {allowed}; raise limits.entries in watchline.toml")
    if not page.items:
        shown = [*references.within(found), *parsed.indents]
        text = plain(" ".join(map(text_of, found))) or _descriptions(found)
        if not (text or shown):
            raise _no_match("text", page.text, bool(found))
        return [entry(id="text", title=plain(source.title), summary=text, link=reply.url, date=None, references=shown)]

    for key in _PARTS:
        if found and (selector := getattr(page, key)) and not any(select(item, selector) for item in found):
            raise _no_match(key, selector, False)
    entries = []
    for item in found:
        heading = _first(item, page.item_title or _HEADINGS)
        anchor = _anchor(item, heading, page.item_link)
        href = "" if anchor is None else anchor.get("href", "").strip()
        link = link if href != "#" and is_web(link := resolve(base, href)) else ""
        parts = select(item, page.item_summary) if page.item_summary else [item]
        summary = plain(" ".join(map(text_of, parts)))
        title = text_of(heading) or text_of(anchor) or secrets.scrub(summary)[:_SHORT_TITLE].rstrip()
        if not (title or link):
            title = _descriptions([item])
        if title or link:
            date = _date(_first(item, page.item_date or "time[datetime]"))
            own = references.target(link)
            shown = [own, *(one for one in references.within(parts) if one != own), *parsed.indents]
            entries.append(
                entry(id=row_id(link) or title, title=title, summary=summary, link=link, date=date, references=shown)
            )
    if not entries:
        raise _no_match("items", page.items, bool(found))
    return entries


def _descriptions(elements: list[Element]) -> str:
    """The `alt` texts, which stand for the text where there are only images."""
    return plain(" ".join(image.get("alt", "") for element in elements for image in element.iter("img")))


def _first(item: Element, selector: str) -> Element | None:
    return next(iter(select(item, selector)), None)


def _anchor(item: Element, heading: Element | None, selector: str) -> Element | None:
    """The item's link. Its title's link wins over others, such as an author's."""
    if selector:
        return next((link for one in select(item, selector) for link in select(one, "[href]")), None)
    titled = [] if heading is None else [*select(heading, "a[href]"), *heading.iterancestors("a")]
    return next(iter(titled or select(item, "a[href]") or item.iterancestors("a")), None)


def _date(element: Element | None) -> tuple[str, bool] | None:
    if element is None:
        return None
    spellings = (element.get("datetime"), element.get("content"), text_of(element), element.get("title"))
    return next(filter(None, (parse_date(written) for written in spellings if written)), None)


def _no_match(key: str, selector: str, is_empty: bool) -> SourceError:
    found = "only empty elements" if is_empty else "nothing"
    return SourceError(
        f'{key} = "{selector}" matches {found}; correct it if the page has changed (its scripts are not run)'
    )


TYPE = SourceType(
    about="a list or a block of text on a web page that has no feed, a text file or a PDF",
    manifest=Manifest(
        required=[["url"]],
        identity=["url", "items", "text"],
        checker_example={"url": "https://news.example/", "items": "article"},
    ),
    fields=PageFields,
    check=check,
    is_window=True,
)
