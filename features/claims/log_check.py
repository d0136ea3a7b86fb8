"""What `log verify` checks of claims."""

from watchline.app.ops.log_check import HistoryCheck
from watchline.events.envelope import Event
from watchline.events.payloads import Payload
from watchline.features.claims.events import ClaimChecked, ClaimReviewed, ClaimSubmitted


class ClaimHistory(HistoryCheck):
    def __init__(self) -> None:
        self._claims: dict[str, int] = {}
        self._checked: set[str] = set()

    def problem(self, event: Event[Payload]) -> str | None:
        match payload := event.payload:
            case ClaimSubmitted() if self._claims.setdefault(payload.claim_id, event.position) != event.position:
                return f"claim {payload.claim_id} was submitted before"
            case ClaimChecked() | ClaimReviewed() if self._claims.get(payload.claim_id) != payload.cause:
                return f"line {payload.cause} is not its claim"
            case ClaimChecked():
                if payload.claim_id in self._checked:
                    return f"claim {payload.claim_id} was checked before"
                self._checked.add(payload.claim_id)
        return None
