"""Fetches as RQ jobs: what a job does, and the worker that takes them."""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Any

from redis import RedisError
from rq import Queue, SimpleWorker, get_current_job
from rq.exceptions import DequeueTimeout
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from watchline.app.engine.gatekeeper import Gatekeeper
from watchline.app.engine.shared_spacing import SharedSpacing
from watchline.broker.heartbeats import Heartbeat, process_name
from watchline.broker.inbox import send_checks
from watchline.broker.streams import Streams
from watchline.events import times
from watchline.events.checks import Check, Failed, Request
from watchline.events.errors import TransportError
from watchline.producers.fetcher import check_all
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)
logging.getLogger("rq").addHandler(logging.NullHandler())


def waiting_channel(streams: Streams, asker: str) -> str:
    """The asker listens here. Unlike a key or a heartbeat, that ends the moment that it dies."""
    return streams.key(f"waiting:{asker}")


def fetch(namespace: str, reply_to: str, requests: list[dict[str, Any]]) -> None:
    """The one job: check these sources, and put each check on the inbox."""
    job = get_current_job()
    assert isinstance(job, FetchJob), "fetch runs only as a job"
    streams = Streams(job.connection, namespace)

    def is_awaited() -> bool:
        # The --refresh of a run that was killed would swallow what has been published since.
        return bool(job.connection.pubsub_numsub(waiting_channel(streams, reply_to))[0][1])

    if not is_awaited():
        return
    allowed = []
    for request in map(Request.model_validate, requests):
        if refusal := job.gatekeeper.source_refusal(request.source):
            logger.warning("%s: %s", request.source.id, refusal)
            send_checks(streams, [_refused(request, refusal)], reply_to)
        else:
            allowed.append(request)
    with closing(check_all(allowed, SharedSpacing(streams), None, job.stop, job.checkers)) as batches:
        for checks in batches:
            if not is_awaited():
                return
            send_checks(streams, checks, reply_to)
    logger.debug("checked %s", counted(len(requests), "source"))


def _refused(request: Request, reason: str) -> Check:
    return Check(
        check_id=request.check_id,
        source_id=request.source.id,
        version=request.version,
        checked_at=times.stamp(times.now()),
        asked_at=request.asked_at,
        covered_at=request.covered_at,
        ask=request.ask,
        result=Failed(outcome="misconfig", reason=reason),
    )


class FetchJob(Job):
    """RQ would run any function, callback or webhook that Redis names. This runs only `fetch`."""

    stop: Event | None = None
    """Its worker's. The checks that it then leaves unbegun are queued again by whoever asked."""
    checkers: Path | None = None
    gatekeeper: Gatekeeper

    @property
    def func(self) -> Callable[..., None]:
        if self.func_name != f"{__name__}.{fetch.__name__}":
            raise ValueError(f"a Watchline worker does not run {self.func_name}")
        return fetch

    def restore(self, raw_data: dict[Any, Any]) -> Any:
        return super().restore(
            {key: value for key, value in raw_data.items() if "callback" not in str(key) and "webhook" not in str(key)}
        )


class _NoTimeout(BaseDeathPenalty):
    """Each fetch has its own deadline, and RQ's alarm works only on the main thread."""

    def setup_death_penalty(self) -> None:
        return

    def cancel_death_penalty(self) -> None:
        return


def fetch_queue(streams: Streams) -> Queue:
    return Queue(streams.queue, streams.redis, job_class=FetchJob, serializer=JSONSerializer)


class FetchWorker(SimpleWorker):
    """An RQ worker that takes one job a call, so its caller decides what happens in between."""

    death_penalty_class = _NoTimeout

    def __init__(
        self, streams: Streams, presence: Heartbeat, checkers: Path, gatekeeper: Gatekeeper, stop: Event | None = None
    ) -> None:
        self._checkers = checkers
        self._gatekeeper = gatekeeper
        self._stop = stop
        self._presence = presence
        self._failures: list[BaseException] = []
        super().__init__(
            [fetch_queue(streams)],
            name=process_name(),
            connection=streams.redis,
            job_class=FetchJob,
            serializer=JSONSerializer,
            worker_ttl=20,
            exception_handlers=[lambda _job, _type, error, _trace: self._failures.append(error)],
        )

    def _set_connection(self, connection: Any) -> Any:
        return connection  # RQ would raise the time-out to minutes, and an outage would hang us.

    def leave(self) -> None:
        self.register_death()  # type: ignore[no-untyped-call]

    def take_one(self, wait: int | None = None, on_taken: Callable[[], None] = lambda: None) -> bool:
        if not self.connection.hexists(self.key, "birth"):
            self.connection.delete(self.key)
            self.register_birth()  # type: ignore[no-untyped-call]
        self.heartbeat()
        if self.should_run_maintenance_tasks:
            self.run_maintenance_tasks()  # type: ignore[no-untyped-call]
        try:
            taken = Queue.dequeue_any(self.queues, wait, self.connection, FetchJob, JSONSerializer)
        except DequeueTimeout:
            return False
        if taken is None:
            return False
        job, queue = taken
        assert isinstance(job, FetchJob)
        job.stop, job.checkers, job.gatekeeper = self._stop, self._checkers, self._gatekeeper
        self._presence.holds.add(job.id)
        try:
            on_taken()
            self._presence.beat()
            self.execute_job(job, queue)
        finally:
            self._presence.holds.discard(job.id)
        # RQ catches everything, Ctrl-C included.
        while self._failures:
            error = self._failures.pop()
            if isinstance(error, RedisError | TransportError) or not isinstance(error, Exception):
                raise error
            logger.warning("job %s failed: %s", job.id, str(error).partition("\n")[0])
        return True
