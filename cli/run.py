"""`run`."""

import sys
from datetime import timedelta
from typing import Annotated

import typer

from watchline.app import run as running
from watchline.app.application import Watchline
from watchline.app.background import BackgroundWork
from watchline.app.dry_run import preview
from watchline.app.ops import Row
from watchline.app.ops.coverage import named
from watchline.cli.console import print_json, print_table, progress_bar, say
from watchline.cli.context import JsonOption, RedisOption, application_of
from watchline.events import times
from watchline.events.checks import RunOptions
from watchline.events.errors import WatchlineError
from watchline.events.source_events import PAUSED, SUCCESSES, paused_reason
from watchline.projections.reports.rendering import summary_line
from watchline.text.plurals import counted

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
    feeds: Annotated[
        list[str] | None,
        typer.Option("--source", "--feed", metavar="ID", help="Check only this source. May be repeated."),
    ] = None,
    as_json: JsonOption = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 3 if any source could not be read.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print each outcome; record and send nothing.")] = False,
    redis: RedisOption = None,
) -> None:
    """Check every source now, and write the report."""
    options, app = running.run_options(refresh, since), application_of(context, redis)
    if dry_run:
        raise typer.Exit(_dry_run(app, options, feeds or [], as_json, strict))
    with progress_bar("Checking sources") as progress:
        done = running.run(app, options, feeds or [], progress)
    report = done.report.published
    _say_notes(done, app)
    for name in sorted({name.strip().lower() for name in feeds or ()} - {one.source_id for one in done.results}):
        say(f"note: {name}: a push source is never fetched; the report has what it has been sent")
    if as_json:
        checks = [result.model_dump(include={"source_id", "outcome", "reason"}) for result in done.results]
        print_json({**done.report.document(), "checks": checks})
    elif not done.read_nothing or done.report.items:
        print(summary_line(report), flush=True)
    if done.read_nothing:
        why = "no source could be read"
        if {result.source_id for result in done.results} - done.unlisted <= {*done.paused} and done.paused:
            why = "every source that was to be checked is paused"
        raise WatchlineError(f"{why}, so nothing is known about what is new; see the notes above")
    if report.mode == "seed":
        month_ago = times.stamp(times.now() - timedelta(days=30))[:10]
        say(f"To see what these sources published lately: watchline run --since {month_ago}")
    sys.stdout.flush()
    with progress_bar("Updating indexes") as progress:
        BackgroundWork(app, app.settings, progress=progress).do()
    if strict and done.failures:
        raise typer.Exit(3)


def _say_notes(done: running.Run, app: Watchline) -> None:
    """Print the fetch notes. Paused sources share one note, so that they cannot crowd out a failure."""
    notes = done.report.published.notes
    if len(done.paused) > 1:
        say(f"note: not checked: {named(dict.fromkeys(done.paused, (PAUSED,)))}; see `watchline sources resume`")
        notes = [note for note in notes if note.note != paused_reason(note.source_id)]
    for note in notes[:_NOTES_SHOWN]:
        say(f"note: {note.source_id}: {note.note}")
    if len(notes) > _NOTES_SHOWN:
        more = counted(len(notes) - _NOTES_SHOWN, "more fetch note is", "more fetch notes are")
        say(f"note: {more} in {app.workspace.report}")


def _dry_run(app: Watchline, options: RunOptions, feeds: list[str], as_json: bool, strict: bool) -> int:
    rows = preview(app, options, feeds)
    if as_json:
        print_json({"checks": rows})
    else:
        print_table(("SOURCE", "OUTCOME", "ITEMS", "BASELINE", "NOTE"), map(_dry_run_cells, rows))
    say("A dry run: nothing was recorded or sent.")
    read = [row["outcome"] in SUCCESSES for row in rows if row["outcome"] != PAUSED]
    return 1 if rows and not any(read) else 3 if strict and not all(read) else 0


def _dry_run_cells(row: Row) -> tuple[object, ...]:
    note = row["reason"] or "; ".join(item["heading"] for item in row["items"][:3])[:120]
    return row["source_id"], row["outcome"], len(row["items"]), row["baseline"], note
