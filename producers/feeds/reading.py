"""A feed's document as a check's reading. It imports nothing that fetches, so a second core is soon up."""

from collections.abc import Callable

from watchline.events.checks import Reading, Request
from watchline.events.payloads import Cursor
from watchline.producers import feeds
from watchline.producers.secrets import Secrets


def reading(
    request: Request, cursor: Cursor, url: str, charset: str | None, max_age: int, content: Callable[[], bytes]
) -> Reading:
    entries = feeds.read_feed(
        content(),
        base_url=url,
        charset=charset,
        limits=request.limits,
        secrets=Secrets.of(request.source),
        watch_body=request.source.watch_body,
        details=request.details,
    )
    return Reading(cursor=cursor, entries=entries, max_age=max_age)
