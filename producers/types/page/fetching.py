"""A page's body: as the server sent it, or with `render`, as its scripts leave it."""

from dataclasses import replace
from importlib.util import find_spec

from watchline.events.errors import SourceError
from watchline.events.source_events import Cursor
from watchline.producers.http.api import DocumentGetter
from watchline.producers.http.body import Body
from watchline.producers.http.getter import Reply
from watchline.producers.parsing.decoding import decode
from watchline.producers.source_type import SourceQuery
from watchline.producers.types.page.fields import PageFields
from watchline.producers.types.page.pdf import is_pdf
from watchline.producers.types.page.relay import BrowserRelay, ShellGetter
from watchline.producers.types.page.tree import is_document, parse_page


def document_of(query: SourceQuery[PageFields]) -> DocumentGetter:
    return query.api.document(query.fields.url, query.fields.redirect_host, user_agent=query.fields.user_agent)


async def fetch_page(query: SourceQuery[PageFields], validators: Cursor | None = None) -> Reply:
    document = document_of(query)
    if query.fields.render:
        return await _rendered(query, ShellGetter(document))
    reply = await document.get(validators=validators)
    if reply.body is None and reply.diverted_from:
        reply = await document.get()  # Any old page, even a sign-in page, would answer "not modified".
    return reply


async def _rendered(query: SourceQuery[PageFields], document: ShellGetter) -> Reply:
    """Fetch the page and run its scripts. The reply has no validators: unchanged HTML may show new content."""
    if not find_spec("playwright"):
        fix = "in Watchline's checkout, run `pip install '.[render]'`"
        raise SourceError(f"render = true needs Playwright; {fix}", "misconfig")
    from watchline.producers.types.page.rendering import render  # Playwright is an optional extra.

    reply = replace(await document.get(), validators={}, max_age=0)
    assert reply.body
    content, limits = reply.body.take(), query.request.limits
    text = "" if is_pdf(content, reply.media_type) else decode(content, reply.charset)
    # A browser would supply the end of a page that is cut off. Left as it is, such a page fails the check.
    if text and ("html" in reply.media_type or is_document(text)) and (parse_page(text)[1] or query.fields.open_ended):
        relay, sent = BrowserRelay(document, query.fields), document.resource
        headers = sent.headers | {"content-type": "text/html; charset=utf-8", "content-disposition": "inline"}
        shell = sent._replace(headers=headers, body=text.encode(errors="replace"))
        html, reached = await render(shell, relay, query.fields, limits)
        content = html.encode(errors="replace")
        reply = replace(reply, charset="utf-8", media_type="text/html")
        if _without_query(reached := relay.shown(reached)) != _without_query(reply.url):
            reply = replace(reply, url=reached, diverted_from=reply.diverted_from or reply.url)
    (body := Body("", limits)).add(content)
    return replace(reply, body=body)


def _without_query(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].removesuffix("/")
