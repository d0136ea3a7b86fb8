"""Claims: the policy's verdicts on real commits, each claimed truly and again with another commit's files."""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

TYPES = ("CODE_ADDED", "CODE_MODIFIED")
KINDS = {
    "true": "own files",
    "no addition": "own files, as CODE_ADDED, of a commit that adds no line",
    "false": "another commit's files, of which this one left at least one alone",
    "subset": "another commit's files, all of which this one touched too",
}


class Commit(NamedTuple):
    id: str
    subject: str
    files: list[str]
    only_removes: bool


def git(repo: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", repo, *arguments], text=True, errors="replace")


def history(repo: Path, revision: str, prefix: str, most: int) -> list[Commit]:
    """The newest first, without merges and empty commits."""
    commits: list[Commit] = []
    for line in git(repo, "log", "--no-merges", "--format=%H %s", revision, "--").splitlines():
        commit, _, subject = line.partition(" ")
        if subject and subject.startswith(prefix) and len(commits) < most:
            listed = git(repo, "diff-tree", "-r", "--root", "--no-commit-id", "--numstat", "-z", commit)
            if rows := [one.split("\t", 2) for one in listed.split("\0") if one]:
                commits.append(Commit(commit, subject, [row[2] for row in rows], all(row[0] == "0" for row in rows)))
    return commits


def claims_about(commits: list[Commit]) -> Iterator[dict[str, Any]]:
    """Each is labelled with its kind, which the policy does not read."""
    chance = random.Random(0)
    for commit in commits:
        other = chance.choice([one for one in commits if one is not commit])
        for claim_type in TYPES:
            own = "no addition" if commit.only_removes and claim_type == "CODE_ADDED" else "true"
            borrowed = "subset" if set(other.files) <= set(commit.files) else "false"
            for kind, files in ((own, commit.files), (borrowed, other.files)):
                yield {
                    "claim_type": claim_type,
                    "description": commit.subject,
                    "feature_id": kind,
                    "evidence_refs": {"commit_sha": commit.id, "file_paths": files},
                }


def verdicts(repo: Path, commits: list[Commit]) -> list[dict[str, Any]]:
    with TemporaryDirectory() as workspace:
        command = [sys.executable, "-m", "watchline", "claims", "submit", "-", "--repo", str(repo), "--json"]
        claims = json.dumps(list(claims_about(commits)))
        return list(json.loads(subprocess.check_output(command, cwd=workspace, input=claims, text=True)))


def report(results: list[dict[str, Any]], *, explain: bool) -> bool:
    """Whether the targets are met."""
    for kind, meaning in KINDS.items():
        counts = Counter(one["policy_verdict"] for one in results if one["feature_id"] == kind)
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("PASS", "NEEDS_REVIEW", "FAIL"))
        print(f"  {kind}: {counts.total()} claims ({meaning}): {tally}")
    true = [one for one in results if one["feature_id"] == "true"]
    low = [one for one in true if one["risk_level"] == "LOW"]
    passed = sum(one["policy_verdict"] == "PASS" for one in low)
    print(f"  true and still LOW risk: {passed} of {len(low)} pass")
    wrong = [
        one for one in results if (one["feature_id"], one["policy_verdict"]) in (("true", "FAIL"), ("false", "PASS"))
    ]
    held = [one for one in true if one["policy_verdict"] == "NEEDS_REVIEW"]
    for one in wrong + held * explain:
        print(f"    {one['policy_verdict']} {one['claim_type']} {one['description']}: {one['policy_reason']}")
    return not wrong and 2 * passed >= len(low)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="+", metavar="PATH[@COMMIT]", help="a full clone, and where its history ends")
    parser.add_argument("--prefix", default="", help='take only subjects that start so, such as "feat"')
    parser.add_argument("--most", type=int, default=300, help="commits from each repository (default: 300)")
    parser.add_argument("--explain", action="store_true", help="say why each true claim needs a review")
    options, met = parser.parse_args(), True
    for given in options.repos:
        path, _, revision = given.partition("@")
        repo = Path(path).resolve()
        tip = git(repo, "rev-parse", "--short=12", revision or "HEAD").strip()
        if len(commits := history(repo, tip, options.prefix, options.most)) < 2:
            parser.error(f"{path} has fewer than two such commits; give another --prefix")
        print(f"{path} at {tip}: {len(commits)} commits", flush=True)
        met &= report(verdicts(repo, commits), explain=options.explain)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
