"""What the cited commits did inside one file, and whether that supports a claim about code."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from watchline.features.claims.artifacts import decoded
from watchline.features.claims.citations import UncheckableError
from watchline.features.claims.code import Code, code_in, is_stub
from watchline.features.claims.events import ClaimType, Finding
from watchline.features.claims.git import ChangedFile, Git
from watchline.text.plurals import counted

TEST_NAME = re.compile(r"(?i:(^|[/_.-])(tests?|specs?|testing|e2e)([/_.-]|\d|$))|[a-z](Tests?|Spec)\.|(^|/)Test[A-Z]")
_ABOUT_TESTS = re.compile(r"(?i)test|\bspecs?\b|\bcover|\bfixture|\be2e\b|\bmock|\bassert")


class Contribution(NamedTuple):
    finding: Finding
    notes: str
    may_fit: bool = True
    """False if the claim is of an addition and no line was added, or of a deletion and no line was removed."""
    code: str = ""
    """The code in which to look for the names that the description gives."""
    tests: int = 0
    added: str = ""
    """The new lines of code. Set only for a CODE_ADDED claim."""


def contribution_of(kind: ClaimType, description: str, changes: Sequence[ChangedFile], git: Git) -> Contribution:
    """Judge how far the changes to one file, given in any order, support a claim of this kind."""
    olds, news = Counter(one.old_blob for one in changes), Counter(one.blob for one in changes)
    first, last = list(olds - news), list(news - olds)
    if not first and any(one.old_blob != one.blob for one in changes):
        return Contribution("unchecked", "another commit undid that")
    path = changes[0].path
    try:
        if any(not one.is_plain for one in changes):
            return Contribution("noted", "it is a link or a submodule")
        texts = {blob: decoded(git.blob(blob)) if blob else "" for blob in olds | news}
        readable = {blob: text for blob, text in texts.items() if text is not None}
        if len(readable) < len(texts):
            return Contribution("noted", "it is not text")
        if not any(_may_fit(kind, one, readable[one.old_blob], readable[one.blob]) for one in changes):
            verb = "removed" if kind == "CODE_DELETED" else "added"
            return Contribution("noted", f"no line was {verb}", may_fit=False)
        if not first:
            return Contribution("noted", "its content is the same")
        # If uncited commits changed the file between the cited ones, each cited change is judged by itself.
        spans = [(first[0], last[0])] if len(first) == 1 else [(one.old_blob, one.blob) for one in changes]
        contributions = [_compare(kind, path, readable[old], readable[new], is_kept=bool(new)) for old, new in spans]
    except UncheckableError as error:
        return Contribution("noted", f"its content is unknown ({error})")
    best = min(contributions, key=lambda one: ("unchecked", "supports", "noted").index(one.finding))
    contribution = best._replace(
        code="\n".join(one.code for one in contributions),
        tests=sum(one.tests for one in contributions),
        added="\n".join(one.added for one in contributions),
    )
    is_unclaimed_test = kind != "TEST_ADDED" and TEST_NAME.search(path) and not _ABOUT_TESTS.search(description)
    if contribution.finding == "supports" and is_unclaimed_test:
        return contribution._replace(finding="noted", notes="it is a test file")
    return contribution


def _may_fit(kind: ClaimType, change: ChangedFile, old: str, new: str) -> bool:
    # Git only guesses at renames, and an added or deleted file may be empty, so neither disproves the claim.
    if kind == "CODE_MODIFIED" or change.action in ("renamed", "deleted" if kind == "CODE_DELETED" else "added"):
        return True
    fewer, more = (old, new) if kind == "CODE_DELETED" else (new, old)
    remaining = iter(more.splitlines())
    return not all(line in remaining for line in fewer.splitlines())


def _compare(kind: ClaimType, path: str, before: str, after: str, *, is_kept: bool) -> Contribution:
    old, new = code_in(path, before), code_in(path, after)
    if old is None and new is None:
        return Contribution("noted", "it is not source code")
    old, new = old or Code(), new or Code()
    both = "\n".join((*old.lines, *new.lines))
    if kind == "CODE_DELETED":
        if Counter(old.words) - Counter(new.words):
            return Contribution("supports", "code was removed", code=both)
        return Contribution("noted", "no code was removed")
    known = Counter(old.lines)
    added, has_to_do = list((Counter(new.lines) - known).elements()), new.to_dos > old.to_dos
    # Only a pure addition can be a stub. If a signature or an import was edited, the body already exists.
    only_grew = not known - Counter(new.lines)
    if (added or has_to_do) and only_grew and is_stub(added, has_to_do=has_to_do, are_alone=not old.lines):
        return Contribution("unchecked" if has_to_do else "noted", "all that is new is a TODO or a stub")
    if kind == "TEST_ADDED":
        return _tests_added(path, old, new)
    if kind == "CODE_ADDED":
        if not Counter(new.words) - Counter(old.words):
            return Contribution("noted", "no code was added")
        return Contribution("supports", "it has new code", code="\n".join(new.lines), added="\n".join(added))
    if old.words == new.words:
        return Contribution("noted", "its code is the same", code=both)
    if not is_kept:
        return Contribution("noted", "none of it is left", code=both)
    return Contribution("supports", "its code differs", code=both)


def _tests_added(path: str, old: Code, new: Code) -> Contribution:
    code, tests = "\n".join(new.lines), new.tests - old.tests
    if new.skips > old.skips:
        return Contribution("unchecked", "a test was marked as skipped", code=code)
    # Rust keeps tests beside the code.
    if tests <= 0 or not (TEST_NAME.search(path) or path.endswith(".rs")):
        return Contribution("noted", "it is not named like a test" if tests > 0 else "it has no new test", code=code)
    return Contribution("supports", f"it has {counted(tests, 'new test')}", code=code, tests=tests)
