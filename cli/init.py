"""`init` and `demo`: getting started."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from watchline.app.init import make_workspace, run_demo
from watchline.cli.console import command_for, workspace_of
from watchline.events.errors import UsageError
from watchline.plugins import Demo, declared
from watchline.projections.reports.rendering import summary_line


def init(context: typer.Context) -> None:
    """Make a workspace with a starter whitelist. Overwrites nothing."""

    workspace = workspace_of(context, must_exist=False)
    for path, made in make_workspace(workspace):
        print(f"Created {path}" if made else f"Kept {path}: it exists already")
    print(f"\nEdit the whitelist to suit you, then take a baseline:\n  {command_for(workspace.root)} run")


_DEMOS: dict[str, Demo] = {one.name: one for one in declared("__init__", "DEMOS")}
_DEMO_HELP = " ".join(one.summary for one in _DEMOS.values())


def demo(what: Annotated[str, typer.Argument(metavar="|".join(_DEMOS), help=_DEMO_HELP)] = "") -> None:
    """See it work on sample feeds, with no network or server."""
    if not what:
        _demo_watching()
    elif chosen := _DEMOS.get(what.lower()):
        import_module(chosen.module).demo()
    else:
        others = "".join(f" or `watchline demo {name}`" for name in _DEMOS)
        raise UsageError(f'there is no demo of "{what}"; run `watchline demo`{others}')


def _demo_watching() -> None:

    workspace, baseline, later = run_demo()
    print("Run 1 takes a baseline of the sample feeds:")
    print(f"  {summary_line(baseline.report.published)}\n")
    print("Then they publish, one entry is edited, and one feed breaks. Run 2:")
    print(f"  {summary_line(later.report.published)}\n")
    print(later.report.markdown())
    there, mine = command_for(workspace.root), command_for(Path("my-watch"))
    print(f"Look around the demo's workspace, which you may delete:\n  {there} report --json\n  {there} web\n")
    print(f"Next, watch real sources:\n  {mine} init\n  {mine} run")
