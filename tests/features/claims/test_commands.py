import io
import json
import re
import subprocess
import sys

import pytest

from support.paths import CHECKOUT
from support.project import WATCHLINE
from support.redis_server import free_port
from support.repository import Repository, claim, junit

GREEN = claim("TEST_PASSED", "Café tests pass", artifact_paths=["green.xml"]) | {"id": "green"}
RED = claim("TEST_PASSED", "All pass", artifact_paths=["red.xml"]) | {"id": "red"}
BARE = claim("CODE_ADDED", "Added search") | {"id": "bare", "session_id": "worker", "supervisor_session_id": "boss"}
RISKY = claim("CODE_DELETED", "Removed billing", risk="HIGH") | {"id": "risky", "feature_id": "F-1"}


def submit(project, *claims, options=(), expect=0):
    for name, report in (("green.xml", junit("")), ("red.xml", junit("<failure/>"))):
        if not (project.root / name).exists():
            project.write(name, report)
    lines = "\n".join(one if isinstance(one, str) else json.dumps(one) for one in claims)
    return project.call("claims", "submit", project.write("claims.jsonl", lines), *options, expect=expect)


def statuses(project, *options):
    return {one["id"]: one["final_status"] for one in project.call("claims", "list", "--json", *options).json}


def record(project, claim_id, verdict, *options, expect=0):
    arguments = ("claims", "record", claim_id, "--verdict", verdict, "--reasoning", "I read it.", *options)
    return project.call(*arguments, expect=expect)


def test_a_claim_is_one_claim_however_its_file_was_saved(inline, monkeypatch):
    one = {key: value for key, value in GREEN.items() if key != "id"}
    submit(inline, one)
    log, pretty = inline.lines(), json.dumps(one, indent=2, ensure_ascii=False, sort_keys=True)
    exported = {"claim_type": "test_passed", "claim_description": one["description"], "invocation_id": None}
    for data in (
        pretty.replace("\n", "\r\n").encode("utf-8-sig"),
        pretty.encode("utf-16"),
        pretty.encode("cp1252"),
        f"[{pretty},\n{pretty}]".encode(),
        f"\n{pretty}\n\n{json.dumps(one)}\n".encode(),
        json.dumps(exported | {"evidence_refs": {"artifact_paths": ["x"]}, "evidence": one["evidence_refs"]}).encode(),
    ):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        [result] = inline.call("claims", "submit", "-", "--json").json
        assert (result["recorded"], result["policy_verdict"]) == (False, "PASS")
    assert inline.lines() == log


