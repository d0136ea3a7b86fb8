"""`watchline demo edition`."""

from pathlib import Path

from watchline.cli.console import command_for
from watchline.cli.edition_output import print_standing
from watchline.features.editions.editors import AnswersFile
from watchline.features.editions.opening import open_edition
from watchline.features.editions.pipeline import advance
from watchline.features.editions.service import open_desk
from watchline.features.editions.starter import SAMPLE_ANSWERS, make_demo
from watchline.features.editions.summary import summary


def demo() -> None:

    workspace = make_demo()
    with open_desk(workspace, "leader", AnswersFile(workspace.root / SAMPLE_ANSWERS), None, offline=True) as desk:
        open_edition(desk, "full", None, again=False)
        advance(desk)
        print(f"An edition from invented sources, with the answers in {workspace.root / SAMPLE_ANSWERS}:\n")
        print(f"{desk.work.body}\n{'=' * 80}\n")
        print_standing(workspace.root, desk.edition, summary(desk.edition, desk.folder))
    print("It will ask for --override, since no link was checked offline.")
    mine = command_for(Path("my-letter"))
    print(f"\nTo start your own:\n  {mine} init\n  {mine} edition init")
