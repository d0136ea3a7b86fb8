"""`sources`."""

import json
from typing import Annotated

import typer

from watchline.app.ops import Row
from watchline.app.ops.health import Watched, recent_troubles, recently_not_covered, source_named
from watchline.app.ops.log_filter import event_of
from watchline.app.sources.options import options_of
from watchline.cli import source_edits, source_fixes, source_switches
from watchline.cli.console import print_json, print_table, say
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.log import document, print_events
from watchline.cli.source_table import SOURCE_COLUMNS, source_cells, trouble_lines
from watchline.events.times import from_now
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.text.escaping import one_line

app = group("What is watched, and how each stands.")

_RECENT = 10
_INTERNAL = ("extractor", "picked", "array", "sitemaps", "content", "stamps", "unclosed")
"""Cursor keys that mean nothing to people. Only `--json` shows them."""


@app.command("list")
def list_sources(
    context: typer.Context,
    removed: Annotated[bool, typer.Option("--all", help="With those that were removed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Every feed and watch, with its last check and its next."""
    watchline = application_of(context)
    watched = Watched(watchline.workspace)
    rows = watchline.read(lambda state: watched.rows(state, removed=removed))
    if as_json:
        print_json(rows)
        return
    left_out = watchline.read(lambda state: recently_not_covered(state, rows))
    print_table(SOURCE_COLUMNS, (source_cells(row, left_out.get(row["id"], ())) for row in rows))
    _explain_unlisted(watched, rows)


def _explain_unlisted(watched: Watched, rows: list[Row]) -> None:
    """Explain each listed source that the user never added, and that `sources remove` cannot remove."""
    for source in watched.sources or ():
        if source.why_watched and any(row["id"] == source.id for row in rows):
            say(f"note: {source.id}: {source.why_watched}")


@app.command()
def show(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="ID", help="A source's id, title or URL.")],
    as_json: JsonOption = False,
) -> None:
    """One source, with its cursor, its latest checks and its latest items."""
    watchline = application_of(context)
    watched = Watched(watchline.workspace)

    def read(state: ReadModel) -> tuple[Row, Row]:
        row = source_named(watched.rows(state, removed=True), name)
        past = state.sources.get(row["id"]) or SourceState()
        events = {
            "checks": [event_of(one.position, one.line) for one in state.sources.events(past, _RECENT)],
            "latest_items": [event_of(one.position, one.line) for one in state.items.latest(past, _RECENT)],
        }
        counts = {"items": state.items.count(past), "muted_items": state.inbox.muted_count(past.key)}
        return row | counts | {"cursor": {} if row.get("push") else past.cursor}, events

    row, recent = watchline.read(read)
    row["options"] = next((options_of(one) for one in watched.sources or () if one.id == row["id"]), {})
    if as_json:
        print_json(row | {title: list(map(document, events)) for title, events in recent.items()})
        return
    found = watchline.read(lambda state: recent_troubles(state, watched, row))
    standing = ", ".join(trouble.label for trouble in found) or row["state"]
    cursor = {key: value for key, value in row["cursor"].items() if key not in _INTERNAL and "." not in key}
    unsaid = {"cursor": None, "muted_items": row["muted_items"] or None}
    options = ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in row["options"].items())
    for key, value in {**row, "state": standing, "options": options, **cursor, **unsaid}.items():
        if value not in (None, ""):
            when = f" ({from_now(value)})" if key in ("last_check", "last_success", "next_check") else ""
            print(one_line(f"{key.replace('_', ' '):<13} {value}{when}"))
    for trouble in found:
        print("", *map(one_line, trouble_lines(trouble)), sep="\n")
    for title, events in zip(("Checks that changed something or failed", "Latest items"), recent.values(), strict=True):
        if events:
            print(f"\n{title}")
            print_events(events, as_json=False)
    _explain_unlisted(watched, [row])


app.command()(source_edits.add)
app.command()(source_edits.rename)
app.command("file")(source_edits.file_in_folder)
app.command()(source_switches.pause)
app.command()(source_switches.resume)
app.command()(source_switches.mute)
app.command()(source_switches.unmute)
app.command()(source_edits.remove)
app.command("import")(source_edits.import_opml)
app.command("export")(source_edits.export_opml)
app.add_typer(source_fixes.app)
