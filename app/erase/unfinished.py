"""The file that marks an erasure as under way. It has no erased text, but enough to finish after a crash."""

from pathlib import Path

from watchline.app.workspace import Workspace

WARNING = "an erasure is not finished, so its text may still be here; finish it with `watchline log erase --resume`"


def note_of(workspace: Workspace) -> Path:
    return workspace.output / "erasing.json"
