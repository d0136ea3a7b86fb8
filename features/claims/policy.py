"""The policy, which gives a claim a verdict from its evidence table. The first rule that applies decides."""

from collections.abc import Sequence

from watchline.events.envelope import Event
from watchline.features.claims.events import ClaimChecked, ClaimSubmitted, ClaimType, Finding, PolicyVerdict, Reference
from watchline.features.claims.risk import why_high

_REPORT = "a JUnit report, or the hashed output of the run, in artifact_paths"
_LOG = "the build's log in artifact_paths, with its build_log_hash"
_NEEDS: dict[ClaimType, str] = {
    "CODE_ADDED": "a commit that adds code",
    "CODE_MODIFIED": "a commit that changes code",
    "CODE_DELETED": "a commit that removes code",
    "TEST_ADDED": "a commit that adds a test",
    "TEST_PASSED": _REPORT,
    "TEST_FAILED": _REPORT,
    "BUILD_SUCCEEDED": _LOG,
    "BUILD_FAILED": _LOG,
    "SECURITY_CHECKED": "a review, since no file shows that a check was sound",
    "SECURITY_FINDING_RESOLVED": "a review, since no commit shows by itself that a finding is closed",
    "INTEGRATION_VERIFIED": _REPORT,
    "ARCHIVE_CREATED": "an archive_path, and for a folder its files_archived",
    "PR_CREATED": "a review, since a clone does not show pull requests",
}
_NAMED_AT_MOST = 3


def check(submitted: Event[ClaimSubmitted], table: Sequence[Reference]) -> ClaimChecked:
    claim = submitted.payload
    paths = (one.reference for one in table if one.kind == "file")
    raised = "" if claim.risk_level == "HIGH" else why_high(claim, paths)
    verdict, rule, reason = _decide(claim, table, raised)
    return ClaimChecked(
        claim_id=claim.claim_id,
        cause=submitted.position,
        claim_type=claim.claim_type,
        description=claim.description,
        verdict=verdict,
        rule_name=rule,
        reason=reason,
        evidence_checked=tuple(table),
        raised_risk="HIGH" if raised else None,
    )


def _decide(claim: ClaimSubmitted, table: Sequence[Reference], raised: str) -> tuple[PolicyVerdict, str, str]:
    if against := _found(table, "contradicts"):
        return "FAIL", "contradicted", against
    if claim.risk_level == "HIGH":
        return "NEEDS_REVIEW", "high_risk", "a HIGH risk claim is always reviewed"
    if raised:
        return "NEEDS_REVIEW", "high_risk", f"{raised}, so its risk is HIGH, which is always reviewed"
    if doubts := _found(table, "unchecked"):
        return "NEEDS_REVIEW", "unchecked", doubts
    if support := _found(table, "supports"):
        return "PASS", "supported", support
    if silent := _found([one for one in table if one.kind in ("message", "revert")], "noted"):
        return "NEEDS_REVIEW", "unsupported", silent
    lack = "the evidence does not show it" if table else "the evidence is missing"
    if seen := _found([one for one in table if one.kind == "file"], "noted"):
        lack += f" ({seen})"
    return "NEEDS_REVIEW", "unsupported", f"{lack}; {claim.claim_type} needs {_NEEDS[claim.claim_type]}"


def _found(table: Sequence[Reference], finding: Finding) -> str:
    said = [f"{one.kind} {one.reference}".strip() + f": {one.notes}" for one in table if one.finding == finding]
    more = [f"and {len(said) - _NAMED_AT_MOST} more"] if len(said) > _NAMED_AT_MOST else []
    return "; ".join(said[:_NAMED_AT_MOST] + more)
