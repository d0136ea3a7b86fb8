import shutil
import sys

import orjson
import pytest

import watchline
from support.paths import TESTS
from watchline.app import replay as replaying
from watchline.app import replaying_reports
from watchline.app.workspace import Workspace
from watchline.events import skimming
from watchline.projections import item_fold, rows
from watchline.projections.state import State
from watchline.store import index
from watchline.store.event_store import Ledger
from watchline.store.log import Log

SAMPLE = TESTS / "formats/1-every-event"
LINES = (SAMPLE / "events.jsonl").read_bytes().splitlines()


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Whose log counts as long."""
    monkeypatch.setattr(index, "_LONG", 0)
    monkeypatch.setattr(replaying_reports, "_LONG_LOG", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    Log((made := Workspace(tmp_path / "long")).log).append(LINES)
    return made


@pytest.fixture
def written_here(monkeypatch):
    ids, write = [], replaying.write_report

    def noting(workspace, report, *, latest):
        ids.append(report.published.report_id)
        write(workspace, report, latest=latest)

    monkeypatch.setattr(replaying, "write_report", noting)
    return ids


def reports(folder):
    return {path.name: path.read_bytes() for path in [*folder.glob("reports/*"), folder / "authority-report.md"]}


def test_a_child_writes_all_but_the_latest_report(workspace, written_here):
    assert watchline.replay(workspace.root).reports > 2
    assert reports(workspace.output) == reports(SAMPLE)
    assert written_here == [max(path.stem for path in SAMPLE.glob("reports/*"))]
    assert replaying.differences(workspace) == []


@pytest.mark.parametrize("python", [shutil.which("false"), "/nowhere/python"])
def test_without_the_child_the_parent_writes_them(workspace, written_here, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    assert watchline.replay(workspace.root).reports == len(written_here)
    assert reports(workspace.output) == reports(SAMPLE)


def test_of_two_reports_with_one_id_the_later_stands_though_it_reaches_back(workspace):
    published = [event for event in map(orjson.loads, LINES) if event["type"] == "report-published"]
    first, last = published[0]["payload"], published[-1]["payload"]
    again = published[-1] | {"payload": last | {"from": 1, "report_id": first["report_id"]}}
    Log(workspace.log).append([orjson.dumps(again), orjson.dumps(published[-1])])
    watchline.replay(workspace.root)
    assert reports(workspace.output) != reports(SAMPLE)
    assert replaying.differences(workspace) == []


def test_a_new_index_is_shared_afterwards_and_is_not_built_twice(workspace, monkeypatch):
    with workspace.ledger() as one, workspace.ledger() as other:
        digest = one.read(State.digest)
        monkeypatch.setattr(index, "Fold", None)
        assert [ledger.read(State.digest) for ledger in (other, one)] == [digest, digest]
    assert [path.name for path in workspace.output.glob("index*")] == [workspace.index.name]


@pytest.mark.parametrize(("at_once", "held", "block"), [(100, 200_000, 1 << 17), (2, 0, 1), (3, 2, 2000)])
def test_rows_that_are_held_back_make_the_index_that_a_line_at_a_time_does(tmp_path, monkeypatch, at_once, held, block):
    with Ledger(log := Log(tmp_path / "events.jsonl"), None) as stepwise:
        for line in LINES:
            with log.path.open("ab") as file:
                file.write(line + b"\n")
            expected = stepwise.read(State.digest)
    monkeypatch.setattr(rows, "_AT_ONCE", at_once)
    monkeypatch.setattr(item_fold, "_UNCLASSIFIED_HELD", held)
    monkeypatch.setattr(skimming, "_BLOCK_BYTES", block)
    with Ledger(log, None) as whole:
        assert whole.read(State.digest) == expected
