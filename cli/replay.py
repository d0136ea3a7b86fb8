"""`replay`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from watchline.app import replay as replaying
from watchline.cli.console import print_json
from watchline.cli.context import JsonOption, application_of
from watchline.events.errors import UsageError
from watchline.text.plurals import counted


def replay(
    context: typer.Context,
    check: Annotated[
        bool, typer.Option("--check", help="Only compare the files with the log; exit 3 if any differs.")
    ] = False,
    to: Annotated[str | None, typer.Option(metavar="POSITION|TIME", help="Stop there. Needs --out.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Make a new workspace, and leave this one alone.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild the snapshot, reports and index from the log."""
    app = application_of(context)
    if check and (to or out):
        raise UsageError("--check compares this workspace with its whole log; leave out --to and --out")
    if check:
        differing = replaying.differences(app)
        if as_json:
            print_json(
                {"ok": not differing, "differences": [{"file": name, "problem": why} for name, why in differing]}
            )
        else:
            lines = [f"{name} {why}" for name, why in differing]
            print("\n".join([*lines, "`watchline replay` rebuilds them." if lines else "Every file matches the log."]))
        raise typer.Exit(3 if differing else 0)
    if to is not None and out is None:
        raise UsageError("--to needs --out DIR, so that this workspace's files stay as they are")
    done = replaying.replay_copy(app, to, out) if out else replaying.replay(app)
    if as_json:
        print_json(asdict(done))
    else:
        snapshot, there = ", the snapshot" if done.snapshot else "", f" in {out}" if out else ""
        reports = counted(done.reports, "report")
        print(f"Replayed {counted(done.lines, 'line')}{there}: rebuilt the index{snapshot} and {reports}.")
