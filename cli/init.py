"""`init` and `demo`: getting started."""

from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import command_for, workspace_of
from watchline.events.errors import UsageError


def init(context: typer.Context) -> None:
    """Make a workspace with a starter whitelist. Overwrites nothing."""
    from watchline.app.init import make_workspace

    workspace = workspace_of(context, must_exist=False)
    for path, made in make_workspace(workspace):
        print(f"Created {path}" if made else f"Kept {path}: it exists already")
    print(f"\nEdit the whitelist to suit you, then take a baseline:\n  {command_for(workspace.root)} run")


def demo(
    what: Annotated[str, typer.Argument(metavar="edition", help="Make a newsletter edition instead.")] = "",
) -> None:
    """See it work on sample feeds, with no network or server."""
    if what.lower() not in ("", "edition"):
        raise UsageError(f'there is no demo of "{what}"; run `watchline demo` or `watchline demo edition`')
    if what:
        _demo_edition()
    else:
        _demo_watching()


def _demo_edition() -> None:
    from watchline.cli.edition_output import print_standing
    from watchline.features.editions.editors import AnswersFile
    from watchline.features.editions.opening import open_edition
    from watchline.features.editions.pipeline import advance
    from watchline.features.editions.service import open_desk
    from watchline.features.editions.starter import SAMPLE_ANSWERS, make_demo
    from watchline.features.editions.summary import summary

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


def _demo_watching() -> None:
    from watchline.app.init import run_demo
    from watchline.projections.reports.rendering import summary_line

    workspace, baseline, later = run_demo()
    print("Run 1 takes a baseline of the sample feeds:")
    print(f"  {summary_line(baseline.report.published)}\n")
    print("Then they publish, one entry is edited, and one feed breaks. Run 2:")
    print(f"  {summary_line(later.report.published)}\n")
    print(later.report.markdown())
    there, mine = command_for(workspace.root), command_for(Path("my-watch"))
    print(f"Look around the demo's workspace, which you may delete:\n  {there} report --json\n  {there} web\n")
    print(f"Next, watch real sources:\n  {mine} init\n  {mine} run")
