"""One review from start to record. The log is locked only to read the claim and to append the verdict."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from watchline.events.errors import JudgeError
from watchline.features.claims.projection import Claims, Standing
from watchline.features.claims.review_case import Case
from watchline.features.claims.verdicts import Opinion, record_review
from watchline.projections.read_model import Store

Reviewer = Callable[[Case], Opinion | None]
"""Gives None to pass a claim over."""


@dataclass(frozen=True)
class Outcome:
    standing: Standing
    result: Literal["reviewed", "undecided", "settled"]
    """`settled` is by the policy or another reviewer."""
    why: str = ""


def review_claim(store: Store, taken: Standing, prepare: Callable[[Standing], Case], reviewer: Reviewer) -> Outcome:
    """It yields to any review that was recorded since `taken` was read."""
    if overtaken := _overtaken(store, taken):
        return overtaken
    started = time.monotonic()
    case = prepare(taken)
    try:
        opinion, why = reviewer(case), "it was skipped"
    except JudgeError as error:
        opinion, why = None, str(error)
    duration_ms = round((time.monotonic() - started) * 1000)
    with store.transaction():
        if overtaken := _overtaken(store, taken):
            return overtaken
        if not opinion:
            return Outcome(taken, "undecided", why)
        steps = case.steps(opinion.model or opinion.watcher_agent, opinion.verdict, round(opinion.confidence, 2))
        whole = replace(opinion, steps=steps, duration_ms=duration_ms, evidence_checked=case.table)
        return Outcome(record_review(store, taken.id, whole), "reviewed")


def _overtaken(store: Store, taken: Standing) -> Outcome | None:
    now = store.read(lambda state: Claims(state.log).get(taken.id))
    if not now or now.claim != taken.claim:
        return Outcome(taken, "undecided", "the log was replaced, and no longer holds this claim")
    if now.review and now.reviews != taken.reviews:
        return Outcome(now, "settled", f"{now.review.watcher_agent} reviewed it meanwhile, and that verdict stands")
    return None
