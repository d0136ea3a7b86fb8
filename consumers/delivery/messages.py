"""From a recorded event to a message that is complete in itself, so that any host can send it."""

from hashlib import sha256

import orjson
from pydantic import BaseModel

from watchline.consumers.delivery.actions import described
from watchline.consumers.delivery.digest import digest
from watchline.consumers.delivery.receivers.receiver import Content, Message
from watchline.consumers.delivery.retries import due
from watchline.consumers.delivery.routes import Route
from watchline.events import times
from watchline.events.envelope import Event, line_hash
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.report_events import KfmCandidate, ReportPublished
from watchline.events.routing import chosen_as, route_consumer
from watchline.events.source_events import BROKE, FIRED, RECOVERED, CoverageGap, SourceChecked
from watchline.events.triage import Action
from watchline.events.work import DeliveryFailed, WorkParked
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import one_line, web_uri
from watchline.text.headings import heading
from watchline.text.plurals import counted

_DISPATCHED = {"item_id", "title", "summary", "link", "published", "change"}


class Batch(BaseModel, frozen=True):
    route: Route
    streak: int
    """How often in a row the route has failed. If it has, the batch is a probe (see `retries.py`)."""
    messages: list[Message]


def due_batch(route: Route, now: str, state: ReadModel) -> Batch | None:
    messages = [
        _message(route, state, state.log.event_at(position), tried + 1) for position, tried in due(route, now, state)
    ]
    return Batch(route=route, streak=state.work.routes()[route.name].streak, messages=messages) if messages else None


def trial_message(route: Route) -> Message:
    now, text = times.stamp(times.now()), f'This is a test of the Watchline route "{route.name}".'
    document = {"type": "route-tested", "timestamp": now, "position": 0, "payload": {"route": route.name}}
    return Message(
        id=_id(route.name, now),
        subject="Watchline: a test",
        body=route.to.render(Content(document, text, ""), route.limit),
    )


def _id(*parts: object) -> str:
    return "msg_" + sha256(repr(parts).encode()).hexdigest()[:24]


def _message(route: Route, state: ReadModel, event: Event[Payload], attempt: int) -> Message:
    payload, cause_hash = event.payload, line_hash(event.line)
    name = chosen_as(route.filter, payload) or payload.type
    recorded = orjson.loads(event.line)["payload"]
    more: dict[str, object] = {}
    if name == FIRED:
        source, items = state.items.fired_by(event.position)
        more = {"watch": source.url, "items": [item.model_dump(include=_DISPATCHED) for item in items]}
        subject, command = one_line(f"{source.title}: {len(items)} new"), f"watchline sources show {source.id}"
        lines = [f"- {heading(item.title, item.summary)} {web_uri(item.link)}" for item in items]
        text = "\n".join([subject, *(one_line(line).rstrip() for line in lines)])
    elif isinstance(payload, Action):
        lines, more["items"] = described(payload, route.filter, state)
        subject, text = one_line(lines[0]), "\n".join(map(one_line, lines))
        command = f"watchline log show {event.position}"
    elif isinstance(payload, ReportPublished):
        report = digest(route.filter, payload, state)
        if report.published != payload:
            recorded = report.published.model_dump(mode="json", exclude_defaults=True)
        subject, command = f"Watchline report {payload.report_id}", f"watchline report {payload.report_id}"
        text = report.markdown() if route.to.reads_markdown else f"{subject}\n{report.plain()}"
    else:
        known = state.sources.get(source_id := payload.about_source() or "")
        subject, *details = map(one_line, _in_words(name, payload, known.title if known else source_id))
        text, command = "\n".join([subject, *filter(None, details)]), f"watchline log show {event.position}"
    document = {"type": name, "timestamp": event.timestamp, "position": event.position, "payload": recorded, **more}
    return Message(
        id=_id(state.log.log_id, route.name, event.position, cause_hash),
        subject=subject[:200],
        body=route.to.render(Content(document, text, command), route.limit),
        cause=event.position,
        cause_hash=cause_hash,
        attempt=attempt,
        reached=_reached(route, state, event.position) if route.to.has_recipients else (),
    )


def _reached(route: Route, state: ReadModel, cause: int) -> tuple[str, ...]:
    """The recipients whom earlier attempts have reached."""
    reached: list[str] = []
    for result in state.work.results(cause):
        one = result.payload
        if (isinstance(one, DeliveryFailed) and one.route == route.name) or (
            isinstance(one, WorkParked) and one.consumer == route_consumer(route.name)
        ):
            reached += one.reached
    return tuple(reached)


def _in_words(name: str, payload: Payload, source: str) -> list[str]:
    """A headline, and lines of detail."""
    match payload:
        case ItemClassified():
            edited = ", edited" if payload.change == "edited" else ""
            headline = f"{heading(payload.title, payload.first_words)} ({source}; {payload.classification}{edited})"
            return [headline, web_uri(payload.link)]
        case ItemSeen():
            headline = f"{heading(payload.title, payload.summary)} ({source}; {payload.change})"
            return [headline, web_uri(payload.link), payload.summary]
        case KfmCandidate():
            headline = f"Possible failure mode: {payload.article_title}"
            return [headline, web_uri(payload.article_url), payload.raw_excerpt]
        case CoverageGap():
            return [f"Possible gap in {source}", f"From {payload.start} to {payload.end}: {payload.reason}"]
        case SourceChecked() if name == BROKE:
            return [f"{source} cannot be read", payload.reason]
        case SourceChecked() if name == RECOVERED:
            return [f"{source} can be read again", f"It failed {counted(payload.failures, 'check')} in a row."]
        case SourceChecked():
            return [f"{source} was checked: {payload.outcome}", payload.reason]
    return payload.message_lines() or [f"{name} {source}".strip(), payload.model_dump_json()]
