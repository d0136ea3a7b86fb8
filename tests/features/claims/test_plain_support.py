"""Only a real contradiction fails a claim, and only what the evidence plainly supports passes."""

import json

import pytest

from support.repository import Repository, claim, junit
from watchline.events.envelope import Event
from watchline.features.claims.evidence import evidence_table
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.policy import check
from watchline.features.claims.risk import subject_of
from watchline.features.claims.submission import Submission

PASS, FAIL, REVIEW = "PASS", "FAIL", "NEEDS_REVIEW"
ADD = "def add(a, b):\n    return a + b\n"
SUB = "def sub(a, b):\n    return a - b\n"
TEST = "def test_add():\n    assert add(1, 1) == 2\n"
MORE = "def test_sub():\n    assert sub(1, 1) == 0\n"
BASE = {"m.py": ADD, "two.py": SUB + ADD, "README.md": "Sums\n", "test_m.py": TEST, "a.c": "/*\n one\n*/\nint a;\n"}


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


def verdict(repo, kind, description="Did it", **evidence):
    submitted = Submission.model_validate(claim(kind, description, **evidence)).event(".")
    return check(Event(1, "", submitted, b""), evidence_table(submitted, EvidenceFolder(repo.path))).verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "as_added", "as_modified"),
    [
        ({"m.py": ADD + SUB}, PASS, PASS),
        ({"new.py": "x = 1\n"}, PASS, PASS),
        ({"new.py": "x = 1\n", "two.py": SUB, "README.md": "More\n", "__init__.py": "", "a.png": b"\0"}, PASS, PASS),
        ({"run": "#!/bin/sh\necho hello\n"}, PASS, PASS),
        ({"a.c": BASE["a.c"] + "#define B 2\n"}, PASS, PASS),
        ({"m.py": ADD.replace("b):", "b=0):")}, PASS, PASS),
        ({"two.py": SUB}, FAIL, PASS),
        ({"m.py": None}, FAIL, REVIEW),
        ({"m.py": None, "moved.py": ADD}, REVIEW, REVIEW),
        ({"two.py": None, "moved.py": SUB + ADD + "x = 1\n"}, PASS, PASS),
        ({"new.py": "# TODO\n"}, REVIEW, REVIEW),
        ({"new.py": "# TODO\n", "m.py": ADD + SUB}, REVIEW, REVIEW),
        ({"new.py": ""}, REVIEW, REVIEW),
        ({"new.py": "import os\n"}, REVIEW, REVIEW),
        ({"m.py": "import os\n" + ADD}, PASS, PASS),
        ({"m.py": ADD + "class Cache:\n    pass\n"}, REVIEW, REVIEW),
        ({"new.py": "def get(\n    a,\n    b,\n):\n    raise NotImplementedError\n"}, REVIEW, REVIEW),
        ({"new.py": "def get(\n    a,\n    b,\n):\n    return a[b]\n"}, PASS, PASS),
        ({"new.py": "def get():\n    # todo: write\n    return []\n"}, REVIEW, REVIEW),
        ({"new.ts": "// TODO\nexport {};\n"}, REVIEW, REVIEW),
        ({"A.java": "class A {\nint f() {\nthrow new UnsupportedOperationException();\n}\n}\n"}, REVIEW, REVIEW),
        ({"go.mod": "module shop\n", "a.json5": "{a: 1}\n"}, REVIEW, REVIEW),
        ({"new.py": '"""Exports.\n\nrows = all()\n"""\n'}, REVIEW, REVIEW),
        ({"new.py": "import csv\n\ndef export(rows):\n    raise NotImplementedError\n"}, REVIEW, REVIEW),
        ({"new.py": "class Exporter:\n    # TODO\n    pass\n"}, REVIEW, REVIEW),
        ({"new.ts": "export function save(a: Row) {\n  throw new Error('not implemented');\n}\n"}, REVIEW, REVIEW),
        ({"new.go": "package main\n\n// Later\n"}, REVIEW, REVIEW),
        ({"A.java": "public class A {\n  public int size() {\n    // TODO\n  }\n}\n"}, REVIEW, REVIEW),
        ({"m.py": ADD.replace("+ b", "+ b  # the sum") + "\n\n"}, REVIEW, REVIEW),
        ({"m.py": ADD.replace("a + b", "a+b")}, REVIEW, REVIEW),
        ({"a.c": BASE["a.c"].replace("one", "one\n int b;")}, REVIEW, REVIEW),
        ({"README.md": "```python\nx = 1\n```\n", "notes.txt": "x\n", "docs/a.html": "<p>x"}, REVIEW, REVIEW),
        ({"package.json": '{"version": "2"}\n'}, REVIEW, REVIEW),
        ({"new.py": b"\0\x01"}, REVIEW, REVIEW),
        ({"test_m.py": TEST + MORE}, REVIEW, REVIEW),
    ],
)
def test_what_a_change_shows_about_code(repo, files, as_added, as_modified):
    repo.commit(BASE)
    commit = repo.commit(files)
    for named in (list(files), []):
        found = [verdict(repo, kind, commit_sha=commit, file_paths=named) for kind in ("CODE_ADDED", "CODE_MODIFIED")]
        assert found == [as_added, as_modified]


