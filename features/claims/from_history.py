"""Makes claims from a range of commits, and from a test report."""

import os
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from watchline.events.errors import UsageError
from watchline.features.claims.artifacts import READ_AT_MOST, decoded
from watchline.features.claims.citations import UncheckableError
from watchline.features.claims.events import ClaimSubmitted
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.git import Commit, Git
from watchline.features.claims.junit import JunitRun, read_run
from watchline.features.claims.message import description_of
from watchline.features.claims.submission import Submission

MOST_COMMITS = 5_000
_FAILURES_NAMED = 10
_DEEPEN = "fetch the whole history with `git fetch --unshallow`, or `fetch-depth: 0` in GitHub Actions"


def commits_in(git: Git, revisions: str) -> list[Commit]:
    """The commits in a range, oldest first. An empty or possibly incomplete range is refused: it would look checked."""
    name, example = f'the range "{revisions[:100]}"', "write one such as origin/main..HEAD"
    if git.problem:
        raise UsageError(f"{git.problem}; run this in the repository, or name it with --repo")
    if not revisions or revisions.startswith("-") or not revisions.isprintable():
        raise UsageError(f"{name} is not a range of commits; {example}")
    try:
        commits = git.history(revisions, MOST_COMMITS + 1)
    except UncheckableError as error:
        fix = f"This clone is shallow; {_DEEPEN}" if git.is_shallow else f"Fetch both of its ends, or {example}"
        raise UsageError(f"{name}: {str(error).rstrip('.')}. {fix}") from None
    if len(commits) > MOST_COMMITS:
        raise UsageError(f"{name} has over {MOST_COMMITS:,} commits; check it in parts")
    if not commits:
        raise UsageError(f"{name} has no commit, so nothing was checked; put the base first, as in origin/main..HEAD")
    if git.is_shallow and not all(one.parents for one in commits):
        raise UsageError(f"{name} reaches the end of this shallow clone, so commits may be missing; {_DEEPEN}")
    return commits[::-1]


def commit_claim(commit: Commit, repo: str) -> ClaimSubmitted:
    return Submission(
        id=commit.id,
        claim_type="CODE_MODIFIED",
        description=description_of(commit.message),
        evidence_refs={"described_commit": commit.id},
        agent_name=commit.author[:300],
    ).event(repo)


def report_claim(path: Path, tip: Commit, folder: EvidenceFolder, repo: str) -> ClaimSubmitted:
    """Make the claim that the tests pass, whatever the report shows. Its id depends on the report and the commit."""
    path, home = Path(os.path.realpath(path)), folder
    try:
        home.find(name := home.names(str(path))[0])
    except UncheckableError:
        home, repo, name = EvidenceFolder(path.parent), str(path.parent), path.name
    try:
        if not str(path).isprintable():
            raise UncheckableError("its name is not plain UTF-8 text")
        with home.open(name) as file:
            data, written = file.read(READ_AT_MOST + 1), os.fstat(file.fileno()).st_mtime
        if len(data) > READ_AT_MOST:
            raise UncheckableError(f"it is over {READ_AT_MOST // 10**6} MB")
    except UncheckableError as error:
        why = "there is no such file" if error.exists is False else error
        raise UsageError(f"--report {path}: {why}. Nothing was recorded; name the tests' JUnit report") from None
    run = read_run(decoded(data) or "")
    is_committed = home is folder and folder.git.content(tip.id, name) == data
    evidence = {
        "artifact_paths": [name],
        "test_output_hash": f"sha256:{sha256(data).hexdigest()}",
        "tested_commit": tip.id,
        "failed_tests": [one[:300] for one in run.failed[:_FAILURES_NAMED]],
        "stale_report": _staleness(run, datetime.fromtimestamp(written, UTC), tip, is_committed=is_committed),
    }
    return Submission(
        claim_type="TEST_PASSED",
        description="The tests pass" + (f", with {run.skipped} skipped" if run.skipped else ""),
        evidence_refs={key: value for key, value in evidence.items() if value},
    ).event(repo)


def _staleness(run: JunitRun, written: datetime, tip: Commit, *, is_committed: bool) -> str:
    if is_committed:
        return "the report is part of the last commit, so it was made before it; run the tests again"
    if started := run.started:
        # A time with no zone may be up to 12 hours behind UTC.
        written = min(written, started if started.tzinfo else started.replace(tzinfo=UTC) + timedelta(hours=12))
    is_older = written.timestamp() < tip.time
    return "the report is older than the last commit; run the tests again" if is_older else ""
