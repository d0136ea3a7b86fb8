"""`init` and `demo`: getting started."""

import shlex
import shutil
import sys
from pathlib import Path

import typer

from watchline.cli.console import workspace_of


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
