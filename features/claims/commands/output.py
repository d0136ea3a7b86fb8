"""Prints claims, and sets the exit code for `--strict`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from watchline.cli.console import print_table, print_text, say, short_cell
from watchline.features.claims.events import Reference
from watchline.features.claims.record import ClaimRecord
from watchline.text.plurals import counted

StrictOption = Annotated[bool, typer.Option("--strict", help="Exit 3 unless each claim has passed.")]


def print_claims(records: Sequence[ClaimRecord]) -> None:
    print_table(
        ("ID", "STATUS", "ADVICE", "TYPE", "RISK", "CLAIM"),
        (
            (one.id, one.status, one.advice, one.claim.claim_type, one.risk, short_cell(one.claim.description))
            for one in records
        ),
    )


def print_evidence(table: Sequence[Reference]) -> None:
    exists = {True: "yes", False: "no", None: "?"}
    print_table(
        ("EVIDENCE", "REFERENCE", "EXISTS", "FINDING", "NOTES"),
        ((one.kind, one.reference, exists[one.exists], one.finding, one.notes) for one in table),
    )


def print_claim(record: ClaimRecord) -> None:
    claim, policy = record.claim, record.policy
    print_text(f"Claim {record.id}: {record.status} (advice: {record.advice})")
    print_text(f"{claim.claim_type}, {record.risk} risk: {claim.description}")
    labels = {"agent": claim.agent_name, "feature": claim.feature_id, "phase": claim.phase, "repository": claim.repo}
    about = ", ".join(f"{name} {value}" for name, value in labels.items() if value)
    print_text(f"Submitted {record.submitted.timestamp}; {about}")
    if policy:
        print()
        print_text(f"Policy: {policy.verdict}: {policy.reason}")
        if policy.evidence_checked:
            print_evidence(policy.evidence_checked)
    for event in record.reviews:
        review = event.payload
        print()
        print_text(
            f"Review by {review.watcher_agent} at {event.timestamp}: {review.verdict}, "
            f"confidence {review.confidence:.2f}, {review.trust_level}"
        )
        lines = [*review.reasoning.split("\n"), *(f"Quote: {quote}" for quote in review.quotes)]
        if review.trust_level == "override":
            lines.append(f"Override: {review.independence_override_reason}")
        if review.model:
            lines.append(f"Model {review.model}, prompt {review.prompt_hash}")
        lines += (f"{n}. {one.name} ({one.status}) {one.note}" for n, one in enumerate(review.steps, 1))
        if review.duration_ms is not None:
            lines.append(f"Took {review.duration_ms / 1000:.1f} s")
        for line in lines:
            print_text(f"  {line}".rstrip())
        if review.evidence_checked and policy and review.evidence_checked != policy.evidence_checked:
            print("The evidence had changed by then:")
            print_evidence(review.evidence_checked)


def gate(records: Sequence[ClaimRecord]) -> None:
    """Exit 3 unless there are claims and each has passed, not counting a self-review."""
    if not records:
        say("--strict: there are no claims, so none has passed")
        raise typer.Exit(3)
    if held := [one for one in records if not one.passes_gate]:
        names = (f"{one.id} ({'self_review' if one.status == 'PASS' else one.status})" for one in held[:5])
        more = ", …" if len(held) > 5 else ""
        say(f"--strict: {len(held)} of {counted(len(records), 'claim')} did not pass: {', '.join(names)}{more}")
        raise typer.Exit(3)
