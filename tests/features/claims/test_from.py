"""`claims from`: a branch's messages against their diffs, its test report, and the summary."""

import os
import re

import pytest
from lxml import html
from markdown_it import MarkdownIt

from support.repository import Repository, claim, junit
from watchline.features.claims import from_history, summary
from watchline.features.claims.message import description_of, statements_in

CART, TEST = "def total(prices):\n    return sum(prices)\n", "def test_total():\n    assert total([1]) == 1\n"
HOSTILE = "Fixes #12 @team ``` <img src=x> [a](http://b.example) | **c** \x1b[2J ##[error]d"


def results(project, *arguments, expect=0):
    found = project.call("claims", "from", *arguments, "--json", expect=expect).json
    return [(one["description"].partition("\n")[0], one["result"]) for one in found]


@pytest.mark.parametrize(
    ("message", "firm"),
    [
        ("Add a.py, b.py and README", ["a.py", "b.py", "README"]),
        ("feat(cart): add `total()` to src/cart.py and add unit tests", ["src/cart.py", "total", "unit tests"]),
        ("Speed up\n\nIt was slow.\n\n- Removed old.py\n- Adds tests for it.", ["old.py", "tests for"]),
        ("Reword the help (docs only)", ["docs"]),
        ("Tidy\n\nNo code changes.", ["docs"]),
        ("Rename a.py to b.py", ["a.py", "b.py"]),
        ("Fix a typo in guide.md", ["guide.md"]),
        ("Fix a crash in cart.py", []),
        ("Add setup.py support", []),
        ("Add two tests for Parameter in src/core.py", ["two tests for"]),
        ("Add comments about the test cases", []),
        ("Add a link to CONTRIBUTING.md", []),
        ("Remove old.py from the manifest", []),
        ("Add a test script, and run tests only on Linux", []),
        ("Add Python 3.14 to the tests", []),
        ("Allow users to rename and delete main.py", []),
        ("Speed up\n\nA later change will\nadd tests. See https://example.com/a.py\n\nTODO: add tests", []),
        ("Speed up (#12)\n\n* add tests\n\n* docs only", []),
    ],
)
def test_only_plain_words_can_fail_a_commit(message, firm):
    assert [one.name for one in statements_in(message) if one.is_firm and one.name] == firm


def test_a_description_has_no_trailer_or_password():
    message = "Use https://ada:hunter2@example.com/\r\n\r\nWhy.\r\n\r\nCo-authored-by: A <a@example.org>\r\n"
    assert description_of("Tidy \n\n  - add tests\n\nFixes: #1") == "Tidy \n\n  - add tests"
    assert description_of(message) == "Use https://ada:***@example.com/\n\nWhy."


def test_a_branch_is_checked_once_and_its_words_stay_text(inline, monkeypatch):
    repo = Repository(inline.root)
    history = [
        ("Add total() to cart.py", {"cart.py": CART, "README.md": "A"}, "passed"),
        ("Add tests", {"test_cart.py": TEST}, "passed"),
        ("Explain it (docs only)", {"cart.py": f"# Sums.\n{CART}", "README.md": "B"}, "passed"),
        ("Reword it (docs only)", {"cart.py": CART.replace("sum", "max"), "README.md": "C"}, "failed"),
        ("Add more tests", {"README.md": "D"}, "failed"),
        ("Update cart.py", {"README.md": "E"}, "failed"),
        (HOSTILE, {"README.md": "F"}, "not checked"),
    ]
    for message, files, _ in history:
        repo.commit(files, message)
    assert results(inline, "HEAD", expect=3) == [(message, result) for message, _, result in history]
    log = inline.lines()
    again = inline.call("claims", "from", "HEAD", expect=3)
    assert inline.lines() == log
    assert "Recorded 0 claims; 7 recorded before." in again.err
    assert again.out.startswith("## Claims in `HEAD`: 3 failed, 3 passed, 1 not checked\n")
    page = html.fromstring(MarkdownIt().render(again.out))
    assert {one.tag for one in page.iter()} == {"div", "h2", "h3", "p", "ul", "li", "code"}
    assert not re.search(r"[@#<|*]", "".join(page.xpath("//*[not(self::code)]/text()")))
    assert not re.search(r"\x1b|##\[", again.out)
    assert results(inline, "HEAD^!") == [(HOSTILE, "not checked")]
    inline.call("claims", "from", "HEAD^!", "--strict", expect=3)
    monkeypatch.setattr(summary, "MOST_BYTES", 500)
    short = inline.call("claims", "from", "HEAD", expect=3).out
    assert "Update cart.py" in short
    assert short.endswith("Another 4 did not fit here. `--json` lists them all.\n")


