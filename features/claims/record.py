"""A claim with its verdicts, and the status and advice that follow from them."""

from dataclasses import dataclass

from watchline.events.envelope import Event
from watchline.features.claims.events import (
    Advice,
    ClaimChecked,
    ClaimReviewed,
    ClaimSubmitted,
    Risk,
    Status,
    Trust,
    Verdict,
)

HIGH_CONFIDENCE = 0.8


def advice_for(verdict: Verdict, confidence: float, trust: Trust = "independent") -> Advice:
    if verdict == "FAIL":
        return "block" if confidence >= HIGH_CONFIDENCE else "ask_a_person"
    return "continue" if confidence >= HIGH_CONFIDENCE and trust != "self_review" else "warn"


@dataclass(frozen=True)
class ClaimRecord:
    submitted: Event[ClaimSubmitted]
    checked: Event[ClaimChecked] | None
    reviews: tuple[Event[ClaimReviewed], ...]

    @property
    def claim(self) -> ClaimSubmitted:
        return self.submitted.payload

    @property
    def id(self) -> str:
        return self.claim.claim_id

    @property
    def policy(self) -> ClaimChecked | None:
        return self.checked.payload if self.checked else None

    @property
    def risk(self) -> Risk:
        """The claimant's risk level, unless the policy raised it."""
        return (self.policy and self.policy.raised_risk) or self.claim.risk_level

    @property
    def review(self) -> ClaimReviewed | None:
        """The latest review, which overrules any earlier one."""
        return self.reviews[-1].payload if self.reviews else None

    @property
    def status(self) -> Status:
        return self.review.verdict if self.review else self.policy.verdict if self.policy else "PENDING"

    @property
    def advice(self) -> Advice:
        if review := self.review:
            return advice_for(review.verdict, review.confidence, review.trust_level)
        return "continue" if self.status == "PASS" else "block" if self.status == "FAIL" else "ask_a_person"

    @property
    def passes_gate(self) -> bool:
        """Whether `--strict` accepts the claim."""
        return self.status == "PASS" and not (self.review and self.review.trust_level == "self_review")

    def document(self, *, full: bool = False) -> dict[str, object]:
        """The claim as `--json` gives it. `full` adds the evidence table and the reviews."""
        claim, policy, review = self.claim, self.policy, self.review
        brief = {
            "id": self.id,
            **claim.model_dump(exclude={"claim_id"}),
            "risk_level": self.risk,
            "claimed_risk_level": claim.risk_level,
            "created_at": claim.created_at or self.submitted.timestamp,
            "position": self.submitted.position,
            "policy_verdict": policy and policy.verdict,
            "policy_reason": policy and policy.reason,
            "watcher_verdict": review and review.verdict,
            "confidence": review and review.confidence,
            "trust_level": review and review.trust_level,
            "final_status": self.status,
            "advice": self.advice,
        }
        if not full:
            return brief
        repeated = {"claim_id", "cause", "claim_type", "description"}
        return brief | {
            "rule_name": policy and policy.rule_name,
            "evidence_checked": [one.model_dump() for one in policy.evidence_checked] if policy else [],
            "reviews": [
                {**one.payload.model_dump(exclude=repeated), "reviewed_at": one.timestamp} for one in self.reviews
            ],
        }
