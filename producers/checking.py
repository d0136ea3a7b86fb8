"""One check of a source, whatever its type."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from watchline.events import times
from watchline.events.checks import FetchResult, WatchCoverage
from watchline.producers import registry
from watchline.producers.articles import with_articles
from watchline.producers.attempt import Attempt
from watchline.producers.files import File
from watchline.producers.http.api import Api
from watchline.producers.http.getter import Http
from watchline.producers.http.spacing import Spacing
from watchline.producers.older_pages import with_older_pages
from watchline.producers.source_type import Increment, SourceQuery
from watchline.system.http.client import Client
from watchline.text.escaping import one_line
from watchline.text.links import is_web


async def check_source(
    attempt: Attempt, client: Client, spacing: Spacing, workspace: Path | None = None, checkers: Path | None = None
) -> Callable[[], FetchResult] | FetchResult:
    """Fetch the source, and return the result, or a function that parses the reply. Either may raise `SourceError`."""
    request, secrets, source = attempt.request, attempt.secrets, attempt.request.source
    if request.follow_up and isinstance(result := request.follow_up.check.result, FetchResult):
        if links := request.follow_up.articles:
            result = await with_articles(attempt, result, links, client, spacing)
        else:
            result = await with_older_pages(attempt, result, lambda one: check_source(Attempt(one), client, spacing))
        return result
    source_type = registry.type_of(source)
    try:
        fields = source_type.fields.model_validate(source.watch.fields if source.watch else {})
    except ValidationError:
        raise registry.needs_upgrade(source) from None
    source_type.vet(fields)
    query = SourceQuery(
        fields=fields,
        request=request,
        now=times.micros(times.stamp(attempt.started)),
        secrets=secrets,
        getter=Http(request, client, spacing, secrets) if is_web(source.url) else File(request, workspace),
        api=Api(request, client, spacing, secrets),
        checkers=checkers,
        is_from_redis=workspace is None,
    )
    answer = await source_type.check(query)
    if isinstance(answer, Increment):
        return _as_result(query, answer, source_type.has_edits)
    return answer


def _as_result(query: SourceQuery[Any], increment: Increment, has_edits: bool) -> FetchResult:
    note, gap = (one_line(query.secrets.scrub(text))[:300] for text in (increment.note, increment.gap))
    wait = min(query.api.retry_after or 0, query.request.policy.max_retry_after_hours * times.HOUR)
    coverage = WatchCoverage(
        watermark=query.watermark,
        advance_to=None if increment.advance_to is None else max(0, min(increment.advance_to, query.now)),
        lag=query.source.watch.lag if query.source.watch else 0,
        complete=increment.complete,
        note=note,
        gap=gap,
        retry_at=times.stamp(times.now() + timedelta(seconds=wait)) if wait else None,
        has_edits=has_edits,
        is_dated_by_update=increment.is_dated_by_update,
    )
    return FetchResult(cursor=increment.marks, entries=list(increment.entries), coverage=coverage)
