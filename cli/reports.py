"""`report`."""

from dataclasses import replace
from typing import Annotated

import typer

from watchline.cli.console import print_json, print_rows, say
from watchline.cli.context import JsonOption, application_of
from watchline.events.errors import UsageError
from watchline.projections.reports.rendering import Report
from watchline.text.masking import masked


def report(
    context: typer.Context,
    report_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="A report's id, or its number.  [default: the latest]")
    ] = None,
    list_all: Annotated[bool, typer.Option("--list", help="List the latest reports, oldest first.")] = False,
    count: Annotated[int, typer.Option("-n", metavar="N", min=1, max=10**9, help="How many to list.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """Show the latest report, or an earlier one."""
    if list_all and report_id is not None:
        raise UsageError("give --list or a report's id, not both")
    app = application_of(context)
    if not list_all:
        found = app.report(report_id)
        print_json(found.document()) if as_json else print(_with_links_masked(found).markdown(), end="")
        return
    (rows, total), counts = app.reports(count), ("feeds", "surfaced", "skipped", "notes")
    cells = ((row["id"], row["published_at"][11:19], row["mode"], *(row[name] for name in counts)) for row in rows)
    print_rows(rows, as_json, ("ID", "TIME (UTC)", "MODE", *map(str.upper, counts)), cells)
    if total > len(rows):
        say(f"note: these are the latest {len(rows)} of {total} reports; `-n {total}` lists them all")


def _with_links_masked(found: Report) -> Report:
    return replace(found, items=[item.model_copy(update={"link": masked(item.link)}) for item in found.items])
