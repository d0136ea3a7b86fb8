"""Reads a repository with git's plumbing commands, so that it cannot make git run a program or fetch anything."""

import os
import re
import subprocess
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from threading import Timer
from typing import NamedTuple

from watchline.features.claims.citations import UncheckableError

_SECONDS = 30
_MOST_BYTES = 50_000_000
_LARGEST_BLOB = 5_000_000
_HEX = re.compile(r"[0-9a-f]{4,64}")
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    f"core.attributesFile={os.devnull}",
    "core.fsmonitor=false",
    "core.useReplaceRefs=false",
    "core.commitGraph=false",
    "core.quotePath=false",
    "advice.graftFileDeprecated=false",
    "protocol.allow=never",
)
_ENVIRONMENT = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.devnull,
    "GIT_NO_LAZY_FETCH": "1",
    # An old git ignores GIT_NO_LAZY_FETCH, so also forbid every transport, whatever the repository sets.
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
_DIFF = (
    "diff-tree",
    "-r",
    "-M",
    "-l5000",
    "--no-commit-id",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
)


class NoSuchCommitError(UncheckableError):
    """The commit is missing from a clone that has the whole history."""


class ChangedFile(NamedTuple):
    action: str
    """`added`, `changed`, `deleted` or `renamed`."""
    path: str
    old_path: str
    """Empty unless the file was renamed."""
    old_blob: str
    blob: str
    """`old_blob` is empty for an added file, and `blob` for a deleted one."""
    is_plain: bool
    """Whether it is an ordinary file, not a link or a submodule."""


class Commit(NamedTuple):
    id: str
    parents: list[str]
    """Empty for a root commit, and for the oldest commits of a shallow clone."""
    time: int
    """When it was committed, in seconds since 1970."""
    author: str
    message: str


