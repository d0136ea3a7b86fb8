"""A claim as plain data."""

from watchline.features.claims.projection import Standing


def document(standing: "Standing", *, full: bool = False) -> dict[str, object]:
    claim, policy, review = standing.claim, standing.policy, standing.review
    brief = {
        "id": standing.id,
        **claim.model_dump(exclude={"claim_id"}),
        "risk_level": standing.risk,
        "claimed_risk_level": claim.risk_level,
        "created_at": claim.created_at or standing.submitted.timestamp,
        "position": standing.submitted.position,
        "policy_verdict": policy and policy.verdict,
        "policy_reason": policy and policy.reason,
        "watcher_verdict": review and review.verdict,
        "confidence": review and review.confidence,
        "trust_level": review and review.trust_level,
        "final_status": standing.status,
        "advice": standing.advice,
    }
    if not full:
        return brief
    repeated = {"claim_id", "cause", "claim_type", "description"}
    return brief | {
        "rule_name": policy and policy.rule_name,
        "evidence_checked": [one.model_dump() for one in policy.evidence_checked] if policy else [],
        "reviews": [
            {**one.payload.model_dump(exclude=repeated), "reviewed_at": one.timestamp} for one in standing.reviews
        ],
    }
