"""The log's side of Redis: record the inbox, relay the log, and refill consumers that have missed something."""

import logging
from collections.abc import Sequence
from functools import partial

from watchline.consumers.recorder import Recorder
from watchline.consumers.relay import Relay
from watchline.events.inbox import Letter, open_letter
from watchline.events.streams import Group, Message, Streams
from watchline.projections.state import State
from watchline.runners.consuming import events_group, refill_stream

logger = logging.getLogger(__name__)

_INBOX_BATCH = 50
_REFILL_BATCH = 1000
_RECEIPT_SECONDS = 600


class Hub:
    """Any number may run at once: the recorder and the relay each do a thing once, whoever asks."""

    def __init__(self, streams: Streams, recorder: Recorder, keep_events: int) -> None:
        self._streams = streams
        self._recorder = recorder
        self._ledger = recorder.ledger
        self._relay = Relay(recorder.ledger, streams, keep_events)
        # Recording twice is harmless, so what a dead recorder held is taken over at once.
        self._inbox = Group(streams, streams.inbox, "recorder", "recorder", takeover_ms=0)

    def step(self, wait: float = 0) -> bool:
        """Returns whether there was anything to do."""
        owed = self._bind()
        # Looked at before the inbox is emptied: a consumer sends its result and only then acknowledges.
        passed = {name: events_group(self._streams, name, "").passed() for name in owed if self._refill_is_empty(name)}
        backlog, worked = self._streams.redis.xlen(self._streams.inbox), False
        while messages := self._inbox.read(_INBOX_BATCH, 0 if worked else wait):
            self._record(messages)
            self._relay.pump()
            worked = True
            if (backlog := backlog - len(messages)) <= 0:
                break
        worked |= self._relay.pump()
        return any([self._refill(name, position) for name, position in passed.items()]) or worked  # noqa: C419

    def announce(self) -> None:
        self._bind()
        self._relay.pump()

    def _bind(self) -> list[str]:
        log_id, owed = self._ledger.read(lambda state: (state.log_id, list(state.pending_counts())))
        self._streams.bind(log_id)
        return owed

    def _record(self, messages: Sequence[Message]) -> None:
        letters = [letter for message in messages if (letter := self._open(message))]
        checks = [(letter.check, letter.reply_to) for letter in letters if letter.check]
        receipts = self._recorder.record_checks([check for check, _ in checks])
        self._recorder.record_results([result for letter in letters for result in letter.results])
        together = self._streams.redis.pipeline()
        for (_, reply_to), receipt in zip(checks, receipts, strict=True):
            key = self._streams.key(f"receipts:{reply_to}")
            together.rpush(key, receipt.model_dump_json()).expire(key, _RECEIPT_SECONDS)
        together.execute()
        self._inbox.acknowledge(messages, delete=True)

    def _open(self, message: Message) -> Letter | None:
        try:
            return open_letter(message)
        except ValueError as error:
            problem = " ".join(str(error).split())[:300]
            logger.warning("inbox entry %s cannot be read and is parked: %s", message.id.decode(), problem)
            self._streams.redis.xadd(self._streams.key("parked"), {**message.fields, b"error": problem}, maxlen=1000)
            return None

    def _refill_is_empty(self, consumer: str) -> bool:
        return not self._streams.redis.xlen(refill_stream(self._streams, consumer))

    def _refill(self, consumer: str, passed: int) -> bool:
        causes = self._ledger.read(partial(State.pending, consumer=consumer, limit=_REFILL_BATCH, last=passed))
        together = self._streams.redis.pipeline()
        for cause in causes:
            together.xadd(refill_stream(self._streams, consumer), {"position": cause.position, "event": cause.line})
        return bool(together.execute())
