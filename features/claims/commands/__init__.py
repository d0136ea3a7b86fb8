"""The `claims` commands."""

from typing import Annotated, Literal

import typer

from watchline.cli.console import print_json, print_text, say
from watchline.cli.context import JsonOption, RedisOption, application_of, group
from watchline.features.claims.commands.branch import claims_from
from watchline.features.claims.commands.output import StrictOption, gate, print_claim, print_claims
from watchline.features.claims.commands.review import review_claims
from watchline.features.claims.commands.submit import submit_claims
from watchline.features.claims.projection import Claims
from watchline.features.claims.service import open_claims
from watchline.features.claims.verdicts import Opinion, find_claim, record_review, trust_of

app = group("Check what an agent says it did against the evidence.")
app.command("from")(claims_from)
app.command("submit")(submit_claims)

ClaimId = Annotated[str, typer.Argument(metavar="ID", help="A claim's id, or the start of it.", show_default=False)]


@app.command("list")
def list_claims(
    context: typer.Context,
    needs_review: Annotated[bool, typer.Option("--needs-review", help="Only the review queue, in its order.")] = False,
    feature: Annotated[str | None, typer.Option(metavar="ID", help="Only those with this feature_id.")] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """List the claims and how each stands."""
    with open_claims(application_of(context, redis), writes=False) as service:
        found = service.store.read(
            lambda state: Claims(state.log).review_queue() if needs_review else Claims(state.log).all()
        )
        shown = [one for one in found if feature in (None, one.claim.feature_id)]
        if as_json:
            print_json([one.document() for one in shown])
        elif shown:
            print_claims(shown)
        elif needs_review:
            print("No claims wait for a review.")
        else:
            print_text(f"No claims have the feature_id {feature}." if found else "No claims have been submitted.")
    if strict and (shown or not needs_review):
        gate(shown)


@app.command()
def show(
    context: typer.Context,
    claim_id: ClaimId,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """Show a claim, what its evidence showed, and its reviews."""
    with open_claims(application_of(context, redis), writes=False) as service:
        record = service.store.read(lambda state: find_claim(state, claim_id))
        if as_json:
            print_json(record.document(full=True))
        else:
            print_claim(record)
    if strict:
        gate([record])


@app.command("record")
def record_verdict(
    context: typer.Context,
    claim_id: ClaimId,
    verdict: Annotated[Literal["PASS", "FAIL"], typer.Option(case_sensitive=False, show_default=False)],
    reasoning: Annotated[str, typer.Option(metavar="TEXT", help="Why.", show_default=False)],
    confidence: Annotated[float, typer.Option(metavar="0..1", help="In the verdict; 0.80 or more is high.")] = 0.8,
    agent: Annotated[str, typer.Option(metavar="NAME", help="Who reviewed it.")] = "watcher-agent",
    session: Annotated[
        str, typer.Option(metavar="ID", help="The reviewer's session. A PASS without one is a self-review.")
    ] = "",
    override_reason: Annotated[str, typer.Option(metavar="TEXT", help="Why a self-review should count.")] = "",
    strict: Annotated[bool, typer.Option("--strict", help="Refuse a self-review; exit 3 for that or a FAIL.")] = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """Record the verdict of a person or an outside agent."""
    opinion = Opinion(verdict, reasoning, confidence, agent, session, override_reason)
    watchline = application_of(context, redis)
    # Find the claim before anything is written, so that a mistyped id creates no log.
    claim = watchline.read(lambda state: find_claim(state, claim_id)).claim
    is_self_review = trust_of(claim, opinion) == "self_review"
    why = "it names no session other than the claimant's; give your own with --session, or an --override-reason"
    if is_self_review and strict:
        say(f"--strict: nothing was recorded. This PASS is a self-review: {why}")
        raise typer.Exit(3)
    with open_claims(watchline, writes=True) as service:
        record = record_review(service.store, claim.claim_id, opinion)
        if as_json:
            print_json(record.document(full=True))
        else:
            print_text(f"{record.id}: {record.status}, {trust_of(claim, opinion)} (advice: {record.advice})")
        if is_self_review:
            say(f"warning: this PASS is a self-review, which --strict does not accept: {why}")
        if verdict == "PASS" and record.policy and record.policy.verdict == "FAIL":
            say(f"warning: this overrules the policy, which found: {record.policy.reason}")
    if strict:
        gate([record])


app.command("review")(review_claims)
