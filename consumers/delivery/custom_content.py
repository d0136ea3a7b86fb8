"""What a message says of an event of a user's own type. Nothing is assumed of its shape."""

import json

import orjson

from watchline.consumers.delivery.content import Line, line_of, linked, shown, shown_link
from watchline.events.custom import CustomEvent
from watchline.events.envelope import custom_body

_MOST_FIELDS = 50
_LONGEST = 10_000


def custom_lines(event: CustomEvent) -> list[Line]:
    """A headline of the event's type and `title`, linked to its `link`, and then a line for each other field."""
    title, link = event.text("title"), shown_link(event.text("link"))
    headline = ": ".join(filter(None, (event.written_type, title)))
    fields = event.body if isinstance(event.body, dict) else {"payload": event.body}
    used = {"title": title, "link": link}
    rest = [(key, value) for key, value in fields.items() if not used.get(key)]
    details = [f"{key}: {_as_text(value)}" for key, value in rest[:_MOST_FIELDS]]
    if more := rest[_MOST_FIELDS:]:
        details.append(f"… and {len(more):,} more")
    return [Line(linked(shown(_short(headline)), link), "title"), *(line_of(_short(one)) for one in details)]


def exact_payload(line: bytes) -> orjson.Fragment:
    """The event's payload, unaltered. This uses `json`, as `orjson` rounds long integers and refuses deep nesting."""
    try:
        return orjson.Fragment(json.dumps(custom_body(json.loads(line)), separators=(",", ":")))
    except (RecursionError, ValueError):
        return orjson.Fragment(line)


def _as_text(value: object) -> str:
    try:
        return value if isinstance(value, str) else orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return "…"


def _short(text: str) -> str:
    """Cut long text at a space: half an address might show a password that would be masked in the whole address."""
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST].rpartition(' ')[0]} …"
