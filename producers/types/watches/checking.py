"""One check of a watch, whatever its type."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from pydantic import ValidationError

from watchline.events import times
from watchline.events.checks import FetchResult, Request, WatchCoverage
from watchline.events.errors import SourceError
from watchline.events.payloads import WATERMARK
from watchline.producers.types.watches import executable, registry
from watchline.producers.types.watches.api import Api
from watchline.producers.types.watches.checker import Fields, WatchAnswer, WatchQuery
from watchline.system.secrets import Secrets
from watchline.text.escaping import one_line


async def fetch(
    request: Request, api: Api, secrets: Secrets, checkers: Path | None, started: str
) -> Callable[[], FetchResult]:
    watch = request.source.watch
    assert watch
    now = times.micros(started)
    watermark = now if request.watermark is None else request.watermark
    since = min(watermark, times.micros(request.ask.since)) if request.ask.since else watermark
    marks = {name: value for name, value in request.cursor.items() if name != WATERMARK}
    answer: WatchAnswer | FetchResult | Callable[[], FetchResult]
    has_edits = True
    if not watch.is_built_in:
        answer = await executable.check(WatchQuery(Fields(), since, now, marks, request, secrets, api), watch, checkers)
    else:
        try:
            checker = registry.built_in(watch.type)
            fields = checker.fields.model_validate(watch.fields)
        except (ValueError, ValidationError):
            raise SourceError(
                f"this worker's release cannot check this {watch.type} watch; upgrade it", "misconfig"
            ) from None
        checker.vet(fields)
        has_edits = checker.has_edits
        answer = await checker.check(WatchQuery(fields, since, now, marks, request, secrets, api))
    if isinstance(answer, WatchAnswer):
        note, gap = (one_line(secrets.scrub(text))[:300] for text in (answer.note, answer.gap))
        advance_to = None if answer.advance_to is None else max(0, min(answer.advance_to, now))
        wait = min(api.retry_after or 0, request.policy.max_retry_after_hours * times.HOUR)
        retry_at = times.stamp(times.now() + timedelta(seconds=wait)) if wait else None
        reach = WatchCoverage(
            watermark=watermark,
            advance_to=advance_to,
            lag=watch.lag,
            complete=answer.complete,
            note=note,
            gap=gap,
            retry_at=retry_at,
            has_edits=has_edits,
        )
        answer = FetchResult(cursor=answer.marks, entries=list(answer.entries), reach=reach)
    return answer if callable(answer) else lambda: answer
