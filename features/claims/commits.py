"""The commits and files that a claim names, against what those commits did."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from watchline.features.claims.cited import COMMIT_KEYS, Cited, EvidenceFolder, row, unchecked
from watchline.features.claims.contribution import Contribution, work_in
from watchline.features.claims.events import ClaimType, Reference
from watchline.features.claims.folder import UncheckableError
from watchline.features.claims.git import FileChange, NoSuchCommitError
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
# What a description spells as code: `name`, name() or a source file's name.
_NAME = re.compile(
    r"`[-.]{0,2}([\w./-]{2,100})(?:\(\))?`|\b(\w{1,100})\(\)"
    r"|(?<![\w-])((?![A-Z]\w+\.js)[\w-]{1,100}\.(?:py|[jt]sx?|go|rs|rb|java|kt|php|cs|cpp|swift|sh|sql))\b"
)

_SAID_TO_BE_NEW = re.compile(
    r"(?i)\b(?:add(?:s|ed)?|creat(?:es?|ed)) (?:(?:an?|the|new|function|method) ){0,3}`?(\w{1,100})\(\)"
)


class _Changes:
    """All that the cited commits did, by file. A file's content is read only once it is asked about."""

    def __init__(self, cited: Cited, place: EvidenceFolder) -> None:
        self._cited, self._git = cited, place.git
        self.by_path: defaultdict[str, list[FileChange]] = defaultdict(list)
        self.works: dict[str, Contribution] = {}
        self.are_known = True

    def add(self, changes: Sequence[FileChange]) -> None:
        for change in changes:
            for path in filter(None, (change.path, change.old_path)):
                if change not in (known := self.by_path[_plain(path)]):
                    known.append(change)

    def under(self, names: Sequence[str]) -> list[str]:
        """The changed files that have one of these names, or else are in a folder that has."""
        exact = [path for path in map(_plain, names) if path in self.by_path]
        folders = tuple(f"{_plain(name)}/" for name in names)
        return exact[:1] or [path for path in self.by_path if path.startswith(folders)]

    def work(self, path: str) -> Contribution:
        if path not in self.works:
            if self._cited.type == "SECURITY_FINDING_RESOLVED" or len(self.works) >= _READ_AT_MOST:
                self.works[path] = Contribution("noted", "its content was not read")
            else:
                self.works[path] = work_in(self._cited.type, self._cited.description, self.by_path[path], self._git)
        return self.works[path]

    def file_row(self, typed: str, path: str) -> Reference:
        did, work = " and ".join(dict.fromkeys(one.action for one in self.by_path[path])), self.work(path)
        return row("file", typed, work.finding, f"the commit {did} it; {work.notes}")


def commit_rows(cited: Cited, place: EvidenceFolder) -> Iterator[Reference]:
    commits, changes = [], _Changes(cited, place)
    for typed in cited.texts(*COMMIT_KEYS):
        try:
            commits.append(commit := place.git.commit(typed))
            if cited.type not in _ABOUT_CHANGES:
                yield row("commit", typed, "noted", "it is in the repository")
                continue
            changes.add(made := place.git.changes(*place.git.span(commit)))
            yield _commit_row(typed, made)
        except NoSuchCommitError as error:
            changes.are_known = False
            yield row("commit", typed, "contradicts", str(error), False)
        except UncheckableError as error:
            changes.are_known = False
            yield unchecked("commit", typed, error)
    files = list(_file_rows(cited, place, commits, changes))
    yield from files
    if commits and cited.type in _ABOUT_CHANGES:
        yield from _unnamed_rows(changes, are_meant=not files)
        if changes.are_known and (not files or all(one.exists for one in files)):
            yield from _whole_rows(cited, changes)


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def _commit_row(typed: str, changes: Sequence[FileChange]) -> Reference:
    counts = sorted(Counter(change.action for change in changes).items())
    notes = "files: " + ", ".join(f"{count} {action}" for action, count in counts) if counts else "it changed nothing"
    return row("commit", typed, "noted", notes)


