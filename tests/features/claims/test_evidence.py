"""Evidence is the claimant's: nothing in it is run or fetched, and nothing outside the repository is read."""

import os
from hashlib import sha1
from itertools import count

import pytest

from support.repository import Repository, claim, junit
from watchline.events.envelope import Event
from watchline.features.claims import logs
from watchline.features.claims.evidence import evidence_table, excerpts
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.policy import check
from watchline.features.claims.submission import Submission


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


def event(kind, **evidence):
    return Submission.model_validate(claim(kind, **evidence)).event(".")


def verdict(path, kind, **evidence):
    submitted = event(kind, **evidence)
    checked = check(Event(1, "", submitted, b""), evidence_table(submitted, EvidenceFolder(path)))
    return f"{checked.verdict}: {checked.reason}"


def test_a_clone_that_lacks_history_proves_nothing_by_that(repo, tmp_path):
    first = repo.commit({"a.py": "a\n"})
    second = repo.commit({"b.py": "b\n"})
    repo.git("checkout", "-qb", "other")
    other = repo.commit({"c.py": "c\n"})
    shallow = repo.clone(tmp_path / "shallow", "--depth=1", "-b", "main").path
    assert verdict(shallow, "CODE_ADDED", commit_sha=first, file_paths=["a.py"]).startswith("NEEDS_REVIEW")
    assert "shallow" in verdict(shallow, "CODE_ADDED", commit_sha=first)
    assert "its parent is not in this clone" in verdict(shallow, "CODE_ADDED", commit_sha=second, file_paths=["a.py"])
    single = repo.clone(tmp_path / "single", "--single-branch", "-b", "main").path
    assert verdict(single, "CODE_ADDED", commit_sha=other).startswith("NEEDS_REVIEW")
    for whole in (repo.clone(tmp_path / "full", "-b", "main"), repo.clone(tmp_path / "bare", "--bare")):
        assert verdict(whole.path, "CODE_ADDED", commit_sha=other, branch_name="other").startswith("PASS")
        assert verdict(whole.path, "CODE_ADDED", commit_sha="1" * 40).startswith("FAIL")


