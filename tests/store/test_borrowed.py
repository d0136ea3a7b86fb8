"""Reading with an index that may not be written."""

import shutil
from pathlib import Path

import pytest

from watchline.app.workspace import Workspace
from watchline.events.source_events import SourcePaused
from watchline.store import runner


def pause(store, *names):
    store.append(*(SourcePaused(source_id=name) for name in names))


def paused(state):
    return "".join(sorted(state.sources.paused()))


def contents(files):
    return {path: path.read_bytes() for path in files.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("state", "indexes"),
    [
        *((state, "nothing") for state in ("closed", "with its WAL", "without its -shm")),
        *((state, "the rest") for state in ("without its WAL", "behind")),
        *((state, "all") for state in ("missing", "junk", "gutted", "of another log")),
    ],
)
def test_a_copy_answers_as_its_log_does_and_is_left_alone(tmp_path, monkeypatch, state, indexes):
    original, copy, expected = Workspace(tmp_path / "original"), Workspace(tmp_path / "copy"), "ab"
    with original.store() as store:
        pause(store, "a")
    with original.store() as store:
        pause(store, "b")
        if "its" in state:
            shutil.copytree(original.root, copy.root)
    if "its" not in state:
        shutil.copytree(original.root, copy.root)
    for suffix in {"without its -shm": ["-shm"], "without its WAL": ["-wal", "-shm"], "missing": [""]}.get(state, ()):
        Path(f"{copy.index}{suffix}").unlink()
    if state == "junk":
        copy.index.write_bytes(b"junk" * 9000)
    if state == "gutted":
        with copy.store() as store:
            store._index.connect().execute("DROP TABLE sources")
    if state in ("behind", "of another log"):
        other, expected = (original, "abc") if state == "behind" else (Workspace(tmp_path / "other"), "c")
        with other.store() as store:
            pause(store, "c")
        shutil.copy(other.log, copy.log)
    before, starts, catch_up = contents(copy), [], runner.catch_up
    monkeypatch.setattr(runner, "catch_up", lambda *given, **more: starts.append(given[3]) or catch_up(*given, **more))
    with copy.private_store().borrowing(copy.index) as reader:
        assert (reader.read(paused), reader.read(paused)) == (expected, expected)
    assert ("nothing" if not starts else "the rest" if starts[0] else "all") == indexes
    assert contents(copy) == before


def test_a_read_that_a_writer_overtakes_is_made_again(tmp_path):
    files, seen = Workspace(tmp_path), []
    with files.store() as store:
        pause(store, "a")

    def overtaken(state):
        seen.append(paused(state))
        if len(seen) == 1:
            with files.store() as writer:
                pause(writer, "b")
            raise KeyError("a page has moved")
        return seen

    with files.private_store().borrowing(files.index) as reader:
        assert reader.read(overtaken) == ["a", "ab"]
