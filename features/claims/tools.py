"""The MCP tools with which an agent reviews claims."""

from typing import Annotated, Literal

from pydantic import Field

from watchline.app.application import Watchline
from watchline.app.ops import Row
from watchline.features.claims import verdicts
from watchline.features.claims.projection import Claims
from watchline.features.claims.service import ClaimService, open_claims
from watchline.features.claims.verdicts import Opinion, find_claim
from watchline.mcp_server.feature_tools import Tool
from watchline.mcp_server.tools import Limit


def claim_queue(app: Watchline, limit: Limit = 20) -> Row:
    """Claims that the policy could not settle and nobody has reviewed: high risk first, then the oldest."""
    waiting = app.read(lambda state: Claims(state.log).review_queue())
    return {"waiting": len(waiting), "claims": [one.document() for one in waiting[:limit]]}


def claim_evidence(app: Watchline, claim_id: str) -> Row:
    """One claim, with its evidence as it is now: diff and artifacts. What is cut cannot support a PASS."""
    record = app.read(lambda state: find_claim(state, claim_id))
    case = ClaimService(app, app.store).case(record)
    blocks = [{"title": one.title, "text": one.text, "cut": one.cut} for one in case.blocks]
    return {"claim": record.document(full=True), "blocks": blocks}


def record_review(
    app: Watchline,
    claim_id: str,
    verdict: Literal["PASS", "FAIL"],
    reasoning: str,
    confidence: Annotated[float, Field(ge=0, le=1)] = 0.8,
    agent: Annotated[str, Field(description="Your name.")] = "watcher-agent",
    session: Annotated[str, Field(description="Your session's id. A PASS without one is a self-review.")] = "",
) -> Row:
    """Record your verdict on a claim, as an event in the log. Read claim_evidence first."""
    found = app.read(lambda state: find_claim(state, claim_id)).id
    with open_claims(app, writes=True) as service:
        opinion = Opinion(verdict, reasoning, confidence, agent, session)
        return verdicts.record_review(service.store, found, opinion).document(full=True)


TOOLS = (Tool(claim_queue), Tool(claim_evidence), Tool(record_review, writes=True))
