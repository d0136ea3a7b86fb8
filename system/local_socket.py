"""One question and one answer over a Unix socket: how a process tells others what it knows, with no write to disk.

Unlike a port, the socket is within reach of every container that shares its folder, even read-only.
"""

import os
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

_PATIENCE_SECONDS = 3
_LONGEST_LINE = 100
_LONGEST_PATH = 103
"""In bytes, on macOS. Linux allows 107."""
_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def answering(path: Path, answer: Callable[[bytes], bytes]) -> Iterator[str]:
    """Answer on a thread until the block ends, replacing what is at `path`. Raises OSError where no socket can be made.

    It gives a token. Any user may connect, since another container's often differs, but only the token is answered.
    """
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with _short_name(path) as name:
            listener.bind(name)
        try:
            with suppress(OSError):
                path.chmod(0o666)
            listener.listen()
            token = secrets.token_hex(16)
            Thread(target=_answer_all, args=(listener, token.encode(), answer), daemon=True).start()
            yield token
        finally:
            with suppress(OSError):
                path.unlink()
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)  # It ends the thread's `accept`.


def ask(path: Path, token: str, question: bytes) -> bytes:
    """The question is one word. Raises OSError if nobody listens, and TimeoutError if nobody answers."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE_SECONDS)
        with _short_name(path) as name:
            connection.connect(name)
        connection.sendall(b"%b %b\n" % (token.encode(), question))
        with connection.makefile("rb") as reply:
            return reply.read()


@contextmanager
def _short_name(path: Path) -> Iterator[str]:
    """A name for `path` that fits in a socket's address, until the block ends."""
    with ExitStack() as stack:
        if len(bytes(path)) <= _LONGEST_PATH:
            folder = path.parent
        elif _DESCRIPTORS.is_dir():
            stack.callback(os.close, descriptor := os.open(path.parent, os.O_RDONLY))
            folder = _DESCRIPTORS / str(descriptor)
        else:
            folder = Path(stack.enter_context(TemporaryDirectory()), "link")
            folder.symlink_to(path.parent.absolute())
        yield str(folder / path.name)


def _answer_all(listener: socket.socket, token: bytes, answer: Callable[[bytes], bytes]) -> None:
    while listener.fileno() >= 0:
        try:
            connection, _ = listener.accept()
        except OSError:
            time.sleep(0.1)  # It was closed, or the process is out of descriptors.
            continue
        Thread(target=_answer_one, args=(connection, token, answer), daemon=True).start()


def _answer_one(connection: socket.socket, token: bytes, answer: Callable[[bytes], bytes]) -> None:
    """It has a thread of its own, so a client that says nothing delays no other."""
    with connection, suppress(OSError), connection.makefile("rb") as lines:
        connection.settimeout(_PATIENCE_SECONDS)
        given, _, question = lines.readline(_LONGEST_LINE).strip().partition(b" ")
        if secrets.compare_digest(given, token):
            connection.sendall(answer(question))
