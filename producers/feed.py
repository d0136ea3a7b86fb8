"""The producer for RSS, Atom and JSON Feed."""

from collections.abc import Callable

from watchline.events.checks import Reading, Request
from watchline.producers.producer import Getter, cursor_after, validators_for
from watchline.producers.secrets import Secrets


async def fetch(request: Request, getter: Getter) -> Callable[[], Reading]:
    reply = await getter.get(validators=validators_for(request))

    def read() -> Reading:
        if reply.body is None:
            return Reading(cursor=request.cursor)
        from watchline.producers.feeds import read_feed  # A run of nothing but 304s needs no parser.

        secrets = Secrets.of(request.source)
        entries = read_feed(
            reply.body.take(), base_url=reply.url, charset=reply.charset, limits=request.limits, secrets=secrets
        )
        return Reading(cursor=cursor_after(reply.validators), entries=entries)

    return read
