"""The vectors that `run` and `serve` keep for `review`."""

import shutil
import sqlite3
from contextlib import closing
from threading import Event

import pytest

from support.erasing import erase
from support.project import source
from support.site import post
from support.waiting import missing, until
from watchline.app.application import Watchline
from watchline.app.background import work_in_background
from watchline.events.errors import WatchlineError
from watchline.features.semantic.model_files import DEFAULT_MODEL, obtained
from watchline.features.semantic.vectors import FILE, VectorWriter, kept_vectors, key_of

CARS = post("cars", "Autonomous vehicles take to city streets", description="Robotaxis carry passengers.")
BREAD = post("bread", "A sourdough loaf for beginners", description="Flour, water, salt and a hot oven.")
INTEREST = "self-driving cars"


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def test_only_a_sound_vector_of_the_same_model_and_text_is_read(tmp_path, caplog):
    path = tmp_path / FILE
    assert (kept_vectors(path, b"model", ["a"]), path.exists()) == ({}, False)
    with closing(sqlite3.connect(path)) as db:
        VectorWriter(db).add([(key_of(b"model", "a"), 1, b"AA"), (key_of(b"model", "b"), 2, b"BB")])
    assert kept_vectors(path, b"model", ["a", "b", "a!"]) == {"a": b"AA", "b": b"BB"}
    assert (kept_vectors(path, b"other", ["a"]), caplog.text) == ({}, "")
    sql(path, "UPDATE vectors SET vector = x'0000' WHERE position = 1")
    assert kept_vectors(path, b"model", ["a", "b"]) == {"b": b"BB"}
    path.write_text("not a database")
    assert kept_vectors(path, b"model", ["a"]) == {}
    assert caplog.text.count("it is safe to delete") == 2


def test_a_run_never_downloads_the_model_for_vectors_and_outlasts_a_broken_one(inline, site, tmp_path, monkeypatch):
    inline.settings("[vectors]\nitems = 10")
    inline.watch(source("A", site.feed("/a", CARS)))
    monkeypatch.setattr("watchline.features.semantic.model_files._download", lambda name: pytest.fail("a download"))
    monkeypatch.setenv("WATCHLINE_MODEL", "some/model")
    assert "warning" not in inline.run().err
    assert not (inline.files.output / FILE).exists()
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("<html>")
    monkeypatch.setenv("WATCHLINE_MODEL", str(tmp_path))
    assert "warning: could not keep vectors, and will try again later" in inline.run().err


@pytest.fixture
def embedded(monkeypatch):
    """Takes the first line of each text that the real model has read since it was last asked."""
    from watchline.features.ranking import model

    try:
        obtained(DEFAULT_MODEL)
    except WatchlineError as error:
        missing(str(error))
    real, texts = model._Network.vector, []
    monkeypatch.setattr(model._Network, "vector", lambda self, text: (texts.append(text), real(self, text))[1])

    def take():
        taken = {text.partition("\n")[0] for text in texts if text}
        texts.clear()
        return taken

    return take


def queue(project, *options):
    asked = ("--checkpoint", "2020-01-01", "--interests", INTEREST, "--ranking", "semantic", "--json", *options)
    return [(row["title"], row["reasons"], row["confidence"]) for row in project.call("review", *asked).json["queue"]]


@pytest.mark.slow
def test_a_review_reads_what_a_run_has_kept_and_never_a_stale_vector(inline, site, embedded, tmp_path, monkeypatch):
    path, both = inline.files.output / FILE, {CARS["title"], BREAD["title"]}
    inline.watch(source("A", site.feed("/a", CARS, BREAD)))
    inline.run()  # Stories are denied the model, so a run has no use for it.
    unaided = queue(inline)
    assert [row[0] for row in unaided] == [CARS["title"]]
    assert (embedded(), path.exists()) == ({INTEREST, *both}, False)

    monkeypatch.delenv("WATCHLINE_STORY_MODEL")
    inline.run()
    assert embedded() == both
    kept, backup = path.read_bytes(), inline.files.log.read_bytes()
    inline.run()
    assert (queue(inline), queue(inline, "--offline"), embedded()) == (unaided, unaided, {INTEREST})
    assert path.read_bytes() == kept

    # The review's own check sees an edit that no run has recorded.
    site.feed("/a", CARS | {"title": "Quarterly tax deadlines", "description": "What freelancers owe."}, BREAD)
    assert (queue(inline), embedded()) == ([], {INTEREST, "Quarterly tax deadlines"})
    inline.run()
    assert embedded() == {"Quarterly tax deadlines"}

    # After a restore, another item takes that position.
    inline.files.log.write_bytes(backup)
    site.feed("/a", CARS, BREAD | {"title": "Rye bread", "description": "It is dense."})
    inline.run()
    assert embedded() == {"Rye bread"}

    path.write_text("not a database")
    assert queue(inline) == unaided
    assert "is damaged" in inline.run().err

    other = shutil.copytree(obtained(DEFAULT_MODEL).tokenizer.parent, tmp_path / "other")
    (other / "tokenizer.json").write_bytes((other / "tokenizer.json").read_bytes() + b"\n")
    monkeypatch.setenv("WATCHLINE_MODEL", str(other))
    embedded()
    assert (queue(inline), embedded()) == (unaided, {INTEREST, CARS["title"], "Rye bread"})
    inline.run()
    assert sql(path, "SELECT count(*) FROM vectors") == [(6,)]  # The title and the passage of three versions.

    kept, secret = path.read_bytes(), sql(path, "SELECT vector FROM vectors ORDER BY position DESC")[0][0]
    erase(inline, "--item", BREAD["link"])
    assert not path.exists()
    path.write_bytes(kept)  # As on a host that was sent the erased log.
    inline.run()
    assert secret in kept
    assert secret not in path.read_bytes()


@pytest.mark.slow
def test_filling_is_bounded_and_serve_carries_it_on(inline, site, embedded):
    path = inline.files.output / FILE
    inline.watch(source("A", site.feed("/a", CARS, BREAD)))
    inline.settings("[vectors]\nitems = 1\nrun-seconds = 0.000001")
    inline.run()
    assert sql(path, "SELECT * FROM vectors") == []
    with Watchline.open(inline.root) as app, work_in_background(app, lambda: app.settings, Event()):
        until(lambda: sql(path, "SELECT * FROM notes WHERE name = 'through'"))
    assert embedded() == {inline.events("item-seen")[-1]["title"]}

    site.feed("/a", post("new"), CARS, BREAD)
    inline.run()
    serve, newest = inline.launch("serve"), max(at for at, line in inline.numbered() if b'"item-seen"' in line[:20])
    until(lambda: sql(path, f"SELECT * FROM vectors WHERE position = {newest}"))
    inline.stop(serve)
    assert sql(path, "SELECT count(*), count(DISTINCT position) FROM vectors") == [(2, 1)]
