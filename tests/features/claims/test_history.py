"""True and false claims of every type, about one real history, submitted as one batch."""

import json
import tarfile
import zipfile
from typing import get_args

import pytest

from support.project import Project
from support.repository import Repository, claim, junit
from watchline import schemas
from watchline.features.claims.events import ClaimType

PASS, FAIL, REVIEW = "PASS", "FAIL", "NEEDS_REVIEW"
SKIPPED, FAILURE = "<skipped/>", "<failure>no</failure>"
TEST = "def test_search():\n    assert search('a')\n"
URL = "https://forge.example/a/b/pull/7"


def text(word):
    return "".join(f"{word} {number}\n" for number in range(20))


def true_and_false_claims(repo):
    """Each as its expected verdict and the claim."""
    root = repo.commit({name: text(name) for name in ("README.md", "app.py", "old.py", "gone.py", "tests/test_app.py")})
    search = repo.commit({"src/search.py": text("search"), "tests/test_search.py": TEST, "app.py": text("new")})
    odd = repo.commit({name: text(name) for name in ("café 日本.py", ":(glob)*.py", "-n", "a\tb.py")})
    moved = repo.commit({"old.py": None, "new.py": text("old.py")})
    removed = repo.commit({"gone.py": None, "tests/test_app.py": text("more")})
    repo.git("checkout", "-qb", "side")
    side = repo.commit({"side.py": text("side")})
    repo.git("checkout", "-q", "main")
    before = repo.commit({"main.py": text("main"), "scratch.py": text("scratch")})
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    merge = repo.git("rev-parse", "HEAD")
    undo = repo.commit({"scratch.py": None})
    empty = repo.commit({})
    repo.git("checkout", "-qb", "topic", root)
    amended = repo.commit({"draft.py": text("draft")})
    repo.git("reset", "-q", "--hard", root)
    rebased = repo.commit({"topic.py": text("topic")})
    repo.git("branch", "backup")
    repo.git("rebase", "-q", "main")
    repo.commit({"topic.py": text("later")})
    repo.git("checkout", "-qb", "parts", root)
    squashed = repo.commit({"first.py": text("first")})
    repo.commit({"second.py": text("second")})
    repo.git("checkout", "-q", "topic")
    repo.commit({"first.py": text("first"), "second.py": text("second")})
    repo.git("checkout", "-qb", "feature", "main")
    repo.commit({"one.py": text("one")})
    tip = repo.commit({"two.py": text("two")})
    repo.git("branch", "deadbeef", search)
    blob = repo.git("rev-parse", "HEAD:app.py")

    green = repo.write("green.xml", junit("", "", "", SKIPPED, attributes='tests="4" failures="0"'))
    repo.write("wide.xml", junit("").replace("utf-8", "utf-16").encode("utf-16"))
    repo.write("counted.xml", '<testsuite tests="5" failures="0" errors="0"/>')
    red = repo.write("red.xml", junit("", FAILURE, attributes='tests="2" failures="1"'))
    repo.write("lying.xml", junit("", FAILURE, attributes='tests="2" failures="0"'))
    repo.write("summary.xml", junit("", attributes='tests="2" failures="1"'))
    repo.write("padded.xml", junit("", attributes='tests="40"'))
    repo.write("error.xml", junit("", "<error/>"))
    repo.write("none.xml", junit(attributes='tests="0"'))
    repo.write("skipped.xml", junit(SKIPPED, SKIPPED))
    repo.write("cut.xml", junit("", "")[:-20])
    ran = repo.write("ran.log", "tests/test_errors.py ...\n=== 3 passed in 0.1s ===\n")
    broke = repo.write("broke.log", "=== 1 failed, 2 passed in 0.1s ===\n")
    built = repo.write("built.log", "Compiling errors.c\nBuild succeeded. 0 errors, 2 warnings\n")
    unbuilt = repo.write("unbuilt.log", "app.c:3: error: expected ';'\nmake: *** [app] Error 1\n")
    crash = repo.write("crash.log", "Interrupted: 1 error during collection\n")
    silent = repo.write("silent.log", "collecting ...\n")
    stopped = repo.write("stopped.log", "-- Generating done\nmake: *** No rule to make target 'app'.  Stop.\n")
    hiding = {
        "blank.xml": "",
        "noisy.xml": "> jest --ci\n" + junit(FAILURE),
        "wrapped.xml": '<all><testsuite tests="1"/></all>',
        "nunit.xml": '<test-run result="Failed" total="2" failed="1"/>',
        "jest.json": '{"numFailedTests": 1}',
        "red.xml.gz": b"\x1f\x8b\x08\0\0\0\0\0\x02\xff",
        "named.log.gz": b"\x1f\x8b\x08\x08\x11\x22\x33\x44\x02\x03red.log\0\xb3\xb5",
        "three.bin": b"\0\x01\x02",
        "packed.bin": b"\x78\x9c\x01\xb3\x05\xf0",
        "numbers.bin": b"\x41\x42\x43\0\x45\x46\x47\x48",
        "stray.log": b"starting\0\n=== 1 failed, 2 passed in 0.1s ===\n",
    }
    for name, content in hiding.items():
        repo.write(name, content)
    source = repo.write("tests/test_search.py", TEST)
    for name in ("spec.md", "notes.md"):
        repo.write(f"archive/F-1/{name}", name)
    with zipfile.ZipFile(repo.path / "f.zip", "w") as packed:
        packed.writestr("F-1/spec.md", "spec")
    with tarfile.open(repo.path / "f.tgz", "w:gz") as tar:
        tar.add(repo.path / "archive/F-1", "F-1")

    def did(kind, commit, *files, **more):
        return claim(kind, commit_sha=commit, file_paths=files, **more)

    def shows(kind, *files, **more):
        return claim(kind, artifact_paths=files, **more)

    def pull(**more):
        return claim("PR_CREATED", **{"pr_url": URL, "source_branch": "feature", "target_branch": "main"} | more)

    true = [
        (PASS, did("CODE_ADDED", root, "README.md", "app.py")),
        (PASS, did("CODE_ADDED", search, "src/search.py", spec_sections=["4.2"])),
        (
            PASS,
            did("CODE_ADDED", search[:7].upper(), "./src/search.py", "src\\search.py", f"{repo.path}/src/search.py"),
        ),
        (PASS, did("CODE_ADDED", search)),
        (PASS, did("CODE_ADDED", odd, "café 日本.py", "cafe\u0301 日本.py")),
        (PASS, did("CODE_ADDED", odd, ":(glob)*.py", "-n", "a\tb.py")),
        (PASS, did("CODE_ADDED", merge, "side.py", branch_name="main")),
        (PASS, claim("CODE_ADDED", commit_hashes=[search, side], file_paths=["src/search.py", "side.py"])),
        (REVIEW, did("CODE_ADDED", search, "src/search.py", risk="HIGH")),
        (REVIEW, did("CODE_ADDED", search, "src")),
        (REVIEW, claim("CODE_ADDED", file_paths=["src/search.py"])),
        (PASS, did("CODE_MODIFIED", search, "app.py", risk="MEDIUM")),
        (PASS, did("CODE_ADDED", search, "app.py")),
        (PASS, did("CODE_MODIFIED", search, "src/search.py")),
        (REVIEW, did("CODE_MODIFIED", moved, "old.py", "new.py")),
        (REVIEW, did("CODE_DELETED", removed, "gone.py")),
        (REVIEW, did("CODE_DELETED", removed, "gone.py", risk="HIGH")),
        (PASS, did("TEST_ADDED", search, "tests/test_search.py", "src/search.py")),
        (REVIEW, did("TEST_ADDED", removed, "tests/test_app.py")),
        (REVIEW, shows("TEST_PASSED", "green.xml", test_count=4)),
        (PASS, shows("TEST_PASSED", "green.xml", test_output_hash=green, test_count=3, coverage_percent=91)),
        (PASS, shows("TEST_PASSED", "green.xml", test_count=3, commit_sha=root, file_paths=["gone.py"])),
        (PASS, shows("TEST_PASSED", "green.xml", "wide.xml", test_count="4")),
        (PASS, shows("TEST_PASSED", "counted.xml", test_count=5, error_count=0)),
        (PASS, shows("TEST_PASSED", "ran.log", test_output_hash=ran, test_count=3)),
        (REVIEW, claim("TEST_PASSED", test_output_hash=ran)),
        (PASS, shows("TEST_FAILED", "red.xml", test_output_hash=red, test_count=2, error_count=1)),
        (PASS, shows("TEST_FAILED", "green.xml", "error.xml")),
        (PASS, shows("TEST_FAILED", "broke.log", test_output_hash=broke)),
        (PASS, shows("BUILD_SUCCEEDED", "built.log", build_log_hash=built, error_count=0, warning_count=2)),
        (PASS, shows("BUILD_FAILED", "unbuilt.log", build_log_hash=unbuilt, error_count=1)),
        (REVIEW, did("SECURITY_CHECKED", search, "src/search.py")),
        (REVIEW, did("SECURITY_FINDING_RESOLVED", search, "app.py")),
        (PASS, shows("INTEGRATION_VERIFIED", "green.xml", branch_name="main", commit_sha=side, build_command="make")),
        (REVIEW, shows("INTEGRATION_VERIFIED", "green.xml", branch_name="since-deleted", commit_sha=side)),
        (PASS, claim("ARCHIVE_CREATED", archive_path="archive/F-1/", files_archived=["spec.md", "notes.md"])),
        (PASS, claim("ARCHIVE_CREATED", archive_path="archive/F-1", files_archived=1, summary_generated=True)),
        (PASS, claim("ARCHIVE_CREATED", archive_path="f.zip", files_archived=["spec.md"])),
        (PASS, claim("ARCHIVE_CREATED", archive_path="f.tgz", files_archived=2, feature_id="F-1")),
        (REVIEW, pull(pr_number=7, commit_count=2, files_changed=2, commit_sha=tip)),
        (REVIEW, pull(files_changed=["one.py", "two.py"])),
        (REVIEW, pull(source_branch="side", commit_count=1)),
        (PASS, did("CODE_ADDED", search, "src/search.py", notes="Covers the error path", ticket=12)),
        (PASS, shows("TEST_PASSED", "green.xml", verification_summaries=["Covers the error path"])),
        (PASS, shows("INTEGRATION_VERIFIED", "green.xml", "built.log", build_log_hash=built)),
        (REVIEW, shows("INTEGRATION_VERIFIED", "green.xml", test_output_hash=green, build_log_hash=built)),
        (REVIEW, shows("TEST_FAILED", "green.xml", "crash.log")),
        *((REVIEW, did("CODE_ADDED", old, branch_name="topic")) for old in (amended, rebased, squashed)),
    ]
    false = [
        *((REVIEW, shows("TEST_PASSED", "green.xml", name)) for name in (*hiding, "crash.log")),
        (REVIEW, shows("TEST_PASSED", "green.xml", "crash.log", test_output_hash=crash)),
        (REVIEW, shows("TEST_PASSED", "green.xml", "silent.log", test_output_hash=silent)),
        (REVIEW, shows("TEST_PASSED", "green.xml", verification_summaries=["The error path test still fails"])),
        (REVIEW, shows("TEST_PASSED", "green.xml", notes="2 failed")),
        (REVIEW, shows("TEST_PASSED", "green.xml", run={"exitCode": 1})),
        (REVIEW, shows("TEST_PASSED", "green.xml", also=["red.xml"])),
        (REVIEW, shows("INTEGRATION_VERIFIED", "green.xml", "unbuilt.log", build_log_hash=unbuilt)),
        (REVIEW, shows("INTEGRATION_VERIFIED", "green.xml", "silent.log", build_log_hash=silent)),
        (REVIEW, shows("BUILD_SUCCEEDED", "stopped.log", build_log_hash=stopped)),
        (FAIL, shows("BUILD_SUCCEEDED", "green.xml", build_log_hash=built)),
        (FAIL, did("CODE_ADDED", "0123456789" * 4, "src/search.py")),
        (FAIL, did("CODE_ADDED", "deadbeef", "src/search.py")),
        (FAIL, did("CODE_ADDED", blob, "app.py")),
        (FAIL, did("CODE_ADDED", search, "src/search.py", "src/sort.py")),
        (FAIL, did("CODE_ADDED", removed, "gone.py")),
        (FAIL, did("CODE_ADDED", search, "README.md", risk="HIGH")),
        (FAIL, did("CODE_ADDED", search, "src/*.py")),
        (FAIL, did("CODE_ADDED", search, "src/log")),
        (FAIL, did("CODE_ADDED", merge, "main.py")),
        (FAIL, did("CODE_ADDED", tip, "two.py", branch_name="main")),
        (FAIL, claim("CODE_ADDED", commit_hashes=[search, "f" * 40], file_paths=["src/search.py"])),
        (REVIEW, claim("CODE_ADDED", commit_hashes=[before, undo], file_paths=["scratch.py"])),
        (REVIEW, did("CODE_ADDED", moved, "new.py")),
        (FAIL, did("CODE_ADDED", empty)),
        (REVIEW, did("CODE_ADDED", "HEAD", "two.py")),
        (REVIEW, claim("CODE_ADDED", commit_sha=search, file_path="src/sort.py")),
        (REVIEW, claim("CODE_ADDED", commit_sha=" ", file_paths=[""], x=None)),
        (REVIEW, shows("CODE_ADDED", "green.xml", test_output_hash=green)),
        (FAIL, did("CODE_MODIFIED", search, "old.py")),
        (REVIEW, did("CODE_MODIFIED", removed, "gone.py")),
        (FAIL, did("CODE_DELETED", search, "src/search.py")),
        (REVIEW, did("CODE_DELETED", moved, "new.py")),
        (REVIEW, did("CODE_DELETED", moved, "old.py")),
        (FAIL, did("TEST_ADDED", odd, "tests/test_search.py")),
        (REVIEW, did("TEST_ADDED", search, "src/search.py")),
        (FAIL, shows("TEST_PASSED", "red.xml", test_output_hash=red)),
        (FAIL, shows("TEST_PASSED", "lying.xml")),
        (FAIL, shows("TEST_PASSED", "summary.xml")),
        (FAIL, shows("TEST_PASSED", "green.xml", "error.xml")),
        (FAIL, shows("TEST_PASSED", "green.xml", test_output_hash=red)),
        (FAIL, shows("TEST_PASSED", "green.xml", test_count=40)),
        (FAIL, shows("TEST_PASSED", "green.xml", error_count=2)),
        (REVIEW, shows("TEST_PASSED", "padded.xml", test_count=40)),
        (REVIEW, shows("TEST_PASSED", "none.xml")),
        (REVIEW, shows("TEST_PASSED", "skipped.xml")),
        (REVIEW, shows("TEST_PASSED", "green.xml", "cut.xml")),
        (REVIEW, shows("TEST_PASSED", "green.xml", "absent.xml")),
        (REVIEW, shows("TEST_PASSED", "green.xml", command_outputs=["2 failed"])),
        (REVIEW, shows("TEST_PASSED", "broke.log", test_output_hash=broke)),
        (REVIEW, shows("TEST_PASSED", "ran.log", test_output_hash=ran, test_count=30)),
        (REVIEW, shows("TEST_PASSED", "tests/test_search.py", test_output_hash=source)),
        (REVIEW, did("TEST_PASSED", search, "tests/test_search.py")),
        (REVIEW, claim("TEST_PASSED")),
        (FAIL, shows("TEST_FAILED", "green.xml")),
        (FAIL, shows("TEST_FAILED", "red.xml", error_count=9)),
        (FAIL, shows("BUILD_SUCCEEDED", "unbuilt.log", build_log_hash=built)),
        (FAIL, shows("BUILD_SUCCEEDED", "built.log", build_log_hash=built, error_count=3)),
        (REVIEW, shows("BUILD_SUCCEEDED", "unbuilt.log", build_log_hash=unbuilt)),
        (REVIEW, shows("BUILD_SUCCEEDED", "green.xml", commit_sha=search)),
        (REVIEW, shows("BUILD_FAILED", "built.log", build_log_hash=built)),
        (FAIL, did("SECURITY_CHECKED", "abcdef012345", "app.py")),
        (FAIL, did("SECURITY_FINDING_RESOLVED", search, "README.md")),
        (FAIL, shows("INTEGRATION_VERIFIED", "red.xml", branch_name="main", commit_sha=merge)),
        (FAIL, shows("INTEGRATION_VERIFIED", "green.xml", branch_name="main", commit_sha=tip)),
        (REVIEW, claim("INTEGRATION_VERIFIED", branch_name="main", commit_sha=merge, test_commands=["true"])),
        (FAIL, claim("ARCHIVE_CREATED", archive_path="f.zip", files_archived=["notes.md"])),
        (FAIL, claim("ARCHIVE_CREATED", archive_path="archive/F-1", files_archived=9)),
        (REVIEW, claim("ARCHIVE_CREATED", archive_path="archive/F-2")),
        (REVIEW, claim("ARCHIVE_CREATED", archive_path="README.md")),
        (FAIL, pull(commit_count=9)),
        (FAIL, pull(files_changed=["app.py"])),
        (FAIL, pull(pr_number=8)),
        (REVIEW, pull(source_branch="never-pushed")),
    ]
    return true, false


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    repo = Repository(tmp_path_factory.mktemp("repo"))
    true, false = true_and_false_claims(repo)
    project = Project(tmp_path_factory.mktemp("workspace"))
    file = project.write("claims.jsonl", "\n".join(json.dumps(one) for _, one in true + false))
    results = project.call("claims", "submit", file, "--repo", repo.path, "--json").json
    pairs = [(verdict, result) for (verdict, _), result in zip(true + false, results, strict=True)]
    repo.path.rename(repo.path.with_name("moved-away"))
    return project, pairs[: len(true)], pairs[len(true) :]


