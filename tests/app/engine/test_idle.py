"""What `serve` spends on sources that are not due: no work at each step, and no writes."""

import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from threading import Event, Thread

from support.project import source
from support.site import post
from support.waiting import until
from watchline.app import serve as serving
from watchline.app.application import Watchline
from watchline.app.config.settings import load_configuration
from watchline.app.engine import serve_plan, snapshot_keeper
from watchline.app.engine.heartbeat import HeartbeatKeeper, only_serve, read_heartbeat
from watchline.app.engine.readiness import ServeMark, why_not_ready
from watchline.app.engine.serve_plan import ServePlan
from watchline.app.engine.snapshot_keeper import SnapshotKeeper
from watchline.app.engine.timetable import Timetable
from watchline.events import times
from watchline.events.checks import CheckResult
from watchline.events.source_events import SourceChecked, SourceResumed
from watchline.system.local_socket import ask


def test_a_timetable_gives_each_name_once_at_its_latest_time():
    table, now = Timetable(), times.now()
    for name, minutes in [("a", 9), ("b", 2), ("c", 2), ("d", 0), *(("d", n) for n in range(50)), ("a", 1)]:
        table.set(name, now + timedelta(minutes=minutes))
    assert table.earliest() == now + timedelta(minutes=1)
    assert [table.take(now + timedelta(minutes=10), 2) for _ in range(3)] == [["a", "b"], ["c"], []]
    assert (table.take(now + timedelta(days=1), 9), table.earliest()) == (["d"], None)


def test_a_step_reads_only_the_sources_that_are_due_or_that_the_log_names(inline, monkeypatch):
    inline.watch(source("A", "http://127.0.0.1/a"))
    config, now = load_configuration(inline.files), times.now()
    config = replace(config, sources=[config.sources[0].model_copy(update={"id": f"s{n}"}) for n in range(300)])
    monkeypatch.setattr(serve_plan, "_MOST_A_STEP", 200)

    def checked(name, at=now, **more):
        return SourceChecked(
            source_id=name, check_id=name, checked_at=times.stamp(at), outcome="clean", reason="", cursor={}, **more
        )

    def step(at=None):
        """The sources that it asks for, and whether SQLite's work was too little for a pass over all."""
        work = []

        def counted(state):
            state.log.db.set_progress_handler(lambda: work.append(1), 100)
            return plan.take_due(at or times.now(), state)

        return [request.source.id for request in store.read(counted)], len(work) < 9

    with inline.files.store() as store:
        store.append(*(checked(one.id) for one in config.sources))
        plan = ServePlan(config, config.settings.schedule)
        assert [(step(), plan.is_behind) for _ in range(3)] == [
            (([], False), True),
            (([], False), False),
            (([], True), False),
        ]
        store.append(checked("s7", now - timedelta(minutes=1)), SourceResumed(source_id="s7"))
        assert (step(), plan.has_future_times) == ((["s7"], True), False)
        store.append(checked("s8", now + timedelta(hours=1), retry_at=times.stamp(now + timedelta(hours=5))))
        assert (step(), plan.has_future_times) == (([], True), True)
        assert step(now + timedelta(hours=4))[0] + step(now + timedelta(hours=4))[0] == []
        assert [len(step(now + timedelta(hours=6))[0]) for _ in range(3)] == [200, 99, 0]


def test_the_plan_follows_a_run_beside_it_and_keeps_no_check_for_an_id_that_passes_on(inline, site):
    inline.watch(source("A", site.answer("/a", 500)), source("B", site.feed("/b", post("0"))))
    inline.run(expect=None)
    config, now = load_configuration(inline.files), times.now()
    plan = ServePlan(config, config.settings.schedule.model_copy(update={"interval": 60}))

    def due(seconds):
        return [one.source.id for one in store.read(partial(plan.take_due, now + timedelta(seconds=seconds)))]

    with inline.files.store() as store:
        [failed] = store.read(
            lambda state: [one.payload for one in state.log.events(SourceChecked) if one.payload.due_at]
        )
        store.append(failed.model_copy(update={"due_at": times.stamp(now + timedelta(days=1))}))
        assert due(70) == ["b"]
        site.feed("/a", post("0"))
        inline.run("--source", "a")
        assert due(600) == ["a"]

    quiet = {"check_id": "", "checked_at": times.stamp(now), "status": "unchanged", "outcome": "clean"}
    plan.received(results := [CheckResult(source_id=name, **quiet) for name in "ab"])
    inline.watch(source("A", site.url("/another")), source("B", site.url("/b")))
    assert plan.release(load_configuration(inline.files)) == results[:1]
    assert ([*plan.checked], [*plan.unchanged.values()]) == (["b"], results[1:])


