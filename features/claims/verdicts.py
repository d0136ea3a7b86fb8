"""Records a reviewer's verdict on a claim, and decides whether the review is independent."""

import re
from dataclasses import asdict, dataclass

from watchline.events.errors import UsageError, suggest
from watchline.features.claims.events import ClaimReviewed, ClaimSubmitted, Reference, Step, Trust, Verdict
from watchline.features.claims.projection import Claims
from watchline.features.claims.record import HIGH_CONFIDENCE, ClaimRecord, advice_for
from watchline.projections.read_model import ReadModel, Store

_SHORTEST_PREFIX = 4


@dataclass(frozen=True)
class Opinion:
    """The fields of `claim-reviewed` that a reviewer gives."""

    verdict: Verdict
    reasoning: str
    confidence: float = HIGH_CONFIDENCE
    watcher_agent: str = "watcher-agent"
    watcher_session_id: str = ""
    independence_override_reason: str = ""
    steps: tuple[Step, ...] = ()
    evidence_checked: tuple[Reference, ...] = ()
    duration_ms: int | None = None
    model: str = ""
    prompt_hash: str = ""
    quotes: tuple[str, ...] = ()


def find_claim(state: ReadModel, typed: str) -> ClaimRecord:
    """The claim with this id, or the only claim whose id starts with `typed`."""
    if found := Claims(state.log).get(typed := _text(typed)):
        return found
    ids, wanted = Claims(state.log).ids(), typed.lower()
    close = [one for one in ids if one.lower() == wanted]
    close = close or [one for one in ids if len(wanted) >= _SHORTEST_PREFIX and one.lower().startswith(wanted)]
    if len(close) > 1:
        raise UsageError(f'"{typed}" starts the ids of {len(close)} claims; {suggest("", close)}')
    if not close or not (found := Claims(state.log).get(close[0])):
        raise UsageError(f'there is no claim "{typed}"; `watchline claims list` shows them all')
    return found


def session_of(person: str) -> str:
    """The session id of a person who is signed in to the web app."""
    return f"person:{person.lower()}"


def trust_of(claim: ClaimSubmitted, opinion: Opinion) -> Trust:
    """Whether a review is independent of the claimant. A `FAIL` always is. Session ids are taken on trust."""
    own = {one.lower() for one in ("", claim.session_id, claim.supervisor_session_id, claim.invocation_id)}
    # A commit's author is "Name <address>", and GitHub's private addresses are "id+login@…".
    author = re.fullmatch(r"(.*) <(?:\d+\+)?(([^@]*).*)>", claim.agent_name[:300])
    own |= {session_of(name) for name in (author.groups() if author else [claim.agent_name])}
    if opinion.verdict == "FAIL" or _text(opinion.watcher_session_id).lower() not in own:
        return "independent"
    return "override" if _text(opinion.independence_override_reason) else "self_review"


def record_review(store: Store, claim_id: str, opinion: Opinion) -> ClaimRecord:
    """Record a review, unless it repeats the latest one. Return the updated claim."""
    if not _text(opinion.reasoning):
        raise UsageError("the reasoning is blank; say why the evidence does or does not bear the claim out")
    if not 0 <= opinion.confidence <= 1:
        raise UsageError(f"the confidence {opinion.confidence} is out of range; give a number from 0 to 1")
    with store.transaction():
        record = store.read(lambda state: find_claim(state, claim_id))
        if (review := _review(record, opinion)) != record.review:
            store.append(review)
        return store.read(lambda state: find_claim(state, record.id))


def _review(record: ClaimRecord, opinion: Opinion) -> ClaimReviewed:
    claim, confidence = record.claim, round(opinion.confidence, 2)
    trust = trust_of(claim, opinion)
    given = {name: _text(value) if isinstance(value, str) else value for name, value in asdict(opinion).items()}
    return ClaimReviewed(
        **given | {"confidence": confidence, "watcher_agent": given["watcher_agent"] or Opinion.watcher_agent},
        claim_id=claim.claim_id,
        cause=record.submitted.position,
        claim_type=claim.claim_type,
        description=claim.description,
        trust_level=trust,
        advice=advice_for(opinion.verdict, confidence, trust),
    )


def _text(typed: str) -> str:
    """Strip the text, and replace any bytes of a command-line argument that are not UTF-8: the log refuses them."""
    return typed.encode(errors="replace").decode().strip()
