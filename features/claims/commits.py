"""Compares the commits and files that a claim names with what those commits did."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from watchline.features.claims.citations import COMMIT_KEYS, Citations, UncheckableError, row, unchecked
from watchline.features.claims.contribution import Contribution, contribution_of
from watchline.features.claims.events import ClaimType, Reference
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.git import ChangedFile, NoSuchCommitError
from watchline.features.claims.risk import subject_of
from watchline.features.claims.skips import tests_claimed
from watchline.text.plurals import counted

_ABOUT_CHANGES: tuple[ClaimType, ...] = (
    "CODE_ADDED",
    "CODE_MODIFIED",
    "CODE_DELETED",
    "TEST_ADDED",
    "SECURITY_FINDING_RESOLVED",
)
_READ_AT_MOST = 200
# A name that a description writes as code: `name`, name() or a source file's name.
_NAME = re.compile(
    r"`[-.]{0,2}([\w./-]{2,100})(?:\(\))?`|\b(\w{1,100})\(\)"
    r"|(?<![\w-])((?![A-Z]\w+\.js)[\w-]{1,100}\.(?:py|[jt]sx?|go|rs|rb|java|kt|php|cs|cpp|swift|sh|sql))\b"
)

_SAID_TO_BE_NEW = re.compile(
    r"(?i)\b(?:add(?:s|ed)?|creat(?:es?|ed)) (?:(?:an?|the|new|function|method) ){0,3}`?(\w{1,100})\(\)"
)


class _Changes:
    """The changes of the cited commits, by file. A file's content is read only when it is needed."""

    def __init__(self, cited: Citations, folder: EvidenceFolder) -> None:
        self._cited, self._git = cited, folder.git
        self.by_path: defaultdict[str, list[ChangedFile]] = defaultdict(list)
        self.contributions: dict[str, Contribution] = {}
        self.are_known = True

    def add(self, changes: Sequence[ChangedFile]) -> None:
        for change in changes:
            for path in filter(None, (change.path, change.old_path)):
                if change not in (known := self.by_path[_nfc(path)]):
                    known.append(change)

    def under(self, names: Sequence[str]) -> list[str]:
        """The first of these names that is a changed file, or else all changed files in folders with these names."""
        exact = [path for path in map(_nfc, names) if path in self.by_path]
        folders = tuple(f"{_nfc(name)}/" for name in names)
        return exact[:1] or [path for path in self.by_path if path.startswith(folders)]

    def contribution(self, path: str) -> Contribution:
        if path not in self.contributions:
            if self._cited.type == "SECURITY_FINDING_RESOLVED" or len(self.contributions) >= _READ_AT_MOST:
                self.contributions[path] = Contribution("noted", "its content was not read")
            else:
                self.contributions[path] = contribution_of(
                    self._cited.type, self._cited.description, self.by_path[path], self._git
                )
        return self.contributions[path]

    def file_row(self, typed: str, path: str) -> Reference:
        did, contribution = (
            " and ".join(dict.fromkeys(one.action for one in self.by_path[path])),
            self.contribution(path),
        )
        return row("file", typed, contribution.finding, f"the commit {did} it; {contribution.notes}")


def commit_rows(cited: Citations, folder: EvidenceFolder) -> Iterator[Reference]:
    commits, changes = [], _Changes(cited, folder)
    for typed in cited.texts(*COMMIT_KEYS):
        try:
            commits.append(commit := folder.git.commit(typed))
            if cited.type not in _ABOUT_CHANGES:
                yield row("commit", typed, "noted", "it is in the repository")
                continue
            changes.add(made := folder.git.changes(*folder.git.span(commit)))
            yield _commit_row(typed, made)
        except NoSuchCommitError as error:
            changes.are_known = False
            yield row("commit", typed, "contradicts", str(error), False)
        except UncheckableError as error:
            changes.are_known = False
            yield unchecked("commit", typed, error)
    files = list(_file_rows(cited, folder, commits, changes))
    yield from files
    if commits and cited.type in _ABOUT_CHANGES:
        yield from _unnamed_rows(changes, are_meant=not files)
        if changes.are_known and all(one.exists for one in files):
            yield from _whole_rows(cited, changes)


