"""The inbox consumer: records the inbox, has the log published, and resends what consumers missed."""

import logging
from collections.abc import Sequence

from watchline.app.engine.fleet.group_consumer import refill_stream
from watchline.app.engine.fleet.relay import Relay
from watchline.broker.groups import StreamEntry
from watchline.broker.inbox import read_message
from watchline.broker.streams import Streams
from watchline.consumers.recorder.clock import on_our_clock
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import CheckResult
from watchline.events.errors import WatchlineError

logger = logging.getLogger(__name__)

INBOX_BATCH = 30
"""Kept small: recording a whole feed takes most of a megabyte of memory until its batch is in the log."""
_REFILL_BATCH = 1000


class InboxConsumer:
    """Any number may run at once, because the recorder and the relay both ignore repeated work."""

    def __init__(self, streams: Streams, recorder: Recorder, relay: Relay | None, member: str = "recorder") -> None:
        """The consumers that publish share one `member` name, so a dead one's entries are taken over at once."""
        self._streams = streams
        self._recorder = recorder
        self._store = recorder.store
        self._relay = relay
        self._inbox = streams.group(streams.inbox, "recorder", member)

    def step(self, wait: float = 0) -> bool:
        """Record all that the inbox holds at the time of the call. Return whether there was anything to do."""
        streams = self._streams
        # Read before the inbox is emptied: a consumer sends its result and only then acknowledges.
        passed = {
            name: streams.group(streams.events, name).passed()
            for name in self._store.read(lambda state: state.work.consumers_behind())
            if not streams.length(refill_stream(streams, name))
        }
        backlog, worked = streams.length(streams.inbox), False
        left = backlog
        while count := self.record_batch(0 if worked else wait):
            worked = True
            if (left := left - count) <= 0:
                break
        if backlog:
            self._wait_for_others()
        worked = self._publish() or worked
        for name, position in passed.items():
            worked = self._refill(name, position) or worked
        return worked

    def record_batch(self, wait: float = 0) -> int:
        """Record one batch from the inbox, and return its number of entries."""
        if messages := self._inbox.read(INBOX_BATCH, wait):
            self._streams.reply((name, result.model_dump_json()) for name, result in self._record_or_park(messages))
            self._inbox.acknowledge(messages, delete=True)
            self._publish()
        return len(messages)

    def leave(self) -> None:
        self._inbox.leave()

    def drain(self) -> None:
        """Empty a full Redis's inbox into the log. Redis has no room for replies, so the checks are made again."""
        streams = self._streams
        while entries := streams.redis.xrange(streams.inbox, count=INBOX_BATCH):
            self._record_or_park([StreamEntry(*entry) for entry in entries])
            streams.redis.xdel(streams.inbox, *(entry_id for entry_id, _ in entries))

    def _publish(self) -> bool:
        return bool(self._relay and self._relay.publish())

    def _wait_for_others(self) -> None:
        """Wait for the entries that other recorders hold, or their results would look lost and the work be redone."""

        def held() -> set[bytes]:
            return {one["message_id"] for one in self._inbox.held(INBOX_BATCH)}

        awaited = held()
        while awaited:
            self.record_batch(0.02)  # This takes over the entries of a recorder that has died.
            awaited &= held()

    def _refill(self, consumer: str, last: int) -> bool:
        """Resend the events up to `last` that have no result from this consumer. Returns whether there were any."""
        causes = self._store.read(lambda state: state.work.pending(consumer, _REFILL_BATCH, last))
        if causes:
            entries = ({"position": one.position, "event": one.line} for one in causes)
            self._streams.add(refill_stream(self._streams, consumer), entries)
        return bool(causes)

    def _record_or_park(self, messages: Sequence[StreamEntry]) -> list[tuple[str, CheckResult]]:
        try:
            return self._record(messages)
        except WatchlineError:
            raise  # The disk failed and the entry is sound, so it stays in the inbox.
        except Exception as error:
            if len(messages) > 1:
                return [reply for message in messages for reply in self._record_or_park([message])]
            problem = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            logger.warning("inbox entry %s cannot be recorded and is parked: %s", messages[0].id.decode(), problem)
            self._streams.add(self._streams.parked, [{**messages[0].fields, b"error": problem}], keep=1000)
            return []

    def _record(self, messages: Sequence[StreamEntry]) -> list[tuple[str, CheckResult]]:
        read = [read_message(message) for message in messages]
        checks = [(one.reply_to, one.check) for one in read if one.check]
        now = times.stamp(times.now())
        results = self._recorder.record_checks([on_our_clock(check, now) for _, check in checks])
        self._recorder.record_results([result for one in read for result in one.results])
        return [(name, result) for (name, _), result in zip(checks, results, strict=True)]
