"""The commits and files that a claim names, against what those commits did."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from watchline.consumers.claims.cited import COMMIT_KEYS, Cited, Place, row, unchecked
from watchline.consumers.claims.folder import UncheckableError
from watchline.consumers.claims.git import Change, NoSuchCommitError
from watchline.events.claims import ClaimType, Finding, Reference

_ADDED: dict[str, Finding] = {"added": "supports", "renamed to": "unchecked"}
_CHANGED: dict[str, Finding] = {"changed": "supports", "renamed to": "supports", "renamed from": "supports"}
# What each thing that a commit did to a file means for a claim; any other contradicts it. Git only guesses at
# renames, so one neither proves nor disproves that a file was added or deleted.
_MEANINGS: dict[ClaimType, dict[str, Finding]] = {
    "CODE_ADDED": _ADDED,
    "CODE_MODIFIED": _CHANGED,
    "CODE_DELETED": {"deleted": "supports", "renamed from": "unchecked"},
    "TEST_ADDED": _ADDED | {"changed": "unchecked"},
    "SECURITY_FINDING_RESOLVED": dict.fromkeys([*_CHANGED, "added", "deleted"], "noted"),
}
_TEST_NAME = re.compile(r"(?i:(^|[/_.-])(tests?|specs?|testing|e2e)([/_.-]|\d|$))|[a-z](Tests?|Spec)\.|(^|/)Test[A-Z]")


def commit_rows(cited: Cited, place: Place) -> Iterator[Reference]:
    commits, changes, all_known = [], [], True
    files = cited.texts("file_paths")
    for typed in cited.texts(*COMMIT_KEYS):
        try:
            commits.append(commit := place.git.commit(typed))
            if cited.type not in _MEANINGS:
                yield row("commit", typed, "noted", "it is in the repository")
                continue
            changes += (made := place.git.changes(*place.git.span(commit)))
            yield _commit_row(cited.type, typed, made, stands_alone=not files)
        except NoSuchCommitError as error:
            all_known = False
            yield row("commit", typed, "contradicts", str(error), False)
        except UncheckableError as error:
            all_known = False
            yield unchecked("commit", typed, error)
    for typed in files:
        try:
            if cited.type not in _MEANINGS:
                yield _mentioned_file(typed, commits, place)
            elif commits:
                yield _named_file(cited.type, typed, place, commits, changes, all_known=all_known)
            else:
                place.folder.names(typed)
                yield row("file", typed, "unchecked", "no commit was read that could show what became of it", None)
        except UncheckableError as error:
            yield unchecked("file", typed, error)


def _commit_row(kind: ClaimType, typed: str, changes: Sequence[Change], *, stands_alone: bool) -> Reference:
    counts = sorted(Counter(change.action for change in changes).items())
    notes = "files: " + ", ".join(f"{count} {action}" for action, count in counts) if counts else "it changed nothing"
    as_claimed = any(_meaning(kind, deed, path) == "supports" for deed, path in _deeds(changes))
    return row("commit", typed, "supports" if stands_alone and as_claimed else "noted", notes)


def _deeds(changes: Sequence[Change]) -> Iterator[tuple[str, str]]:
    for change in changes:
        if change.action == "renamed":
            yield from (("renamed from", change.old_path), ("renamed to", change.path))
        else:
            yield change.action, change.path


def _meaning(kind: ClaimType, deed: str, path: str) -> Finding:
    finding = _MEANINGS[kind].get(deed, "contradicts")
    return "noted" if kind == "TEST_ADDED" and finding == "supports" and not _TEST_NAME.search(path) else finding


def _named_file(
    kind: ClaimType, typed: str, place: Place, commits: Sequence[str], changes: Sequence[Change], *, all_known: bool
) -> Reference:
    """A file in the folder given hides the one of that name at the top."""
    names, nearest = place.folder.names(typed), place.folder.nearest(typed)
    either = _changed_file(kind, typed, names, changes, all_known=all_known)
    if names == nearest or not (
        any(map(place.folder.has, nearest))
        or any(path in nearest for _, path in _deeds(changes))
        or any(place.git.has_file(commit, name) for commit in commits for name in nearest)
    ):
        return either
    found = _changed_file(kind, typed, nearest, changes, all_known=all_known)
    if found.finding == "contradicts" and either.finding != "contradicts":
        # Git prints paths from the top, so the claimant may have meant that one.
        return row("file", typed, "unchecked", f"as {nearest[0]}, {found.notes}; it may mean the one at the top")
    return found


def _changed_file(
    kind: ClaimType, typed: str, names: Sequence[str], changes: Sequence[Change], *, all_known: bool
) -> Reference:
    wanted = tuple(f"{unicodedata.normalize('NFC', name)}/" for name in names)
    deeds = [
        (deed, path) for deed, path in _deeds(changes) if f"{unicodedata.normalize('NFC', path)}/".startswith(wanted)
    ]
    findings = {_meaning(kind, deed, path) for deed, path in deeds}
    did = " and ".join(dict.fromkeys(deed.split()[0] for deed, _ in deeds))
    notes = f"the commit {did} it" if did else "the commit did not touch it"
    undone = any(deed == "added" and ("deleted", path) in deeds for deed, path in deeds)
    if undone and kind != "CODE_MODIFIED":
        return row("file", typed, "unchecked", "one commit added it and another deleted it")
    if "supports" in findings and not any(f"{unicodedata.normalize('NFC', path)}/" in wanted for _, path in deeds):
        return row("file", typed, "unchecked", f"it is a folder, in which the commit {did} files; name those")
    if "supports" in findings:
        return row("file", typed, "supports", notes)
    if "noted" in findings:
        return row(
            "file", typed, "noted", notes + (", but it is not named like a test" if kind == "TEST_ADDED" else "")
        )
    if "unchecked" in findings:
        return row("file", typed, "unchecked", f"{notes}, which may or may not be what is claimed")
    if not all_known:
        return row("file", typed, "unchecked", "what a commit did to it could not be read", None)
    return row(
        "file", typed, "contradicts", notes + (", which is not what is claimed" if did else ""), bool(did) or None
    )


def _mentioned_file(typed: str, commits: Sequence[str], place: Place) -> Reference:
    if not any(place.git.has_file(commit, name) for commit in commits for name in place.folder.names(typed)):
        place.folder.find(typed)
    return row("file", typed, "noted", "it exists, which does not show what was done with it")
