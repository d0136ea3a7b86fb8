"""The producer for RSS, Atom and JSON Feed."""

from collections.abc import Callable
from functools import partial

from watchline.events.checks import Reading, Request
from watchline.producers.producer import Getter, cursor_after, validators_for
from watchline.producers.second_core import Portable


async def fetch(request: Request, getter: Getter) -> Callable[[], Reading]:
    reply = await getter.get(validators=validators_for(request))
    if (body := reply.body) is None:
        return lambda: Reading(cursor=request.cursor)
    from watchline.producers.feeds.reading import reading  # A run of nothing but 304s needs no parser.

    read = partial(reading, request, cursor_after(request, reply.validators), reply.url, reply.charset, reply.max_age)
    if body.is_on_disk:
        return partial(read, body.take)
    return Portable(partial(read, partial(bytes, body.take())))