def _nfc(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def _commit_row(typed: str, changes: Sequence[ChangedFile]) -> Reference:
    counts = sorted(Counter(change.action for change in changes).items())
    notes = "files: " + ", ".join(f"{count} {action}" for action, count in counts) if counts else "it changed nothing"
    return row("commit", typed, "noted", notes)


def _file_rows(
    cited: Citations, folder: EvidenceFolder, commits: Sequence[str], changes: _Changes
) -> Iterator[Reference]:
    for typed in cited.texts("file_paths"):
        try:
            if cited.type not in _ABOUT_CHANGES:
                yield _mentioned_file(typed, commits, folder)
            elif commits:
                yield _named_file(typed, folder, commits, changes)
            else:
                folder.names(typed)
                yield row("file", typed, "unchecked", "no commit was read that could show what became of it", None)
        except UncheckableError as error:
            yield unchecked("file", typed, error)


def _named_file(typed: str, folder: EvidenceFolder, commits: Sequence[str], changes: _Changes) -> Reference:
    """The row for one of `file_paths`. A path is tried from the `--repo` folder first, then the repository root."""
    names, nearest = folder.names(typed), folder.nearest(typed)
    if not (paths := changes.under(names)):
        if changes.are_known:
            return row("file", typed, "contradicts", "the commit did not touch it", None)
        return row("file", typed, "unchecked", "what a commit did to it could not be read", None)
    if not changes.under(nearest) and (
        any(map(folder.has, nearest))
        or any(folder.git.has_file(commit, name) for commit in commits for name in nearest)
    ):
        changes.contribution(paths[0])
        # Git prints paths from the repository root, so the claimant may have meant the file there.
        notes = f"as {nearest[0]}, the commit did not touch it; it may mean the one at the top"
        return row("file", typed, "unchecked", notes)
    if paths[0] not in map(_nfc, names):
        for path in paths:
            changes.contribution(path)
        return row("file", typed, "unchecked", "it is a folder, in which the commit changed files; name those")
    return changes.file_row(typed, paths[0])


def _unnamed_rows(changes: _Changes, *, are_meant: bool) -> Iterator[Reference]:
    """Rows for changed files that the claim does not name.

    If it names no file (`are_meant`), they all count as its evidence. The first risky path always gets a row.
    """
    others = [path for path in changes.by_path if path not in changes.contributions]
    shown = []
    if are_meant:
        # Show only one file for each kind of finding: a commit may change thousands.
        shown = list({changes.contribution(path).finding: path for path in reversed(others)}.values())
        yield from (changes.file_row(path, path) for path in shown)
    if (risky := next(filter(subject_of, others), None)) and risky not in shown:
        yield row("file", risky, "noted", "the commit touched it too")


def _whole_rows(cited: Citations, changes: _Changes) -> Iterator[Reference]:
    """Rows about the files together, since a true claim may add to one file and only remove from another."""
    contributions = changes.contributions.values()
    if cited.type in ("CODE_ADDED", "TEST_ADDED", "CODE_DELETED") and not any(one.may_fit for one in contributions):
        lack = "removes" if cited.type == "CODE_DELETED" else "adds"
        yield row("change", "", "contradicts", f"it {lack} no line")
    elif any(one.finding == "supports" for one in contributions):
        yield from _description_rows(cited, changes)


def _description_rows(cited: Citations, changes: _Changes) -> Iterator[Reference]:
    contributions = changes.contributions.values()
    words = {word for text in (*changes.by_path, *(one.code for one in contributions)) for word in _words(text)}
    for name in dict.fromkeys("".join(groups) for groups in _NAME.findall(cited.description)):
        if not words.issuperset(_words(name)):
            yield row("description", name, "unchecked", "it is not in the changed files' names or code")
    if cited.type == "CODE_ADDED":
        added = {word for one in contributions for word in _words(one.added)}
        for name in dict.fromkeys(_SAID_TO_BE_NEW.findall(cited.description)):
            if words.issuperset(_words(name)) and not added.issuperset(_words(name)):
                yield row("description", name, "unchecked", "it is in none of the new lines of code")
    if cited.type == "TEST_ADDED":
        claimed = max(tests_claimed(cited.description) or 0, cited.valid_count("test_count") or 0)
        found = sum(one.tests for one in contributions)
        if claimed > found:
            yield row("change", "", "unchecked", f"it defines {counted(found, 'new test')}, not {claimed}")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _mentioned_file(typed: str, commits: Sequence[str], folder: EvidenceFolder) -> Reference:
    if not any(folder.git.has_file(commit, name) for commit in commits for name in folder.names(typed)):
        folder.find(typed)
    return row("file", typed, "noted", "it exists, which does not show what was done with it")
