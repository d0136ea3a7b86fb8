"""A first workspace: the user's own, or the demo's."""

import tempfile
from pathlib import Path

from watchline.app.application import Watchline
from watchline.app.run import Run, run
from watchline.app.workspace import Workspace
from watchline.events.checks import RunOptions
from watchline.system.files import replace_file

_STARTER = Path(__file__).with_name("starter")
SAMPLES = Path(__file__).with_name("samples")


def make_workspace(workspace: Workspace) -> list[tuple[Path, bool]]:
    """Create the starter files. Returns each path, and whether it was created."""
    return [(path, create(path, _STARTER / path.name)) for path in (workspace.settings, workspace.whitelist)]


def create(path: Path, starter: Path) -> bool:
    """Copy a starter file, unless the path is taken. Returns whether it was copied."""
    if path.exists() or path.is_symlink():
        return False
    # Written atomically: half a file, left by a full disk, would be kept by the next `init`.
    replace_file(path, starter.read_bytes())
    return True


def run_demo() -> tuple[Workspace, Run, Run]:
    workspace = Workspace(Path(tempfile.mkdtemp(prefix="watchline-demo-")))
    replace_file(workspace.whitelist, (SAMPLES / workspace.whitelist.name).read_bytes())

    def run_on(edition: str) -> Run:
        for feed in (SAMPLES / edition).iterdir():
            replace_file(workspace.root / "feeds" / feed.name, feed.read_bytes())
        with Watchline(workspace) as app:
            return run(app, RunOptions())

    return workspace, run_on("first"), run_on("later")
