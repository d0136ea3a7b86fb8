"""One question and one answer over a Unix socket: how a process tells others what it knows, with no write to disk."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread

_LONGEST_ADDRESS = 100
_PATIENCE_SECONDS = 3


@contextmanager
def answering(path: Path, answer: Callable[[bytes], bytes]) -> Iterator[bool]:
    """Answer on a thread until the block ends. Yields False where the file system has no sockets."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        is_listening = False
        with suppress(OSError):
            path.unlink(missing_ok=True)
            with _address(path) as address:
                listener.bind(address)
            stack.callback(_close, listener, path)
            path.chmod(0o666)  # As with the files beside it, the folder decides who may read.
            listener.listen()
            Thread(target=_answer_all, args=(listener, answer), daemon=True).start()
            is_listening = True
        yield is_listening


def ask(path: Path, question: bytes) -> bytes:
    """The question is one byte. Raises OSError if nobody answers."""
    with socket.socket(socket.AF_UNIX) as connection, _address(path) as address:
        connection.settimeout(_PATIENCE_SECONDS)
        connection.connect(address)
        connection.sendall(question)
        with connection.makefile("rb") as reply:
            return reply.read()


def _answer_all(listener: socket.socket, answer: Callable[[bytes], bytes]) -> None:
    while listener.fileno() >= 0:
        try:
            connection, _ = listener.accept()
        except OSError:
            time.sleep(0.1)  # It was closed, or the process is out of descriptors.
            continue
        with connection, suppress(OSError):
            connection.settimeout(_PATIENCE_SECONDS)
            connection.sendall(answer(connection.recv(1)))


def _close(listener: socket.socket, path: Path) -> None:
    with suppress(OSError):
        path.unlink()
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)  # It ends the thread's `accept`.


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's address is short, so Linux is given a long path by way of its open folder."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
