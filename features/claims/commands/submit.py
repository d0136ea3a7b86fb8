"""The `claims submit` command."""

import os
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import print_json, print_text, say
from watchline.cli.context import JsonOption, RedisOption, application_of
from watchline.events.errors import UsageError
from watchline.features.claims.batch import ClaimBatch, admit, read_batch
from watchline.features.claims.citations import BRANCH_KEYS, COMMIT_KEYS, Citations
from watchline.features.claims.commands.output import StrictOption, gate
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.projection import Claims
from watchline.features.claims.record import ClaimRecord
from watchline.features.claims.service import ClaimService, open_claims
from watchline.system.typed_files import read_bytes, text_of
from watchline.text.plurals import counted

_NAMED_AT_MOST = 20


def submit_claims(
    context: typer.Context,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A JSON claim, a list of them, or JSON Lines; - for stdin.")
    ],
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the evidence is.  [default: the workspace]")
    ] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """Record claims, and check each against its evidence."""
    app, name = application_of(context, redis), "stdin" if file == "-" else file
    text = text_of(Path(name), sys.stdin.buffer.read() if file == "-" else read_bytes(Path(file)))
    batch = read_batch(text, recorded_as(repo, app.workspace.root))
    if not batch.claims and not batch.problems:
        raise UsageError(f"{name} holds no claim, so nothing was recorded; write one JSON object for each")
    _refuse(name, batch.problems + app.read(partial(admit, batch))[1])
    if repo:
        _check_repository(repo, batch)
    with open_claims(app, writes=True) as service:
        with service.store.transaction():
            new, conflicts = service.store.read(partial(admit, batch))
            _refuse(name, conflicts)
            service.store.append(*new)
        service.check_pending()
        fresh, given = {one.claim_id for one in new}, {claim.claim_id: claim for _, claim in batch.claims}
        records = service.store.read(lambda state: [found for one in given if (found := Claims(state.log).get(one))])
        if as_json:
            print_json([one.document() | {"recorded": one.id in fresh} for one in records])
        else:
            _print(records, fresh, len(batch.claims))
        stale = [one for one in records if one.id not in fresh and _is_stale(service, one, given[one.id].repo)]
    if strict:
        gate(records)
    if strict and stale:
        say(f"--strict: the evidence no longer bears out {len(stale)} of {counted(len(records), 'claim')}")
        raise typer.Exit(3)


def recorded_as(repo: Path | None, root: Path) -> str:
    """`--repo` as the log records it: relative if it is inside the workspace, so that both can be moved."""
    if repo is None:
        return "."
    if not os.path.isdir(repo):  # noqa: PTH112 (unlike Path's, it is False for a name that is too long)
        raise UsageError(f"--repo {repo}: there is no such folder; name the repository that the claims are about")
    repo, root = repo.resolve(), root.resolve()
    if str(repo).encode(errors="replace").decode() != str(repo):
        raise UsageError(f"--repo {repo}: its name is not UTF-8; rename it")
    return str(repo.relative_to(root) if repo.is_relative_to(root) else repo)


def _check_repository(repo: Path, batch: ClaimBatch) -> None:
    """Refuse a `--repo` that git cannot read if a claim cites git: a typo must not produce a permanent verdict."""
    cites_git = any(Citations(claim).texts(*COMMIT_KEYS, *BRANCH_KEYS) for _, claim in batch.claims)
    if cites_git and (problem := EvidenceFolder(repo).git.problem):
        raise UsageError(f"--repo {repo}: {problem}. Nothing was recorded; name the repository that has the commits")


def _refuse(name: str, problems: list[tuple[int, str]]) -> None:
    for line, problem in sorted(problems)[:_NAMED_AT_MOST]:
        say(f"error: {name}, line {line}: {problem[:400]}")
    if problems:
        unnamed = len(problems) - _NAMED_AT_MOST
        more = f"{counted(unnamed, 'more claim is', 'more claims are')} faulty. " if unnamed > 0 else ""
        say(f"{more}Nothing was recorded; correct {name} and submit all of it again.")
        raise typer.Exit(UsageError.exit_code)


def _print(records: list[ClaimRecord], fresh: set[str], submitted: int) -> None:
    for one in records:
        reason = one.review.reasoning if one.review else one.policy.reason if one.policy else ""
        print_text(f"{one.status} {one.id}{'' if one.id in fresh else ' (recorded before)'}: {one.claim.description}")
        print_text(f"  {reason}")
    known = f"; {submitted - len(fresh)} recorded before" if submitted > len(fresh) else ""
    counts = ", ".join(f"{count} {status}" for status, count in Counter(one.status for one in records).items())
    print_text(f"Recorded {counted(len(fresh), 'claim')}{known}. {counts}.")


def _is_stale(service: ClaimService, record: ClaimRecord, repo: str) -> bool:
    """Whether a resubmitted claim's evidence now gives a different verdict that is not PASS. Warns of any change.

    `--strict` must not rely on the old verdict of such a claim.
    """
    now = service.check(record, repo)
    if not record.policy or now.verdict == record.policy.verdict:
        return False
    say(
        f"warning: {record.id} keeps its recorded verdict, but its evidence now gives {now.verdict} ({now.reason}). "
        "To record that, submit it with a new id"
    )
    return now.verdict != "PASS"
