"""One question and one answer over loopback: how a process tells others what it knows, with no write to disk.

A Unix socket would be a file, which some backup tools refuse, and which outlives a process that is killed.
"""

import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import NamedTuple

_HOST = "127.0.0.1"
_PATIENCE_SECONDS = 3
_LONGEST_LINE = 100


class SocketAddress(NamedTuple):
    port: int
    token: str
    """Any user of the machine can connect, but only a client that sends this token is answered."""


@contextmanager
def answering(answer: Callable[[bytes], bytes]) -> Iterator[SocketAddress]:
    """Answer on a thread until the block ends. Raises OSError where there is no loopback."""
    with socket.create_server((_HOST, 0)) as listener:
        address = SocketAddress(listener.getsockname()[1], secrets.token_hex(16))
        Thread(target=_answer_all, args=(listener, address.token.encode(), answer), daemon=True).start()
        try:
            yield address
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)  # This ends the thread's `accept`.


def ask(address: SocketAddress, question: bytes) -> bytes:
    """Send a one-word question and return the answer. Raises OSError if nobody listens, TimeoutError if none comes."""
    with socket.create_connection((_HOST, address.port), _PATIENCE_SECONDS) as connection:
        connection.sendall(b"%b %b\n" % (address.token.encode(), question))
        with connection.makefile("rb") as reply:
            return reply.read()


def _answer_all(listener: socket.socket, token: bytes, answer: Callable[[bytes], bytes]) -> None:
    while listener.fileno() >= 0:
        try:
            connection, _ = listener.accept()
        except OSError:
            time.sleep(0.1)  # The listener was closed, or the process is out of descriptors.
            continue
        Thread(target=_answer_one, args=(connection, token, answer), daemon=True).start()


def _answer_one(connection: socket.socket, token: bytes, answer: Callable[[bytes], bytes]) -> None:
    """Answer one client. Each has a thread of its own, so a silent client delays no other."""
    with connection, suppress(OSError), connection.makefile("rb") as lines:
        connection.settimeout(_PATIENCE_SECONDS)
        given, _, question = lines.readline(_LONGEST_LINE).strip().partition(b" ")
        if secrets.compare_digest(given, token):
            connection.sendall(answer(question))
