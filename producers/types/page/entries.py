"""Extracts the entries from a parsed page."""

import re
from functools import partial
from typing import Literal, NamedTuple

from watchline.events.checks import PageLink
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.outlines import FIRST_WORDS
from watchline.producers.http.getter import Reply
from watchline.producers.paging import page_link
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.source_type import SourceQuery
from watchline.producers.types.page.fetching import document_of
from watchline.producers.types.page.fields import PARTS, PageFields
from watchline.producers.types.page.links import References, indentation
from watchline.producers.types.page.outline import Outliner, with_lines
from watchline.producers.types.page.tree import Element, as_sections, select, text_of
from watchline.text.ignore_rules import selectors_in
from watchline.text.links import is_web
from watchline.text.markup import plain
from watchline.text.plurals import counted
from watchline.text.stable_links import row_id

_HEADINGS = "h1, h2, h3, h4, h5, h6"


class ParsedPage(NamedTuple):
    root: Element
    form: Literal["html", "xml", "text", "pdf"]
    lines: str = ""
    """The text of a text file or a PDF, as it is written."""
    unclosed: int = 0
    """How many items were given the end tag that they lacked."""


def read_entries(query: SourceQuery[PageFields], reply: Reply, parsed: ParsedPage) -> list[Entry]:
    page, source, limits = query.fields, query.source, query.request.limits
    root, secrets = parsed.root, document_of(query).secrets
    entry = partial(make_entry, limits=limits, secrets=secrets)
    base = _base(root, reply)
    references = References(reply.url, base, secrets, is_xml=parsed.form == "xml")
    found = select(root, page.text or page.items or "body")
    if len(found) > limits.entries:
        allowed = counted(limits.entries, "entry", "entries", commas=True)
        raise SourceError(f"it has over {allowed}; raise limits.entries in watchline.toml")
    indents = list(indentation(secrets.scrub(parsed.lines))) if parsed.form == "text" else []
    outliner = Outliner(root, selectors_in(page.ignore), references, secrets)
    if not page.items:
        shown = [*references.within(found), *indents]
        text = plain(" ".join(map(text_of, found))) or _descriptions(found)
        if not (text or shown):
            raise _no_match(page, "text", bool(found))
        whole = entry(id="text", title=plain(source.title), summary=text, link=reply.url, date=None, references=shown)
        if parsed.form in ("text", "pdf"):
            return [with_lines(whole, parsed.lines, secrets) if parsed.lines else whole]
        return [outliner.of_blocks(whole, found)]

    headed = dict(zip(as_sections(found), found, strict=True)) if page.sections else {}
    found = list(headed) or found
    for key in (*PARTS, "item_id"):
        if found and (selector := getattr(page, key)) and not any(select(item, selector) for item in found):
            raise _no_match(page, key, False)
    entries = []
    for item in found:
        heading = headed[item] if headed and not page.item_title else _first(item, page.item_title or _HEADINGS)
        anchor = _anchor(item, heading, page.item_link)
        href = "" if anchor is None else anchor.get("href", "").strip()
        link = link if href != "#" and is_web(link := resolve(base, href)) else ""
        parts = select(item, page.item_summary) if page.item_summary else [item]
        summary = plain(" ".join(map(text_of, parts)))
        title = text_of(heading) or text_of(anchor) or secrets.scrub(summary)[:FIRST_WORDS].rstrip()
        if not (title or link):
            title = _descriptions([item])
        if title or link:
            date = _date(_first(item, page.item_date or "time[datetime]"))
            own = references.target(link)
            shown = [own, *(one for one in references.within(parts) if one != own), *indents]
            name = (page.item_id and text_of(_first(item, page.item_id))) or row_id(link) or title
            if page.item_id:  # The link's fragment may be a position, which shifts with each new item.
                shown = [one for one in shown if one.partition("#")[0] != own.partition("#")[0] or "#" not in one]
            row = entry(id=name, title=title, summary=summary, link=link, date=date, references=shown)
            entries.append(outliner.of_row(row, item, heading if text_of(heading) else anchor, parts))
    if not entries:
        raise _no_match(page, "items", bool(found))
    return entries


def older_page(query: SourceQuery[PageFields], reply: Reply, root: Element) -> PageLink | None:
    """The link that `next` picks. An older page without such a link is the last page."""
    page, base = query.fields, _base(root, reply)
    links = (link for one in select(root, page.next) for link in (*select(one, "[href]"), *one.iterancestors("a")))
    if not (leading := [link for link in links if link.get("href", "").strip().strip("#")]):
        return None if query.request.page else PageLink(refusal=f'next = "{page.next}" matches no link')
    href = max(leading, key=_leads_on).get("href", "").strip()
    href = href if base == reply.url else resolve(base, href)
    return page_link(href, reply.url, query.request.page, document_of(query).secrets, "host")


def _leads_on(link: Element) -> tuple[bool, bool]:
    """Rank a pager's link by whether it leads to older pages. "older" outranks "next", which may go either way."""
    names = " ".join((text_of(link), *(link.get(name, "") for name in ("rel", "class", "aria-label")))).lower()
    words = re.findall("[a-z]+", names)
    return "older" in words, "next" in words


def _base(root: Element, reply: Reply) -> str:
    return next((resolve(reply.url, one.get("href", "")) for one in select(root, "base[href]")), "") or reply.url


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


def _no_match(page: PageFields, key: str, is_empty: bool) -> SourceError:
    found = "only empty elements" if is_empty else "nothing"
    scripts = "" if page.render else " (its scripts are not run unless you set render = true)"
    return SourceError(f'{key} = "{getattr(page, key)}" matches {found}; correct it if the page has changed{scripts}')
