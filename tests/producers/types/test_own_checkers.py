"""Users' checkers, and through them the contract."""

import json
import time
from pathlib import Path

import pytest

from support.checkers import calls, install, say, table, watch
from support.waiting import until
from watchline.events import times


def answer(project, *flags, line="", **result):
    say(project.root, line, **result)
    [check] = project.run("--json", *flags, expect=None).json["checks"]
    return check["outcome"]


def given(project):
    return [call["entry"]["last_checked_ts"] for call in calls(project.root)]


@pytest.fixture
def mine(inline):
    install(inline.root)
    inline.settings(watch())
    return inline


def test_a_workspace_of_watches_alone_records_classifies_and_reports(project):
    install(project.root)
    project.settings(watch() + "Odd_Key = { on = true }")
    item = {"id": 7, "title": "Our webinar", "link": "https://t.example/7", "published": "2020-03-01T12:00:00+01:00"}
    assert answer(project, outcome="dirty", count=1, items=[item], advance_to="2000.9999999") == "dirty"
    assert "## activity (1)\n\n- **[Our webinar](https://t.example/7)**" in project.report
    assert answer(project, outcome="dirty", count=1, items=[item]) == "clean"
    assert [(one["change"], one["published"]) for one in project.events("item-seen")] == [
        ("new", "2020-03-01T11:00:00Z")
    ]
    entry = {"id": "w", "type": "mine", "queue": "q", "Odd_Key": {"on": True}, "last_checked_ts": "2000.999999"}
    assert calls(project.root)[1]["entry"] == entry


def test_the_watermark_never_moves_back_nor_past_now_minus_lag(mine):
    install(mine.root, lag=3600)
    for advance_to in ("5000", "0", "9999999999", None):
        answer(mine, outcome="clean", advance_to=advance_to)
    assert given(mine)[:3] == ["1000.000001", "5000.000000", "5000.000000"]
    assert 3600 < time.time() - float(given(mine)[3]) < 3700
    assert len(mine.events("source-checked")) == 1


def test_a_first_watermark_is_the_moment_of_listing_even_if_that_check_fails(inline):
    install(inline.root)
    inline.settings(table(id="w", type="mine", queue="q"))
    say(inline.root, outcome="error")
    assert "backlog will not fire" in inline.run(expect=1).err
    assert "backlog" not in inline.run(expect=1).err
    assert given(inline) == [times.epoch_text(times.micros(json.loads(inline.lines()[1])["timestamp"]))] * 2


def test_a_watermark_survives_an_edit_of_the_watch_and_the_loss_of_the_index(mine):
    answer(mine, outcome="clean", advance_to="2000")
    answer(mine, outcome="clean", advance_to="3000")
    mine.files.index.unlink()
    mine.settings(watch(queue="other"))
    answer(mine, outcome="hold")
    mine.settings(watch(id="renamed", queue="other"))
    answer(mine, outcome="hold")
    assert given(mine)[2:] == ["3000.000000"] * 2


@pytest.mark.parametrize(
    ("line", "outcome", "moves"),
    [
        ('{"outcome":"clean","count":2,"preview":"Two"}', "dirty", True),
        ('{"outcome":"dirty","count":0}', "clean", True),
        ("2|Two", "dirty", True),
        ("noise\n0|", "clean", True),
        ('{"outcome":"dirty","count":2,"preview":"Two","complete":false}', "dirty", False),
        ('{"outcome":"clean","complete":false,"advance_to":"5000"}', "hold", False),
        ('{"outcome":"hold","advance_to":"5000"}', "hold", False),
        ('{"outcome":"ratelimited"}', "ratelimited", False),
        ('{"outcome":"misconfig"}', "misconfig", False),
        ('{"outcome":"clean","advance_to":"NaN"}', "error", False),
        ('{"outcome":"clean","complete":"false"}', "error", False),
        ('{"outcome":"fine"}', "error", False),
        ("", "error", False),
        ("[]", "error", False),
    ],
)
def test_each_form_of_result(mine, line, outcome, moves):
    assert answer(mine, line=line) == outcome
    answer(mine, outcome="hold")
    assert (given(mine)[1] != given(mine)[0]) == moves
    assert [(one["item_id"], one["title"]) for one in mine.events("item-seen")] == [("since-1000.000001", "Two")] * (
        outcome == "dirty"
    )


def waits(project):
    """The back-off after each failure. One that repeats the last is in its run's batch."""
    found = []
    for payload in (json.loads(line)["payload"] for line in project.lines()):
        if "due_at" in payload:
            found.append((times.parse(payload["due_at"]) - times.parse(payload["checked_at"])).total_seconds())
        found += [wait for _, wait, *_ in payload.get("unchanged", {}).get("failed", ())]
    return found


