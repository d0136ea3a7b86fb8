"""A worker's part of a fetch job: check each source whose secrets it may use, and refuse the rest."""

import logging
from collections.abc import Generator, Sequence
from pathlib import Path
from threading import Event

from watchline.app.engine.fleet.gatekeeper import Gatekeeper
from watchline.broker.spacing import SharedSpacing
from watchline.broker.streams import Streams
from watchline.events import times
from watchline.events.checks import Check, Failed, Request
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import PATIENCE

logger = logging.getLogger(__name__)


def check_allowed(
    gatekeeper: Gatekeeper, checkers: Path, stop: Event | None, streams: Streams, requests: Sequence[Request]
) -> Generator[list[Check], None, None]:
    """Yield the checks. None starts once `stop` is set: the scheduler sees the rest as lost, and queues them again."""
    allowed = []
    for request in requests:
        if refusal := gatekeeper.source_refusal(request.source):
            logger.warning("%s: %s", request.source.id, refusal)
            yield [_refused(request, refusal)]
        else:
            allowed.append(request)
    yield from check_all(allowed, SharedSpacing(streams, PATIENCE), None, stop, checkers)


def _refused(request: Request, reason: str) -> Check:
    return Check(
        check_id=request.check_id,
        source_id=request.source.id,
        version=request.version,
        checked_at=times.stamp(times.now()),
        asked_at=request.asked_at,
        covered_at=request.covered_at,
        options=request.options,
        result=Failed(outcome="misconfig", reason=reason),
    )
