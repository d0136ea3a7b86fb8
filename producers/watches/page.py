"""`page`: a web page with no feed. CSS selectors pick a list of items, or one block of text whose changes are edits."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Self

from cssselect import SelectorError
from lxml import etree
from pydantic import field_validator, model_validator

from watchline.events.checks import Reading
from watchline.events.counting import counted
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.masking import SECRET_NAME
from watchline.events.sources import is_web
from watchline.events.text import plain
from watchline.producers.dates import parse_date
from watchline.producers.entries import make_entry
from watchline.producers.feeds.links import resolve
from watchline.producers.http import Reply
from watchline.producers.producer import EXTRACTOR
from watchline.producers.secrets import Secrets
from watchline.producers.watches.checker import Checker, Fields, Manifest, Query, Strings
from watchline.producers.watches.page_tree import Element, parse_page, select, text_of

_PARTS = ("item_title", "item_link", "item_date", "item_summary")
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_SHORT_TITLE = 120


class Page(Fields, frozen=True):
    url: str
    items: str = ""
    text: str = ""
    item_title: str = ""
    item_link: str = ""
    item_date: str = ""
    item_summary: str = ""
    open_ended: bool = False
    redirect_host: Strings = ()

    @field_validator("url")
    @classmethod
    def _is_web(cls, url: str) -> str:
        if not (is_web(url := url.strip()) or SECRET_NAME.fullmatch(url)) or not url.isprintable():
            raise ValueError("write one address that starts with https:// or http://")
        return url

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
        return self


async def check(query: Query[Page]) -> Reading | Callable[[], Reading]:
    request, page = query.request, query.fields
    # Text that was picked another way says nothing about edits, and neither does "not modified".
    picking = [page.items, page.text and [page.text, request.source.title], *(getattr(page, key) for key in _PARTS)]
    extractor = f"{EXTRACTOR}+{sha256(repr(picking).encode()).hexdigest()[:12]}"
    is_as_before = not (request.ask or request.whole) and request.cursor.get("extractor") == extractor
    document = query.api.document(page.url, page.redirect_host)
    reply = await document.get(validators=request.cursor if is_as_before else None)
    if (body := reply.body) is None:
        return Reading(cursor=request.cursor)
    return lambda: Reading(
        cursor={**reply.validators, "extractor": extractor},
        entries=_entries(query, reply, parse_page(body.take(), reply.charset, open_ended=page.open_ended)),
        max_age=reply.max_age,
    )


def _entries(query: Query[Page], reply: Reply, root: Element) -> list[Entry]:
    page, source, limits = query.fields, query.request.source, query.request.limits
    secrets = Secrets(page.url)
    entry = partial(make_entry, limits=limits, secrets=secrets)
    found = select(root, page.text or page.items)
    if len(found) > limits.entries:
        allowed = counted(limits.entries, "entry", "entries", commas=True)
        raise SourceError(f"it has over {allowed}; raise limits.entries in watchline.toml")
    if page.text:
        if not (text := plain(" ".join(map(text_of, found)))):
            raise _no_match("text", page.text, bool(found))
        return [entry(id="text", title=plain(source.title), summary=text, link=reply.url, date=None)]

    for key in _PARTS:
        if found and (selector := getattr(page, key)) and not any(select(item, selector) for item in found):
            raise _no_match(key, selector, False)
    base = next((resolve(reply.url, one.get("href", "")) for one in select(root, "base[href]")), "") or reply.url
    entries = []
    for item in found:
        heading = _first(item, page.item_title or _HEADINGS)
        anchor = _anchor(item, heading, page.item_link)
        href = "" if anchor is None else anchor.get("href", "").strip()
        link = link if href != "#" and is_web(link := resolve(base, href)) else ""
        summary = plain(" ".join(map(text_of, select(item, page.item_summary) if page.item_summary else [item])))
        title = text_of(heading) or text_of(anchor) or secrets.scrub(summary)[:_SHORT_TITLE].rstrip()
        if title or link:
            date = _date(_first(item, page.item_date or "time[datetime]"))
            entries.append(entry(id=link or title, title=title, summary=summary, link=link, date=date))
    if not entries:
        raise _no_match("items", page.items, bool(found))
    return entries


def _first(item: Element, selector: str) -> Element | None:
    return next(iter(select(item, selector)), None)


def _anchor(item: Element, heading: Element | None, selector: str) -> Element | None:
    """A title's link comes before others, such as an author's."""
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


CHECKER = Checker(
    about="a list or a block of text on a web page that has no feed",
    manifest=Manifest(
        required=[["url", "items"], ["url", "text"]],
        identity=["url", "items", "text"],
        checker_example={"url": "https://news.example/", "items": "article"},
    ),
    fields=Page,
    check=check,
    is_window=True,
)