def test_errors_back_off_become_misconfig_and_one_success_clears_them(mine):
    outcomes = [answer(mine, outcome=said) for said in ["error"] * 3 + ["ratelimited"] + ["error"] * 4]
    assert outcomes == ["error"] * 3 + ["ratelimited"] + ["error"] * 2 + ["misconfig"] * 2
    assert waits(mine) == [60, 120, 240, 300, 480, 960, 1920, 3600]
    assert [answer(mine, outcome=said) for said in ("clean", "error")] == ["clean", "error"]


def test_a_watch_that_keeps_holding_or_never_advances_is_a_named_stall(mine, later):
    for _ in range(4):
        answer(mine, outcome="hold", reason="one timestamp")
    assert (waits(mine), "stalled, with no progress since" in mine.notes[0]) == ([60, 60, 300, 600], True)
    assert mine.call("status", "--check", "--json", expect=3).json["sources"][0]["state"] == "stalled"
    answer(mine, outcome="clean", advance_to="2000")
    mine.call("status", "--check")
    later(hours=2)
    answer(mine, outcome="clean", advance_to="2000")
    assert "has not moved the watermark" in mine.call("status", "--check", expect=3).out


@pytest.mark.slow
def test_a_checker_is_bounded_in_time_and_output_and_leaves_no_child(inline):
    spawns = "import subprocess\nopen('child', 'w').write(str(subprocess.Popen(['sleep', '600']).pid))\nprint('0|')"
    bodies = {
        "slow": "import signal\nsignal.pause()",
        "loud": "while True: print('x' * 9999)",
        "spawns": spawns,
        "dead": "1/0",
    }
    for name, body in bodies.items():
        install(inline.root, name, body)
    install(inline.root, "inert").chmod(0o644)
    inline.settings("[limits]\nfetch-seconds = 4\n" + "".join(watch(id=name, type=name) for name in [*bodies, "inert"]))
    checks = inline.run("--json").json["checks"]
    assert [check["outcome"] for check in checks] == ["ratelimited", "error", "clean", "error", "misconfig"]
    for check, said in zip(
        checks, ("fetch-seconds", "checker-output-mb", "", "ZeroDivisionError", "chmod +x"), strict=True
    ):
        assert said in check["reason"]
    status = Path("/proc", (inline.root / "child").read_text(), "status")
    until(lambda: not status.exists() or "zombie" in status.read_text())


def test_a_credential_reaches_its_own_checker_and_no_output(on_redis, monkeypatch):
    monkeypatch.setenv("PLANTED", secret := "s3cr3t-planted-value")
    install(on_redis.root)
    on_redis.settings(watch(credential="PLANTED") + watch(id="other", queue="r", local=True))
    client, shown = on_redis.redis.client, ""
    with client.monitor() as monitor:
        for result in (
            {"outcome": "error", "reason": "x" * 290 + secret},
            {"outcome": "dirty", "count": 1, "preview": secret},
        ):
            say(on_redis.root, **result)
            shown += str(on_redis.run("--json", "--feed", "w", expect=None))
        client.echo("end")
        shown += "".join(iter(lambda: monitor.next_command()["command"], "ECHO end"))
    assert ("${PLANTED}" in shown, secret[:8] in shown, secret[:8].encode() in on_redis.everything_written()) == (
        True,
        False,
        False,
    )
    on_redis.run("--feed", "other")
    own, _, other = (call["environment"] for call in calls(on_redis.root))
    assert (own["PLANTED"], secret in str(other), "PYTEST_CURRENT_TEST" in own) == (secret, False, False)


@pytest.mark.slow
def test_a_worker_runs_only_the_checkers_of_its_own_host(on_redis, tmp_path):
    install(on_redis.root)
    on_redis.settings(watch())
    on_redis.elsewhere("worker")
    until(lambda: on_redis.call("status", "--json").json["workers"])
    assert "there is no checker checkers/mine.py on" in on_redis.run(expect=1).err
    install(tmp_path / "another-host", body="print('1|From there')")
    assert on_redis.run("--json").json["items"][0]["title"] == "From there"
    assert not (on_redis.root / "calls.jsonl").exists()


