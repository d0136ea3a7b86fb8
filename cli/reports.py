"""`report`."""

from typing import TYPE_CHECKING, Annotated

import typer

from watchline.cli.console import JsonOption, print_json, print_table, workspace_of
from watchline.events.errors import UsageError

if TYPE_CHECKING:
    from watchline.projections.read_model import ReadModel
    from watchline.projections.reports.rendering import Report


def report(
    context: typer.Context,
    report_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="A report's id, or its number.  [default: the latest]")
    ] = None,
    list_all: Annotated[bool, typer.Option("--list", help="List the reports, oldest first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the latest report, or an earlier one."""
    from watchline.events.payloads import ReportPublished
    from watchline.projections.reports.rendering import overview

    if list_all and report_id is not None:
        raise UsageError("give --list or a report's id, not both")
    with workspace_of(context).existing_store() as store:
        if not list_all:
            found = store.read(lambda state: _find(state, report_id))
            print_json(found.document()) if as_json else print(_for_people(found).markdown(), end="")
            return
        rows = store.read(
            lambda state: [
                {
                    **overview(event.payload),
                    "published_at": event.timestamp,
                    "notes": len(event.payload.notes),
                }
                for event in state.log.events(ReportPublished)
            ]
        )
    if as_json:
        print_json(rows)
        return
    counts = ("feeds", "surfaced", "skipped", "notes")
    print_table(
        ("ID", "TIME (UTC)", "MODE", *map(str.upper, counts)),
        ((row["id"], row["published_at"][11:19], row["mode"], *(row[name] for name in counts)) for row in rows),
    )


def _for_people(found: "Report") -> "Report":
    from dataclasses import replace

    from watchline.text.masking import masked

    return replace(found, items=[item.model_copy(update={"link": masked(item.link)}) for item in found.items])


def _find(state: "ReadModel", wanted: str | None) -> "Report":
    from watchline.app.ops.lookup import report_meant
    from watchline.projections.reports.rendering import Report

    if event := report_meant(state, wanted):
        return Report.of(state, event.payload)
    if wanted is None:
        raise UsageError("there is no report yet; run `watchline run` first")
    raise UsageError(f'there is no report "{wanted}"; `watchline report --list` shows their ids')