class Git:
    def __init__(self, top: Path) -> None:
        self._top = top
        self._commits: dict[str, str] = {}

    @cached_property
    def problem(self) -> str:
        """Why the folder cannot be read as a git repository, or empty if it can."""
        try:
            self._ask("rev-parse", "--git-dir")
        except UncheckableError as error:
            return "the folder is not a git repository" if "not a git repository" in str(error) else str(error)
        return ""

    @cached_property
    def is_shallow(self) -> bool:
        return self._ask("rev-parse", "--is-shallow-repository").strip() == "true"

    def commit(self, typed: str) -> str:
        """The commit's full id. Only objects are searched, so a branch with a hex name cannot pass for a commit."""
        if not _HEX.fullmatch(prefix := typed.strip().lower()):
            raise UncheckableError("it is not a commit id; give 4 to 64 hex digits")
        if prefix not in self._commits:
            self._commits[prefix] = self._look_up(prefix)
        return self._commits[prefix]

    def _look_up(self, prefix: str) -> str:
        if self.problem:
            raise UncheckableError(self.problem)
        ids = [one for one in self._ask("rev-parse", f"--disambiguate={prefix}").split() if one.startswith(prefix)]
        kinds = {one: self._ask("cat-file", "-t", one).strip() for one in ids}
        commits = [one for one in ids if kinds[one] == "commit"]
        if len(commits) == 1:
            return commits[0]
        if commits:
            raise UncheckableError(f"it starts the ids of {len(commits)} commits; give more of it")
        if "tag" in kinds.values():
            raise UncheckableError("it is the id of a tag; give that of its commit", exists=True)
        if lack := self._incompleteness():
            raise UncheckableError(f"it is not in this clone, which is {lack}")
        what = f"it is a {kinds[ids[0]]}, not a commit" if ids else "the repository has no such commit"
        raise NoSuchCommitError(what, exists=False)

    def _incompleteness(self) -> str:
        """The way in which this clone is incomplete, such as "shallow", or empty if it has the whole history."""
        if self.is_shallow:
            return "shallow"
        settings = [one.partition("\n") for one in self._ask("config", "--list", "-z").split("\0")]
        if any(re.fullmatch(r"remote\..*\.promisor|extensions\.partialclone", key) for key, _, _ in settings):
            return "partial"
        fetched = [value for key, _, value in settings if re.fullmatch(r"remote\..*\.fetch", key)]
        return "of a single branch" if fetched and not any("*" in one for one in fetched) else ""

    def span(self, commit: str) -> tuple[str, str]:
        """The two revisions whose difference is the commit's work. A merge is compared with its first parent."""
        # Read the object itself: git shows a shallow clone's oldest commit as a root that added every file.
        header = self._ask("cat-file", "commit", commit).partition("\n\n")[0]
        if not (parent := re.match(r"tree \w+\nparent ([0-9a-f]+)\n", header)):
            return "--root", commit
        try:
            self._ask("cat-file", "-e", parent[1])
        except UncheckableError:
            raise UncheckableError("its parent is not in this clone, so what it changed is unknown", True) from None
        return parent[1], commit

    def history(self, revisions: str, at_most: int) -> list[Commit]:
        """The commits in a range, newest first. `A...B` gives only B's side, as a pull request does."""
        options = (f"--max-count={at_most}", "--topo-order", "--encoding=UTF-8", "--right-only")
        form = "--format=%x00%H%x00%P%x00%ct%x00%an <%ae>%x00%B%x00"
        fields = self._ask("rev-list", *options, form, "--end-of-options", revisions, "--").split("\0")
        return [
            Commit(commit, parents.split(), int(time or 0), author, message)
            for commit, parents, time, author, message in (fields[at : at + 5] for at in range(1, len(fields), 6))
        ]

    def has_own_lines(self, merge: str) -> bool:
        """Whether a merge has a change that comes from none of its parents."""
        return b"\n@@@" in self._run((*_DIFF, "--cc", "--text", merge, "--"), _MOST_BYTES)[0]

    def files(self, commit: str) -> list[str]:
        return self._ask("ls-tree", "-r", "-z", "--full-tree", "--name-only", commit).split("\0")[:-1]

    def content(self, commit: str, name: str) -> bytes | None:
        try:
            return self.blob(f"{commit}:{name}")
        except UncheckableError:
            return None

    def changes(self, before: str, after: str) -> list[ChangedFile]:
        listed = self._ask(*_DIFF, "--raw", "--no-abbrev", "-z", before, after, "--")
        fields, found = iter(listed.split("\0")), []
        while header := next(fields):
            old_mode, mode, *ids, status = header.removeprefix(":").split()
            action = {"A": "added", "D": "deleted", "R": "renamed"}.get(status[0], "changed")
            old_path = next(fields) if action == "renamed" else ""
            old_blob, blob = (one if one.strip("0") else "" for one in ids)
            is_plain = {old_mode, mode}.isdisjoint({"120000", "160000"})
            found.append(ChangedFile(action, next(fields), old_path, old_blob, blob, is_plain))
        return found

    def blob(self, blob: str) -> bytes:
        content, cut = self._run(("cat-file", "blob", blob), _LARGEST_BLOB)
        if cut:
            raise UncheckableError(f"it is over {_LARGEST_BLOB // 1_000_000} MB", True)
        return content

    def patch(self, before: str, after: str, limit: int) -> tuple[bytes, bool]:
        """The diff, and whether it was cut. `--text` overrides attributes, which could call any file binary."""
        return self._run((*_DIFF, "-p", "--text", before, after, "--"), limit)

    def has_file(self, commit: str, name: str) -> bool:
        return bool(self._ask("ls-tree", "--full-tree", "--name-only", commit, "--", name))

    def tips(self, branch: str) -> list[str]:
        """The tips of the local branch with this name, and of each remote's."""
        if self.problem:
            raise UncheckableError(self.problem)
        listed = self._ask("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes")
        wanted = re.compile(rf"(refs/(heads/|remotes/([^/]+/)?))?{re.escape(branch.strip())}")
        refs = (line.partition(" ") for line in listed.split("\n") if line)
        return list(dict.fromkeys(tip for tip, _, name in refs if wanted.fullmatch(name)))

    def ahead(self, commit: str, of: str) -> int:
        """The number of commits that are reachable from `commit` but not from `of`."""
        return int(self._ask("rev-list", "--count", commit, f"^{of}", "--"))

    def is_on_a_branch(self, commit: str) -> bool:
        return bool(self._ask("for-each-ref", "--count=1", f"--contains={commit}", "refs/heads", "refs/remotes"))

    def has_copy(self, commit: str, tip: str) -> bool:
        """Whether a rebase, a cherry-pick or a squash brought the commit's work to this tip."""
        if f"={commit}" in self._ask("rev-list", "--cherry-mark", "--right-only", f"{tip}...{commit}", "--").split():
            return True
        touched = {change.path for change in self.changes(*self.span(commit))}
        differing = (path for change in self.changes(commit, tip) for path in (change.path, change.old_path))
        return bool(touched) and touched.isdisjoint(differing)

    def merge_base(self, one: str, other: str) -> str:
        return self._ask("merge-base", one, other).strip()

    def _ask(self, *arguments: str) -> str:
        output, cut = self._run(arguments, _MOST_BYTES)
        if cut:
            raise UncheckableError(f"git's answer is over {_MOST_BYTES // 1_000_000} MB")
        return output.decode(errors="replace")

    def _run(self, arguments: tuple[str, ...], limit: int) -> tuple[bytes, bool]:
        command = ["git", "--no-pager", *(part for one in _SETTINGS for part in ("-c", one)), "-C", str(self._top)]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment = inherited | _ENVIRONMENT | {"GIT_CEILING_DIRECTORIES": str(self._top.parent)}
        with TemporaryFile() as errors:
            try:
                git = subprocess.Popen(
                    [*command, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    env=environment,
                )
            except OSError as error:
                raise UncheckableError(f"git cannot be run ({error.strerror}); install it") from error
            (deadline := Timer(_SECONDS, git.kill)).start()
            try:
                with git:
                    output = git.stdout.read(limit + 1) if git.stdout else b""
                    if len(output) > limit:
                        git.kill()
                        return output[:limit], True
            finally:
                deadline.cancel()
            if git.returncode < 0:
                raise UncheckableError(f"git did not finish in {_SECONDS} s")
            if git.returncode:
                errors.seek(0)
                said = re.findall(r"(?m)^(?:fatal|error): (.*)", errors.read(10_000).decode(errors="replace"))
                raise UncheckableError(f"git cannot read it: {said[0][:200] if said else f'exit {git.returncode}'}")
        return output, False
