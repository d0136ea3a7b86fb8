"""`status`."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

import typer

from watchline.app.ops import Row
from watchline.app.ops.coverage import named
from watchline.app.ops.health import GAP_DAYS
from watchline.app.ops.troubles import MUTED, labels, reasons_in_words
from watchline.app.ops.work_details import with_events
from watchline.cli.console import print_json, print_table
from watchline.cli.context import JsonOption, RedisOption, application_of
from watchline.cli.source_table import SOURCE_COLUMNS, source_cells
from watchline.events.errors import TransportError
from watchline.events.source_events import PAUSED
from watchline.text.escaping import one_line
from watchline.text.plurals import counted

LAG_COLUMNS = ("GROUP", "READS", "POSITION", "LAG", "HELD")
PARKED_COLUMNS = ("ID", "GROUP", "EVENT", "ERROR")

_SHOWN = 20


def status(
    context: typer.Context,
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Exit 3 if a source failed or is overdue, something is parked, or the log is damaged."
        ),
    ] = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """How the sources, the fleet and its queues stand."""
    application = application_of(context, redis)
    found = application.status()
    if as_json:
        print_json(found)
    else:
        _print(found | {"parked": application.read(lambda state: with_events(state, None, found["parked"]))})
    if found["redis"] and found["redis"]["error"]:
        raise TransportError(found["redis"]["error"])
    if check and not found["ok"]:
        raise typer.Exit(3)


def parked_cells(row: Row) -> tuple[str, ...]:
    return row["id"], row["group"], row["event"], row["error"]


def _print(found: Row) -> None:
    serve, redis, sources = found["serve"], found["redis"], found["sources"]
    standing = [(row, found["not_covered"].get(row["id"], [])) for row in sources]
    counts = Counter(labels(*one)[0] for one in standing)
    states = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    print(f"Sources  {len(sources)}: {states}" if sources else "Sources  none")
    if left_out := reasons_in_words(sources, found["not_covered"]):
        covered = f"{len(sources) - len(left_out)} of {len(sources)} in the last {GAP_DAYS} days"
        print(one_line(f"Covered  {covered}; not {named(left_out)}"))
    print(f"Log      {counted(found['log']['events'], 'event')}, {found['log']['bytes'] / 1e6:.1f} MB")
    print(f"Report   {found['last_report'] or 'none yet'}")
    print(f"Serve    running as process {serve['pid']}" if serve else "Serve    not running")
    if serve and "note" in serve:
        print(f"         {serve['note']}")
    if redis and not redis["error"]:
        roles = Counter(worker["role"] for worker in found["workers"])
        jobs = counted(found["queued_jobs"], "job")
        print(f"Redis    {redis['address']}, namespace {redis['namespace']}; {jobs} queued")
        print(f"Fleet    {', '.join(f'{count} {role}' for role, count in sorted(roles.items())) or 'no process is up'}")
    elif not redis and serve and serve.get("redis") and "note" not in serve:
        print(f"Redis    serve works through {serve['redis']}; give --redis to see its fleet")
    for name in found["removed_routes"]:
        print(one_line(f"Removed  route {name}; its items wait until it is back"))

    shown = [source_cells(*one) for one in standing if len(sources) <= _SHOWN or labels(*one) != ["ok"]]
    shown.sort(key=lambda cells: cells[2] in (PAUSED, MUTED))
    _section("Sources", SOURCE_COLUMNS, shown, "sources list")
    gaps = [(gap["source_id"], gap["from"][:19] + "Z", gap["to"][:19] + "Z") for gap in found["gaps"]]
    _section(
        f"Possible gaps in the last {GAP_DAYS} days", ("SOURCE", "FROM", "TO"), gaps, "log show --type coverage-gap"
    )
    _section("Processes", ("NAME", "ROLE", "JOBS"), [tuple(row.values()) for row in found["workers"]], "status --json")
    _section("Lag", LAG_COLUMNS, [tuple(row.values()) for row in found["lag"] if row["lag"]], "streams lag")
    _section("Parked", PARKED_COLUMNS, list(map(parked_cells, found["parked"])), "streams parked")
    if problems := found["problems"]:
        more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
        print(f"\nNeeds attention: {one_line(problems[0])}{more}")
    else:
        print("\nNothing is failing, overdue or parked.")


def _section(title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], command: str) -> None:
    if rows:
        print(f"\n{title}" if title != "Sources" else "")
        print_table(headers, rows[:_SHOWN])
    if len(rows) > _SHOWN:
        print(f"… and {len(rows) - _SHOWN} more: watchline {command}")
