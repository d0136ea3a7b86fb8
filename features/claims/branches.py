"""Checks the branches that a claim names, and what the claim says about a pull request between them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from watchline.features.claims.citations import BRANCH_KEYS, COMMIT_KEYS, Citations, UncheckableError, row, unchecked
from watchline.features.claims.events import Reference
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.git import Git
from watchline.text.plurals import counted

_NUMBER_IN_URL = re.compile(r"/(?:pulls?|merge_requests|pull-requests|pullrequest)/([0-9]{1,18})\b")


def branch_rows(cited: Citations, folder: EvidenceFolder) -> Iterator[Reference]:
    git, commits = folder.git, []
    for typed in cited.texts(*COMMIT_KEYS):
        with suppress(UncheckableError):  # `commit_rows` reports the error.
            commits.append(git.commit(typed))
    tips: dict[str, list[str]] = {}
    for key in BRANCH_KEYS:
        for name in cited.texts(key):
            try:
                tips[key] = git.tips(name)
                yield _branch_row(git, name, tips[key], [] if key == "target_branch" else commits)
            except UncheckableError as error:
                yield unchecked("branch", name, error)
    # The branch may have moved since the claim was made, so any cited commit may have been its tip then.
    sources = [*commits, *tips["source_branch"]] if tips.get("source_branch") else []
    pairs = [(source, target) for source in dict.fromkeys(sources) for target in tips.get("target_branch", ())]
    for key in ("commit_count", "files_changed"):
        if (value := cited.value(key)) is not None:
            try:
                yield _difference_row(cited, folder, key, pairs)
            except UncheckableError as error:
                yield unchecked(key, value, error)
    yield from _pull_request_rows(cited)


def _branch_row(git: Git, name: str, tips: Sequence[str], commits: Sequence[str]) -> Reference:
    if not tips:
        raise UncheckableError("this clone has no such branch; it may have been deleted, or not fetched", False)
    if not (absent := [commit for commit in commits if all(git.ahead(commit, tip) for tip in tips)]):
        return row("branch", name, "noted", "the commit is on it" if commits else f"it is at {tips[0][:12]}")
    if git.is_shallow:
        raise UncheckableError(f"this shallow clone does not show {absent[0][:12]} on it", True)
    for commit in absent:
        if git.is_on_a_branch(commit) and not any(git.has_copy(commit, tip) for tip in tips):
            return row("branch", name, "contradicts", f"commit {commit[:12]} is not on it")
    why = f"commit {absent[0][:12]} is not on it, but may have been rebased, amended or squashed"
    raise UncheckableError(why, exists=True)


def _difference_row(cited: Citations, folder: EvidenceFolder, key: str, pairs: Sequence[tuple[str, str]]) -> Reference:
    git, value = folder.git, cited.value(key)
    if not pairs or git.is_shallow:
        raise UncheckableError("it needs a source_branch and a target_branch, in a clone that is not shallow")
    counts = [git.ahead(*pair) for pair in pairs]
    if not all(counts):
        raise UncheckableError("the source is merged into the target, so their difference is gone")
    if key == "commit_count":
        agrees = cited.count(key) in counts
        ahead = f"the source is {counted(counts[0], 'commit')} ahead"
        return row(key, value, "noted" if agrees else "contradicts", ahead, None)
    changes = [git.changes(git.merge_base(source, target), source) for source, target in pairs]
    if isinstance(value, list):
        touched = {path for made in changes for change in made for path in (change.path, change.old_path)}
        absent = [typed for typed in cited.texts(key) if touched.isdisjoint(folder.names(typed))]
        notes = f"the source does not change {absent[0]}" if absent else "the source changes each of them"
        return row(key, value, "contradicts" if absent else "noted", notes, None)
    agrees = cited.count(key) in [len(made) for made in changes]
    note = f"the source changes {counted(len(changes[0]), 'file')}"
    return row(key, value, "noted" if agrees else "contradicts", note, None)


def _pull_request_rows(cited: Citations) -> Iterator[Reference]:
    urls = cited.texts("pr_url", "pr_urls")
    yield from (row("pr_url", url, "noted", "an address is never fetched", None) for url in urls)
    numbers = [found[1] for url in urls if (found := _NUMBER_IN_URL.search(url))]
    for typed in cited.texts("pr_number"):
        number = typed.strip().removeprefix("#")
        if number.isdigit() and numbers and number not in numbers:
            yield row("pr_number", typed, "contradicts", f"the address is that of number {numbers[0]}", None)
        else:
            yield row("pr_number", typed, "noted", "the claimant's word", None)
