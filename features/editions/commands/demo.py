"""`watchline demo edition`."""

from pathlib import Path

from watchline.app.application import Watchline
from watchline.cli.console import command_for
from watchline.features.editions.commands.output import print_standing
from watchline.features.editions.editors import AnswersFile
from watchline.features.editions.pipeline import advance
from watchline.features.editions.service import open_context
from watchline.features.editions.start import open_edition
from watchline.features.editions.starter import SAMPLE_ANSWERS, make_demo
from watchline.features.editions.summary import summary


def demo() -> None:

    workspace = make_demo()
    editor = AnswersFile(workspace.root / SAMPLE_ANSWERS)
    with Watchline(workspace) as app, open_context(app, "leader", editor, offline=True) as opened:
        open_edition(opened, "full", None, again=False)
        advance(opened)
        print(f"An edition from invented sources, with the answers in {workspace.root / SAMPLE_ANSWERS}:\n")
        print(f"{opened.work.body}\n{'=' * 80}\n")
        print_standing(workspace.root, opened.edition, summary(opened.edition, opened.folder))
    print("It will ask for --override, since no link was checked offline.")
    mine = command_for(Path("my-letter"))
    print(f"\nTo start your own:\n  {mine} init\n  {mine} edition init")