def test_checks_go_on_while_a_report_of_many_sources_is_prepared(inline, site, monkeypatch):
    def held(*given):
        asked = len(site.visits)
        until(lambda: len(site.visits) > asked + 1)
        return latest_results(*given)

    inline.watch(source("A", site.feed("/a", post("0"))))
    latest_results = serving._latest_results
    monkeypatch.setattr(serving, "_latest_results", held)
    monkeypatch.setattr(serving, "_MANY_SOURCES", 0)
    with served(inline):
        [report] = until(lambda: inline.events("report-published"))
    assert ([one["source_id"] for one in report["sources"]], report["notes"]) == (["a"], [])


@contextmanager
def served(project):
    with Watchline.open(project.root, redis="") as app:
        thread = Thread(target=serving.serve, args=(app, {"interval": 0.05}, stop := Event(), ExitStack()))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def test_quiet_checks_write_nothing_and_other_commands_know_of_them(inline, site):
    def files():
        return {path: path.stat().st_mtime_ns for path in inline.files.output.rglob("*") if path.is_file()}

    def last_check():
        return inline.call("status", "--json").json["sources"][0]["last_check"]

    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    with served(inline):
        until(lambda: not why_not_ready(inline.files) and b"snapshot_hash" in heartbeat_file(inline.files).read_bytes())
        before, since = files(), times.stamp(times.now())
        until(lambda: read_heartbeat(inline.files).checked.get("a", "") > since)
        assert {path for path, at in files().items() if at != before.get(path) and "-shm" not in path.name} == set()
        assert last_check() > since
        shutil.copytree(inline.files.lock("serve").parent, inline.root / "backup")
    inline.call("replay", "--check")


def heartbeat_file(files):
    return files.lock("serve").with_suffix(".json")


def test_serve_answers_only_to_its_token_and_one_out_of_reach_makes_no_source_overdue(inline, site, monkeypatch):
    def state():
        return inline.call("status", "--json").json["sources"][0]["state"]

    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    later = times.now() + timedelta(minutes=30)
    monkeypatch.setattr(times, "now", lambda: later)
    keeper = HeartbeatKeeper(files := inline.files, checked := {})
    keeper.update(interval=60, batch_seconds=3600)
    with only_serve(files), keeper.answering():
        keeper.keep()
        ServeMark(files).keep("")
        assert state() == "overdue"
        checked["a"] = times.stamp(later)
        assert (state(), why_not_ready(files)) == ("ok", "")
        address = read_heartbeat(files).address
        assert ask(address._replace(token="wrong"), b"checks") == b""
        keeper.update(address=(address.port, "wrong"))
        keeper.keep()
        assert (read_heartbeat(files).checked, state()) == ({}, "ok")
        assert "cannot be reached" in why_not_ready(files)


def test_the_snapshot_of_serve_never_replaces_a_newer_one(inline, site, monkeypatch):
    def overtaken(path):
        monkeypatch.setattr(snapshot_keeper, "file_hash", file_hash)
        site.feed("/a", post("2"), post("1"), post("0"))
        inline.run()
        return file_hash(path)

    def ids():
        return [entry["id"] for entry in inline.snapshot["feeds"]["a"]["entries"]]

    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    shutil.copy(inline.files.snapshot, older := inline.root / "older")
    site.feed("/a", post("1"), post("0"))
    inline.run()
    shutil.copy(older, inline.files.snapshot)
    file_hash = snapshot_keeper.file_hash
    monkeypatch.setattr(snapshot_keeper, "file_hash", overtaken)
    with inline.files.store() as store:
        keeper = SnapshotKeeper(inline.files, store, HeartbeatKeeper(inline.files, {}))
        keeper._update(())
        assert ids() == ["0", "1", "2"]
        shutil.copy(older, inline.files.snapshot)
        keeper.finish(())
    assert (ids(), list(inline.files.output.glob(".*.tmp"))) == (["0", "1", "2"], [])
