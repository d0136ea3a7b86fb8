"""Following the log for a remote reader, who keeps their own position and may not see all that the log holds."""

from typing import NamedTuple

from watchline.app.inbox.marking import right_to
from watchline.app.ops.bookmarks import RewoundError, bookmark, bookmark_at, position_of
from watchline.app.people.roles import Person, Right
from watchline.events.alerts import DigestMade, ItemsRouted
from watchline.events.envelope import Event, decode
from watchline.events.payloads import LogChecksum
from watchline.events.triage import ActionUndone, ItemsMarked, NoteAdded
from watchline.events.work import RouteOpened
from watchline.projections.read_model import ReadModel
from watchline.text.json_strings import strings_changed
from watchline.text.masking import links_masked

NOW = "now"

_BATCH = 50


class ReaderPlace(NamedTuple):
    """How far a remote reader has got, as two bookmarks."""

    given: str
    """The bookmark of the last event that the reader was given."""
    searched: str
    """The bookmark of the last line that was searched. There are no more events for the reader up to there."""


class EventBatch(NamedTuple):
    events: list[tuple[str, bytes]]
    """Each line with its bookmark."""
    place: ReaderPlace
    is_last: bool


def place_after(after: str, person: Person, state: ReadModel) -> ReaderPlace:
    """The reader's place after a bookmark, a position or `NOW`.

    `given` is never the bookmark of a hidden line, since that line's hash would confirm a guess at it.
    """
    position = state.log.position if after == NOW else position_of(state, after, _masked)
    searched = bookmark_at(state, position, _masked)
    while position and not _may_see(person, state, position, state.log.line_at(position)):
        position -= 1
    return ReaderPlace(bookmark_at(state, position, _masked), searched)


def next_batch(event_types: str, place: ReaderPlace, person: Person, state: ReadModel) -> EventBatch:
    """The reader's next events. Raises RewoundError if the log no longer has the last one the reader was given."""
    try:
        after = position_of(state, place.searched, _masked)
    except RewoundError:
        after = position_of(state, place.given, _masked)
    lines = state.log.lines_after(after, _BATCH, event_types)
    shown = ((position, _masked(line)) for position, line in lines if _may_see(person, state, position, line))
    events = [(bookmark(position, line), line) for position, line in shown]
    is_last = len(lines) < _BATCH
    searched = bookmark_at(state, state.log.position if is_last else lines[-1][0], _masked)
    return EventBatch(events, ReaderPlace(events[-1][0] if events else place.given, searched), is_last)


def _may_see(person: Person, state: ReadModel, position: int, line: bytes) -> bool:
    """Whether the person may see the line. It uses events, not the inbox, so a removed person's marks stay private."""
    payload = _payload(position, line)
    if isinstance(payload, LogChecksum):
        return False  # It holds checksums of lines that the person may not see.
    if isinstance(payload, ActionUndone):
        payload = _payload(payload.cause, state.log.line_at(payload.cause))
    if isinstance(payload, ItemsMarked | NoteAdded):
        return right_to(payload) is not Right.MARK_OWN
    # A route's query may pick items by one person's marks. As on /routes, only admins see what it picked.
    return person.may(Right.CONFIGURE) or not isinstance(payload, RouteOpened | ItemsRouted | DigestMade)


def _payload(position: int, line: bytes) -> object:
    return event.payload if isinstance(event := decode(position, line), Event) else None


def _masked(line: bytes) -> bytes:
    """The line without the passwords in its addresses. Every other byte stays."""
    return strings_changed(line, links_masked) if b"@" in line or b"=" in line or b"\\u" in line else line
