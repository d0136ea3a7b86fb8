"""From a recorded event to a message that is complete in itself, so that any host can send it."""

from functools import partial

import orjson
from pydantic import BaseModel

from watchline.consumers.delivery.actions import described
from watchline.consumers.delivery.content import (
    Content,
    Line,
    Paragraph,
    joined,
    line_of,
    linked,
    listed,
    shown,
    shown_link,
)
from watchline.consumers.delivery.custom_content import custom_lines, exact_payload
from watchline.consumers.delivery.digest import digest
from watchline.consumers.delivery.digest_content import Digest
from watchline.consumers.delivery.item_content import MessageStory
from watchline.consumers.delivery.receivers.receiver import Message
from watchline.consumers.delivery.retries import due
from watchline.consumers.delivery.routes import Route
from watchline.consumers.delivery.variables import SAMPLE, Address, Values, Wording, as_usual
from watchline.events import times
from watchline.events.alerts import DigestMade
from watchline.events.custom import CustomEvent
from watchline.events.envelope import Event, line_hash
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.report_events import ReportPublished
from watchline.events.routing import chosen_as, route_consumer
from watchline.events.source_events import BROKE, FIRED, RECOVERED, CoverageGap, SourceChecked
from watchline.events.triage import Action
from watchline.events.work import DeliveryFailed, WorkParked
from watchline.events.work import message_id as _id
from watchline.projections.read_model import ReadModel
from watchline.text.headings import cut, heading
from watchline.text.plurals import counted

_DISPATCHED = {"item_id", "title", "summary", "link", "published", "change"}
_SUBJECT_CHARS = 200


class Batch(BaseModel, frozen=True):
    route: Route
    streak: int
    """The route's number of failures in a row. If it is not 0, the batch is a probe (see `retries.py`)."""
    messages: list[Message]


def due_batch(route: Route, now: str, state: ReadModel) -> Batch | None:
    messages = [
        _message(route, state, state.log.event_at(position), tried + 1) for position, tried in due(route, now, state)
    ]
    known = state.work.route(route.name)
    return Batch(route=route, streak=known.streak, messages=messages) if known and messages else None


def trial_message(route: Route) -> Message:
    now, text = times.stamp(times.now()), f'This is a test of the Watchline route "{route.name}".'
    document = {"type": "route-tested", "timestamp": now, "position": 0, "payload": {"route": route.name}}
    lines = _wording(route, "route-tested")([line_of(text)], lambda: SAMPLE)
    content = Content("Watchline: a test", lines, "watchline routes list", document)
    return Message(id=_id(route.name, now), subject=content.subject, body=route.to.render(content, route.limit))


def _message(route: Route, state: ReadModel, event: Event[Payload], attempt: int) -> Message:
    cause_hash, content = line_hash(event.line), _content(route, state, event)
    return Message(
        id=_id(state.log.log_id, route.name, event.position, cause_hash),
        subject=cut(content.subject, _SUBJECT_CHARS),
        body=route.to.render(content, route.limit),
        cause=event.position,
        cause_hash=cause_hash,
        attempt=attempt,
        reached=_reached(route, state, event.position) if route.to.has_recipients else (),
    )


def _content(route: Route, state: ReadModel, event: Event[Payload]) -> Content:
    payload, command = event.payload, f"watchline log show {event.position}"
    if isinstance(payload, CustomEvent):
        return _custom_content(route, event, payload, command)
    name = chosen_as(route.filter, payload) or payload.type
    document = {"type": name, "timestamp": event.timestamp, "position": event.position}
    if not route.to.is_for_people:
        document["payload"] = orjson.loads(event.line)["payload"]
    worded = _wording(route, name)
    if isinstance(payload, DigestMade):
        digest_made = Digest(state, event.position, payload, route.tz)
        if not route.to.is_for_people:
            document |= digest_made.document()
        return digest_made.content(document, worded, route)
    if isinstance(payload, ItemClassified | ItemSeen):
        story = MessageStory(state, route.name, event)
        if story.lead.diff is not None:
            document["diff"] = story.lead.diff_fields()
        lines = story.alert() if route.to.is_for_people else story.in_brief()
        return Content(story.lead.subject(), worded(lines, story.values), story.lead.command(), document)
    known = state.sources.get(source_id := payload.about_source() or "")
    source, link = known.title if known else source_id, ""
    if name == FIRED:
        watch, items = state.items.fired_by(event.position)
        document |= {"watch": watch.url, "items": [item.model_dump(include=_DISPATCHED) for item in items]}
        command, lines = f"watchline sources show {watch.id}", [line_of(f"{watch.title}: {len(items)} new", "title")]
        lines += (listed(heading(item.title, item.summary), item.link) for item in items)
    elif isinstance(payload, Action):
        lines, document["items"] = described(payload, route.filter, state)
    elif isinstance(payload, ReportPublished):
        report = digest(route.filter, payload, state)
        if report.published != payload:
            document["payload"] = report.published.model_dump(mode="json", exclude_defaults=True)
        subject = f"Watchline report {payload.report_id}"
        lines = list(map(line_of, report.markdown().split("\n")))
        command = f"watchline report {payload.report_id}"
        return Content(subject, worded(lines, lambda: _values(subject, lines)), command, document)
    else:
        headline, *details = _in_words(name, payload, source)
        link = shown_link(payload.headline_link())
        lines = [Line(linked(shown(headline), link), "title"), *map(line_of, filter(None, details))]
        lines += (listed(*one) for one in payload.message_links())
    subject = lines[0].spans[0].text.rstrip()
    values = partial(_values, subject, lines[1:], link=Address(link), source=shown(source))
    return Content(subject, worded(lines, values), command, document)


def _custom_content(route: Route, event: Event[Payload], custom: CustomEvent, command: str) -> Content:
    document = {"type": custom.written_type, "custom": True, "timestamp": event.timestamp, "position": event.position}
    if not route.to.is_for_people:
        document["payload"] = exact_payload(event.line)
    lines = custom_lines(custom)
    subject, link = lines[0].spans[0].text.rstrip(), Address(shown_link(custom.text("link")))
    values = partial(_values, subject, lines[1:], link=link, source=shown(custom.text("source_id")))
    return Content(subject, _wording(route, custom.written_type)(lines, values), command, document)


def _wording(route: Route, event_name: str) -> Wording:
    if not route.to.template:
        return as_usual
    # Imported here so that only a route with a template waits for Jinja2 to load.
    from watchline.consumers.delivery.templates import Templated

    return Templated(route.to.template, {"route": route.name, "type": event_name})


def _values(title: str, details: Paragraph, **more: object) -> Values:
    """The template variables for an event that is not about one item."""
    return {"title": title, "summary": joined([details]), **more}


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
        case CoverageGap():
            return [f"Possible gap in {source}", f"From {payload.start} to {payload.end}: {payload.reason}"]
        case SourceChecked() if name == BROKE:
            return [f"{source} cannot be read", payload.reason]
        case SourceChecked() if name == RECOVERED:
            return [f"{source} can be read again", f"It failed {counted(payload.failures, 'check')} in a row."]
        case SourceChecked():
            return [f"{source} was checked: {payload.outcome}", payload.reason]
    return payload.message_lines() or [f"{name} {source}".strip(), payload.model_dump_json()]
