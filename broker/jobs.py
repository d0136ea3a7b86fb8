"""Checks as RQ jobs: the queue, the job function, and the worker that runs it."""

import logging
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from redis import RedisError
from rq import Queue, SimpleWorker, get_current_job
from rq.exceptions import DequeueTimeout
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from watchline.broker.heartbeats import Heartbeat, process_name
from watchline.broker.inbox import send_checks
from watchline.broker.streams import Streams
from watchline.events.checks import Check, Request
from watchline.events.errors import TransportError
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)
logging.getLogger("rq").addHandler(logging.NullHandler())

JOB_FUNCTION = "watchline.runners.jobs.fetch"
"""The function name that a job has in Redis. It is never imported, so it stays the same if `fetch` moves."""

CheckRequests = Callable[[Streams, Sequence[Request]], Generator[list[Check], None, None]]
"""Makes one check for each request, and yields them in batches."""


def waiting_channel(streams: Streams, submitter: str) -> str:
    """Return the channel that a job's submitter subscribes to. Unlike a key, a subscription ends with its process."""
    return streams.key(f"waiting:{submitter}")


def fetch(namespace: str, reply_to: str, requests: list[dict[str, Any]]) -> None:
    """The only job function: check these sources, and send each check to the inbox."""
    job = get_current_job()
    assert isinstance(job, FetchJob), "fetch runs only as a job"
    streams = Streams(job.connection, namespace)

    def is_awaited() -> bool:
        # Drop the job if its run was killed: a late --refresh would skip what has been published since.
        return bool(job.connection.pubsub_numsub(waiting_channel(streams, reply_to))[0][1])

    if not is_awaited():
        return
    with closing(job.check(streams, [Request.model_validate(request) for request in requests])) as batches:
        for checks in batches:
            if not is_awaited():
                return
            send_checks(streams, checks, reply_to)
    logger.debug("checked %s", counted(len(requests), "source"))


class FetchJob(Job):
    """A job that runs only `fetch`. RQ's own class would run any function, callback or webhook named in Redis."""

    check: CheckRequests
    """Set by the worker that takes the job."""

    @property
    def func(self) -> Callable[..., None]:
        if self.func_name != JOB_FUNCTION:
            raise ValueError(f"a Watchline worker does not run {self.func_name}")
        return fetch

    def restore(self, raw_data: dict[Any, Any]) -> Any:
        return super().restore(
            {key: value for key, value in raw_data.items() if "callback" not in str(key) and "webhook" not in str(key)}
        )


class _NoTimeout(BaseDeathPenalty):
    """Turns off RQ's job time-out. Each fetch has its own deadline, and RQ's alarm works only on the main thread."""

    def setup_death_penalty(self) -> None:
        return

    def cancel_death_penalty(self) -> None:
        return


def fetch_queue(streams: Streams) -> Queue:
    return Queue(streams.queue, streams.redis, job_class=FetchJob, serializer=JSONSerializer)


class FetchWorker(SimpleWorker):
    """An RQ worker that runs one job for each call of `take_one`, so its caller decides what happens between jobs."""

    death_penalty_class = _NoTimeout

    def __init__(self, streams: Streams, heartbeat: Heartbeat, check: CheckRequests) -> None:
        self._check = check
        self._our_heartbeat = heartbeat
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
        return connection  # RQ would raise the socket time-out to minutes, and an outage would hang the worker.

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
        job.check = self._check
        self._our_heartbeat.holds.add(job.id)
        try:
            on_taken()
            self._our_heartbeat.beat()
            self.execute_job(job, queue)
        finally:
            self._our_heartbeat.holds.discard(job.id)
        # RQ catches everything, Ctrl-C included.
        while self._failures:
            error = self._failures.pop()
            if isinstance(error, RedisError | TransportError) or not isinstance(error, Exception):
                raise error
            logger.warning("job %s failed: %s", job.id, str(error).partition("\n")[0])
        return True
