"""RSS, Atom and JSON Feed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from watchline.events.checks import FetchResult
from watchline.events.source_events import Cursor
from watchline.producers.cursors import cursor_after, validators_for
from watchline.producers.parse_pool import Picklable
from watchline.producers.source_type import BY_URL, Answer, Fields, SourceQuery, SourceType


async def check(query: SourceQuery[Fields]) -> Answer:
    request = query.request
    reply = await query.getter.get(validators=validators_for(request))
    if (body := reply.body) is None:
        return query.not_modified()
    parse = partial(
        _parse,
        cursor=cursor_after(request, reply.validators),
        max_age=reply.max_age,
        base_url=reply.url,
        charset=reply.charset,
        limits=request.limits,
        secrets=query.secrets,
        watch_body=request.source.watch_body,
        details=request.details,
    )
    return partial(parse, body.take) if body.is_on_disk else Picklable(parse, partial(bytes, body.take()))


def _parse(content: Callable[[], bytes], *, cursor: Cursor, max_age: int, **options: Any) -> FetchResult:
    """`content` is called here so that nothing else keeps a huge document in memory while it is parsed."""
    from watchline.producers.parsing import feeds  # Here, so that a run of "not modified" replies loads no parser.

    return FetchResult(cursor=cursor, max_age=max_age, entries=feeds.read_feed(content(), **options))


TYPE = SourceType(
    about="an RSS, Atom or JSON feed",
    manifest=BY_URL,
    fields=Fields,
    check=check,
    is_window=True,
    is_watch=False,
)
