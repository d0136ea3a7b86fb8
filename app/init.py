"""A first workspace."""

from pathlib import Path

from watchline.app.application import Watchline
from watchline.app.config.whitelist.edit import EMPTY
from watchline.app.workspace import Workspace
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text

_STARTER = Path(__file__).with_name("starter")


def make_workspace(workspace: Workspace) -> list[tuple[Path, bool]]:
    """Create the starter files. Returns each path, and whether it was created."""
    return [(path, create(path, _STARTER / path.name)) for path in (workspace.settings, workspace.whitelist)]


def start_empty_whitelist(app: Watchline) -> None:
    """Give a new workspace a list that the web app can add to. One that has lost its list stays an error."""
    path = app.workspace.whitelist
    if path.exists() and read_text(path).strip():
        return
    if app.settings.watch or not app.read(lambda state: list(state.sources.all())):
        replace_file(path, EMPTY)


def create(path: Path, starter: Path) -> bool:
    """Copy a starter file, unless the path is taken. Returns whether it was copied."""
    if path.exists() or path.is_symlink():
        return False
    # Written atomically: half a file, left by a full disk, would be kept by the next `init`.
    replace_file(path, starter.read_bytes())
    return True
