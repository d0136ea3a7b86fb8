"""`init`, `demo` and `rules`: getting started."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import group, workspace_of
from watchline.events.errors import UsageError, suggest

rules = group("The rules that classify items.")


def _command(directory: Path = Path()) -> str:
    """As the user must type it: after `make demo`, `watchline` is not on the PATH."""
    program, on_path = Path(sys.argv[0]), shutil.which("watchline")
    if program.name == "__main__.py":
        words = [sys.executable, "-m", "watchline"]
    elif on_path and Path(on_path).samefile(program):
        words = ["watchline"]
    else:
        here = program.absolute().is_relative_to(Path.cwd())
        words = [str(program.absolute().relative_to(Path.cwd()) if here else program)]
    return shlex.join([*words, *(["-C", str(directory)] if directory != Path() else [])])


def init(context: typer.Context) -> None:
    """Make a workspace with a starter whitelist. Overwrites nothing."""
    from watchline.starting import make_workspace

    workspace = workspace_of(context, must_exist=False)
    for path, made in make_workspace(workspace):
        print(f"Created {path}" if made else f"Kept {path}: it exists already")
    print(f"\nEdit the whitelist to suit you, then take a baseline:\n  {_command(workspace.root)} run")


def demo() -> None:
    """See it work on sample feeds, with no network or server."""
    from watchline.projections.report import summary_line
    from watchline.starting import run_demo

    workspace, baseline, later = run_demo()
    print("Run 1 takes a baseline of the sample feeds:")
    print(f"  {summary_line(baseline.report.published)}\n")
    print("Then they publish, one entry is edited, and one feed breaks. Run 2:")
    print(f"  {summary_line(later.report.published)}\n")
    print(later.report.markdown())
    there, mine = _command(workspace.root), _command(Path("my-watch"))
    print(f"Look around the demo's workspace, which you may delete:\n  {there} report --json\n  {there} replay\n")
    print(f"Next, watch real sources:\n  {mine} init\n  {mine} run")


@rules.command()
def show(
    preset: Annotated[
        str,
        typer.Argument(metavar="PRESET", help="default or whole-words.  [default: default]", show_default=False),
    ] = "default",
) -> None:
    """Print a preset, to start a rules file of your own from."""
    from watchline.consumers.rules import PRESETS

    if preset.lower() not in PRESETS:
        raise UsageError(f'there is no preset "{preset}"; {suggest(preset, PRESETS)}')
    print(PRESETS[preset.lower()].read_text(encoding="utf-8"), end="")
