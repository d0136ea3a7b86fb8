"""The fields that `log erase` must search. A claim is not derived from an item, but its text may quote one."""

from watchline.app.erase.erasure import Holder
from watchline.features.claims.events import ClaimChecked, ClaimReviewed, ClaimSubmitted

HOLDERS = (
    Holder(ClaimSubmitted, quoting=("description", "evidence_refs")),
    Holder(ClaimChecked, quoting=("description", "reason", "evidence_checked")),
    Holder(
        ClaimReviewed,
        quoting=("description", "reasoning", "independence_override_reason", "steps", "evidence_checked", "quotes"),
    ),
)