def _file_rows(cited: Cited, place: EvidenceFolder, commits: Sequence[str], changes: _Changes) -> Iterator[Reference]:
    for typed in cited.texts("file_paths"):
        try:
            if cited.type not in _ABOUT_CHANGES:
                yield _mentioned_file(typed, commits, place)
            elif commits:
                yield _named_file(typed, place, commits, changes)
            else:
                place.folder.names(typed)
                yield row("file", typed, "unchecked", "no commit was read that could show what became of it", None)
        except UncheckableError as error:
            yield unchecked("file", typed, error)


def _named_file(typed: str, place: EvidenceFolder, commits: Sequence[str], changes: _Changes) -> Reference:
    """A file in the folder given hides the one of that name at the top."""
    names, nearest = place.folder.names(typed), place.folder.nearest(typed)
    if not (paths := changes.under(names)):
        if changes.are_known:
            return row("file", typed, "contradicts", "the commit did not touch it", None)
        return row("file", typed, "unchecked", "what a commit did to it could not be read", None)
    if not changes.under(nearest) and (
        any(map(place.folder.has, nearest))
        or any(place.git.has_file(commit, name) for commit in commits for name in nearest)
    ):
        changes.work(paths[0])
        # Git prints paths from the top, so the claimant may have meant that one.
        notes = f"as {nearest[0]}, the commit did not touch it; it may mean the one at the top"
        return row("file", typed, "unchecked", notes)
    if paths[0] not in map(_plain, names):
        for path in paths:
            changes.work(path)
        return row("file", typed, "unchecked", "it is a folder, in which the commit changed files; name those")
    return changes.file_row(typed, paths[0])


def _unnamed_rows(changes: _Changes, *, are_meant: bool) -> Iterator[Reference]:
    """A claim that names no file is about them all. One that leaves a file out does not lower its risk by that."""
    others = [path for path in changes.by_path if path not in changes.works]
    shown = []
    if are_meant:
        # One file for each finding: a commit may have thousands.
        shown = list({changes.work(path).finding: path for path in reversed(others)}.values())
        yield from (changes.file_row(path, path) for path in shown)
    if (risky := next(filter(subject_of, others), None)) and risky not in shown:
        yield row("file", risky, "noted", "the commit touched it too")


def _whole_rows(cited: Cited, changes: _Changes) -> Iterator[Reference]:
    """What holds of the files together, since true work may add to one file and only take from another."""
    works = changes.works.values()
    if cited.type in ("CODE_ADDED", "TEST_ADDED", "CODE_DELETED") and not any(one.may_fit for one in works):
        lack = "removes" if cited.type == "CODE_DELETED" else "adds"
        yield row("change", "", "contradicts", f"it {lack} no line")
    elif any(one.finding == "supports" for one in works):
        yield from _description_rows(cited, changes)


def _description_rows(cited: Cited, changes: _Changes) -> Iterator[Reference]:
    works = changes.works.values()
    words = {word for text in (*changes.by_path, *(one.code for one in works)) for word in _words(text)}
    for name in dict.fromkeys("".join(groups) for groups in _NAME.findall(cited.description)):
        if not words.issuperset(_words(name)):
            yield row("description", name, "unchecked", "it is not in the changed files' names or code")
    if cited.type == "CODE_ADDED":
        added = {word for one in works for word in _words(one.added)}
        for name in dict.fromkeys(_SAID_TO_BE_NEW.findall(cited.description)):
            if words.issuperset(_words(name)) and not added.issuperset(_words(name)):
                yield row("description", name, "unchecked", "it is in none of the new lines of code")
    if cited.type == "TEST_ADDED":
        claimed, found = tests_claimed(cited.description) or 0, sum(one.tests for one in works)
        with suppress(UncheckableError):  # The count has a row of its own, which says what is wrong with it.
            claimed = max(claimed, cited.count("test_count") or 0)
        if claimed > found:
            yield row("change", "", "unchecked", f"it defines {counted(found, 'new test')}, not {claimed}")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _mentioned_file(typed: str, commits: Sequence[str], place: EvidenceFolder) -> Reference:
    if not any(place.git.has_file(commit, name) for commit in commits for name in place.folder.names(typed)):
        place.folder.find(typed)
    return row("file", typed, "noted", "it exists, which does not show what was done with it")
