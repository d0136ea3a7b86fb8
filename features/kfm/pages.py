"""The candidates in the web app: the list, the form that accepts or rejects one, and their Atom feed."""

from urllib.parse import quote

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.people.roles import Right
from watchline.events import kfm
from watchline.events.errors import NotFoundError, StorageError, UsageError
from watchline.events.item_events import ItemSeen
from watchline.events.report_events import KfmCandidate
from watchline.features.kfm.draft import Draft
from watchline.features.kfm.events import KfmDecided
from watchline.features.kfm.lookup import SEVERITIES
from watchline.features.kfm.proposals import KfmProposal
from watchline.features.kfm.service import KfmService, UnfinishedError, open_kfm
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import web_uri
from watchline.text.masking import tokens_masked
from watchline.web.atom import AtomEntry, EventFeed
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext, person_of
from watchline.web.templating import PAGE, number_in, page

_LONGEST_VALUE = 4000


def listing(site: WebContext, request: Request) -> Response:
    service, is_decided = KfmService(site.app), "decided" in request.query_params
    known, offset = _proposals(site), number_in(request, "offset") or 0
    chosen = [one for one in reversed(known) if one.closed == is_decided]
    chosen.sort(key=lambda one: one.status(service.today) == "deferred")
    return page(
        request,
        "kfm_list.html",
        proposals=chosen[offset : offset + PAGE],
        today=service.today,
        is_decided=is_decided,
        waiting=sum(not one.closed for one in known),
        offset=offset,
        more=offset + PAGE if chosen[offset + PAGE :] else None,
    )


def candidate(site: WebContext, request: Request) -> Response:
    return _show(site, request, _named(site, request))


def decide(site: WebContext, request: Request, form: FormData) -> Response:
    """Accept or reject a candidate, as the form's `do` says. Only changed fields replace those of the draft."""
    proposal, person, button = _named(site, request), person_of(request).name, field(form, "do")
    keys = KfmService(site.app).draft_for(proposal).to_write
    typed = {key: field(form, key).strip() for key in keys if key in form}
    changed = {key: value for key, value in typed.items() if value != field(form, f"was_{key}")}
    refusal = None
    try:
        with open_kfm(site.app) as service:
            if button == "accept":
                _check(changed)
                service.accept(proposal.name, person, changed)
            elif button == "reject":
                service.reject(proposal.name, person)
            else:
                raise UsageError("choose Accept or Reject")
    except (UsageError, StorageError) as error:
        refusal = error
    proposal = _named(site, request)
    if proposal.closed and proposal.decided:
        if (proposal.decided.decision, proposal.decided.by) == (f"{button}ed", person):
            return RedirectResponse(f"/kfm/{quote(proposal.name)}", 303)
        return _show(site, request, proposal, 409, changed)
    return _show(site, request, proposal, 503 if isinstance(refusal, StorageError) else 400, changed, refusal)


def _check(typed: dict[str, str]) -> None:
    problems = {key: f"over {_LONGEST_VALUE:,} characters long" for key in typed if len(typed[key]) > _LONGEST_VALUE}
    if typed.get("severity", "low") not in SEVERITIES:
        problems["severity"] = f"not one of {', '.join(SEVERITIES)}"
    if problems:
        raise UnfinishedError("some fields cannot be used", problems)


def _proposals(site: WebContext) -> list[KfmProposal]:
    service = KfmService(site.app)
    site.store  # noqa: B018 - it raises if the log is gone.
    return service.proposals() if site.workspace.has_log() or service.incubator.folder.is_dir() else []


def _named(site: WebContext, request: Request) -> KfmProposal:
    if not (found := next((one for one in _proposals(site) if one.name == request.path_params["name"]), None)):
        raise NotFoundError("there is no such candidate")
    return found


def _show(
    site: WebContext,
    request: Request,
    proposal: KfmProposal,
    status: int = 200,
    typed: dict[str, str] | None = None,
    error: Exception | None = None,
) -> Response:
    service = KfmService(site.app)
    draft = Draft("") if proposal.closed else service.draft_for(proposal)
    keys = [kfm.event_key(event_id) for event_id in proposal.event_ids]
    written = draft.to_write
    if proposal.candidate and written.get("root_cause") == proposal.candidate.suggested_pattern_hint:
        written["root_cause"] = ""  # A new draft has the pattern hint here, which is not a root cause.
    problems = error.problems if isinstance(error, UnfinishedError) else {}
    mistake = draft.problem if problems or not error else str(error)
    return page(
        request,
        "kfm_candidate.html",
        status,
        proposal=proposal,
        today=service.today,
        item=site.read(lambda state: next(filter(None, map(state.work.candidate_cause, keys)), None)),
        entry=service.entry(proposal.kfm_id),
        catalogue=site.workspace.relative(service.catalogue),
        written=written,
        typed=typed or {},
        severities=SEVERITIES,
        longest=_LONGEST_VALUE,
        problems=problems,
        mistake=tokens_masked(mistake).replace(f"{site.workspace.root}/", ""),
        is_too_late=status == 409,
    )


def _feed_entries(state: ReadModel, limit: int, before: int | None) -> list[AtomEntry]:
    return [
        AtomEntry(
            position=one.position,
            recorded=one.timestamp,
            title=one.payload.article_title,
            link=_article_link(state, one.payload),
            summary=one.payload.raw_excerpt,
            author="Watchline",
            categories=(KfmCandidate.type,),
        )
        for one in state.log.latest(KfmCandidate, limit, before)
    ]


def _article_link(state: ReadModel, candidate: KfmCandidate) -> str:
    seen = state.log.event_of(ItemSeen, state.work.candidate_cause(kfm.event_key(candidate.event_id)))
    source = seen and state.items.owner(seen)
    present = state.items.present_link(source.key, seen.payload.item_id) if seen and source else ""
    return web_uri(present) or candidate.article_url


PAGES = (WebPage("/kfm", listing, menu="Failure modes", used_by=(KfmDecided,)), WebPage("/kfm/{name}", candidate))
ACTIONS = (WebAction("/kfm/{name}", decide, Right.TRIAGE),)
FEEDS = (EventFeed(KfmCandidate.type, "articles that may describe a known failure mode", _feed_entries),)