@pytest.mark.slow
def test_under_serve_the_watermark_moves_and_the_log_stays_still(mine):
    say(mine.root, outcome="clean")
    serve = mine.serve("--interval", "50ms", "--schedule", "never")["serve"]
    until(lambda: (mine.root / "calls.jsonl").exists() and len(calls(mine.root)) > 4)
    mine.stop(serve)
    marks = list(map(times.epoch_micros, given(mine)))
    assert (marks == sorted(set(marks)), len(mine.event_lines())) == (True, 4)
    assert mine.events("sources-unchanged")[0]["watermarks"]["w"] > marks[-1]


def test_a_dry_run_records_and_sends_nothing(mine):
    mine.settings(watch() + table("route", name="r", events="watch-fired", command="touch sent"))
    say(mine.root, "1|Hello")
    assert "dirty" in mine.run("--dry-run").out
    assert mine.run("--dry-run", "--json").json["checks"][0]["items"][0]["title"] == "Hello"
    assert not mine.files.output.exists()
    assert not (mine.root / "sent").exists()


def dispatched(project):
    return [
        [item["title"] for item in json.loads(line)["items"]]
        for line in (project.root / "got").read_text().splitlines()
    ]


def test_a_capped_dispatch_waits_and_items_come_on_stdin(project, later):
    install(project.root)
    project.settings(
        watch() + table("route", name="r", events="watch-fired", per_hour=2, command=["sh", "-c", "cat >> got"])
    )
    for names in (["a", "$(touch made)"], [], ["c"], ["d"], []):
        answer(project, outcome="dirty", items=[{"id": name, "title": name} for name in names])
    assert dispatched(project) == [["a", "$(touch made)"], ["c"]]
    assert project.call("routes", "list", "--json").json[0]["waiting"] == 1
    later(minutes=61)
    project.run()
    assert (dispatched(project)[2:], (project.root / "made").exists()) == ([["d"]], False)


@pytest.mark.slow
def test_a_log_cut_anywhere_records_and_dispatches_each_item_once(mine):
    mine.settings(watch() + table("route", name="r", events="watch-fired", command=["sh", "-c", "cat >> got"]))
    answer(mine, outcome="dirty", items=[{"id": name, "title": name} for name in "abc"], advance_to="2000")
    lines = mine.lines()
    for kept in range(len(lines) - 1):  # The last is the delivery's checksum.
        mine.files.log.write_bytes(b"".join(line + b"\n" for line in lines[:kept]))
        mine.files.snapshot.unlink()
        (mine.root / "got").unlink()
        mine.run()
        assert (mine.seen(), dispatched(mine)) == ([(name, "new") for name in "abc"], [["a", "b", "c"]]), kept


def test_an_approval_fires_once_for_each_decision(project):
    project.call("watch", "add", "approval", "approval_id=v2", "--id", "ship")
    assert project.surfaced() == []
    project.call("approve", "v2", "--status", "cancelled")
    assert "no watch waits" in project.call("approve", "other").err
    for _ in range(2):
        project.call("approve", "v2", "--by", "Release desk", "--note", "Go")
    assert [item["title"] for item in project.run("--json").json["items"]] == ["v2: reviewed by Release desk"]
    assert project.surfaced() == []


def test_items_with_no_id_are_told_apart_by_their_times(mine):
    answer(mine, outcome="dirty", items=[{"title": "Backup failed", "published": at} for at in (2000, 3000, 3000)])
    assert len(mine.seen()) == 2


def test_a_count_that_the_lag_shows_again_fires_once(mine):
    install(mine.root, lag=120)
    result = {"outcome": "dirty", "preview": "One", "advance_to": str(time.time())}
    assert [answer(mine, count=count, **result) for count in (1, 1, 1, 2)] == ["dirty", "clean", "clean", "dirty"]


def test_a_count_under_since_is_backlog_and_leaves_what_is_new_to_the_next_check(mine):
    mine.settings(watch(last_checked_ts="2021-01-01"))
    answer(mine, "--since", "2020-01-01", line="5|Old and new")
    answer(mine, line="1|New")
    assert ([change for _, change in mine.seen()], given(mine)[1]) == (["backlog", "new"], "1609459200.000000")
    assert [check.get("fired") for check in mine.events("source-checked")] == [None, True]


def test_a_command_gets_a_watchs_credential_only_if_its_route_names_it(mine, monkeypatch):
    monkeypatch.setenv("PLANTED", "s3cret")
    routes = (
        table("route", name=name, events="watch-fired", command=["sh", "-c", f"echo $PLANTED > {name}"], **more)
        for name, more in (("plain", {}), ("trusted", {"credential": "PLANTED"}))
    )
    mine.settings(watch(credential="PLANTED") + "".join(routes))
    answer(mine, line="1|New")
    assert [(mine.root / name).read_text() for name in ("plain", "trusted")] == ["\n", "s3cret\n"]
