"""The files that a first edition needs."""

from pathlib import Path

from watchline.app.config.settings import load_settings
from watchline.app.init import create
from watchline.app.workspace import Workspace
from watchline.features.editions.service import persona_of
from watchline.features.editions.settings import EditionSettings
from watchline.system.files import make_folder, storage

_STARTER = Path(__file__).with_name("starter_files")


def make_edition_files(workspace: Workspace, *, with_map: bool = True) -> list[tuple[Path, bool]]:
    """Create the starter files and folders. Return each path, with whether it is new."""
    root, settings = workspace.root, load_settings(workspace)
    table = EditionSettings.of(settings)
    files = {root / table.personas / name: name for name in ("leader.md", "developer.md")}
    files |= {root / "guides" / path.name: f"guides/{path.name}" for path in sorted(_STARTER.glob("guides/*.md"))}
    landscape = root / table.map
    if with_map:
        files[landscape] = "landscape.owm"
    if with_map and not landscape.exists():  # The example's analysis would only mislead beside someone's own map.
        files[landscape.with_suffix(".md")] = "landscape.md"
    files[root / table.inbox / "README.md"] = "inbox.md"
    made = [(path, create(path, _STARTER / name)) for path, name in files.items()]
    for persona in (persona_of(workspace, settings, name) for name in ("leader", "developer")):
        for folder in (persona.drafts, persona.published):
            made.append((folder, not folder.is_dir()))
            with storage("make", folder):
                make_folder(folder)
    return made
