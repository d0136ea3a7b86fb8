"""An event as one line of JSON, and back."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any, Generic, NamedTuple, TypeVar

import orjson
from pydantic import ValidationError

from watchline.events.custom import CustomEvent
from watchline.events.errors import ContractError
from watchline.events.payloads import FORMAT, Payload
from watchline.events.registry import payload_of

P_co = TypeVar("P_co", bound=Payload, covariant=True)


class Event(NamedTuple, Generic[P_co]):
    position: int
    timestamp: str
    payload: P_co
    line: bytes


@dataclass(frozen=True, slots=True)
class Unreadable:
    problem: str


def line_hash(line: bytes) -> str:
    """A hash of a log line. Stored with its position, it tells a log that grew from one that was cut or replaced."""
    return sha256(line).hexdigest()[:32]


def encode(payload: Payload, timestamp: str, session: str) -> bytes:
    body = payload.__pydantic_serializer__.to_json(payload, exclude_defaults=True)
    return orjson.dumps(
        {
            "type": payload.type,
            "timestamp": timestamp,
            "sessionId": payload.fixed_session or session,
            "payload": orjson.Fragment(body),
        }
    )


def custom_body(envelope: dict[str, Any]) -> Any:
    """The payload of another tool's event. If it has none, the fields that stand beside its type."""
    if "payload" in envelope:
        return envelope["payload"]
    return {key: value for key, value in envelope.items() if key not in ("type", "timestamp", "sessionId")}


def indexed_type(payload: Payload) -> str:
    return payload.name if type(payload) is CustomEvent else payload.type


def decode(position: int, line: bytes, *, custom: bool = False) -> Event[Payload] | Unreadable | None:
    """Parse one line of the log. Return None for a blank line, and for another tool's event unless `custom` is set."""
    try:
        envelope = orjson.loads(line)
    except orjson.JSONDecodeError:
        return Unreadable("it is not JSON, or is cut off") if line.strip() else None
    if not isinstance(envelope, dict) or not isinstance(kind := envelope.get("type"), str):
        return Unreadable('it has no "type"')
    if (model := payload_of(kind)) is None:
        if not custom:
            return None
        timestamp = stamp if isinstance(stamp := envelope.get("timestamp"), str) else ""
        return Event(position, timestamp, CustomEvent(written_type=kind, body=custom_body(envelope)), line)
    body = envelope.get("payload")
    if isinstance(body, dict) and isinstance(written := body.get("format"), int) and written > FORMAT:
        raise ContractError(
            f"line {position} of the log is in format {written}, and this Watchline reads up to format "
            f"{FORMAT}; upgrade Watchline"
        )
    try:
        datetime.fromisoformat(envelope["timestamp"])
    except (KeyError, TypeError, ValueError):
        return Unreadable(f"its {kind} has no valid timestamp")
    try:
        return Event(position, envelope["timestamp"], model.__pydantic_validator__.validate_python(body), line)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "payload"
        return Unreadable(f"its {kind} has no valid {place}")
