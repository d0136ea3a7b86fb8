"""The web pages for claims."""

import re
from dataclasses import replace

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.people.roles import Right
from watchline.events.envelope import Event
from watchline.events.errors import UsageError
from watchline.events.payloads import Payload
from watchline.features.claims.events import ClaimChecked, ClaimReviewed, ClaimSubmitted
from watchline.features.claims.projection import Claims
from watchline.features.claims.record import HIGH_CONFIDENCE, ClaimRecord
from watchline.features.claims.service import ClaimService, open_claims
from watchline.features.claims.verdicts import Opinion, session_of, trust_of
from watchline.projections.read_model import ReadModel
from watchline.web.forms import field
from watchline.web.pages import Gauge, WebAction, WebPage
from watchline.web.site import WebContext, person_of
from watchline.web.templating import PAGE, number_in, page

_LONGEST_REASON = 10_000
_UNSURE = 0.5


def listing(site: WebContext, request: Request) -> Response:
    only_waiting, before = bool(request.query_params.get("waiting")), number_in(request, "before")
    found, waiting = site.read(
        lambda state: (Claims(state.log).latest(PAGE + 1, before, waiting=only_waiting), Claims(state.log).waiting())
    )
    more = found[PAGE - 1].submitted.position if found[PAGE:] else None
    return page(
        request,
        "claims.html",
        claims=[one.document() for one in found[:PAGE]],
        waiting=waiting,
        only_waiting=only_waiting,
        more=more,
    )


def claim(site: WebContext, request: Request, form: FormData | None = None, problem: str = "") -> Response:
    """Show one claim. Only a person who may give a verdict sees its diffs and files."""
    record, person = _record(site, request), person_of(request)
    return page(
        request,
        "claim.html",
        409 if problem else 200,
        claim=record.document(full=True),
        case=ClaimService(site.app, site.store).case(record) if person.may(Right.REVIEW) else None,
        is_own=trust_of(record.claim, Opinion("PASS", "", watcher_session_id=session_of(person.name))) != "independent",
        typed={name: field(form or {}, name) for name in ("reasoning", "unsure", "override")},
        problem=problem,
    )


def review(site: WebContext, request: Request, form: FormData) -> Response:
    """Record a verdict, unless the evidence or the reviews have changed since the form's page was shown."""
    record, name = _record(site, request), person_of(request).name
    verdict, reasoning, seen = field(form, "verdict"), field(form, "reasoning").strip(), field(form, "reviews")
    override = field(form, "override")
    if verdict not in ("PASS", "FAIL") or not re.fullmatch("[0-9]{1,9}", seen):
        raise UsageError("the form is incomplete; reload the claim's page, and choose Pass or Fail")
    if max(len(reasoning), len(override)) > _LONGEST_REASON:
        raise UsageError(f"a reason may have {_LONGEST_REASON:,} characters; go back, and shorten it")
    confidence = _UNSURE if field(form, "unsure") else HIGH_CONFIDENCE
    opinion = Opinion("PASS" if verdict == "PASS" else "FAIL", reasoning, confidence, name, session_of(name), override)
    with open_claims(site.app, writes=True) as service:
        outcome = service.review(
            replace(record, reviews=record.reviews[: int(seen)]),
            None,
            lambda case: opinion if case.digest == field(form, "evidence") else None,
        )
    last = outcome.record.review
    is_repeat = last and (last.watcher_session_id, last.verdict, last.reasoning) == (
        session_of(name),
        verdict,
        reasoning,
    )
    if outcome.result == "reviewed" or (outcome.result == "settled" and is_repeat):
        return RedirectResponse(f"/claims/{record.submitted.position}", 303)
    why = f"{last.watcher_agent} reviewed it" if outcome.result == "settled" and last else "the evidence changed"
    return claim(site, request, form, f"Your verdict was not recorded: {why} meanwhile. Read that, and give it again.")


def _record(site: WebContext, request: Request) -> ClaimRecord:
    def read(state: ReadModel) -> ClaimRecord:
        submitted = state.log.event_of(ClaimSubmitted, number_in(request, "position") or 0)
        if not submitted or not (record := Claims(state.log).get(submitted.payload.claim_id)):
            raise HTTPException(404, "There is no such claim.")
        return record

    return site.read(read)


def _page_of(event: Event[Payload]) -> str | None:
    if isinstance(event.payload, ClaimChecked | ClaimReviewed):
        return f"/claims/{event.payload.cause}"
    return f"/claims/{event.position}" if isinstance(event.payload, ClaimSubmitted) else None


EVENT_LINKS = (_page_of,)
PAGES = (WebPage("/claims", listing, menu="Claims", used_by=(ClaimSubmitted,)), WebPage("/claims/{position}", claim))
ACTIONS = (WebAction("/claims/{position}/review", review, Right.REVIEW),)
GAUGES = (Gauge("claims_waiting", "Claims that wait for a review.", lambda state: Claims(state.log).waiting()),)
