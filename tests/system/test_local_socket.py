import socket

import pytest

from watchline.system import local_socket
from watchline.system.local_socket import answering, ask


@pytest.mark.parametrize("has_proc", [True, False])
def test_a_path_that_is_too_long_for_a_socket_works_and_only_the_token_is_answered(tmp_path, monkeypatch, has_proc):
    if not has_proc:
        monkeypatch.setattr(local_socket, "_DESCRIPTORS", tmp_path / "none")
    (folder := tmp_path / ("é" * 60)).mkdir()
    monkeypatch.chdir(folder)
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind("s")
    with answering(path := folder / "s", bytes.upper) as token:
        assert (ask(path, token, b"hello"), ask(path, "wrong", b"hello")) == (b"HELLO", b"")
    assert list(folder.iterdir()) == []
