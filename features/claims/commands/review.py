"""The `claims review` command."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import print_json, print_text, say
from watchline.cli.context import JsonOption, RedisOption, application_of
from watchline.events.errors import FileError, UsageError
from watchline.features.claims.commands.output import StrictOption, gate, print_claim, print_claims
from watchline.features.claims.commands.person import ask_person
from watchline.features.claims.judge_question import ask_judge
from watchline.features.claims.projection import Claims
from watchline.features.claims.record import ClaimRecord
from watchline.features.claims.review_case import Case
from watchline.features.claims.service import ClaimService, Outcome, Reviewer, open_claims
from watchline.features.claims.verdicts import Opinion, find_claim
from watchline.features.llm.client import Judge
from watchline.features.llm.settings import JudgeSettings
from watchline.projections.read_model import ReadModel
from watchline.system.typed_files import read_text

_NO_REVIEWER = (
    "there is no judge; set [judge] in watchline.toml, run `watchline claims review` on a terminal, "
    "or use `watchline claims record`"
)


def review_claims(
    context: typer.Context,
    claim_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="One claim.  [default: all that wait]", show_default=False)
    ] = None,
    spec: Annotated[Path | None, typer.Option(metavar="FILE", help="What was asked for, as context.")] = None,
    feature: Annotated[str | None, typer.Option(metavar="ID", help="Only those with this feature_id.")] = None,
    by_hand: Annotated[bool, typer.Option("--by-hand", help="Decide yourself, though there is a judge.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Review claim ID though it has a verdict.")] = False,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """Have the judge, or you, decide the claims that the policy could not."""
    attended = not as_json and all(stream.isatty() for stream in (sys.stdout, sys.stdin))
    if by_hand and not attended:
        raise UsageError("--by-hand needs a terminal, and no --json; from a script use `watchline claims record`")
    if again and claim_id is None:
        raise UsageError("--again needs the ID of one claim")
    if feature is not None and claim_id is not None:
        raise UsageError("give an ID or --feature, not both")
    spec_text = _read_spec(spec) if spec else None
    chosen = partial(_chosen, claim_id, feature)
    app = application_of(context, redis)
    with open_claims(app, writes=app.workspace.has_log()) as service:
        taken = service.store.read(partial(chosen, waiting=True))
        reviewer = None
        if taken and not again and (status := taken[0].status) in ("PASS", "FAIL"):
            outcomes = [Outcome(taken[0], "settled", f"it has the verdict {status}; --again reviews it anew")]
        elif taken and (reviewer := _reviewer(JudgeSettings.of(app.settings), by_hand=by_hand, attended=attended)):
            outcomes = []
            for outcome in _outcomes(service, taken, spec_text, reviewer):
                outcomes.append(outcome)
                if not as_json:
                    _print_outcome(outcome)
        else:
            outcomes = [Outcome(one, "undecided", _NO_REVIEWER) for one in taken]
        if as_json:
            print_json([one.record.document(full=True) | {"outcome": one.result, "why": one.why} for one in outcomes])
        else:
            _print_summary(outcomes, were_shown=reviewer is not None)
        # `--strict` covers claims that were decided earlier too, or a second run would pass what the first failed.
        gated = service.store.read(chosen) if strict else []
    if strict:
        gate(gated)


def _read_spec(path: Path) -> str:
    if not (text := read_text(path)).strip() or "\0" in text:
        raise FileError(path, None, "it is empty or not text; give --spec a plain text or Markdown file")
    return text


def _chosen(claim_id: str | None, feature: str | None, state: ReadModel, *, waiting: bool = False) -> list[ClaimRecord]:
    if claim_id is not None:
        return [find_claim(state, claim_id)]
    found = Claims(state.log).review_queue() if waiting else Claims(state.log).all()
    return [one for one in found if feature in (None, one.claim.feature_id)]


def _reviewer(settings: JudgeSettings, *, by_hand: bool, attended: bool) -> Reviewer | None:
    if by_hand or not settings.url:
        return ask_person if attended else None
    judge = Judge(settings)

    def ask(case: Case) -> Opinion:
        if attended:
            say(f"asking {judge.model} about {case.record.id}…")
        return ask_judge(judge, case)

    return ask


def _outcomes(
    service: ClaimService, taken: Sequence[ClaimRecord], spec: str | None, reviewer: "Reviewer"
) -> Iterator[Outcome]:
    for number, record in enumerate(taken):
        try:
            yield service.review(record, spec, reviewer)
        except EOFError:
            yield from (Outcome(one, "undecided") for one in taken[number:])
            return


def _print_outcome(outcome: Outcome) -> None:
    record = outcome.record
    if outcome.result == "reviewed":
        print_claim(record)
    elif outcome.why:
        state = "still waits" if record.status == "NEEDS_REVIEW" else f"stays {record.status}"
        print_text(f"Claim {record.id} {state}: {outcome.why}")
    if outcome.why or outcome.result == "reviewed":
        print(flush=True)


def _print_summary(outcomes: Sequence[Outcome], *, were_shown: bool) -> None:
    if not outcomes:
        print("No claims wait for a review.")
        return
    print_claims([one.record for one in outcomes])
    reviewed = sum(one.result == "reviewed" for one in outcomes)
    waiting = sum(one.record.status == "NEEDS_REVIEW" for one in outcomes)
    print_text(f"{reviewed} reviewed, {waiting} waiting" + ("." if were_shown else f": {outcomes[0].why}"))
