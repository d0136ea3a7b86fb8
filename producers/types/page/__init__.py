"""`page`: a web page with no feed. CSS selectors pick a list of items, or one block of text whose changes are edits."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from html import escape
from typing import Any

from watchline.events.checks import FetchResult, Paging
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.producers.cursors import EXTRACTOR
from watchline.producers.http.getter import Reply
from watchline.producers.parsing.decoding import decode
from watchline.producers.source_type import Answer, Manifest, SourceQuery, SourceType
from watchline.producers.types.page.entries import ParsedPage, older_page, read_entries
from watchline.producers.types.page.fetching import fetch_page
from watchline.producers.types.page.fields import PARTS, PageFields
from watchline.producers.types.page.pdf import is_pdf, read_pdf
from watchline.producers.types.page.redirects import redirect_marks, refuse_stand_in
from watchline.producers.types.page.tree import is_document, page_around, parse_page, parse_start, select
from watchline.producers.types.page.unclosed import with_items_closed
from watchline.system.deadlines import within
from watchline.text.ignore_rules import selectors_in

__all__ = ["TYPE", "PageFields"]

_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)


async def check(query: SourceQuery[PageFields]) -> Answer:
    request, page = query.request, query.fields
    # After a change of selectors, neither the old hashes nor a "not modified" reply can show an edit.
    selectors = [page.items, page.text and [page.text, request.source.title], *(getattr(page, key) for key in PARTS)]
    if not (page.items or page.text):
        selectors.append(request.source.title)
    selectors += [(key, value) for key in ("item_id", "sections", "render") if (value := getattr(page, key))]
    picked = f"{EXTRACTOR}+{_digest(selectors)}"
    ignoring = {"ignoring": _digest(ignored)} if (ignored := selectors_in(page.ignore)) else {}
    # A cursor with no "picked" is from a release that recorded no links. Fetch the page whole to record them.
    is_cursor_current = request.cursor.get("picked") == picked
    is_as_before = is_cursor_current and request.cursor.get("ignoring") == ignoring.get("ignoring")
    reply = await fetch_page(query, request.cursor if is_as_before and not (request.options or request.whole) else None)
    if (body := reply.body) is None:
        return query.not_modified()

    def read() -> FetchResult:
        content = body.take()
        parsed = _parse(query, reply, content)
        entries = read_entries(query, reply, parsed)
        was_misread = parsed.form != "html" and not is_cursor_current
        was_nested = parsed.unclosed and "unclosed" not in request.cursor
        if request.cursor.get("extractor") == picked and (was_misread or was_nested):
            earlier = _hashes_as_html(query, reply, content)
            entries = [replace(entry, **earlier.get(entry.id, {})) for entry in entries]
        marks = {"extractor": picked, "picked": picked, **ignoring, **redirect_marks(reply)}
        closing = {"unclosed": 1} if parsed.unclosed else {}
        return FetchResult(
            cursor={**({} if reply.diverted_from else reply.validators), **marks, **closing},
            entries=entries,
            max_age=reply.max_age,
            paging=Paging(next=older_page(query, reply, parsed.root)) if page.next else None,
        )

    return read


def _digest(selectors: object) -> str:
    return sha256(repr(selectors).encode()).hexdigest()[:12]


def _hashes_as_html(query: SourceQuery[PageFields], reply: Reply, body: bytes) -> dict[str, dict[str, Any]]:
    """The hashes that an earlier release would give, reading every body as HTML and closing no item.

    The recorder uses them to see whether an item that such a release recorded has changed.
    For unclosed items the time grows with the square of their number, so this gets only a part of the parse's time.
    """

    def read() -> list[Entry]:
        root, _ = parse_page(decode(body, reply.charset))
        return read_entries(query, reply, ParsedPage(root, "html"))

    with suppress(SourceError, TimeoutError):
        entries = within(query.request.limits.parse_seconds / 3, read, TimeoutError())
        return {one.id: {"earlier_hash": one.hash, "earlier_content_hash": one.content_hash} for one in entries}
    return {}


def _parse(query: SourceQuery[PageFields], reply: Reply, body: bytes) -> ParsedPage:
    """Parse a PDF, XML, plain text or HTML into a tree that the selectors can be matched against."""
    page, limits = query.fields, query.request.limits
    key, selector = ("items", page.items) if page.items else ("text", page.text)
    takes_all = not selector or bool(select(page_around(""), selector))
    check_redirect = partial(refuse_stand_in, page.url, reply, cursor=query.cursor)
    if is_pdf(body, reply.media_type):
        check_redirect(None)
        if not takes_all:
            raise SourceError(f'it is a PDF, in which {key} = "{selector}" picks nothing; remove {key} to watch it all')
        text, links = read_pdf(body, limits)
        return ParsedPage(page_around(text, links), "pdf", text)
    text = decode(body, reply.charset)
    is_markup = reply.media_type.endswith(("html", "/xml", "+xml"))
    is_xml = is_markup and "html" not in reply.media_type and not is_document(text)
    if is_xml and takes_all:
        check_redirect(None)
        return ParsedPage(page_around(text), "text")
    if is_xml and page.text:
        text = _CDATA.sub(lambda section: escape(section[1]), text)  # The HTML parser would drop CDATA.
    # Servers also send HTML as plain text, or with no type, and a selector shows that HTML is expected.
    is_mislabelled = selector and (is_document(text) or not (takes_all and reply.media_type))
    if not (is_markup or is_mislabelled):
        check_redirect(None)
        if reply.media_type == "application/pdf":
            raise SourceError("the response is not a PDF, though its type says so")
        if "\0" in text and not reply.media_type.startswith("text/"):
            raise SourceError("it is not HTML, text or a PDF; watch the page that links to it")
        return ParsedPage(page_around(text), "text", text)
    root, has_end, problem = parse_start(text)
    unclosed = 0
    if page.items and (closed := with_items_closed(text, root, page.items)):
        (root, _, problem), unclosed = parse_start(closed[0]), closed[1]
    if problem:
        raise problem
    check_redirect(root)
    if not selector:
        raise SourceError('it is an HTML page, which needs items, or text; add one, such as text = "main"')
    if not (has_end or page.open_ended):
        if reply.media_type and not (is_markup or is_document(text)):
            raise SourceError(f'it is not HTML, so {key} = "{selector}" picks nothing; remove {key} to watch it all')
        raise SourceError(
            "the page is cut off, or is not HTML: it has no </body> or </html>; if it never has, set open_ended = true"
        )
    return ParsedPage(root, "xml" if is_xml else "html", unclosed=unclosed)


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
