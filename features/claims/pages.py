"""The web pages for claims."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops import Row
from watchline.events.envelope import Event
from watchline.events.payloads import Payload
from watchline.features.claims.events import ClaimChecked, ClaimReviewed, ClaimSubmitted
from watchline.features.claims.projection import Claims
from watchline.projections.read_model import ReadModel
from watchline.web.pages import Gauge, WebPage
from watchline.web.site import WebContext
from watchline.web.templating import PAGE, number_in, page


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


def claim(site: WebContext, request: Request) -> Response:
    def read(state: ReadModel) -> Row:
        submitted = state.log.event_of(ClaimSubmitted, number_in(request, "position") or 0)
        if not submitted or not (record := Claims(state.log).get(submitted.payload.claim_id)):
            raise HTTPException(404, "There is no such claim.")
        return record.document(full=True)

    return page(request, "claim.html", claim=site.read(read))


def _page_of(event: Event[Payload]) -> str | None:
    if isinstance(event.payload, ClaimChecked | ClaimReviewed):
        return f"/claims/{event.payload.cause}"
    return f"/claims/{event.position}" if isinstance(event.payload, ClaimSubmitted) else None


EVENT_LINKS = (_page_of,)
PAGES = (WebPage("/claims", listing, menu="Claims"), WebPage("/claims/{position}", claim))
GAUGES = (Gauge("claims_waiting", "Claims that wait for a review.", lambda state: Claims(state.log).waiting()),)
