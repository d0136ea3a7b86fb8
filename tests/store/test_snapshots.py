"""Readers and writers do not wait for each other."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from watchline.events.work import RouteClosed
from watchline.projections.read_model import Store
from watchline.store.lines import StaleIndexError
from watchline.store.log import Log

PATIENCE = 60


@pytest.fixture
def new_store(tmp_path, cleanup):
    return lambda: cleanup.enter_context(Store(Log(tmp_path / "events.jsonl"), tmp_path / "index.sqlite3"))


def position(state):
    return state.log.event_count()


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("has_index", [True, False])
def test_a_slow_reader_delays_no_append_and_sees_one_state_throughout(new_store, tmp_path, is_shared, has_index):
    (writer := new_store()).append(RouteClosed(route="a"))
    reader, reading, appended = writer if is_shared else new_store(), Event(), Event()
    if not has_index:
        (tmp_path / "index.sqlite3").unlink()

    def slowly(state):
        before = position(state)
        reading.set()
        assert appended.wait(PATIENCE), "the append waited for this read"
        return before, position(state)

    with ThreadPoolExecutor() as pool:
        read = pool.submit(reader.read, slowly)
        assert reading.wait(PATIENCE)
        writer.append(RouteClosed(route="b"))
        appended.set()
        assert read.result() == (2, 2)
    assert reader.read(position) == 3


def test_a_writer_that_holds_the_lock_delays_no_read(new_store):
    writer, reader = new_store(), new_store()
    with ThreadPoolExecutor() as pool, writer.transaction():
        writer.append(RouteClosed(route="a"))
        assert pool.submit(reader.read, position).result(PATIENCE) == 2


def test_a_reader_sees_what_another_tool_appended_and_a_log_that_was_replaced(new_store):
    (store := new_store()).append(RouteClosed(route="a"))
    whole = store.log.path.read_bytes()
    for content, expected in ((whole, 2), (whole + b'{"type":"tool-used"}\n', 3), (whole.splitlines(True)[0], 1)):
        store.log.path.write_bytes(content)
        assert store.read(position) == expected


def test_a_query_that_is_left_unfinished_does_not_hold_later_reads_back(new_store):
    (store := new_store()).append(RouteClosed(route="a"), RouteClosed(route="b"))
    unfinished = store.read(lambda state: state.log.db.execute("SELECT * FROM lines"))
    store.append(RouteClosed(route="c"))
    assert store.read(position) == 4
    del unfinished


def test_a_cut_log_is_noticed_when_the_last_indexed_line_was_blank(new_store):
    (store := new_store()).append(RouteClosed(route="a"))
    whole = store.log.path.read_bytes()
    store.log.path.write_bytes(whole + b"\n")
    assert store.read(position) == 3
    store.log.path.write_bytes(whole.splitlines(True)[0])
    assert store.read(position) == 1


def test_a_reader_that_opens_the_index_during_a_rebuild_reads_the_new_one(new_store, monkeypatch, caplog):
    (writer := new_store()).append(RouteClosed(route="a"))
    writer.__exit__()
    connect = sqlite3.connect

    def connect_then_rebuild(*arguments, **options):
        monkeypatch.setattr(sqlite3, "connect", connect)
        db = connect(*arguments, **options)
        writer.rebuild_index()
        writer.append(RouteClosed(route="b"))
        opened.append(db)
        return db

    opened = []
    monkeypatch.setattr(sqlite3, "connect", connect_then_rebuild)
    assert new_store().read(lambda state: (position(state), state.log.db in opened)) == (3, False)
    assert not caplog.text


def test_readers_that_meet_the_same_damage_rebuild_once(new_store, tmp_path):
    (first := new_store()).append(RouteClosed(route="a"))
    rebuilt = []

    def damaged_until_the_other_has_rebuilt(state):
        if not rebuilt:
            first.rebuild_index()
            rebuilt.append((tmp_path / "index.sqlite3").stat().st_ino)
            raise StaleIndexError
        return (tmp_path / "index.sqlite3").stat().st_ino

    assert [new_store().read(damaged_until_the_other_has_rebuilt)] == rebuilt
