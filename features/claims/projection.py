"""How each claim stands, and which wait for a review."""

import sqlite3
from dataclasses import dataclass
from typing import cast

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
from watchline.store.projection import Projection
from watchline.store.queries import Queries

HIGH_CONFIDENCE = 0.8

_WAITING = "verdict = 'NEEDS_REVIEW' AND id NOT IN (SELECT claim FROM claim_reviews)"

_TABLES = """
-- `checked` is the position of the policy's verdict.
CREATE TABLE claims (position INTEGER PRIMARY KEY, id TEXT UNIQUE, high INTEGER, checked INTEGER, verdict TEXT);
CREATE INDEX claims_for_review ON claims (position) WHERE verdict = 'NEEDS_REVIEW';
CREATE TABLE claim_reviews (claim TEXT, position INTEGER, PRIMARY KEY (claim, position)) WITHOUT ROWID;
"""


def advice_for(verdict: Verdict, confidence: float, trust: Trust = "independent") -> Advice:
    if verdict == "FAIL":
        return "block" if confidence >= HIGH_CONFIDENCE else "ask_a_person"
    return "continue" if confidence >= HIGH_CONFIDENCE and trust != "self_review" else "warn"


@dataclass(frozen=True)
class Standing:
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
        """The claimant's, unless the policy raised it."""
        return (self.policy and self.policy.raised_risk) or self.claim.risk_level

    @property
    def review(self) -> ClaimReviewed | None:
        """The one that stands."""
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
        """What `--strict` asks of each claim."""
        return self.status == "PASS" and not (self.review and self.review.trust_level == "self_review")


class ClaimProjection(Projection):
    """Of two claims with one id, or two policy verdicts on one claim, the first counts."""

    name, version, tables = "claims", 1, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({ClaimSubmitted: self._submitted, ClaimChecked: self._checked, ClaimReviewed: self._reviewed})

    def _submitted(self, event: Event[ClaimSubmitted]) -> None:
        position, claim = event.position, event.payload
        row = (position, claim.claim_id, claim.risk_level == "HIGH")
        self._run("INSERT OR IGNORE INTO claims (position, id, high) VALUES (?, ?, ?)", row)

    def _checked(self, event: Event[ClaimChecked]) -> None:
        position, checked = event.position, event.payload
        row = (position, checked.verdict, checked.raised_risk == "HIGH", checked.claim_id)
        self._run("UPDATE claims SET checked = ?, verdict = ?, high = high OR ? WHERE id = ? AND checked IS NULL", row)

    def _reviewed(self, event: Event[ClaimReviewed]) -> None:
        position, review = event.position, event.payload
        self._run("INSERT INTO claim_reviews VALUES (?, ?)", (review.claim_id, position))


class Claims(Queries):
    def get(self, claim_id: str) -> Standing | None:
        return next(iter(self._standings("id = ?", claim_id)), None)

    def ids(self) -> list[str]:
        return [claim_id for (claim_id,) in self._db.execute("SELECT id FROM claims ORDER BY position")]

    def all(self) -> list[Standing]:
        """Oldest first."""
        return self._standings("1 ORDER BY position")

    def unchecked(self) -> list[Standing]:
        """Those that have no verdict of the policy yet."""
        return self._standings("checked IS NULL ORDER BY position")

    def review_queue(self) -> list[Standing]:
        """What the policy could not settle and nobody has reviewed: `HIGH` risk first, then oldest first."""
        return self._standings(f"{_WAITING} ORDER BY high DESC, position")

    def waiting(self) -> int:
        return int(self._value(f"SELECT count(*) FROM claims WHERE {_WAITING}"))

    def latest(self, count: int, before: int | None = None, *, waiting: bool = False) -> list[Standing]:
        where = f"position < ? AND {_WAITING if waiting else 1} ORDER BY position DESC LIMIT ?"
        return self._standings(where, before or self._log.position + 1, count)

    def _standings(self, where: str, *values: object) -> list[Standing]:
        rows = self._db.execute(f"SELECT position, id, checked FROM claims WHERE {where}", values).fetchall()
        reviews = "position IN (SELECT position FROM claim_reviews WHERE claim = ?)"
        return [
            Standing(
                cast(Event[ClaimSubmitted], self._log.event_at(position)),
                cast(Event[ClaimChecked], self._log.event_at(checked)) if checked else None,
                cast(tuple[Event[ClaimReviewed], ...], tuple(self._log.where(reviews, claim_id))),
            )
            for position, claim_id, checked in rows
        ]
