"""A full disk, a read-only folder, a kill, two runs at once, and company in the log."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from support.project import source
from support.site import post
from support.waiting import until


@pytest.fixture
def news(project, site):
    """A seeded workspace whose six feeds each have five new entries."""
    names = "abcdef"
    project.watch(*(source(name, site.feed(f"/{name}", post(name))) for name in names))
    project.run()
    for name in names:
        site.feed(f"/{name}", *(post(f"{name}{n}", f"Pitfalls {name}{n}") for n in range(5)), post(name))
    return sorted(f"{name}{n}" for name in names for n in range(5))


def assert_each_once(project, news):
    assert sorted(item_id for item_id, _ in project.seen(change="new")) == news
    assert sorted(item["item_id"] for item in project.events("item-classified")) == news
    assert sorted(one["article_title"].split()[1] for one in project.events("kfm-candidate")) == news
    assert sum(report["surfaced"] for report in project.events("report-published")) == len(news)


@pytest.mark.slow
def test_runs_at_once_lose_and_double_nothing(project, news):
    runs = [project.start("run") for _ in range(4)]
    assert [project.finish(run).code for run in runs] == [0] * 4
    assert_each_once(project, news)


@pytest.mark.slow
@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_is_made_good_by_the_next(project, site, news, how, code):
    holding, _ = site.hold("/d")
    run = project.start("run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    until(holding.is_set)
    run.send_signal(how)
    stopped = project.finish(run)
    assert stopped.code == code
    assert stopped.err.count("\n") <= 1
    project.run()
    assert_each_once(project, news)


def test_what_is_published_after_an_interrupted_first_check_is_news(inline, site):
    inline.watch(source("A", site.feed("/a", post("old"))))
    holding, _ = site.hold("/a")
    run = inline.start("run")
    until(holding.is_set)
    run.kill()
    run.wait()
    later = int(time.time()) + 1
    site.feed("/a", post("since", pubDate=formatdate(later)), post("ahead", pubDate="01 Jan 2099"), post("old"))
    until(lambda: time.time() > later + 1)
    assert inline.surfaced() == ["since"]


@pytest.mark.parametrize("room", [0, 700, 9000, 20_000])
@pytest.mark.slow
def test_a_disk_that_fills_loses_and_doubles_nothing(project, news, room):
    # Padding makes the log the largest file, so that a limit on file size tears it first.
    with project.files.log.open("a") as log:
        print(json.dumps({"type": "padding", "payload": {"x": "x" * 2_000_000}}), file=log)
    limit = project.files.log.stat().st_size + room
    full = project.finish(
        project.start("run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    )
    assert full.code == 1
    assert full.err.startswith("error: cannot write")
    assert project.files.log.stat().st_size == limit
    project.run()
    assert_each_once(project, news)


@pytest.mark.slow
def test_a_read_only_folder_is_named_and_can_still_be_read(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("1"), post("0"))
    paths = [inline.files.output, *inline.files.output.rglob("*")]

    def without_write_access(*arguments):
        # Root may write anywhere, unless it gives that right up.
        drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        command = [*drop, sys.executable, "-m", "watchline", "-C", inline.root, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    for path in paths:
        path.chmod(0o555)
    refused, shown = without_write_access("run"), without_write_access("report")
    for path in paths:
        path.chmod(0o755)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "fix the permissions" in refused.stderr
    assert shown.stdout == inline.report
    assert inline.surfaced() == ["1"]


def test_other_tools_lines_are_kept_and_an_unreadable_one_is_named_once(project, news):
    first = len(project.lines()) + 1
    with project.files.log.open("ab") as log:
        log.write(b'{"type":"router_pick","timestamp":"2020-01-01T00:00:00Z","sessionId":"x","payload":{}}\r\n')
        log.write(b'\n\xff garbage\n{"type":"item-seen","timestamp":"2020-01-01T00:00:00Z","payload":{}}\n{"type":"to')
    before = project.files.log.read_bytes()
    named = [line.partition("events.jsonl:")[2].split()[0] for line in project.run().err.splitlines()]
    assert named == [str(first + 2), str(first + 3), str(first + 4)]
    assert project.run().err == ""
    assert project.files.log.read_bytes().startswith(before + b"\n")
    assert_each_once(project, news)
    for classified in project.events("item-classified"):
        assert json.loads(project.lines()[classified["cause"] - 1])["payload"]["item_id"] == classified["item_id"]


def test_a_log_in_a_newer_format_stops_the_run_untouched(project, news):
    with project.files.log.open("ab") as log:
        log.write(project.lines()[0].replace(b'"format":1', b'"format":99') + b"\n")
    before = project.files.log.read_bytes()
    for command in ("run", "replay"):
        assert "upgrade Watchline" in project.call(command, expect=1).err
    assert project.files.log.read_bytes() == before


def test_a_log_that_an_editor_has_resaved_still_opens_whole(project, news):
    project.run()
    project.files.log.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(project.lines()))
    before = project.projections()
    project.call("replay")
    assert project.projections() == before
    assert project.surfaced() == []
    assert_each_once(project, news)
