import os

import pytest

from watchline.events.errors import StorageError
from watchline.system.files import append_lines, replace_file, write_file


def test_no_later_line_follows_one_that_a_short_write_cut(tmp_path, monkeypatch):
    path, real_write = tmp_path / "events.jsonl", os.write

    def short_write_then_another_tool(descriptor, content):
        monkeypatch.undo()
        written = real_write(descriptor, content[:2])
        real_write(descriptor, b"theirs\n")
        return written

    monkeypatch.setattr(os, "write", short_write_then_another_tool)
    with pytest.raises(StorageError, match="only part was written; free some space"):
        append_lines(path, [b"item", b"cursor"])
    assert path.read_bytes().split() == [b"ittheirs"]


def test_a_replaced_file_keeps_its_owner_group_and_mode(tmp_path):
    (path := tmp_path / "feeds.md").write_bytes(b"old")
    path.chmod(0o640)
    owners = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups(), default=os.getegid()))
    os.chown(path, *owners)
    replace_file(path, b"new")
    found = path.stat()
    assert (path.read_bytes(), found.st_uid, found.st_gid, found.st_mode & 0o777) == (b"new", *owners, 0o640)


def test_the_draft_of_a_private_file_is_never_readable_by_others(tmp_path):
    (path := tmp_path / "feeds.md").write_bytes(b"old")
    path.chmod(0o600)

    def parts():
        [draft] = tmp_path.glob(".*.tmp")
        yield b"%o" % (draft.stat().st_mode & 0o777)

    write_file(path, parts())
    assert path.read_bytes() == b"600"