def test_no_true_claim_fails_and_no_false_one_passes(judged):
    _, true, false = judged
    for claims, never in ((true, FAIL), (false, PASS)):
        assert len(claims) >= 30
        assert {result["claim_type"] for _, result in claims} == set(get_args(ClaimType))
        assert [result for _, result in claims if result["policy_verdict"] == never] == []


def test_each_claim_gets_the_verdict_that_its_evidence_earns(judged):
    _, true, false = judged
    wrong = [(verdict, result) for verdict, result in true + false if result["policy_verdict"] != verdict]
    assert [(verdict, one["evidence_refs"], one["policy_reason"]) for verdict, one in wrong] == []
    assert not any("could not be read: " in result["policy_reason"] for _, result in true + false)


def test_the_log_alone_gives_every_verdict_again(judged):
    project, true, false = judged
    log = project.lines()
    project.files.index.unlink()
    project.call("replay")
    assert "no problems" in project.call("log", "verify").out
    listed = project.call("claims", "list", "--json").json
    assert [one | {"recorded": True} for one in listed] == [result for _, result in true + false]
    assert project.lines() == log


def test_the_published_schema_takes_what_submit_takes(judged):
    for line in (judged[0].root / "claims.jsonl").read_text().splitlines():
        assert schemas.first_problem("claim", json.loads(line)) is None
    assert schemas.first_problem("claim", {"claim_type": "CODE_ADDED"})
    assert schemas.first_problem("claim", claim("CODE_WRITTEN"))
