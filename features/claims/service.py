"""Checks claims and has them reviewed. Evidence is read, and reviewers are asked, without holding the log's lock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from watchline.app.application import Watchline
from watchline.events.errors import JudgeError
from watchline.features.claims.citations import row
from watchline.features.claims.events import ClaimChecked
from watchline.features.claims.evidence import evidence_table, excerpts
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.policy import check
from watchline.features.claims.projection import Claims
from watchline.features.claims.record import ClaimRecord
from watchline.features.claims.review_case import Case, case_of
from watchline.features.claims.verdicts import Opinion, record_review
from watchline.features.llm.settings import JudgeSettings
from watchline.projections.read_model import ReadModel, Store

_BATCH = 100

Reviewer = Callable[[Case], Opinion | None]
"""Gives an opinion on a case, or None to skip the claim."""


@dataclass(frozen=True)
class Outcome:
    record: ClaimRecord
    result: Literal["reviewed", "undecided", "settled"]
    """`settled` means that the policy or another reviewer had decided the claim."""
    why: str = ""


class ClaimService:
    def __init__(self, app: Watchline, store: Store) -> None:
        self._app = app
        self.store = store
        self._folder = cache(lambda repo: EvidenceFolder(app.workspace.root / repo))

    def check(self, record: ClaimRecord, repo: str | None = None) -> ClaimChecked:
        """The policy's verdict on the evidence as it is now. Nothing is recorded."""
        try:
            table = evidence_table(record.claim, self._folder(repo or record.claim.repo))
        except Exception as error:
            # Every claims command checks the pending claims first, so one claim's odd evidence must not raise.
            problem = f"it could not be read: {type(error).__name__}: {error}".encode(errors="replace").decode()
            table = [row("evidence", "", "unchecked", problem[:300], None)]
        return check(record.submitted, table)

    def case(self, record: ClaimRecord, spec: str | None = None) -> Case:
        """What a reviewer is shown."""
        budget = JudgeSettings.of(self._app.settings_or_defaults()).context_chars
        # A character takes up to four bytes.
        found = excerpts(record.claim, self._folder(record.claim.repo), 4 * budget)
        return case_of(record, self.check(record), found, spec, budget)

    def check_pending(self) -> None:
        """Give the policy's verdict to each claim that lacks one."""
        pending = self.store.read(_unchecked)
        for start in range(0, len(pending), _BATCH):
            verdicts = [(one, self.check(one)) for one in pending[start : start + _BATCH]]
            self.store.write(partial(_still_pending, verdicts))

    def review(self, record: ClaimRecord, spec: str | None, reviewer: Reviewer) -> Outcome:
        """Ask the reviewer and record the verdict, unless someone else has reviewed the claim since it was read."""
        if overtaken := self._overtaken(record):
            return overtaken
        started = time.monotonic()
        case = self.case(record, spec)
        try:
            opinion, why = reviewer(case), "it was skipped"
        except JudgeError as error:
            opinion, why = None, str(error)
        duration_ms = round((time.monotonic() - started) * 1000)
        with self.store.transaction():
            if overtaken := self._overtaken(record):
                return overtaken
            if not opinion:
                return Outcome(record, "undecided", why)
            steps = case.steps(opinion.model or opinion.watcher_agent, opinion.verdict, round(opinion.confidence, 2))
            opinion = replace(opinion, steps=steps, duration_ms=duration_ms, evidence_checked=case.table)
            return Outcome(record_review(self.store, record.id, opinion), "reviewed")

    def _overtaken(self, before: ClaimRecord) -> Outcome | None:
        now = self.store.read(lambda state: Claims(state.log).get(before.id))
        if not now or now.claim != before.claim:
            return Outcome(before, "undecided", "the log was replaced, and no longer holds this claim")
        if now.review and now.reviews != before.reviews:
            return Outcome(now, "settled", f"{now.review.watcher_agent} reviewed it meanwhile, and that verdict stands")
        return None


def _unchecked(state: ReadModel) -> list[ClaimRecord]:
    return Claims(state.log).unchecked()


def _still_pending(
    verdicts: list[tuple[ClaimRecord, ClaimChecked]], state: ReadModel
) -> tuple[list[ClaimChecked], None]:
    """The verdicts still to record. Meanwhile another command may have recorded one, or restored the log."""
    kept = []
    for before, verdict in verdicts:
        now = Claims(state.log).get(before.id)
        if now and not now.checked and now.submitted == before.submitted:
            kept.append(verdict)
    return kept, None


@contextmanager
def open_claims(app: Watchline, *, writes: bool) -> Iterator[ClaimService]:
    """Open the service: check any pending claims on entry, and notify routes and subscribers on exit.

    Print results inside the block, so that Redis or a slow receiver cannot keep them from the user.
    """
    if not writes and (app.store.is_private or not app.read(_unchecked)):
        yield ClaimService(app, app.store)
        return
    with app.recording() as store:
        service = ClaimService(app, store)
        service.check_pending()
        yield service