def test_a_partial_clone_fetches_nothing(repo, tmp_path):
    commit = repo.commit({"a.py": "not fetched\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    partial = repo.clone(tmp_path / "partial", "--filter=blob:none", "--no-checkout")
    partial.git("config", "protocol.file.allow", "always")
    later = repo.commit({"b.py": "b\n"})
    objects = sorted((partial.path / ".git/objects").rglob("*"))
    assert verdict(partial.path, "CODE_ADDED", commit_sha=commit, file_paths=["a.py"]).startswith("NEEDS_REVIEW")
    assert verdict(partial.path, "CODE_ADDED", commit_sha=later).startswith("NEEDS_REVIEW")
    [diff] = excerpts(event("CODE_ADDED", commit_sha=commit), EvidenceFolder(partial.path), 1000)
    assert diff.cut
    assert sorted((partial.path / ".git/objects").rglob("*")) == objects
    assert "not fetched" in partial.git("show", commit), "plain git would have fetched it"


def test_nothing_that_the_repository_configures_is_run(repo, tmp_path, monkeypatch):
    repo.commit({".gitattributes": "*.py diff=own filter=own\n*.txt -diff\n", "a.py": "old\n"})
    commit = repo.commit({"a.py": "new\n", "b.txt": "in plain sight\n"})
    mark, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {mark}\n")
    program.chmod(0o755)
    keys = ("diff.external", "diff.own.command", "diff.own.textconv", "filter.own.clean", "filter.own.smudge")
    for key in (*keys, "core.fsmonitor", "core.pager", "pager.diff-tree"):
        repo.git("config", key, program)
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    evidence = {"commit_sha": commit, "file_paths": ["a.py"], "branch_name": "main", "build_command": str(program)}
    assert verdict(repo.path, "CODE_MODIFIED", **evidence).startswith("PASS")
    [diff] = excerpts(event("CODE_MODIFIED", **evidence), EvidenceFolder(repo.path), 1000)
    assert "+new" in diff.text
    assert "+in plain sight" in diff.text
    assert not mark.exists()
    repo.git("diff", "HEAD~")
    assert mark.exists(), "plain git would have run it"


def test_replacements_and_grafts_do_not_rewrite_a_commit(repo):
    first, second, third = (repo.commit({name: name}) for name in "abc")
    repo.git("config", "core.useReplaceRefs", "true")
    repo.git("replace", first, third)
    repo.write(".git/info/grafts", f"{second}\n")
    assert verdict(repo.path, "CODE_ADDED", commit_sha=first, file_paths=["c"]).startswith("FAIL")
    assert verdict(repo.path, "CODE_ADDED", commit_sha=second, file_paths=["a"]).startswith("FAIL")


def test_an_id_that_fits_two_commits_is_left_to_a_review(repo):
    tree, by_prefix = repo.git("rev-parse", repo.commit({"a": "a"}) + "^{tree}"), {}
    for number in count():
        body = f"tree {tree}\nauthor A <a@b> 1 +0000\ncommitter A <a@b> 1 +0000\n\n{number}\n"
        prefix = sha1(f"commit {len(body)}\0{body}".encode()).hexdigest()[:4]
        if by_prefix.setdefault(prefix, body) != body:
            break
    for text in (body, by_prefix[prefix]):
        repo.git("hash-object", "-w", "-t", "commit", "--stdin", text=text)
    assert "the ids of 2 commits" in verdict(repo.path, "CODE_ADDED", commit_sha=prefix)


def test_no_path_leads_outside_and_no_pipe_is_opened(repo, tmp_path):
    (outside := tmp_path / "outside.xml").write_text(junit("private"))
    (repo.path / "link.xml").symlink_to(outside)
    (repo.path / "up").symlink_to(tmp_path)
    (repo.path / "loop").symlink_to("loop")
    os.mkfifo(repo.path / "pipe.xml")
    repo.write(".git/own.xml", junit("private"))
    names = ("../outside.xml", "..\\outside.xml", str(outside), "link.xml", "up/outside.xml", ".git/own.xml")
    for name in (*names, "pipe.xml", "loop", ".", "a\0b", "x" * 5000):
        assert verdict(repo.path, "TEST_PASSED", artifact_paths=[name]).startswith("NEEDS_REVIEW"), name
        assert verdict(repo.path, "ARCHIVE_CREATED", archive_path=name).startswith("NEEDS_REVIEW"), name
        assert excerpts(event("TEST_PASSED", artifact_paths=[name]), EvidenceFolder(repo.path), 1000) == []
    repo.write("inside.xml", junit(""))
    (repo.path / "near.xml").symlink_to("inside.xml")
    assert verdict(repo.path, "TEST_PASSED", artifact_paths=["near.xml"]).startswith("PASS")


def test_entities_in_a_report_are_not_expanded(tmp_path):
    entity = '<!DOCTYPE testsuite [<!ENTITY hidden "<failure/>">]>'
    (tmp_path / "report.xml").write_text(f"{entity}<testsuite><testcase>&hidden;</testcase></testsuite>")
    assert "DOCTYPE" in verdict(tmp_path, "TEST_PASSED", artifact_paths=["report.xml"])


def test_paths_may_start_at_a_folder_inside_the_repository(repo):
    commit = repo.commit({"part/a.py": "a"})
    repo.write("part/report.xml", junit(""))
    evidence = {"commit_sha": commit, "file_paths": ["a.py", "part/a.py"], "artifact_paths": ["report.xml"]}
    assert verdict(repo.path / "part", "CODE_ADDED", **evidence).startswith("PASS")


def test_the_folder_given_hides_a_file_of_the_same_name_at_the_top(repo):
    repo.commit({"main.py": "top", "part/main.py": "part"})
    top, own = repo.commit({"main.py": "top 2"}), repo.commit({"part/main.py": "part 2"})
    for commit, expected in ((top, "NEEDS_REVIEW"), (own, "PASS")):
        found = verdict(repo.path / "part", "CODE_MODIFIED", commit_sha=commit, file_paths=["main.py"])
        assert found.startswith(expected)
    for outer, inner, expected in (("", "<failure/>", "FAIL"), ("<failure/>", "", "PASS")):
        repo.write("report.xml", junit(outer))
        repo.write("part/report.xml", junit(inner))
        assert verdict(repo.path / "part", "TEST_PASSED", artifact_paths=["report.xml"]).startswith(expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_output_is_text_however_a_terminal_saved_it(repo, encoding):
    repo.write("ran.log", "collected 3\r\ncafé.py \x1b[32m3 passed\x1b[m\x0f in 0.1s\x07\r\n".encode(encoding))
    [found] = excerpts(event("TEST_PASSED", artifact_paths=["ran.log"]), EvidenceFolder(repo.path), 600)
    assert ("3 passed" in found.text, found.cut) == (True, False)


def test_an_excerpt_says_when_it_leaves_something_out(repo):
    long, binary = repo.commit({"long.txt": "line\n" * 1000}), repo.commit({"a.png": b"\x89PNG\0\0", "b.py": "seen\n"})
    cited = event("CODE_ADDED", commit_hashes=[long, binary], artifact_paths=["long.txt", "a.png", "b.py"])
    found = excerpts(cited, EvidenceFolder(repo.path), 600)
    assert [one.cut for one in found] == [True, True, True, True, False]
    assert max(len(one.text) for one in found) == 600
    assert "+seen" in found[1].text


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("\x1b[32m12 passed\x1b[0m, 1 skipped in 3s", "success"),
        ("Ran 4 tests in 0.1s\r\n\r\nOK\r\n", "success"),
        ("test result: ok. 5 passed; 0 failed; 0 ignored", "success"),
        ("Tests run: 5, Failures: 0, Errors: 0, Skipped: 0", "success"),
        ("Tests run: 5, Failures: 0, Errors: 2, Skipped: 0", "unclear"),
        ("Tests run: 5, Failures: 1, Errors: 0, Skipped: 0", "failure"),
        ("Failed: 1, Passed: 9", "unclear"),
        ("Tests: 10 failed, 20 passed, 30 total", "failure"),
        ("ok  \tpkg/a\t0.1s\nFAIL\tpkg/b\t0.2s", "failure"),
        ("3 passed, 1 error in 2s", "unclear"),
        ("Ran 0 tests in 0.0s\n\nOK", "unclear"),
        ("4 skipped in 1s", "unclear"),
        ("test result: ok. 3 passed; 0 failed\nrunning 0 tests\n\ntest result: ok. 0 passed; 0 failed", "success"),
        ("running 0 tests\n\ntest result: ok. 0 passed; 0 failed", "unclear"),
        ("ok  \tx/a\t0.01s\n?   \tx/cmd\t[no test files]\n", "success"),
        ("ok  \tx/a\t0.01s [no tests to run]\n?   \tx/cmd\t[no test files]\n", "unclear"),
        ("  ✓ returns error after 3 failed logins (3 ms)\nTests: 4 passed, 4 total", "success"),
        ("2 passed\n✓ 3 passed, 1 failed", "failure"),
    ],
)
def test_the_output_of_a_test_run(text, outcome):
    assert logs.outcome_of_tests(text) == outcome


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Successfully built a.whl", "success"),
        ("Build succeeded.\n    0 Warning(s)\n    0 Error(s)", "success"),
        ("Found 10 errors. Done.", "failure"),
        ("a.ts(1,1): error TS2304: no such name", "failure"),
        ("Finished with exit code 2", "unclear"),
        ("The build did not complete", "unclear"),
        ("error: retrying\nBuild succeeded", "unclear"),
        ("", "unclear"),
        ("-- Configuring done\n-- Generating done", "unclear"),
        ("Successfully installed x-1.0\nsh: 1: tsc: not found", "unclear"),
        ("sh: 1: tsc: not found\nDone in 0.2s.", "unclear"),
        ("Successfully built a.whl\nBuilding b", "unclear"),
        ("Download completed successfully", "unclear"),
        ("[ 50%] Built target a", "unclear"),
        ("[100%] Built target a\nmake[1]: Leaving directory '/a'", "success"),
        ("   Compiling thiserror v1.0\n    Finished release in 2s\n", "success"),
        ("[INFO] BUILD SUCCESS\n[INFO] -----\n[INFO] Total time: 2 s\n[INFO] Finished at: noon", "success"),
        ("BUILD SUCCESSFUL in 2s\n3 actionable tasks: 3 executed", "success"),
    ],
)
def test_the_output_of_a_build(text, outcome):
    assert logs.outcome_of_build(text) == outcome


@pytest.mark.parametrize("name", [".env", "app/.env.local", "prod.env", ".aws/config", "tls.key", "credentials.json"])
def test_a_file_of_secrets_is_never_shown_as_an_artifact(repo, name):
    (repo.path / name).parent.mkdir(exist_ok=True)
    repo.write(name, "TOKEN=hunter2\n")
    (repo.path / "run.log").symlink_to(name)
    for typed in (name, "run.log"):
        assert "file of secrets" in verdict(repo.path, "TEST_PASSED", artifact_paths=[typed])
        assert excerpts(event("TEST_PASSED", artifact_paths=[typed]), EvidenceFolder(repo.path), 1000) == []
