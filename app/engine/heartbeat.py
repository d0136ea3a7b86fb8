"""How other commands on the log's host know that `serve` is up, and what it has not yet put in the log.

They query `serve` over loopback, as a file written after every check would keep the disk busy. A file has the address.
"""

import fcntl
import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import orjson
from pydantic import BaseModel, ValidationError

from watchline.app.workspace import Workspace
from watchline.events.errors import WatchlineError
from watchline.system.files import make_folder, storage
from watchline.system.local_socket import SocketAddress, answering, ask

logger = logging.getLogger(__name__)

_WITH_CHECKS, _BRIEF = b"checks", b"brief"
_LOW_SPACE = 1 << 20


class ServeHeartbeat(BaseModel):
    """The state of `serve`. It is safe to lose: it only saves the log a line for each check that found nothing."""

    pid: int = 0
    interval: float | None = None
    checked: dict[str, str] = {}
    snapshot_hash: str = ""
    redis: str | None = None
    """The address of the Redis that `serve` uses, without its password."""
    address: SocketAddress | None = None
    silence: float | None = None
    """Seconds since `serve` last completed a step. None if it cannot be reached, as from another container."""
    batch_seconds: float = 0
    """How many seconds the log may lag behind the checks."""


@contextmanager
def only_serve(workspace: Workspace) -> Iterator[None]:
    """Refuse a second `serve`. The system drops the lock when its holder dies, even by `kill -9`."""
    path = workspace.lock("serve")
    with storage("write", path):
        make_folder(path.parent)
        lock = path.open("ab")
    with lock:
        for _ in range(20):
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.025)  # `is_serving` in another process holds the lock for a moment.
        else:
            pid = f" (process {heartbeat.pid})" if (heartbeat := read_heartbeat(workspace)) else ""
            raise WatchlineError(f"another `watchline serve`{pid} is running on {workspace.log}; a log has only one")
        with suppress(OSError):
            _file(workspace).unlink()  # The old file's port may belong to another program by now.
        yield


def is_serving(workspace: Workspace) -> bool:
    try:
        with workspace.lock("serve").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def read_heartbeat(workspace: Workspace, *, with_checks: bool = True) -> ServeHeartbeat | None:
    """Return the heartbeat of `serve`, or None if it is not running."""
    if not is_serving(workspace):
        return None
    heartbeat = ServeHeartbeat()
    try:
        heartbeat = ServeHeartbeat.model_validate_json(_file(workspace).read_bytes())
        if heartbeat.address:
            return ServeHeartbeat.model_validate_json(ask(heartbeat.address, _WITH_CHECKS if with_checks else _BRIEF))
    except TimeoutError:
        heartbeat.silence = math.inf
    except (OSError, ValidationError):
        pass
    return heartbeat


class HeartbeatKeeper:
    """Provides the heartbeat inside `serve`. The file holds only the fields that seldom change."""

    def __init__(self, workspace: Workspace, checked: dict[str, str]) -> None:
        self._workspace = workspace
        self._checked = checked
        self._fields: dict[str, object] = {"pid": os.getpid()}
        self._written = b""
        self.stepped_at = time.monotonic()

    @contextmanager
    def answering(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                self.update(address=tuple(stack.enter_context(answering(self._answer))))
            except OSError as error:
                logger.warning("serve cannot listen on loopback, so others see only its recorded checks: %s", error)
            yield

    def update(self, **fields: object) -> None:
        """Set fields of `ServeHeartbeat`. Any thread may call this."""
        self._fields = self._fields | fields

    def keep(self, *, is_in_doubt: bool = False) -> None:
        """Write the file if it is out of date, or to test whether the disk accepts writes. Raises if that fails."""
        content = orjson.dumps(self._fields)
        if is_in_doubt or content != self._written or _may_refuse_writes(self._workspace.output):
            self._write(content)

    def _write(self, content: bytes) -> None:
        with storage("write", path := _file(self._workspace)):
            make_folder(path.parent)
            path.with_suffix(".tmp").write_bytes(content)
            path.with_suffix(".tmp").replace(path)
        self._written = content

    def _answer(self, question: bytes) -> bytes:
        checked = self._checked if question == _WITH_CHECKS else {}
        return orjson.dumps(self._fields | {"checked": checked, "silence": time.monotonic() - self.stepped_at})


def _may_refuse_writes(folder: Path) -> bool:
    try:
        disk = os.statvfs(folder)
    except OSError:
        return True
    is_full = disk.f_bavail * disk.f_frsize < _LOW_SPACE or (disk.f_files and not disk.f_favail)
    return bool(is_full) or not os.access(folder, os.W_OK)


def _file(workspace: Workspace) -> Path:
    return workspace.lock("serve").with_suffix(".json")
