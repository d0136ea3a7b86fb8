"""The producer for RSS, Atom and JSON Feed."""

from collections.abc import Callable
from functools import partial

from watchline.events.checks import FetchResult, Request
from watchline.producers.producer import Getter, cursor_after, validators_for
from watchline.producers.second_core import Portable
from watchline.system.secrets import Secrets


async def fetch(request: Request, getter: Getter) -> Callable[[], FetchResult]:
    reply = await getter.get(validators=validators_for(request))
    if (body := reply.body) is None:
        return lambda: FetchResult(cursor=request.cursor)
    from watchline.producers.parsing.feeds.reading import PlainBounds, reading

    read = partial(
        reading,
        {"cursor": cursor_after(request, reply.validators), "max_age": reply.max_age},
        base_url=reply.url,
        charset=reply.charset,
        limits=PlainBounds(request.limits.entries, request.limits.summary_chars),
        secrets=Secrets.of(request.source),
        watch_body=request.source.watch_body,
        details=request.details,
    )
    if body.is_on_disk:
        return lambda: FetchResult(**read(body.take))
    return Portable(partial(read, partial(bytes, body.take())))
