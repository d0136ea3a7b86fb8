"""How other commands on the log's host know that `serve` is up, and what it has not yet put in the log."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, ValidationError

from watchline.app.workspace import Workspace
from watchline.events.errors import WatchlineError
from watchline.system.files import make_folder, storage


class ServeHeartbeat(BaseModel):
    """It is safe to lose. It only spares the log a line for each check that found nothing."""

    pid: int = 0
    interval: float | None = None
    checked: dict[str, str] = {}
    snapshot_hash: str = ""
    redis: str | None = None
    """The address of the Redis that it works through, without its password."""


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
        yield


def is_serving(workspace: Workspace) -> bool:
    try:
        with workspace.lock("serve").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def read_heartbeat(workspace: Workspace) -> ServeHeartbeat | None:
    """None unless `serve` is up."""
    if not is_serving(workspace):
        return None
    with suppress(OSError, ValidationError):
        return ServeHeartbeat.model_validate_json(workspace.lock("serve").with_suffix(".json").read_bytes())
    return ServeHeartbeat()


def write_heartbeat(workspace: Workspace, heartbeat: ServeHeartbeat) -> None:
    path = workspace.lock("serve").with_suffix(".json")
    with storage("write", path):
        make_folder(path.parent)
        path.with_suffix(".tmp").write_text(heartbeat.model_copy(update={"pid": os.getpid()}).model_dump_json())
        path.with_suffix(".tmp").replace(path)
