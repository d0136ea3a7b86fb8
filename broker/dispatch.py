"""The submitting side of the RQ queue: enqueue checks as jobs, collect their results, and find the lost ones."""

import math
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

from pydantic import ValidationError
from redis import TimeoutError as RedisTimeout
from rq import Queue

from watchline.broker.groups import position_of
from watchline.broker.heartbeats import Process
from watchline.broker.jobs import JOB_FUNCTION, fetch_queue, waiting_channel
from watchline.broker.streams import ANSWER_SECONDS, Streams
from watchline.events.checks import CheckResult, Request
from watchline.text.plurals import counted

_JOB_SIZE = 100
_GRACE = 1.0
"""Seconds before a missing job counts as lost. A job is briefly missing while a worker picks it up."""


class Dispatcher:
    def __init__(self, streams: Streams, name: str) -> None:
        self._streams = streams
        self._name = name
        self._queue = fetch_queue(streams)
        self._results_key = streams.results_key(name)
        self._listening = streams.redis.pubsub()
        self.outstanding: dict[str, tuple[Request, str]] = {}
        """By check id: the request, and the id of its job."""
        self._missing_since: dict[str, tuple[float, int]] = {}

    def submit(self, requests: Sequence[Request], workers: int) -> None:
        """Split the requests, in their order, so that each worker gets a job."""
        size = min(_JOB_SIZE, math.ceil(len(requests) / max(1, workers)))
        jobs = []
        for first in range(0, len(requests), size):
            job_id, share = secrets.token_hex(8), requests[first : first + size]
            self.outstanding.update((request.check_id, (request, job_id)) for request in share)
            rows = [request.model_dump(mode="json", exclude_defaults=True) for request in share]
            jobs.append(
                Queue.prepare_data(
                    JOB_FUNCTION,
                    args=(self._streams.namespace, self._name, rows),
                    job_id=job_id,
                    description=f"check {counted(len(share), 'source')}",
                    result_ttl=0,
                    failure_ttl=600,
                )
            )
        self._subscribe()
        self._queue.enqueue_many(jobs)

    def queued(self) -> int:
        return self._queue.count

    def collect(self, wait: float = 0) -> list[CheckResult]:
        first = self._streams.redis.blpop([self._results_key], wait) if wait else None
        results = []
        for row in [*(first or ())[1:], *(self._streams.redis.lpop(self._results_key, 10_000) or ())]:
            with suppress(ValidationError):
                result = CheckResult.model_validate_json(row)
                if self.outstanding.pop(result.check_id, None):
                    results.append(result)
        return results

    def lost(self, processes: Sequence[Process]) -> list[Request]:
        """Forget and return the requests whose job is neither queued, nor in a live worker, nor in the inbox."""
        if not self.outstanding:
            return []
        self._subscribe()
        redis = self._streams.redis
        seen = {*self._queue.get_job_ids(), *(job for process in processes for job in process.holds)}
        oldest, newest = (
            position_of(entries[0][0]) if entries else None
            for entries in (
                redis.xrange(self._streams.inbox, count=1),
                redis.xrevrange(self._streams.inbox, count=1),
            )
        )
        now = time.monotonic()
        self._missing_since = {
            job: self._missing_since.get(job, (now, newest or 0))
            for _, job in self.outstanding.values()
            if job not in seen
        }
        if redis.llen(self._results_key):
            return []
        # Anything that a job sent was already in the inbox when the job went missing. Wait until that is recorded.
        gone = {
            job
            for job, (since, sent_by) in self._missing_since.items()
            if now - since >= _GRACE and (oldest is None or oldest > sent_by)
        }
        return [self.outstanding.pop(check)[0] for check, (_, job) in list(self.outstanding.items()) if job in gone]

    def abandon(self) -> list[Request]:
        """Stop waiting, and return the outstanding requests. This works with Redis down, and workers drop the jobs."""
        self._listening.close()
        return [request for request, _ in self.outstanding.values()]

    def close(self) -> None:
        """Withdraw the jobs that no worker has taken."""
        for job in {job for _, job in self.outstanding.values()}:
            if self._queue.remove(job):
                self._streams.redis.delete(f"rq:job:{job}")
        self._streams.redis.delete(self._results_key)
        self._listening.close()

    def _subscribe(self) -> None:
        """Subscribe to the channel that tells workers that the results are still wanted.

        An earlier subscription may have been lost, or may be on a former primary, which reports no error.
        """
        channel = waiting_channel(self._streams, self._name)
        if self._streams.redis.pubsub_numsub(channel)[0][1]:
            return
        self._listening.reset()
        self._listening.subscribe(channel)
        if self._listening.get_message(timeout=ANSWER_SECONDS) is None:
            raise RedisTimeout("no answer")
