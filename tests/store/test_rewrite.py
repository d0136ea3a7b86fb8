import os

import pytest

from watchline.app.workspace import Workspace
from watchline.events.errors import StorageError
from watchline.events.triage import PersonRemoved
from watchline.store.rewrite import next_original, originals, rewriting, rewriting_file

LATE = b'{"type":"late"}\n'


def append(path, line):
    with path.open("ab") as file:
        file.write(line)


def test_a_rewrite_keeps_the_original_and_late_lines_and_another_store_notices(tmp_path):
    workspace = Workspace(tmp_path)
    log = workspace.log
    with workspace.store() as store, workspace.store() as other:
        store.append(PersonRemoved(name="ann"))
        store.append(PersonRemoved(name="bob"))
        log.chmod(0o640)
        before = log.read_bytes()
        assert other.read(lambda state: state.log.count_after(0, "person-removed")) == 2
        with rewriting(store) as old:
            append(log, LATE)
            lines = (line.replace(b"person", b"parson") if b"ann" in line else line for line in old.lines())
            old.replace(lines, keep_as=next_original(log))
        assert other.read(lambda state: state.log.count_after(0, "person-removed")) == 1
    [kept] = originals(log)
    assert kept.read_bytes() == before + LATE
    assert log.read_bytes() == before.replace(b"person", b"parson", 1) + LATE
    assert {path.stat().st_mode & 0o777 for path in (log, kept)} == {0o640}
    assert next_original(log) != kept


def test_a_line_appended_just_before_the_rename_is_carried_over(tmp_path, monkeypatch):
    def link(*_):
        append(path, LATE)
        raise OSError("no hard links here")

    (path := tmp_path / "events.jsonl").write_bytes(b"old\n")
    monkeypatch.setattr(os, "link", link)
    with rewriting_file(path) as old:
        old.replace([b"new\n"], keep_as=next_original(path))
    assert path.read_bytes() == b"new\n" + LATE
    assert originals(path)[0].read_bytes() == b"old\n" + LATE


def test_a_file_that_was_replaced_meanwhile_is_left_alone(tmp_path):
    (path := tmp_path / "events.jsonl").write_bytes(b"old\n")
    with rewriting_file(path) as old:
        path.unlink()
        path.write_bytes(b"restored\n")
        with pytest.raises(StorageError, match="was replaced"):
            old.replace([b"new\n"])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"restored\n"]
