"""How `/readyz` knows that checks are being made: from a small file that `serve` or `run` writes."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from watchline.app.engine.heartbeat import is_serving, read_heartbeat
from watchline.app.workspace import Workspace
from watchline.system.files import write_file

_SERVE_SILENCE = 120.0


class _Mark(BaseModel):
    by: Literal["serve", "run"]
    problem: str = ""
    note: str = ""
    lasts: float
    """Seconds for which the mark is valid, counted from the last step of `serve`, or from when `run` wrote it."""


def why_not_ready(workspace: Workspace) -> str:
    """Why checks are not being made; empty if they are. This reads neither the log, the settings nor Redis."""
    try:
        mark = _Mark.model_validate_json((path := _path(workspace)).read_bytes())
        is_fresh = abs(time.time() - path.stat().st_mtime) <= mark.lasts
    except (OSError, ValidationError):
        mark, is_fresh = None, False
    if is_serving(workspace):
        if not mark or mark.by != "serve":
            return "serve is starting, or cannot write to its workspace"
        if not (heartbeat := read_heartbeat(workspace, with_checks=False)) or heartbeat.silence is None:
            return "serve cannot be reached on loopback; run this process in the same network namespace"
        return mark.problem if heartbeat.silence <= mark.lasts else "the scheduler is stuck"
    if not mark or mark.by != "run":
        return "serve is not running"
    if not mark.lasts:
        return "serve is not running; if cron starts the runs, set schedule.interval"
    return "" if is_fresh else "serve is not running, and no run has finished for two intervals"


def serve_note(workspace: Workspace) -> str:
    """How `serve` is working, if not in the usual way. Call this only while `serve` is running."""
    with suppress(OSError, ValidationError):
        return _Mark.model_validate_json(_path(workspace).read_bytes()).note
    return ""


def mark_run(workspace: Workspace, interval: float | None) -> None:
    if not is_serving(workspace):
        _write(_path(workspace), _Mark(by="run", lasts=2 * (interval or 0)))


class ServeMark:
    def __init__(self, workspace: Workspace) -> None:
        self._path = _path(workspace)
        self._said: tuple[str, str] | None = None

    def remove(self) -> None:
        """Delete the mark. This works even on a full disk, where a problem could not be written to it."""
        self._said = None
        with suppress(OSError):
            self._path.unlink()

    def keep(self, problem: str, note: str = "") -> None:
        if (problem, note) != self._said or not self._path.exists():
            _write(self._path, _Mark(by="serve", problem=problem, note=note, lasts=_SERVE_SILENCE))
            self._said = problem, note


def _path(workspace: Workspace) -> Path:
    return workspace.lock("ready").with_suffix(".json")


def _write(path: Path, mark: _Mark) -> None:
    write_file(path, [mark.model_dump_json().encode()])
