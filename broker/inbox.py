"""The inbox stream: everything on its way to the recorder."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson
from redis import ResponseError

from watchline.broker.groups import StreamEntry
from watchline.broker.streams import Streams
from watchline.events import times
from watchline.events.checks import Check, Result
from watchline.events.envelope import Event, decode, encode
from watchline.events.errors import ContractError
from watchline.events.work import on_our_clock


@dataclass(frozen=True)
class InboxMessage:
    """An inbox entry: one check with all that it saw, or a consumer's results."""

    check: Check | None = None
    reply_to: str = ""
    """The name of the process that waits for the check's result."""
    results: Sequence[Result] = ()


def send_checks(streams: Streams, checks: Sequence[Check], reply_to: str) -> None:
    """Checks are sent one at a time, because a nearly full Redis would refuse a whole batch at every attempt."""
    for check in checks:
        written = check.model_dump_json(exclude_defaults=True)
        try:
            streams.add(streams.inbox, [{"type": "item-seen", "check": written, "reply_to": reply_to}])
        except ResponseError as error:
            streams.make_room(error)  # So that the next attempt at this check can succeed.
            raise


def send_results(streams: Streams, results: Sequence[Result]) -> None:
    if results:
        now = times.stamp(times.now())
        rows = [
            (result.consumer, result.cause, result.cause_hash, encode(result.payload, now, "inbox").decode())
            for result in results
        ]
        streams.add(streams.inbox, [{"type": results[0].payload.type, "results": orjson.dumps(rows)}])


def read_message(message: StreamEntry) -> InboxMessage:
    """Decode an inbox entry. Raise ValueError if it is malformed, which no retry can mend."""
    fields = message.fields
    try:
        if b"check" in fields:
            check = Check.model_validate(orjson.loads(fields[b"check"]))
            return InboxMessage(check, fields.get(b"reply_to", b"").decode())
        return InboxMessage(results=[_result(*row) for row in orjson.loads(fields[b"results"])])
    except (KeyError, TypeError, AttributeError, ContractError) as error:
        raise ValueError(f"it is neither a check nor results ({type(error).__name__}: {error})") from error


def _result(consumer: str, cause: int, cause_hash: str, line: str) -> Result:
    event = decode(0, line.encode())
    if not isinstance(event, Event) or not 0 <= int(cause) < 2**63:
        raise ValueError("one of its results is not an event")
    payload = on_our_clock(event.payload, times.now() - times.parse(event.timestamp))
    return Result(str(consumer), int(cause), cause_hash, payload)
