"""The producer for RSS, Atom and JSON Feed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from watchline.events.checks import Reading, Request
from watchline.producers.http import Reply
from watchline.producers.producer import Getter, cursor_after, validators_for
from watchline.producers.second_core import Portable
from watchline.producers.secrets import Secrets


async def fetch(request: Request, getter: Getter) -> Callable[[], Reading]:
    reply = await getter.get(validators=validators_for(request))
    if (body := reply.body) is None:
        return lambda: Reading(cursor=request.cursor)
    read = partial(_read, request, replace(reply, body=None))
    if body.is_on_disk:
        return partial(read, body.take)
    return Portable(partial(read, partial(bytes, body.take())))


def _read(request: Request, reply: Reply, content: Callable[[], bytes]) -> Reading:
    from watchline.producers.feeds import read_feed  # A run of nothing but 304s needs no parser.

    secrets = Secrets.of(request.source)
    entries = read_feed(
        content(),
        base_url=reply.url,
        charset=reply.charset,
        limits=request.limits,
        secrets=secrets,
        watch_body=request.source.watch_body,
        details=request.details,
    )
    return Reading(cursor=cursor_after(request, reply.validators), entries=entries, max_age=reply.max_age)
