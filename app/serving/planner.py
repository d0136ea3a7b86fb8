"""Which sources `serve` checks now, and what it remembers of checks that the log does not hold yet."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from watchline.events.checks import Ask, Receipt, Request
from watchline.events.payloads import SUCCESSES
from watchline.projections.state import State
from watchline.serving.schedule import Schedule, next_check
from watchline.settings import Setup

logger = logging.getLogger(__name__)


class Planner:
    def __init__(self, setup: Setup, schedule: Schedule) -> None:
        self.checked: dict[str, str] = {}
        self.quiet: dict[tuple[str, bool], Receipt] = {}
        """Each source's latest checks that changed nothing and await their batch: a 304, and a whole document."""
        self.under_way: set[str] = set()
        self._due: dict[str, datetime] = {}
        """Not before; the log is asked again then, since a `run` may have checked the source meanwhile."""
        self._failing: dict[str, str] = {}
        self._edited: set[str] = set()
        self._setup = setup
        self._schedule = schedule

    def replan(self, setup: Setup, schedule: Schedule) -> None:
        """A source whose line was edited is checked at once: the edit may be the fix for its failures."""
        before = {source.id: source for source in self._setup.sources}
        self._edited |= {source.id for source in setup.sources if before.get(source.id, source) != source}
        self._setup, self._schedule = setup, schedule
        self._due.clear()

    def take_due(self, now: datetime, state: State) -> list[Request]:
        requests = []
        for source in self._setup.sources:
            if source.id in self.under_way or self._due.get(source.id, now) > now:
                continue
            past = state.source(source.id)
            due = next_check(source, past, self.checked.get(source.id), self._schedule)
            if due and due > now and not (source.id in self._edited and past and not past.retry_at):
                self._due[source.id] = due
            else:
                quiet = [self.quiet[key] for read in (False, True) if (key := (source.id, read)) in self.quiet]
                requests.append(self._setup.request(source, past, Ask(), quiet, state))
        self.under_way.update(request.source.id for request in requests)
        self._edited -= self.under_way
        return requests

    def received(self, receipts: Iterable[Receipt]) -> None:
        for receipt in receipts:
            source = receipt.source_id
            self.under_way.discard(source)
            if receipt.status != "stale":
                self.checked[source] = receipt.checked_at
            if receipt.status == "unchanged":
                self.quiet[source, receipt.read] = receipt
            if receipt.outcome not in SUCCESSES:
                if self._failing.get(source) != receipt.reason:
                    logger.warning("%s: %s", source, receipt.reason)
                self._failing[source] = receipt.reason
            elif self._failing.pop(source, None) is not None:
                logger.info("%s can be read again", source)
            if receipt.outcome == "dirty":
                logger.info("%s has something new", source)

    def abandoned(self, requests: Iterable[Request], now: datetime) -> None:
        """Checks that came to nothing through no fault of their source."""
        for request in requests:
            self.under_way.discard(request.source.id)
            self._due[request.source.id] = now + timedelta(seconds=1)
