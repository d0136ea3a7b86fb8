import os

import pytest

from watchline.events.errors import StorageError
from watchline.events.files import append_lines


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
