"""The `claims from` command."""

from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import print_json, say
from watchline.cli.context import JsonOption, RedisOption, application_of, named_file
from watchline.events.errors import UsageError
from watchline.features.claims.commands.output import StrictOption, gate
from watchline.features.claims.commands.submit import recorded_as
from watchline.features.claims.events import ClaimSubmitted
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.from_history import commit_claim, commits_in, report_claim
from watchline.features.claims.projection import Claims
from watchline.features.claims.service import open_claims
from watchline.features.claims.summary import result_of, summary_of
from watchline.projections.read_model import ReadModel
from watchline.text.plurals import counted


def claims_from(
    context: typer.Context,
    revisions: Annotated[str, typer.Argument(metavar="RANGE", help="Commits, such as origin/main..HEAD.")],
    reports: Annotated[
        list[str] | None, typer.Option("--report", metavar="FILE", help="A JUnit report of the last commit's tests.")
    ] = None,
    repo: Annotated[Path | None, typer.Option(metavar="DIR", help="The repository.  [default: the workspace]")] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """Check a branch's commit messages against their diffs. Exit 3 if one is false, or the tests do not pass."""
    app = application_of(context, redis)
    where = recorded_as(repo, app.workspace.root)
    folder = EvidenceFolder(app.workspace.root / where)
    commits = commits_in(folder.git, revisions := revisions.strip())
    if ".." not in revisions and "^" not in revisions:
        say(f"warning: this checks the whole history of {revisions}; for one branch, write origin/main..HEAD")
    made = [report_claim(Path(named_file(context, one)), commits[-1], folder, where) for one in reports or ()]
    claims = {one.claim_id: one for one in (*made, *(commit_claim(commit, where) for commit in commits))}

    def unknown(state: ReadModel) -> tuple[list[ClaimSubmitted], set[str]]:
        new = [claim for claim in claims.values() if _is_new(claim, state)]
        return new, {claim.claim_id for claim in new}

    with open_claims(app, writes=True) as service:
        fresh = service.store.write(unknown)
        service.check_pending()
        records = service.store.read(lambda state: [found for one in claims if (found := Claims(state.log).get(one))])
        if as_json:
            added = ({"recorded": one.id in fresh, "result": result_of(one)} for one in records)
            print_json([one.document(full=True) | more for one, more in zip(records, added, strict=True)])
        else:
            print(summary_of(revisions, records), end="", flush=True)
        known = f"; {len(records) - len(fresh)} recorded before" if len(records) > len(fresh) else ""
        say(f"Recorded {counted(len(fresh), 'claim')}{known}.")
    if failed := sum(result_of(one) == "failed" for one in records):
        say(f"{failed} of {counted(len(records), 'claim')} failed.")
        raise typer.Exit(3)
    if strict:
        gate(records)


def _is_new(claim: ClaimSubmitted, state: ReadModel) -> bool:
    """Whether the log lacks this claim. A different claim with its id is an error: its verdict must not be reused."""
    known = Claims(state.log).get(claim.claim_id)
    if known and (known.claim.claim_type, known.claim.evidence_refs) != (claim.claim_type, claim.evidence_refs):
        raise UsageError(f"another claim has the id {claim.claim_id}, so nothing was recorded; use another workspace")
    return not known
