"""`init` and `demo`: getting started."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from watchline.app.demo.history import make_demo
from watchline.app.init import make_workspace
from watchline.cli.context import command_for, workspace_of
from watchline.consumers.classifier.rules import FIELDS
from watchline.events.errors import UsageError
from watchline.plugins import Demo, declared
from watchline.projections.reports.rendering import summary_line


def init(
    context: typer.Context,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="FIELD",
            help=f"Rules and report titles for one of: {', '.join(FIELDS)}. Only the last, the default, lists sources.",
        ),
    ] = None,
    empty: Annotated[bool, typer.Option("--empty", help="Start with no source.")] = False,
) -> None:
    """Make a workspace, with rules for your field. Overwrites nothing."""
    workspace = workspace_of(context, must_exist=False)
    started, command = make_workspace(workspace, preset, empty=empty), command_for(workspace.root)
    for path, made in started.files:
        print(f"Created {path}" if made else f"Kept {path}: it exists already")
    for note in started.not_done:
        print(note)
    if (workspace.whitelist, True) in started.files and not started.has_examples:
        print(f"\nAdd a source, then take a baseline:\n  {command} sources add URL\n  {command} run")
    else:
        print(f"\nEdit the whitelist to suit you, then take a baseline:\n  {command} run")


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
    workspace, runs = make_demo()
    print("Some weeks ago, a first run took a baseline of the sample feeds:")
    print(f"  {summary_line(runs[0].report.published)}\n")
    print(f"Since then they have published, edited their entries and broken down. Run {len(runs)} is today's:")
    print(f"  {summary_line(runs[-1].report.published)}\n")
    print(runs[-1].report.markdown())
    there, mine = command_for(workspace.root), command_for(Path("my-watch"))
    print(f"Open the demo's inbox in your browser:\n  {there} web\n")
    print(f"Or read it here. You may delete the workspace afterwards.\n  {there} inbox\n")
    print(f"Next, watch real sources. The presets are {', '.join(FIELDS)}:")
    print(f"  {mine} init --preset software\n  {mine} sources add URL\n  {mine} run")
