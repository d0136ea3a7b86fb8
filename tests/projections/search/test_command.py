"""`search` on a workspace that real runs wrote, and its index through mishaps."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.project import source
from support.searching import search
from support.site import post
from watchline.projections.search.index import SearchIndex
from watchline.store import runner
from watchline.store.log import Log

OLD = post("old", "Grid basics", day=1)


@pytest.fixture
def watched(inline, site):
    specs = source("Spec", site.feed("/spec", post("s0")), "spec-source")
    inline.watch(source("Lab", site.feed("/lab", OLD)), specs)
    inline.run()
    site.feed("/lab", post("new", "Grid gaps", day=10), post("ad", "Sponsored: grid webinar", day=11), OLD)
    site.feed("/spec", post("spec", "Grid level 3", day=20), post("s0"))
    inline.run()
    inline.database = inline.files.search_index().path
    return inline


def found(project, *arguments):
    finished = project.call("search", "--json", *arguments)
    assert finished.err == ""
    return sorted(hit["item_id"] for hit in finished.json["hits"])


def test_it_finds_baseline_skipped_and_surfaced_items_and_run_does_nothing_for_it(watched):
    assert not watched.database.exists()
    log = watched.files.log.read_bytes()
    hits = watched.call("search", "grid", "--json").json["hits"]
    classes = {hit["item_id"]: hit["classification"] for hit in hits}
    assert classes == {"old": None} | {
        one["item_id"]: one["classification"] for one in watched.events("item-classified")
    }
    assert classes["ad"] == "skip"
    assert watched.call("search", "basics").out == (
        "1. Grid basics\n   lab · 2020-03-01 · baseline\n   About old.\n   https://blog.example/old\n\n1 match.\n"
    )
    assert watched.call("search", "grid", "-n2").out.endswith("1 to 2 of 4 matches. For more: --offset 2\n")
    assert watched.files.log.read_bytes() == log


@pytest.mark.parametrize("selective", [0, 10**6])
def test_filters_with_and_without_facets(watched, monkeypatch, selective):
    monkeypatch.setattr("watchline.app.queries.search._SELECTIVE", selective)
    assert found(watched, "grid", "--source", "Spec") == ["spec"]
    assert found(watched, "grid", "--source=lab,spec", "--class", "SKIP", "--class", "baseline") == ["ad", "old"]
    assert found(watched, "grid", "--since", "2020-03-10", "--until", "2020-03-11T12:00:00Z") == ["ad", "new"]
    assert found(watched, "grid", "--until", "2020-03-02") == ["old"]
    assert found(watched, "grid", "--since", "2d") == []


def test_mistakes_are_named(watched):
    assert 'did you mean "spec"' in watched.call("search", "grid", "--source", "spek", expect=2).err
    assert 'did you mean "skip"' in watched.call("search", "grid", "--class", "skipp").err
    assert "did you mean --source" in watched.call("search", "grid", "--sorce", "lab").err
    assert "NOT is an ordinary word" in watched.call("search", "grid NOT flex").err
    assert "swap them" in watched.call("search", "grid", "--since", "1d", "--until", "2d", expect=2).err
    assert "requires an argument" in watched.call("search", "grid", "-n", expect=2).err


@pytest.mark.slow
def test_a_word_with_a_dash_is_not_an_option(watched):
    assert found(watched, "-native", "grid", "-html", "-webinar", "-level") == ["new", "old"]
    assert found(watched, "-gaps") == ["new"]
    assert found(watched, "gaps", "--", "-n") == ["new"]
    assert [hit["item_id"] for hit in watched.finish(watched.start("search", "gaps\udcff", "--json")).json["hits"]] == [
        "new"
    ]


def test_an_item_is_found_under_its_latest_name_and_link(watched, site):
    assert found(watched, "basics") == ["old"]
    watched.watch(source("Lab Notes", site.url("/lab")))
    site.feed("/lab", post("new", "Grid gaps", day=10, link="https://moved.example/x"), post("old", "Grid primer"))
    watched.run()
    assert found(watched, "basics") == found(watched, "primer") == ["old"]
    assert found(watched, "moved.example/x") == ["new"]
    assert found(watched, "grid", "--source", "lab") == ["ad", "new", "old"]
    caught_up = watched.call("search", "grid", "--source", "lab-notes", "--json").json
    assert {(hit["source_id"], hit["source"]) for hit in caught_up["hits"]} == {("lab-notes", "Lab Notes")}
    watched.call("replay", "--check")
    watched.call("replay")
    assert not watched.database.exists()
    assert watched.call("search", "grid", "--source", "lab-notes", "--json").json == caught_up


def test_catching_up_at_any_byte_of_the_log_gives_what_one_build_does(watched):
    whole, index = watched.files.log.read_bytes(), watched.files.search_index()
    expected = search(watched.files, "grid")
    index.discard()
    for end in (*range(0, len(whole), 211), len(whole)):
        watched.files.log.write_bytes(whole[:end])
        index.read(lambda log: None)
    assert search(watched.files, "grid") == expected
    assert not index.differs()


def test_a_cut_or_restored_log_is_noticed(watched):
    whole = watched.files.log.read_bytes()
    found(watched, "grid")
    for log, total in ((whole[: whole.index(b"Grid gaps")], 1), (whole.replace(b"Grid ", b"Flexbox "), 1), (b"", 0)):
        watched.files.log.write_bytes(log)
        finished = watched.call("search", "grid", "--json")
        assert "was cut or replaced" in finished.err
        assert finished.json["total"] == total


def test_a_hit_whose_line_was_edited_in_place_is_not_shown(watched):
    found(watched, "basics")
    watched.files.log.write_bytes(watched.files.log.read_bytes().replace(b"Grid basics", b"Grid ******"))
    assert watched.call("search", "basics", "--json").json["total"] == 0


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"junk" * 2000),
        lambda path: os.truncate(path, 9000),
        lambda path: execute(path, "DROP TABLE documents"),
        lambda path: execute(path, "DELETE FROM head"),
        lambda path: execute(path, "UPDATE lines SET start = 'garbled'"),
        lambda path: execute(path, "DELETE FROM stems_docsize"),
    ],
)
def test_damage_is_named_by_the_check_and_mended_by_a_search(watched, damage):
    expected = watched.call("search", "grid").out
    damage(watched.database)
    assert "search.sqlite3 differs" in watched.call("replay", "--check", expect=3).out
    mended = watched.call("search", "grid")
    assert (mended.out, "is damaged" in mended.err) == (expected, True)
    watched.call("replay", "--check")


def test_the_check_passes_an_index_that_is_behind_but_not_one_that_is_wrong(watched, site):
    found(watched, "grid")
    site.feed("/lab", post("later"), OLD)
    watched.run()
    watched.call("replay", "--check")
    execute(watched.database, "UPDATE documents SET date = '1999'")
    watched.call("replay", "--check", expect=3)


def test_an_interrupted_build_carries_on_and_a_long_one_says_so(watched, monkeypatch):
    monkeypatch.setattr(runner, "STEP", 2)

    def interrupt(done, total):
        if done > total // 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        watched.files.search_index(interrupt).read(lambda log: None)
    with closing(sqlite3.connect(watched.database)) as db:
        assert 0 < db.execute("SELECT count(*) FROM stems_docsize").fetchone()[0] < 5
    finished = watched.call("search", "grid", "--json")
    assert (finished.json["total"], finished.err.count("Indexing")) == (4, 1)


@pytest.mark.slow
def test_searches_at_once_agree_and_need_no_lock_on_the_log(watched):
    with watched.files.store() as store, store.transaction():
        processes = [watched.start("search", "grid", "--json") for _ in range(4)]
        results = list(map(watched.finish, processes))
    assert [(one.code, one.err, one.json["total"]) for one in results] == [(0, "", 4)] * 4


@pytest.mark.slow
@pytest.mark.parametrize("state", ["absent", "current", "behind", "damaged"])
def test_a_read_only_workspace(watched, site, state):
    if state != "absent":
        found(watched, "grid")
    if state == "behind":
        site.feed("/lab", post("later", "Grid again"), OLD)
        watched.run()
    if state == "damaged":
        watched.database.write_bytes(b"junk" * 2000)
    before, paths = watched.everything_written(), [watched.files.output, *watched.files.output.rglob("*")]
    # Root may write anywhere, unless it gives that right up.
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*drop, sys.executable, "-m", "watchline", "-C", watched.root, "search", "grid", "--json"]
    for path in paths:
        path.chmod(0o555)
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    for path in paths:
        path.chmod(0o755)
    assert json.loads(finished.stdout)["total"] == 4 + (state == "behind")
    assert bool(finished.stderr) == (state == "damaged")
    assert watched.everything_written() == before


def test_fetched_text_stays_text_in_a_terminal(watched, monkeypatch):
    for plain in (b"Grid basics", b"About old.", b"example/old"):
        watched.rewrite_log(lambda line, plain=plain: line.replace(plain, plain + rb" \u001b[2J\u009b\u202e\n[red]"))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stdout:  # noqa: PTH123
        assert watched.finish(watched.start("search", "basics", stdout=stdout)).code == 0
        shown = b""
        while b"1 match." not in shown:
            shown += terminal.read(4096)
    lines = shown.decode().replace("\x1b[1mbasics\x1b[0m", "BASICS").split("\r\n")
    assert lines[0] == "1. Grid BASICS [2J [red]"
    assert all(line.isprintable() for line in lines)


@pytest.mark.parametrize("sample", ["1-every-event", "1-revisions", "1-whole-workspace"])
def test_the_words_are_the_same_however_long_a_step_is(tmp_path, monkeypatch, sample):
    log = Log(Path(__file__).parents[2] / "formats" / sample / "events.jsonl")

    def words(lines):
        lines.db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, stems, instance)")
        queries = ("SELECT * FROM terms", "SELECT * FROM facets WHERE items", "SELECT * FROM earlier")
        return [lines.db.execute(query).fetchall() for query in queries]

    at_once = SearchIndex(log, tmp_path / "at-once").read(words)
    monkeypatch.setattr(runner, "STEP", 1)
    assert SearchIndex(log, tmp_path / "in-steps").read(words) == at_once
    assert at_once[0]
