"""RSS, Atom and JSON Feed."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from watchline.events.checks import FetchResult, PageLink, Paging
from watchline.events.source_events import Cursor
from watchline.events.sources import Source
from watchline.producers.cursors import cursor_after, validators_for
from watchline.producers.paging import numbered_link, page_link
from watchline.producers.parse_pool import Picklable
from watchline.producers.source_type import BY_URL, Answer, Fields, SourceQuery, SourceType
from watchline.system.secrets import Secrets
from watchline.text.links import is_web

if TYPE_CHECKING:
    from watchline.producers.parsing.feeds.older import Older


async def check(query: SourceQuery[Fields]) -> Answer:
    request = query.request
    reply = await query.getter.get(validators=validators_for(request))
    if (body := reply.body) is None:
        return query.not_modified()
    parse = partial(
        _parse,
        source=request.source,
        page=request.page,
        cursor=cursor_after(request, reply.validators),
        max_age=reply.max_age,
        base_url=reply.url,
        charset=reply.charset,
        limits=request.limits,
        secrets=query.secrets,
        details=request.details,
    )
    return partial(parse, body.take) if body.is_on_disk else Picklable(parse, partial(bytes, body.take()))


def _parse(
    content: Callable[[], bytes], *, source: Source, page: str, cursor: Cursor, max_age: int, **options: Any
) -> FetchResult:
    """Parse a feed. `content` is a function, so that no caller keeps a huge document in memory during parsing."""
    from watchline.producers.parsing import feeds  # Here, so that a run of "not modified" replies loads no parser.

    entries, older = feeds.read_page(content(), watch_body=source.watch_body, **options)
    link = _next_page(older, source, page, options["base_url"], options["secrets"]) if is_web(source.url) else None
    return FetchResult(
        cursor=cursor,
        max_age=max_age,
        entries=entries,
        paging=link and Paging(next=link),
        articles={} if source.full_text else None,
    )


def _next_page(older: "Older", source: Source, page: str, base_url: str, secrets: Secrets) -> PageLink | None:
    """The first link that may be followed, or else the first that may not."""
    is_numbered = older.is_wordpress and not page.startswith("/")
    hrefs = (older.archive, older.next, numbered_link("paged", page, secrets) if is_numbered else "")
    links = [
        page_link(href, base_url, page, secrets, source.backfill).model_copy(
            update={"is_archive": href == older.archive}
        )
        for href in filter(None, hrefs)
    ]
    return min(links, key=lambda link: not link.target, default=None)


TYPE = SourceType(
    about="an RSS, Atom or JSON feed",
    manifest=BY_URL,
    fields=Fields,
    check=check,
    is_window=True,
    is_watch=False,
)
