"""The application object, and the cost of loading what calls it."""

import subprocess
import sys

import pytest

import watchline
from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.run import run
from watchline.events import times
from watchline.events.checks import RunOptions
from watchline.events.errors import UsageError
from watchline.events.report_events import KfmCandidate

CANDIDATE = KfmCandidate(
    event_id="kfm-cand-a-0123456789ab-1",
    source="authority_watcher",
    article_url="https://a.example/1",
    article_title="A known failure",
    suggested_symptom="It fails.",
    suggested_pattern_hint="",
    raw_excerpt="",
)


def position(state):
    return state.log.position


def opened(project):
    return Watchline.open(project.root, redis=project.redis.url if project.redis else "")


def modules_after(program, *arguments):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
    command = [sys.executable, "-P", "-c", listing + program, *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_before_the_first_run_it_reads_an_empty_log_and_creates_nothing(tmp_path):
    with Watchline.open(tmp_path) as app:
        assert app.read(position) == 0
        with pytest.raises(UsageError, match="there is no log"):
            app.reports()
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(UsageError, match="there is no folder"):
        Watchline.open(tmp_path / "absent")


def test_an_open_application_sees_a_first_run_made_elsewhere(inline, site):
    inline.watch(source("A", site.feed("/a", post("1"))))
    with opened(inline) as app:
        assert app.read(position) == 0
        inline.run()
        assert app.read(position) == len(inline.lines())
        assert app.report().published.report_id == app.status()["last_report"]


def test_a_workspace_that_may_not_be_written_is_read_and_left_alone(inline, site, monkeypatch):
    inline.watch(source("A", site.feed("/a", post("1"))))
    inline.run()
    inline.files.index.unlink()
    before = sorted(inline.root.rglob("*"))
    monkeypatch.setattr("os.access", lambda path, mode: False)  # File modes do not stop root.
    with opened(inline) as app:
        assert app.explain("1", None, 1)["matches"] == 1
    assert sorted(inline.root.rglob("*")) == before


def test_a_recorded_event_reaches_a_route_that_no_run_has_opened(project):
    project.settings('[[route]]\nname = "copy"\nevents = ["kfm-candidate"]\ncommand = ["tee", "told.json"]\n')
    with opened(project) as app:
        app.record(CANDIDATE)
        if app.streams:
            assert app.streams.last_entry(app.streams.events)[0] == project.numbered()[-1][0]
    assert CANDIDATE.article_title in (project.root / "told.json").read_text()
    assert len(project.events("delivery-made")) == 1


def test_importing_the_package_loads_no_library():
    assert not modules_after("import watchline") & {"pydantic", "httpx", "redis", "orjson"}


def test_the_public_names_load_on_first_use():
    assert all(getattr(watchline, name) and name in dir(watchline) for name in watchline.__all__)
    assert not hasattr(watchline, "absent")


def test_commands_that_only_read_load_no_heavy_library():
    names = ("status", "replay", "reports", "explain", "damped", "log", "rules")
    loaded = modules_after("import " + ", ".join(f"watchline.cli.{name}" for name in names))
    assert not loaded & {"httpx", "redis", "rq", "lxml", "jsonschema"}


def test_a_run_writes_through_the_applications_store_with_its_settings(project, site):
    project.watch(source("A", site.feed("/a", post("1"))))
    with opened(project) as app:
        assert app.settings.rules == "default"
        project.settings("this is no longer TOML")
        app.writable_store.clock = lambda: times.parse("2020-02-03T04:05")
        done = run(app, RunOptions())
    assert (done.failures, done.report.published.report_id) == ([], "2020-02-03-0001")
