"""The forms that mark items. Each leads back to its page, which then says what was done and offers to undo it."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from starlette.datastructures import URL, FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.inbox.selection import Selection, named
from watchline.app.ops import Row
from watchline.app.people.roles import Right
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.stories import StoriesMerged, StorySplit
from watchline.events.triage import MARKS, ItemsMarked
from watchline.projections.read_model import ReadModel
from watchline.text.plurals import counted
from watchline.web.forms import field
from watchline.web.pages import WebAction
from watchline.web.selections import filters_in, selection_of
from watchline.web.site import WebContext, person_of
from watchline.web.templating import number_in

_TYPED_ITEM = re.compile(r"(?:[^?#]*/items/|#)?([0-9]{1,15})(?:[?#].*)?")
_INBOX_PAGE = re.compile(r"/(?:items/[0-9]+)?(?:\?[!-~]*)?")


def mark(site: WebContext, request: Request, form: FormData) -> Response:
    """Mark items. The form has many buttons, so the pressed one sends its own fields as a query string in `do`."""
    button = dict(parse_qsl(field(form, "do")))
    fields = {name: field(form, name) for name in form} | button
    if "all" in button:
        items: Selection | list[int] = selection_of(site, filters_in(form))
    elif not (items := [_number(one, "id") for one in ([button["id"]] if "id" in button else form.getlist("id"))]):
        raise UsageError("no item is ticked; tick some, and try again")
    wakes, looked_at = fields.get("wakes"), fields.get("looked_at")
    result = site.inbox(person_of(request)).mark(
        named(fields.get("mark", ""), MARKS, "mark"),
        items,
        through=_number(fields["through"], "through") if "through" in fields else None,
        looked_at=times.typed_moment("looked_at", looked_at) if looked_at else None,
        until=times.typed_moment("Until", wakes, ahead=True) if wakes else None,
        assignee=fields.get("assignee", ""),
        classification=fields.get("to", ""),
        # Opening an item also marks as read the story's items that say the same. Those that may say more stay unread.
        reach="same" if "quietly" in fields else "story",
        opened="quietly" in fields,
    )
    return _back(fields, None if "quietly" in fields else result.position)


def note(site: WebContext, request: Request, form: FormData) -> Response:
    result = site.inbox(person_of(request)).note(_number(form.get("id"), "id"), field(form, "text"))
    return _back(form, result.position)


def split(site: WebContext, request: Request, form: FormData) -> Response:
    return _back(form, site.inbox(person_of(request)).split(_number(form.get("item"), "item")).position)


def merge(site: WebContext, request: Request, form: FormData) -> Response:
    """Merge the stories of the ticked rows, or of an item and the one whose id or address was typed."""
    numbers = [_number(one, "id") for one in form.getlist("id")]
    if typed := field(form, "other").strip():
        if not (other := _TYPED_ITEM.fullmatch(typed)):
            raise UsageError(f'"{typed[:80]}" is no item; give its number, or the address of its page here')
        numbers.append(int(other[1]))
    elif len(numbers) < 2:
        raise UsageError("a merge needs two or more stories; tick another, and try again")
    return _back(form, site.inbox(person_of(request)).merge(numbers).position)


def undo(site: WebContext, request: Request, form: FormData) -> Response:
    site.inbox(person_of(request)).undo(_number(form.get("position"), "position"))
    return _back(form, None)


def order(site: WebContext, request: Request, form: FormData) -> Response:
    site.inbox(person_of(request)).keep_order(field(form, "order"))
    return _back(form, None)


def last_action(state: ReadModel, request: Request) -> Row | None:
    """Describe the action that led back to this page, if it is the person's own and has not been undone."""
    action = state.inbox.action_at(position) if (position := number_in(request, "did")) else None
    if position and not action:
        return _regrouping(state, request, position)
    if not action or action.undone_by or action.owner != person_of(request).name:
        return None
    done = action.event.payload
    words = done.in_words(counted(done.count if isinstance(done, ItemsMarked) else 1, "item", commas=True))
    return {"position": position, "words": words[0].upper() + words[1:], "can_undo": True}


def _regrouping(state: ReadModel, request: Request, position: int) -> Row | None:
    split, merged = state.log.event_of(StorySplit, position), state.log.event_of(StoriesMerged, position)
    event = split or merged
    if not event or event.payload.person != person_of(request).name:
        return None
    return {"position": position, "words": event.payload.in_words().capitalize(), "can_undo": False}


def _back(fields: Mapping[str, object], position: int | None) -> Response:
    """Redirect to the form's `back` address. Only inbox pages are allowed, so a form cannot send a person elsewhere."""
    back = field(fields, "back")
    url = URL(back if _INBOX_PAGE.fullmatch(back) else "/").remove_query_params("did")
    return RedirectResponse(url.include_query_params(did=position) if position else url, 303)


def _number(written: object, name: str) -> int:
    if not (isinstance(written, str) and re.fullmatch("[0-9]{1,15}", written)):
        raise UsageError(f"the form's {name} is not a whole number; reload the page, and try again")
    return int(written)


ACTIONS = (
    # `Inbox` itself requires a further right for marks that affect the whole team.
    WebAction("/mark", mark, Right.MARK_OWN),
    WebAction("/undo", undo, Right.MARK_OWN),
    WebAction("/order", order, Right.MARK_OWN),
    WebAction("/note", note, Right.TRIAGE),
    WebAction("/split", split, Right.TRIAGE),
    WebAction("/merge", merge, Right.TRIAGE),
)
