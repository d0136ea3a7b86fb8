"""`sources`."""

from typing import TYPE_CHECKING, Annotated

import typer

from watchline.cli import source_edits as moving
from watchline.cli.console import JsonOption, group, print_json, print_table, workspace_of
from watchline.events.times import from_now

if TYPE_CHECKING:
    from watchline.app.ops.queues import Row
    from watchline.projections.read_model import ReadModel

app = group("What is watched, and how each stands.")

SOURCE_COLUMNS = ("SOURCE", "KIND", "STATE", "LAST CHECK", "NEXT", "NOTE")
_RECENT = 10


def source_cells(row: "Row") -> tuple[str, ...]:
    note = f"{row['reason']} ({row['failures']} in a row)" if row["failures"] > 1 else row["reason"]
    if row["state"] == "stale":
        note = f"nothing published since {row['newest_entry'][:10]}, far longer than its habit"
    elif row["state"] == "overdue" and not row["last_check"]:
        note = f"{note or 'never checked'}; `watchline run` or `serve` checks it"
    elif row["state"] == "ok" and not row["has_entries"]:
        note = note or "nothing has matched yet"
    due = from_now(row["next_check"])
    return row["id"], row["kind"], row["state"], from_now(row["last_check"]), "due" if "ago" in due else due, note


@app.command("list")
def list_sources(
    context: typer.Context,
    removed: Annotated[bool, typer.Option("--all", help="With those that have left the whitelist.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Every source, with its last check and its next."""
    from watchline.app.ops.health import Watched

    watched = Watched(workspace := workspace_of(context))
    with workspace.store_so_far() as store:
        rows = store.read(lambda state: watched.rows(state, removed=removed))
    print_json(rows) if as_json else print_table(SOURCE_COLUMNS, map(source_cells, rows))


@app.command()
def show(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="ID", help="A source's id, title or URL.")],
    as_json: JsonOption = False,
) -> None:
    """One source, with its cursor, its latest checks and its latest items."""
    from watchline.app.ops.health import Watched, source_named
    from watchline.app.ops.log_filter import event_of
    from watchline.cli.log import document, print_events
    from watchline.projections.sources.state import SourceState
    from watchline.text.escaping import one_line

    watched = Watched(workspace := workspace_of(context))

    def read(state: "ReadModel") -> "tuple[Row, Row]":
        row = source_named(watched.rows(state, removed=True), name)
        past = state.sources.get(row["id"]) or SourceState()
        recent = {"checks": state.sources.events(past, _RECENT), "latest_items": state.items.latest(past, _RECENT)}
        events = {title: [event_of(one.position, one.line) for one in found] for title, found in recent.items()}
        return row | {"items": state.items.count(past), "cursor": past.cursor}, events

    with workspace.store_so_far() as store:
        row, recent = store.read(read)
    if as_json:
        print_json(row | {title: list(map(document, events)) for title, events in recent.items()})
        return
    for key, value in {**row, **row["cursor"], "cursor": None, "extractor": None}.items():
        if value not in (None, ""):
            when = f" ({from_now(value)})" if key in ("last_check", "last_success", "next_check") else ""
            print(one_line(f"{key.replace('_', ' '):<14}{value}{when}"))
    for title, events in zip(("Checks that changed something or failed", "Latest items"), recent.values(), strict=True):
        if events:
            print(f"\n{title}")
            print_events(events, as_json=False)


app.command()(moving.add)
app.command()(moving.remove)
app.command("import")(moving.import_opml)
app.command("export")(moving.export_opml)
