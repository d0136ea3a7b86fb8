"""`run` and `replay`."""

from datetime import timedelta
from typing import Annotated

import typer

from watchline.cli.console import (
    JsonOption,
    RedisOption,
    print_json,
    progress_bar,
    redis_url_of,
    say,
    workspace_of,
)
from watchline.events import times
from watchline.events.errors import WatchlineError

_NOTES_SHOWN = 20


def run(
    context: typer.Context,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Take what is there now as seen; surface nothing.")
    ] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Also surface entries dated after YYYY-MM-DD[THH:MM:SSZ]."),
    ] = None,
    feed: Annotated[str | None, typer.Option(metavar="ID", help="Check only this source.")] = None,
    as_json: JsonOption = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 3 if any source could not be read.")] = False,
    redis: RedisOption = None,
) -> None:
    """Check every source now, and write the report."""
    from watchline import running
    from watchline.projections.report import summary_line

    ask = running.asked_for(refresh, since)
    workspace = workspace_of(context)
    with progress_bar("Checking sources") as progress:
        done = running.run(workspace, ask, feed, redis_url_of(context, redis), progress)
    report = done.report.published
    for note in report.notes[:_NOTES_SHOWN]:
        say(f"note: {note.source_id}: {note.note}")
    if len(report.notes) > _NOTES_SHOWN:
        say(f"note: {len(report.notes) - _NOTES_SHOWN} more fetch notes are in {workspace.report}")
    if as_json:
        checks = [receipt.model_dump(include={"source_id", "outcome", "reason"}) for receipt in done.receipts]
        print_json({**done.report.document(), "checks": checks})
    elif not done.read_nothing or done.report.items:
        print(summary_line(report), flush=True)
    if done.read_nothing:
        raise WatchlineError("no source could be read, so nothing is known about what is new; see the notes above")
    if report.mode == "seed":
        month_ago = times.stamp(times.now() - timedelta(days=30))[:10]
        say(f"To see what these sources published lately: watchline run --since {month_ago}")
    if strict and done.failures:
        raise typer.Exit(3)


def replay(context: typer.Context, as_json: JsonOption = False) -> None:
    """Rebuild the snapshot, reports and index from the log."""
    from dataclasses import asdict

    from watchline import replaying

    done = replaying.replay(workspace_of(context))
    if as_json:
        print_json(asdict(done))
    else:
        snapshot = ", the snapshot" if done.snapshot else ""
        print(f"Replayed {done.lines} lines: rebuilt the index{snapshot} and {done.reports} reports.")
