"""One attempt to check a source: its request is fetched, then parsed, and becomes a `Check`."""

from collections.abc import Callable
from datetime import timedelta

from watchline.events import times
from watchline.events.checks import Check, Failed, FetchResult, Request
from watchline.events.errors import SourceError
from watchline.events.hosts import held_reason
from watchline.producers.http.spacing import HeldError
from watchline.producers.parsing.time_limit import parsed_in_time
from watchline.system.secrets import Secrets
from watchline.text.escaping import one_line
from watchline.text.masking import tokens_masked


class Attempt:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.secrets = Secrets.of(request.source)
        self.started = times.now()
        self.fetched: Callable[[], FetchResult] | FetchResult | Failed

    def failure(self, error: Exception) -> Failed:
        if not isinstance(error, SourceError):
            # A bug that one source triggers must fail that source alone.
            error = SourceError(f"could not be read ({type(error).__name__}: {error})")
        reason, retry_at = one_line(tokens_masked(self.secrets.scrub(str(error))))[:600], None
        if error.retry_after:
            seconds = min(error.retry_after, self.request.policy.max_retry_after_hours * 3600)
            retry_at = times.stamp(times.now() + timedelta(seconds=seconds))
            until = f"{reason}; its Retry-After runs until {times.whole_seconds(retry_at)}"
            reason = held_reason(retry_at) if isinstance(error, HeldError) else until
        return Failed(outcome=error.outcome, reason=reason, retry_at=retry_at)

    def read(self) -> FetchResult | Failed:
        if not isinstance(self.fetched, FetchResult | Failed):
            try:
                self.fetched = parsed_in_time(self.fetched, self.request.limits)
            except Exception as error:
                self.fetched = self.failure(error)
        return self.fetched

    def check(self) -> Check:
        earlier = self.request.follow_up
        return Check(
            check_id=self.request.check_id,
            source_id=self.request.source.id,
            version=self.request.version,
            checked_at=earlier.check.checked_at if earlier else times.stamp(self.started),
            covered_at=self.request.covered_at,
            asked_at=self.request.asked_at,
            options=self.request.options,
            secret_names=self.secrets.names,
            pins=self.request.source.pins,
            ignore=self.request.source.ignore,
            result=self.read(),
        )