def test_a_mode_or_a_link_is_no_code_and_neither_is_work_that_was_taken_back(repo):
    repo.commit(BASE)
    (repo.path / "m.py").chmod(0o755)
    (repo.path / "link.py").symlink_to("two.py")
    repo.git("add", "-A")
    commit = repo.commit({})
    assert verdict(repo, "CODE_MODIFIED", commit_sha=commit) == REVIEW
    assert verdict(repo, "CODE_ADDED", commit_sha=commit, file_paths=["m.py"]) == FAIL
    added = repo.commit({"m.py": ADD + SUB})
    undone = repo.commit({"m.py": ADD})
    assert verdict(repo, "CODE_MODIFIED", commit_hashes=[added, undone]) == REVIEW
    assert verdict(repo, "CODE_ADDED", commit_hashes=[undone, added], file_paths=["m.py"]) == REVIEW
    assert verdict(repo, "CODE_DELETED", commit_sha=undone, file_paths=["m.py"]) == REVIEW
    assert verdict(repo, "CODE_DELETED", commit_sha=added, file_paths=["m.py"]) == FAIL


def test_what_the_description_names_must_be_there(repo):
    repo.commit(BASE)
    evidence = {"commit_sha": repo.commit({"m.py": f"{ADD}{SUB}# mul\n"}), "file_paths": ["m.py"]}
    assert verdict(repo, "CODE_ADDED", "Added sub() to m.py, for Node.js", **evidence) == PASS
    for description in ("Added mul() to m.py", "Added sub() to two.py", "Added `div`", "Added sub(); tests pass"):
        assert verdict(repo, "CODE_ADDED", description, **evidence) == REVIEW
    assert verdict(repo, "CODE_ADDED", "Added add() to m.py", **evidence) == REVIEW
    assert verdict(repo, "CODE_ADDED", "Added sub() beside add()", **evidence) == PASS


@pytest.mark.parametrize(
    ("files", "description", "expected"),
    [
        ({"test_m.py": TEST + MORE}, "Added a test", PASS),
        ({"m.test.js": "it('adds', () => {\n  expect(add(1, 1)).toBe(2);\n});\n"}, "Added a test", PASS),
        ({"lib.rs": "#[test]\nfn adds() {\n    assert_eq!(add(1, 1), 2);\n}\n"}, "Added a test", PASS),
        ({"test_m.py": TEST + MORE}, "Added 12 unit tests", REVIEW),
        ({"test_m.py": f"{TEST}@pytest.mark.skip\n{MORE}"}, "Added a test", REVIEW),
        ({"test_n.py": "# def test_sub():\nHELP = 1\n"}, "Added a test", REVIEW),
        ({"test_n.py": "def test_sub():\n    pass\n"}, "Added a test", REVIEW),
        ({"m.test.js": "it('adds', () => {});\n"}, "Added a test", REVIEW),
        ({"tests/README.md": MORE}, "Added a test", REVIEW),
        ({"test_m.py": None}, "Added a test", FAIL),
    ],
)
def test_an_added_test_is_a_test(repo, files, description, expected):
    repo.commit(BASE)
    assert verdict(repo, "TEST_ADDED", description, commit_sha=repo.commit(files), file_paths=list(files)) == expected


