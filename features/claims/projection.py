"""The index of claims, and its queries."""

import sqlite3
from typing import cast

from watchline.events.envelope import Event
from watchline.features.claims.events import ClaimChecked, ClaimReviewed, ClaimSubmitted
from watchline.features.claims.record import ClaimRecord
from watchline.store.projection import Projection
from watchline.store.queries import Queries

_WAITING = "verdict = 'NEEDS_REVIEW' AND id NOT IN (SELECT claim FROM claim_reviews)"

_TABLES = """
-- `checked` is the position of the policy's verdict.
CREATE TABLE claims (position INTEGER PRIMARY KEY, id TEXT UNIQUE, high INTEGER, checked INTEGER, verdict TEXT);
CREATE INDEX claims_for_review ON claims (position) WHERE verdict = 'NEEDS_REVIEW';
CREATE TABLE claim_reviews (claim TEXT, position INTEGER, PRIMARY KEY (claim, position)) WITHOUT ROWID;
"""


class ClaimProjection(Projection):
    """Indexes claims and verdicts. If a claim's id or its policy verdict is repeated, the first counts."""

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
    def get(self, claim_id: str) -> ClaimRecord | None:
        return next(iter(self._records("id = ?", claim_id)), None)

    def ids(self) -> list[str]:
        return [claim_id for (claim_id,) in self._db.execute("SELECT id FROM claims ORDER BY position")]

    def all(self) -> list[ClaimRecord]:
        """Every claim, oldest first."""
        return self._records("1 ORDER BY position")

    def unchecked(self) -> list[ClaimRecord]:
        """The claims that the policy has not checked yet."""
        return self._records("checked IS NULL ORDER BY position")

    def review_queue(self) -> list[ClaimRecord]:
        """The claims that the policy could not settle and nobody has reviewed: `HIGH` risk first, then oldest first."""
        return self._records(f"{_WAITING} ORDER BY high DESC, position")

    def waiting(self) -> int:
        return int(self._value(f"SELECT count(*) FROM claims WHERE {_WAITING}"))

    def latest(self, count: int, before: int | None = None, *, waiting: bool = False) -> list[ClaimRecord]:
        where = f"position < ? AND {_WAITING if waiting else 1} ORDER BY position DESC LIMIT ?"
        return self._records(where, before or self._log.position + 1, count)

    def _records(self, where: str, *values: object) -> list[ClaimRecord]:
        rows = self._db.execute(f"SELECT position, id, checked FROM claims WHERE {where}", values).fetchall()
        reviews = "position IN (SELECT position FROM claim_reviews WHERE claim = ?)"
        return [
            ClaimRecord(
                cast(Event[ClaimSubmitted], self._log.event_at(position)),
                cast(Event[ClaimChecked], self._log.event_at(checked)) if checked else None,
                cast(tuple[Event[ClaimReviewed], ...], tuple(self._log.where(reviews, claim_id))),
            )
            for position, claim_id, checked in rows
        ]
