"""Compares a commit's message with its diff. Merely existing, or changing code, does not make a commit pass."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import basename

from watchline.features.claims.artifacts import decoded
from watchline.features.claims.citations import Citations, UncheckableError, row, unchecked
from watchline.features.claims.code import code_in
from watchline.features.claims.contribution import TEST_NAME, contribution_of
from watchline.features.claims.events import Finding, Reference
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.git import ChangedFile, Commit, Git
from watchline.features.claims.message import Statement, description_of, statements_in
from watchline.features.claims.risk import subject_of
from watchline.features.claims.skips import tests_claimed
from watchline.text.plurals import counted

_READ_AT_MOST = 200
_STATEMENTS_AT_MOST = 100
_PATCH_BYTES = 5_000_000
_DOCUMENT = re.compile(
    r"(?i)^(?:docs?|documentation|examples?)/|^(?:mkdocs|\.readthedocs)\.ya?ml$|\.(?:mdx?|rst|adoc|png|jpe?g|gif|svg)$"
    r"|(?:^|/)(?:readme|changelog|changes|news|licen[cs]e|authors|contributing)(?:\.txt)?$"
)
_MAY_BE_DOCUMENT = re.compile(r"(?i)/(?:docs?|documentation|examples?)/")
_TEST_SETUP = re.compile(r"(?i)conftest|fixture|snapshot|__tests__|__mocks__|testdata|(?:vitest|jest|pytest)\.")
_RUNS_TESTS = re.compile(r"(?i)\.(?:ya?ml|ini|toml|cfg|json)$|makefile|jenkinsfile|noxfile")
_OTHER_NAMES = {"changelog": ("changes", "news", "history", "release", ".changeset")}


def message_rows(cited: Citations, folder: EvidenceFolder) -> Iterator[Reference]:
    for typed in cited.texts("described_commit") if cited.type == "CODE_MODIFIED" else ():
        try:
            commit = folder.git.commit(typed)
            [found] = folder.git.history(f"{commit}^!", 1)
            if (description := description_of(found.message)) != cited.description:
                yield row("message", "", "unchecked", "the description is not the commit's message")
            if len(found.parents) > 1:
                yield _merge_row(folder.git, commit)
            else:
                yield from Diff(folder.git, found).rows(description)
        except UncheckableError as error:
            yield unchecked("commit", typed, error)


def _merge_row(git: Git, commit: str) -> Reference:
    if git.has_own_lines(commit):
        return row("merge", "", "unchecked", "it is a merge with changes of its own, such as a resolved conflict")
    return row("merge", "", "supports", "it is a merge, and adds no line of its own")


class Diff:
    """What a commit that is not a merge changed."""

    def __init__(self, git: Git, commit: Commit) -> None:
        self._git, self._commit = git, commit.id
        self._span = (commit.parents[0], commit.id) if commit.parents else git.span(commit.id)
        self._changes = git.changes(*self._span)
        self._paths = [path for one in self._changes for path in (one.path, one.old_path) if path]

    def rows(self, description: str) -> Iterator[Reference]:
        if risky := next(filter(subject_of, self._paths), None):
            yield row("file", risky, "noted", "the commit touched it")
        if re.match(r"(?:fixup|squash|amend)! ", description):
            yield row("message", "", "noted", "it is a fixup, whose message is about another commit")
        elif re.match(r'(?i)revert\b|reapply "', description):
            yield self._revert_row(re.findall(r"This reverts commit ([0-9a-f]{7,64})\b", description))
        else:
            said = statements_in(description)
            found = list(dict.fromkeys(filter(None, map(self._row, said[:_STATEMENTS_AT_MOST]))))
            yield from found or [row("message", "", "noted", "it says nothing that a rule can check")]
            if said[_STATEMENTS_AT_MOST:]:
                yield row("message", "", "unchecked", f"only its first {_STATEMENTS_AT_MOST} statements were read")

    def _row(self, said: Statement) -> Reference | None:
        against: Finding = "contradicts" if said.is_firm else "unchecked"
        match said.kind:
            case "file":
                return self._file_row(said, against)
            case "function":
                return self._function_row(said, against)
            case "tests":
                return self._tests_row(said, against)
            case "only" | "type":
                return self._only_row(said, against)
        return None if self._changes else row("message", "", against, "it tells of a change, but the commit is empty")

    def _file_row(self, said: Statement, against: Finding) -> Reference | None:
        name = _folded(said.name).removeprefix("./")
        if touched := [one for one in self._changes if _is_named(one.path, name) or _is_named(one.old_path, name)]:
            action = {"add": "added", "remove": "deleted"}.get(said.verb) if "." in name else None
            change = next((one for one in touched if one.action in (action, "renamed")), touched[0])
            if action and change.action not in (action, "renamed"):
                notes = f"the message says that it was {action}, but the commit {change.action} it"
                return row("file", said.name, "unchecked" if change.action == "changed" else against, notes)
            return row("file", said.name, "supports", f"the commit {change.action} it")
        if not said.verb:
            return None
        if not any(_is_named(path, name) for path in self._git.files(self._commit)):
            # The name may be that of a library, such as chart.js, or of a file that the program writes.
            is_ours = "/" in name or not re.search(r"^[^.]*$|\.(?:js|json|toml|ya?ml|cfg|ini|lock|txt|xml)$", name)
            if not is_ours:
                return None
        # A slip in the folder or the extension does not make the message false.
        if any(_is_named(path, basename(name).partition(".")[0]) for path in self._paths):
            return row("file", said.name, "unchecked", "the commit touched only a file with a similar name")
        return row("file", said.name, against, "the message names it, but the commit did not touch it")

    def _function_row(self, said: Statement, against: Finding) -> Reference:
        patch, is_cut = self._git.patch(*self._span, _PATCH_BYTES)
        text, name = patch.decode(errors="replace"), f"{said.name}()"
        sign, lines = ("\\+", "new") if said.verb == "add" else ("-", "removed")
        if re.search(rf"(?m)^{sign}(?!{sign}{sign} ).*\b{said.name}\b", text):
            return row("function", name, "supports", f"a {lines} line has that name")
        finding = "unchecked" if is_cut or said.name.lower() in text.lower() else against
        return row("function", name, finding, f"no {lines} line has that name")

    def _tests_row(self, said: Statement, against: Finding) -> Reference:
        changes = sorted(self._changes, key=lambda one: not _is_test(one.path))
        read = [(one, contribution_of("TEST_ADDED", "", [one], self._git)) for one in changes[:_READ_AT_MOST]]
        found = sum(made.tests for _, made in read)
        if doubt := next((one.path for one, made in read if made.finding == "unchecked" and _is_test(one.path)), None):
            return row("tests", doubt, "unchecked", "it gained a skipped test, a stub or a TODO")
        if found:
            claimed = tests_claimed(said.name) or 0
            notes = f"the commit defines {counted(found, 'new test')}"
            if claimed > found:
                return row("tests", "", "unchecked", f"{notes}, not {claimed}")
            return row("tests", "", "supports", notes)
        # A new case of a parametrised test, a doctest, or a new job in CI is a test too.
        may_be = len(changes) > _READ_AT_MOST or any(
            made.may_fit and (_is_test(one.path) or _RUNS_TESTS.search(one.path) or _has_tests(self._text(one.blob)))
            for one, made in read
        )
        if may_be:
            return row("tests", "", "unchecked", "the message says that tests were added, but none is newly defined")
        return row("tests", "", against, "the message says that tests were added, but no test file gained a line")

    def _only_row(self, said: Statement, against: Finding) -> Reference:
        is_docs = said.name == "docs"
        kind = ("" if is_docs else "tests, ") + "documents, examples, comments or layout"
        promise = f"the message {'says' if said.kind == 'only' else 'implies'} that only {said.name} change"
        others = [
            one
            for one in self._changes
            if not all(_DOCUMENT.search(path) or (not is_docs and _is_test(path)) for path in _paths_of(one))
        ]
        verdicts = [(one.path, self._has_other_code(one)) for one in others[:_READ_AT_MOST]]
        # Rust keeps tests beside the code.
        if path := next((path for path, differs in verdicts if differs and (is_docs or path[-3:] != ".rs")), None):
            return row("file", path, against, f"{promise}, but its code changed")
        if path := next((path for path, differs in verdicts if differs is not False), None):
            return row("file", path, "unchecked", f"{promise}, but it changed too")
        if not self._changes or others[_READ_AT_MOST:]:
            return row("message", "", "unchecked", f"{promise}, but it changes {counted(len(others), 'other file')}")
        if not is_docs and not any(map(_is_test, self._paths)):
            return row("message", "", "unchecked", f"{promise}, but no test file changed")
        return row("message", "", "supports", f"only {kind} changed")

    def _has_other_code(self, change: ChangedFile) -> bool | None:
        """Whether the change altered the file's code.

        None if that is unclear: the file is not known to be code, or was moved, made executable or indented.
        """
        texts = self._text(change.old_blob), self._text(change.blob)
        try:
            old, new = (code_in(change.path, text) for text in texts)
        except UncheckableError:
            return None
        if old is None or new is None or not (old.lines or new.lines) or _MAY_BE_DOCUMENT.search(change.path):
            return None
        if old.words != new.words:
            return True
        before, after = (Counter(text.splitlines()) for text in texts)
        shifted = {one.strip() for one in before - after} & {one.strip() for one in after - before} & set(new.lines)
        return None if change.old_path or before == after or (shifted and change.path.endswith(".py")) else False

    def _text(self, blob: str) -> str:
        try:
            return decoded(self._git.blob(blob)) or "" if blob else ""
        except UncheckableError:
            return ""

    def _revert_row(self, named: Sequence[str]) -> Reference:
        try:
            undone = [
                one for typed in named[:20] for one in self._git.changes(*self._git.span(self._git.commit(typed)))
            ]
        except UncheckableError:
            undone = []  # A rebase gives the reverted commit another id.
        if not undone:
            return row("revert", "", "noted", "it is a revert, but names no commit of this clone")
        before = {(one.old_path or one.path, one.blob, one.old_blob) for one in undone}
        if before == {(one.path, one.old_blob, one.blob) for one in self._changes}:
            return row("revert", named[0][:12], "supports", "the commit undoes it exactly")
        paths = {path for one in undone for path in _paths_of(one)}
        if paths.isdisjoint(self._paths) and paths <= set(self._git.files(self._commit)):
            return row("revert", named[0][:12], "contradicts", "the commit touches none of its files")
        return row("revert", named[0][:12], "unchecked", "the commit does not restore its files exactly")


def _paths_of(change: ChangedFile) -> list[str]:
    return [path for path in (change.path, change.old_path) if path]


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


def _is_named(path: str, name: str) -> bool:
    """Whether `name` refers to this path. People leave out the folders, and the extension of a README."""
    path = f"/{_folded(path)}"
    if "." in basename(name):
        return path.endswith(f"/{name}")
    return any(f"/{one}" in path for one in (name, *_OTHER_NAMES.get(name, ())))


def _is_test(path: str) -> bool:
    return bool(TEST_NAME.search(path) or _TEST_SETUP.search(path))


def _has_tests(text: str) -> bool:
    return bool(re.search(r"(?m)^\s*(?:>>> |#\[cfg\(test|#\[test|(?:async )?def test|test \"|unittest\b)", text))