RUNS = {
    "junit": lambda passed, skipped: junit(*[""] * passed, *["<skipped/>"] * skipped),
    "attributes": lambda passed, skipped: f'<testsuite tests="{passed + skipped}" skipped="{skipped}"/>',
    "pytest": "== {} passed, {} skipped in 1s ==".format,
    "jest": "Test Suites: 1 passed, 1 total\nTests: {1} skipped, {0} passed".format,
    "mocha": "  {} passing (3ms)\n  {} pending".format,
    "cargo": "test result: ok. {} passed; 0 failed; {} ignored; 0 measured; 0 filtered out".format,
    "dotnet": "Passed! - Failed: 0, Passed: {}, Skipped: {}".format,
    "node": "# pass {}\n# fail 0\n# skipped {}".format,
    "rspec": lambda passed, skipped: f"{passed + skipped} examples, 0 failures, {skipped} pending",
    "go": lambda passed, skipped: "--- PASS: TestA\n" * passed + "--- SKIP: TestB\n" * skipped + "ok  \tx\t0.1s\n",
}


@pytest.mark.parametrize("kind", ["TEST_PASSED", "INTEGRATION_VERIFIED"])
@pytest.mark.parametrize("tool", RUNS)
def test_skipped_tests_are_not_passed_tests(repo, kind, tool):
    for description, count, passed, skipped, expected in (
        ("All 41 acceptance tests pass", 41, 1, 40, REVIEW),
        ("All 41 acceptance tests pass", None, 1, 0, REVIEW),
        ("Tests pass", None, 1, 40, REVIEW),
        ("All tests of the skip list pass", None, 1, 40, REVIEW),
        ("Tests pass", 41, 40, 1, REVIEW),
        ("Tests pass, none skipped", None, 40, 1, REVIEW),
        ("40 tests pass, 1 skipped", None, 40, 9, REVIEW),
        ("All tests pass", None, 40, 1, REVIEW),
        ("All 41 acceptance tests pass", None, 41, 0, PASS),
        ("Tests pass", None, 40, 1, PASS),
        ("2 tests pass; 40 tests were skipped", None, 2, 40, PASS),
    ):
        digest = repo.write("run", RUNS[tool](passed, skipped))
        evidence = {"artifact_paths": ["run"], "test_output_hash": digest, "test_count": count}
        assert verdict(repo, kind, description, **evidence) == expected, (description, passed, skipped)


def test_risky_subjects_are_told_from_words_that_resemble_them():
    risky = ("Implemented JWT service", "Fixed SQL injection", "src/AuthService.ts", "billing/a.py", "OAuth2 flow")
    assert all(map(subject_of, (*risky, "Export customer data", "Drop the old tables", "delete_user")))
    plain = ("Show the author", "tokenizer.py", "Use dependency injection", "Parse the payload", "Remove an import")
    assert not any(map(subject_of, plain))


def test_the_claimants_risk_is_a_floor(project, repo):
    plain, both = repo.commit({"m.py": ADD}), repo.commit({"m.py": ADD + SUB, "payments/a.py": SUB})
    claims = {
        "bare": claim("CODE_ADDED"),
        "plain": claim("CODE_ADDED", risk="MEDIUM", commit_sha=plain),
        "words": claim("CODE_ADDED", "Implemented JWT authentication service", commit_sha=plain),
        "path": claim("CODE_ADDED", commit_sha=both, file_paths=["payments/a.py"]),
        "left-out": claim("CODE_ADDED", commit_sha=both, file_paths=["m.py"]),
    }
    file = project.write("claims.json", json.dumps([one | {"id": name} for name, one in claims.items()]))
    assert project.call("claims", "submit", file, "--repo", repo.path, "--json").json[1]["final_status"] == PASS
    queue = project.call("claims", "list", "--needs-review", "--json").json
    assert [(one["id"], one["risk_level"], one["claimed_risk_level"]) for one in queue] == [
        *((name, "HIGH", "LOW") for name in ("words", "path", "left-out")),
        ("bare", "LOW", "LOW"),
    ]
    assert 'authentication ("jwt")' in queue[0]["policy_reason"]
