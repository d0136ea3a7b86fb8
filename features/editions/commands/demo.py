"""`watchline demo edition`."""

import tempfile
from datetime import timedelta
from pathlib import Path

from watchline.app.application import Watchline
from watchline.app.config.settings import load_settings
from watchline.app.workspace import Workspace
from watchline.cli.context import command_for
from watchline.events import times
from watchline.features.editions.commands.output import print_summary
from watchline.features.editions.editors import AnswersFile
from watchline.features.editions.pipeline import advance
from watchline.features.editions.service import open_context, persona_of
from watchline.features.editions.settings import EditionSettings
from watchline.features.editions.start import open_edition
from watchline.features.editions.starter import make_edition_files
from watchline.features.editions.summary import summary
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text

_SAMPLES = Path(__file__).parents[1] / "samples"
_ANSWERS = "answers.toml"


def demo() -> None:
    workspace = _make_workspace()
    editor = AnswersFile(workspace.root / _ANSWERS)
    with Watchline(workspace) as app, open_context(app, "leader", editor, offline=True) as opened:
        open_edition(opened, "full", None, again=False)
        advance(opened)
        print(f"An edition from invented sources, with the answers in {workspace.root / _ANSWERS}:\n")
        print(f"{opened.work.body}\n{'=' * 80}\n")
        print_summary(workspace.root, opened.edition, summary(opened.edition, opened.folder))
    print("It will ask for --override, since no link was checked offline.")
    mine = command_for(Path("my-letter"))
    print(f"\nTo start your own:\n  {mine} init\n  {mine} edition init")


def _make_workspace() -> Workspace:
    """Make a temporary workspace. Its stories are dated an hour ago, but not before the editorial week starts."""
    workspace = Workspace(Path(tempfile.mkdtemp(prefix="watchline-edition-")))
    make_edition_files(workspace)
    settings = load_settings(workspace)
    calendar = persona_of(workspace, settings, "leader").calendar
    assert calendar
    since, _ = calendar.span(calendar.next_publication(times.now()))
    recently = max(since, times.whole_seconds(times.stamp(times.now() - timedelta(hours=1))))
    inbox = workspace.root / EditionSettings.of(settings).inbox
    places = {
        "authority-feeds.md": workspace.whitelist,
        "note.md": inbox / f"{recently[:10]}-a-study-of-how-juniors-learn-beside-agents.md",
        _ANSWERS: workspace.root / _ANSWERS,
    }
    for sample in _SAMPLES.iterdir():
        target = places.get(sample.name, workspace.root / "feeds" / sample.name)
        replace_file(target, read_text(sample).replace("RECENTLY", recently).encode())
    return workspace