def test_an_exported_record_keeps_its_id_and_date_but_not_its_verdict(inline):
    exported = {"claim_id": "0E94E678-25A8-4F32-8000-000000000001", "phase": 5, "created_at": "2026-05-01 10:00:00+00"}
    submit(inline, exported | {"claim_type": "PR_CREATED", "claim_description": "Opened", "final_status": "PASS"})
    shown = inline.call("claims", "show", "0e94", "--json").json
    assert (shown["id"], shown["phase"]) == (exported["claim_id"].lower(), "5")
    assert (shown["created_at"], shown["final_status"]) == (exported["created_at"], "NEEDS_REVIEW")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"claim_type": "CODE_ADDED", "description": "cut"', "not valid JSON"),
        ("```", "Markdown fence"),
        ("7", "a claim is a JSON object"),
        (claim("CODE_ADED"), 'did you mean "CODE_ADDED"?'),
        (claim("CODE_ADDED", " "), "description: it is blank"),
        ({"claim_type": "CODE_ADDED"}, '"description" is missing'),
        (BARE | {"risk": "HIGH"}, 'unknown key "risk"'),
        (BARE | {"id": "a b"}, "id: use a UUID"),
        (BARE | {"evidence_refs": []}, "evidence_refs: should be a JSON object"),
        (BARE | {"evidence": {"file_paths": [""]}}, "evidence.file_paths.0"),
        (claim("CODE_ADDED", x=float("nan")), "NaN"),
        (claim("CODE_ADDED", "\ud800"), "surrogate"),
        ('{"risk_level": "HIGH", "risk_level": "LOW"}', '"risk_level" is given twice'),
        (GREEN | {"risk_level": "HIGH"}, "already on line 1 with another risk_level"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_recorded(inline, line, problem):
    err = submit(inline, GREEN, "", line, RED, expect=2).err.splitlines()
    assert "claims.jsonl, line 3: " in err[0]
    assert problem in err[0]
    assert err[1].startswith("Nothing was recorded")
    assert not inline.files.output.exists()


def test_a_bad_member_of_a_list_is_named_by_its_line(inline):
    listed = f"[\n{json.dumps(GREEN)},\n\n{json.dumps(claim('X'))}\n]"
    assert "line 4: there is no claim_type" in submit(inline, listed, expect=2).err
    assert "holds no claim" in submit(inline, "[]", expect=2).err


def test_a_known_id_with_other_content_is_refused(inline):
    submit(inline, RED)
    assert "line 2: claim red is already recorded" in submit(inline, BARE, GREEN | {"id": "red"}, expect=2).err
    assert statuses(inline) == {"red": "FAIL"}


def test_a_folder_that_is_no_repository(inline, tmp_path):
    repo = Repository(tmp_path / "repo")
    added = claim("CODE_ADDED", commit_sha=repo.commit({"a.py": "a"}))
    assert "no such folder" in submit(inline, added, options=("--repo", tmp_path / "typo"), expect=2).err
    assert "not a git repository" in submit(inline, added, options=("--repo", inline.root), expect=2).err
    assert statuses(inline) == {}
    assert re.match(r"NEEDS_REVIEW .*\n.*not a git repository", submit(inline, added).out)
    assert "now gives PASS" in submit(inline, added, options=("--repo", repo.path)).err


def test_wherever_the_log_is_cut_the_next_command_gives_the_verdicts(inline):
    submit(inline, GREEN, RED)
    lines = inline.lines()
    for kept, torn in ((3, b""), (3, lines[3][:40]), (4, b"")):
        inline.files.log.write_bytes(b"\n".join([*lines[:kept], torn]))
        assert statuses(inline) == {"green": "PASS", "red": "FAIL"}
        assert len(inline.events("claim-checked")) == 2


@pytest.mark.slow
def test_commands_that_race_record_a_claim_and_its_verdict_once(inline):
    file = inline.write("claim.json", BARE)
    racing = [inline.start("claims", "submit", file) for _ in range(3)]
    assert sum("Recorded 1 claim." in inline.finish(process).out for process in racing) == 1
    assert (len(inline.events("claim-submitted")), len(inline.events("claim-checked"))) == (1, 1)


def test_the_queue_holds_what_is_unsettled_with_high_risk_first(inline):
    submit(inline, GREEN, BARE, RED | {"risk_level": "HIGH"}, RISKY)
    assert list(statuses(inline, "--needs-review")) == ["risky", "bare"]
    assert list(statuses(inline, "--feature", "F-1")) == ["risky"]
    record(inline, "risky", "fail")
    assert list(statuses(inline, "--needs-review")) == ["bare"]


def test_trust_and_advice(inline):
    submit(inline, BARE)
    for verdict, options, trust, advice, gate in [
        ("PASS", (), "self_review", "warn", 3),
        ("PASS", ("--session", "worker"), "self_review", "warn", 3),
        ("PASS", ("--session", "boss"), "self_review", "warn", 3),
        ("PASS", ("--override-reason", "Nobody else is here"), "override", "continue", 0),
        ("PASS", ("--session", "ann"), "independent", "continue", 0),
        ("PASS", ("--session", "ann", "--confidence", "0.79"), "independent", "warn", 0),
        ("FAIL", ("--session", "worker"), "independent", "block", 3),
        ("FAIL", ("--confidence", "0.5"), "independent", "ask_a_person", 3),
    ]:
        done = record(inline, "bare", verdict, "--json", *options)
        assert [done.json[key] for key in ("final_status", "trust_level", "advice")] == [verdict, trust, advice]
        assert ("self-review" in done.err) == (trust == "self_review")
        inline.call("claims", "show", "bare", "--strict", expect=gate)
    record(inline, "bare", "FAIL", "--confidence", "0.5")
    assert "nothing was recorded" in record(inline, "bare", "PASS", "--strict", expect=3).err
    assert "out of range" in record(inline, "bare", "FAIL", "--confidence", "nan", expect=2).err
    assert "is blank" in record(inline, "bare", "FAIL", "--reasoning", " ", expect=2).err
    assert "there is no claim" in record(inline, "other", "FAIL", expect=2).err
    assert len(inline.events("claim-reviewed")) == 8


def test_strict_opens_only_for_claims_that_passed_and_still_would(inline):
    assert "no claims" in inline.call("claims", "list", "--strict", expect=3).err
    submit(inline, GREEN, options=["--strict"])
    inline.call("claims", "list", "--strict")
    for other in (RED, BARE):
        assert f"did not pass: {other['id']}" in submit(inline, GREEN, other, options=["--strict"], expect=3).err
    inline.call("claims", "list", "--strict", expect=3)
    inline.write("green.xml", junit("<failure/>"))
    assert "now gives FAIL" in submit(inline, GREEN, options=["--strict"], expect=3).err


def test_a_claims_text_cannot_act_on_a_terminal(inline):
    text = "a\x1b[2Jb\nPASS forged"
    printed = submit(inline, claim("CODE_ADDED", text, file_paths=[text]) | {"id": "x", "agent_name": text}).out
    printed += inline.call("claims", "show", "x").out + inline.call("claims", "list").out
    assert "\x1b" not in printed
    assert "\nPASS" not in printed


def test_verdicts_reach_routes_and_subscribers_with_no_sources(project):
    command = json.dumps(["sh", "-c", "cat >> got.jsonl"])
    project.settings(f'[[route]]\nname = "gate"\nevents = ["claim-failed", "claim-needs-review"]\ncommand = {command}')
    submit(project, GREEN, RED, BARE)
    record(project, "bare", "FAIL")
    got = [json.loads(line) for line in (project.root / "got.jsonl").read_text().splitlines()]
    sent = [(one["type"], one["payload"]["claim_id"]) for one in got]
    assert sent == [("claim-failed", "red"), ("claim-needs-review", "bare"), ("claim-failed", "bare")]
    assert got[0]["text"].startswith("Claim FAIL: All pass\nPolicy: report red.xml: JUnit: 0 passed, 1 failed")
    if project.redis:
        published = [fields[b"event"] for _, fields in project.redis.client.xrange("watchline:events")]
        assert published == project.event_lines()
    lines = project.call("subscribe", "claim-checked", "--group", "ci", "--no-follow").out.splitlines()
    assert [json.loads(line)["payload"]["verdict"] for line in lines] == ["PASS", "FAIL", "NEEDS_REVIEW"]
    assert "FAIL bare, by watcher-agent: I read it." in project.call("log", "tail").out


def test_a_verdict_is_recorded_and_shown_when_redis_is_down(inline):
    done = submit(inline, GREEN, options=("--redis", f"redis://127.0.0.1:{free_port()}"), expect=1)
    assert done.out.startswith("PASS green")
    assert "The events are in the log" in done.err


@pytest.mark.slow
def test_the_worked_example(tmp_path, monkeypatch):
    page = (CHECKOUT / "docs/guides/claims.md").read_text(encoding="utf-8")
    (_, script), (_, shown) = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page)[:2]
    monkeypatch.setenv("PATH", str(WATCHLINE.parent), prepend=":")
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, encoding="utf-8")
    assert re.sub("`[0-9a-f]{8}`", "ID", printed) == re.sub("`[0-9a-f]{8}`", "ID", shown)
