"""The web pages for editions, and the form that answers a question."""

import re
import shlex
from contextlib import suppress

from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.ops import Row
from watchline.app.people.roles import Right
from watchline.events.envelope import Event
from watchline.events.errors import UsageError
from watchline.events.payloads import Payload
from watchline.features.editions import folder, layout, reviews
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import NO_POST, EditionAsked, EditionPayload, EditionStarted
from watchline.features.editions.front_matter import digest
from watchline.features.editions.history import page_of
from watchline.features.editions.journal import Journal
from watchline.features.editions.questions import answer_to
from watchline.features.editions.service import open_journal, persona_of
from watchline.text.safe_html import safe_html
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext, person_of
from watchline.web.templating import page

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_LONGEST_ANSWER = 10_000


def listing(site: WebContext, request: Request) -> Response:
    editions = sorted(_editions(Journal(site.store)), key=lambda one: (bool(one.pending), one.date), reverse=True)
    return page(request, "editions.html", editions=list(map(_row, editions)))


def edition(site: WebContext, request: Request, form: FormData | None = None, problem: str = "") -> Response:
    found = _named(Journal(site.store), request)
    row, edits = _row(found), {}
    with suppress(UsageError):  # If the persona is gone or invalid, show the text that the log has.
        drafts = persona_of(site.workspace, site.settings(), found.persona).drafts
        edits = {} if found.published else folder.edits(found, drafts / found.date)
    found.work = found.work.model_copy(update=edits)
    verdicts = reviews.verdicts(found) if found.started else {}
    return page(
        request,
        "edition.html",
        400 if problem else 200,
        edition=row,
        is_edited=bool(edits),
        override=found.published and found.published.override,
        questions=[(one, _stamp(one)) for one in found.pending.values()],
        verdicts={
            reviews.heading_of(name): one for name, one in verdicts.items() if one.by or one.note not in ("", NO_POST)
        },
        text=_html(found.work.body),
        post=_html(found.work.post),
        typed={name: field(form or {}, name) for name in form or ()},
        problem=problem,
    )


def answer(site: WebContext, request: Request, form: FormData) -> Response:
    """Record an answer. The form has the digest of its question, so the answer is refused if that has changed."""
    _named(Journal(site.store), request)
    words = {name.removeprefix("field-"): field(form, name) for name in form if name.startswith("field-")}
    try:
        with open_journal(site.app) as journal:
            found = _named(journal, request)
            if not (
                asked := next((one for one in found.pending.values() if _stamp(one) == field(form, "asked")), None)
            ):
                raise ValueError("that question has been answered, or has changed")
            if any(len(text) > _LONGEST_ANSWER for text in words.values()):
                raise ValueError(f"a field may have {_LONGEST_ANSWER:,} characters")
            decided = answer_to(asked, field(form, "choice"), words)
            journal.record(decided.model_copy(update={"by": person_of(request).name}))
    except (ValueError, UsageError) as error:
        return edition(site, request, form, f"Your answer was not recorded: {error}.")
    return RedirectResponse(page_of(found.persona, found.date) if found.started or found.pending else "/editions", 303)


def _editions(journal: Journal) -> list[Edition]:
    return [one for one in journal.editions() if one.started or one.pending]


def _named(journal: Journal, request: Request) -> Edition:
    wanted = request.path_params["persona"], request.path_params["date"]
    for one in _editions(journal):
        if (one.persona, one.date or "next") == wanted:
            return one
    raise HTTPException(404, "There is no such edition.")


def _row(one: Edition) -> Row:
    state = "published" if one.published else "waiting" if one.pending else "saved" if one.is_finished else "unfinished"
    headline = layout.headline_in(one.work.body)
    return {
        "title": f"Issue {one.number:02}{headline and ': '}{headline}" if one.started else "The next edition",
        "persona": one.persona,
        "option": f"--persona {shlex.quote(one.persona)}",
        "date": one.date,
        "state": state,
        "is_prep": one.started and one.phase == "prep",
        "waiting": len(one.pending),
        "page": page_of(one.persona, one.date),
    }


def _stamp(asked: EditionAsked) -> str:
    return digest(asked.model_dump_json())


def _html(markdown: str) -> Markup:
    """Render the Markdown as safe HTML, without its title, which already heads the page."""
    html = _MARKDOWN.render(re.sub(r"\A\s*# .*", "", markdown))
    return Markup(safe_html(html, markdown, "", with_images=False).html)


def _page_of(event: Event[Payload]) -> str | None:
    payload = event.payload
    return page_of(payload.persona, payload.date) if isinstance(payload, EditionPayload) and payload.date else None


EVENT_LINKS = (_page_of,)
PAGES = (
    WebPage("/editions", listing, menu="Editions", used_by=(EditionStarted, EditionAsked)),
    WebPage("/editions/{persona}/{date}", edition),
)
ACTIONS = (WebAction("/editions/{persona}/{date}", answer, Right.REVIEW),)
