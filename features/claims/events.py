"""The events about claims: what an agent says it did, the policy's verdict, and each review."""

from typing import Annotated, Any, Literal

from pydantic import Field

from watchline.events.payloads import Part, Payload, Position, Role, Text

ClaimType = Literal[
    "CODE_ADDED",
    "CODE_MODIFIED",
    "CODE_DELETED",
    "TEST_ADDED",
    "TEST_PASSED",
    "TEST_FAILED",
    "BUILD_SUCCEEDED",
    "BUILD_FAILED",
    "SECURITY_CHECKED",
    "SECURITY_FINDING_RESOLVED",
    "INTEGRATION_VERIFIED",
    "ARCHIVE_CREATED",
    "PR_CREATED",
]
Risk = Literal["LOW", "MEDIUM", "HIGH"]
Verdict = Literal["PASS", "FAIL"]
PolicyVerdict = Literal["PASS", "FAIL", "NEEDS_REVIEW"]
Status = Literal["PENDING", "PASS", "FAIL", "NEEDS_REVIEW"]
Trust = Literal["independent", "self_review", "override"]
Advice = Literal["continue", "warn", "block", "ask_a_person"]
Finding = Literal["supports", "contradicts", "unchecked", "noted"]

_VERDICTS = {"PASS": "claim-passed", "FAIL": "claim-failed", "NEEDS_REVIEW": "claim-needs-review"}


class ClaimSubmitted(Payload):
    """What an agent says it did. All of it but `repo` is the claimant's word."""

    type = "claim-submitted"
    gist = "{claim_type} {claim_id}: {description}"
    route_names = (type,)
    claim_id: Annotated[Text, Role.UNIQUE]
    claim_type: ClaimType
    description: Text
    risk_level: Risk
    evidence_refs: dict[str, Any]
    repo: Text = Field(description="Where the evidence is, on the log's host. A relative one starts at the workspace.")
    feature_id: str = ""
    phase: str = ""
    agent_name: str = ""
    invocation_id: str = ""
    session_id: str = ""
    supervisor_session_id: str = ""
    created_at: str = ""

    def message_lines(self) -> list[str]:
        return [f"New claim: {self.description}", f"watchline claims show {self.claim_id}"]


class Reference(Part):
    """One row of an evidence table."""

    kind: Text = Field(description="Such as commit, file, branch or artifact.")
    reference: str
    exists: bool | None = Field(description="Null where that could not be found out.")
    finding: Finding = Field(description="What it does for the claim. One that is only `noted` counts neither way.")
    notes: str


class ClaimChecked(Payload):
    """The policy's verdict on a claim, and what it found in the evidence."""

    type = "claim-checked"
    gist = "{verdict} {claim_id}: {reason}"
    route_names = (type, *_VERDICTS.values())
    claim_id: Annotated[Text, Role.UNIQUE]
    cause: Position
    claim_type: ClaimType
    description: Text
    verdict: PolicyVerdict
    rule_name: Text
    reason: Text
    evidence_checked: tuple[Reference, ...]
    raised_risk: Risk | None = Field(default=None, description="The policy's, where it is above the claimant's.")

    def routed_as(self) -> list[str]:
        return [_VERDICTS[self.verdict], self.type]

    def message_lines(self) -> list[str]:
        return _verdict_lines(self, f"Policy: {self.reason}")


class Step(Part):
    name: Text
    status: Literal["done", "n/a"]
    note: str = Field(default="", description="What was found, or why the step does not apply.")


class ClaimReviewed(Payload):
    """The verdict of a person, an outside agent or the judge. The latest review of a claim stands."""

    type = "claim-reviewed"
    gist = "{verdict} {claim_id}, by {watcher_agent}: {reasoning}"
    route_names = (type, _VERDICTS["PASS"], _VERDICTS["FAIL"])
    claim_id: Text
    cause: Position
    claim_type: ClaimType
    description: Text
    verdict: Verdict
    confidence: Annotated[float, Field(ge=0, le=1)]
    reasoning: Text
    trust_level: Trust
    watcher_agent: Text
    watcher_session_id: str = ""
    independence_override_reason: str = ""
    advice: Advice | None = None
    steps: tuple[Step, ...] = ()
    evidence_checked: tuple[Reference, ...] = Field(default=(), description="As the reviewer found it.")
    duration_ms: Annotated[int, Field(ge=0)] | None = None
    model: str = ""
    prompt_hash: str = ""
    quotes: tuple[str, ...] = Field(default=(), description="Passages of the evidence that the verdict rests on.")

    def routed_as(self) -> list[str]:
        return [_VERDICTS[self.verdict], self.type]

    def message_lines(self) -> list[str]:
        return _verdict_lines(
            self, f"{self.watcher_agent} ({self.trust_level}, {self.confidence:.2f}): {self.reasoning}"
        )


def _verdict_lines(event: ClaimChecked | ClaimReviewed, why: str) -> list[str]:
    return [f"Claim {event.verdict}: {event.description}", why, f"watchline claims show {event.claim_id}"]