@pytest.mark.slow
def test_unusual_commits(inline):
    repo = Repository(inline.root)
    base = repo.commit({"cart.py": CART, "other.py": "x = 1\n"})
    changed = repo.commit({"other.py": "x = 2\n"}, "")
    repo.commit({"other.py": "x = 1\n"}, f'Revert "Add tests"\n\nThis reverts commit {changed}.')
    repo.commit({"a.md": "A"}, f"Revert it again\n\nThis reverts commit {changed}.")
    repo.commit({"a.md": "B"}, "fixup! Add tests")
    repo.commit({"cart.py": None, "basket.py": CART}, "Rename cart.py to basket.py")
    repo.commit({}, "Fix the rounding")
    repo.commit({}, "fix: trigger a release")
    repo.commit({"other.py": "x = 3\n"}, "docs: reword")
    repo.commit({"basket.py": CART.replace("    ", "")}, "Tidy (formatting only)")
    repo.commit({"login.py": CART}, "Add login.py")
    repo.commit({"other.py": "x = 4\n"}, "Add refund()")
    repo.git("checkout", "-qb", "side", base)
    repo.write("message", "Add caf\xe9.md".encode("latin-1"))
    repo.write("café.md", "A")
    repo.git("add", "café.md")
    repo.git("-c", "i18n.commitEncoding=latin1", "commit", "-qF", "message")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "side", "-m", "Merge update-cart.py")
    expected = {
        "(no message)": "not checked",
        'Revert "Add tests"': "passed",
        "Revert it again": "failed",
        "fixup! Add tests": "not checked",
        "Rename cart.py to basket.py": "passed",
        "Fix the rounding": "failed",
        "fix: trigger a release": "not checked",
        "docs: reword": "to review",
        "Tidy (formatting only)": "to review",
        "Add login.py": "to review",
        "Add refund()": "failed",
        "Add café.md": "passed",
        "Merge update-cart.py": "passed",
    }
    assert dict(results(inline, f"{base}..HEAD", expect=3)) == expected
    assert "The passes include 1 merge." in inline.call("claims", "from", "HEAD^!").out
    repo.write("other.py", "x = 5\n")
    repo.git("commit", "-qa", "--amend", "--no-edit")
    assert results(inline, "HEAD^!") == [("Merge update-cart.py", "to review")]
    assert len(results(inline, "side...main~1", expect=3)) == 11


@pytest.mark.slow
def test_only_a_fresh_report_of_a_passing_run_passes(inline, tmp_path):
    repo = Repository(inline.root)
    repo.commit({"kept.xml": junit("")}, "Start")

    def shown(content, expect, path=inline.root / "report.xml", written=None):
        path.write_text(content)
        os.utime(path, written and (written, written))
        return inline.call("claims", "from", "HEAD^!", "--report", path, expect=expect).out

    assert "`report.xml`: JUnit: 1 passed, 1 failed" in (out := shown(junit("", "<failure/>"), 3))
    assert "`t1`: it failed" in out
    for nothing in ("", junit(), junit("<skipped/>"), junit("")[:-9], "<html>"):
        assert ": 1 failed" in shown(nothing, 3)
    assert "older than the last commit" in shown(junit(""), 3, written=1e9)
    assert "older than the last commit" in shown(junit("", attributes='timestamp="2019-12-30T10:00:00"'), 3)
    assert "part of the last commit" in shown(junit(""), 3, inline.root / "kept.xml")
    assert "0 failed, 1 passed" in shown(junit(""), 0)
    assert "pass, with 1 skipped" in shown(junit("", "<skipped/>"), 0, tmp_path / "outside.xml")
    assert "no such file" in inline.call("claims", "from", "HEAD^!", "--report", "gone.xml", expect=2).err


def test_a_range_that_cannot_be_checked_whole_is_refused(inline, tmp_path, monkeypatch):
    def refusal(*arguments):
        return inline.call("claims", "from", *arguments, expect=2).err

    assert "not a git repository" in refusal("HEAD")
    repo = Repository(inline.root)
    tip = [repo.commit({}) for _ in range(2)][-1]
    assert "has no commit" in refusal("HEAD..HEAD")
    assert "Fetch both of its ends" in refusal("mian..HEAD")
    assert "not a range" in refusal("--", "--all")
    shallow = repo.clone(tmp_path / "shallow", "--depth=1").path
    assert all("fetch-depth: 0" in refusal(one, "--repo", shallow) for one in ("HEAD~1..HEAD", "HEAD"))
    monkeypatch.setattr(from_history, "MOST_COMMITS", 1)
    assert "check it in parts" in refusal("HEAD")
    assert not list(inline.root.rglob("events.jsonl"))
    inline.call("claims", "submit", inline.write("claim.json", claim("CODE_ADDED") | {"id": tip}))
    assert "another claim has the id" in refusal("HEAD^!")
