"""The files that a first edition needs, and the demo's."""

import tempfile
from datetime import timedelta
from pathlib import Path

from watchline.app.config.settings import load_settings
from watchline.app.init import create
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.features.editions.service import persona_of
from watchline.features.editions.settings import EditionSettings
from watchline.system.files import make_folder, replace_file, storage
from watchline.system.typed_files import read_text

_STARTER = Path(__file__).with_name("starter_files")
_SAMPLES = Path(__file__).with_name("samples")
SAMPLE_ANSWERS = "answers.toml"


def make_edition_files(workspace: Workspace) -> list[tuple[Path, bool]]:
    """Each file or folder, and whether it was made."""

    settings = load_settings(workspace)
    personas, landscape = (
        workspace.root / EditionSettings.of(settings).personas,
        workspace.root / EditionSettings.of(settings).map,
    )
    files = {personas / name: name for name in ("leader.md", "developer.md")}
    files[workspace.root / "guides" / "voice.md"] = "voice.md"
    # The example's analysis would only mislead beside someone's own map.
    files |= {landscape: "landscape.owm"} | (
        {} if landscape.exists() else {landscape.with_suffix(".md"): "landscape.md"}
    )
    files[workspace.root / EditionSettings.of(settings).inbox / "README.md"] = "inbox.md"
    made = [(path, create(path, _STARTER / name)) for path, name in files.items()]
    for persona in (persona_of(workspace, settings, name) for name in ("leader", "developer")):
        for folder in (persona.drafts, persona.published):
            made.append((folder, not folder.is_dir()))
            with storage("make", folder):
                make_folder(folder)
    return made


def make_demo() -> Workspace:
    """Its sources are dated an hour ago, or at the start of the editorial week if that is later."""

    workspace = Workspace(Path(tempfile.mkdtemp(prefix="watchline-edition-")))
    make_edition_files(workspace)
    settings = load_settings(workspace)
    calendar = persona_of(workspace, settings, "leader").calendar
    assert calendar
    since, _ = calendar.span(calendar.next_publication(times.now()))
    recently = max(since, times.whole_seconds(times.stamp(times.now() - timedelta(hours=1))))
    places = {
        "authority-feeds.md": workspace.whitelist,
        "note.md": workspace.root
        / EditionSettings.of(settings).inbox
        / f"{recently[:10]}-a-study-of-how-juniors-learn-beside-agents.md",
        SAMPLE_ANSWERS: workspace.root / SAMPLE_ANSWERS,
    }
    for sample in _SAMPLES.iterdir():
        target = places.get(sample.name, workspace.root / "feeds" / sample.name)
        replace_file(target, read_text(sample).replace("RECENTLY", recently).encode())
    return workspace
