"""`watch` and `approve`."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from watchline.app.config.watches import imports
from watchline.app.config.watches.edit import editing
from watchline.app.config.watches.tables import WatchError, vet
from watchline.app.ops import Row
from watchline.app.ops.health import Watched, recently_not_covered
from watchline.app.ops.source_status import single_time
from watchline.cli.console import print_rows, say, short_cell
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.source_table import source_cells
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.source_events import ApprovalDecided
from watchline.producers import registry
from watchline.projections.read_model import ReadModel
from watchline.system.installed import canonical
from watchline.system.typed_files import key_name
from watchline.text.escaping import one_line
from watchline.text.plurals import counted

app = group("Watch GitHub, Slack, Jira, mail, pages and anything else.")

Pairs = Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE", help="Its fields. A list is written as JSON.")]


def fields_of(
    pairs: Sequence[str] | None, example: Mapping[str, Any] = {}, lists: Collection[str] = ()
) -> dict[str, Any]:
    """Parse KEY=VALUE arguments. A key in `lists` may be repeated.

    A value that is a JSON list, boolean or integer is parsed, unless `example` has a string for that key.
    """
    fields: dict[str, Any] = {}
    for number, pair in enumerate(pairs or (), 1):
        key, is_pair, text = pair.encode(errors="replace").decode().partition("=")
        if not is_pair or not key.strip():
            raise UsageError(f"field {number} is not written as KEY=VALUE; quote a value that has spaces")
        earlier = fields.get(key := key.strip().lstrip("-"))
        fields[key] = text
        with suppress(ValueError):
            value = json.loads(text)
            is_plain = (isinstance(value, int) and len(text) < 19) or (
                isinstance(value, list) and all(isinstance(one, str | int) for one in value)
            )
            if is_plain and not isinstance(example.get(key), str) and key not in ("id", "last_checked_ts"):
                fields[key] = value
        if earlier is not None and key_name(key) in lists:
            fields[key] = [
                one for part in (earlier, fields[key]) for one in (part if isinstance(part, list) else [part])
            ]
    return fields


@app.command()
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="TYPE", help="One of `watchline checkers list`.")],
    pairs: Pairs = None,
    watch_id: Annotated[str | None, typer.Option("--id", metavar="ID", help="[default: made from its fields]")] = None,
) -> None:
    """Add a watch to watchline.toml, unless it is there already."""
    watchline, name = application_of(context), key_name(name)
    workspace = watchline.workspace
    found = registry.watch_type(workspace.checkers, name)
    lists = [key for key, field in found.fields.model_fields.items() if field.default == ()] if found else []
    is_push = name == "push" and bool(found and found.is_built_in)
    table = {
        **({"id": watch_id} if watch_id else {}),
        "type": canonical(name) if ":" in name else name,
        **fields_of(pairs, found.manifest.checker_example if found else {}, lists),
    }
    now = times.stamp(times.now())
    from_now = "last_checked_ts" not in map(key_name, table)
    if is_push and "id" not in table:
        raise UsageError("a push source needs the id that its senders will use; give --id ID")
    if from_now and not (is_push or (found and found.is_window)):
        table["last_checked_ts"] = times.epoch_text(times.micros(now))
    known = watchline.read(lambda state: state.sources.all())
    with editing(workspace) as watches:
        source, is_new = watches.add(table, {one.id: one.url for one in known if one.id})
        if is_new:
            vet(source)
    if not is_new:
        print(f"skip:duplicate:{source.id}")
        return
    if is_push:
        print(f"Added {source.id}. Send it items as JSON Lines: watchline emit item --source {source.id}")
        return
    reached = (one.watermark for one in known if source.id == one.id or source.url == one.url)
    marks = [mark for mark in (*reached, source.watch.start if source.watch else None) if mark is not None]
    # A watch that is already in the log continues from its watermark.
    start = times.from_micros(marks[0]) if marks else None
    if start and start > times.stamp(times.now()):
        say("warning: that is in the future, and nothing fires until then")
    if start and (once := single_time(source.watch)) is not None and once <= times.micros(start):
        say("warning: its next_fire_ts is not after that, so it will never fire")
    begins = f"from {times.whole_seconds(start)}" if start else "from its first check"
    print(f"Added {source.id}. It watches {begins}: the backlog before that will not fire.")
    say(f"To try it: watchline run --feed {source.id} --dry-run")


@app.command("list")
def list_watches(context: typer.Context, as_json: JsonOption = False) -> None:
    """Each watch, with its watermark."""
    watchline, rows = application_of(context), []
    if watchline.settings.watch:
        watched = Watched(watchline.workspace, watchline.configuration)
        rows = [row for row in watchline.read(watched.rows) if "watermark" in row]
    left_out = watchline.read(lambda state: recently_not_covered(state, rows)) if rows else {}
    cells = (_cells(row, left_out.get(row["id"], [])) for row in rows)
    hint = "There are no watches. `watchline watch add TYPE KEY=VALUE…` adds one."
    print_rows(rows, as_json, ("WATCH", "WHAT", "STATE", "WATERMARK (UTC)", "NOTE"), cells, if_empty=hint)


def _cells(row: Row, not_covered: list[str]) -> tuple[str, ...]:
    _, _, label, *_, note = source_cells(row, not_covered)
    return row["id"], short_cell(row["url"].partition(":")[2]), label, (row["watermark"] or "")[:19], note


@app.command()
def remove(
    context: typer.Context, ids: Annotated[list[str], typer.Argument(metavar="ID", help="From `watch list`.")]
) -> None:
    """Take watches out of watchline.toml. Their history stays."""
    with editing(application_of(context).workspace) as watches:
        for name in dict.fromkeys(ids):
            watches.remove(name)
    print(f"Removed {', '.join(ids)}. The log keeps the history and the watermark.")


@app.command("import")
def import_watches(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="watch.json files, or folders that hold them.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="TYPE.KEY=VALUE", help="Give every watch of a type this field.")
    ] = None,
) -> None:
    """Add the watches of existing watch.json files, with their watermarks."""
    by_type: dict[str, dict[str, Any]] = {}
    for key, value in fields_of(settings).items():
        name, _, field = key.partition(".")
        if not field:
            raise UsageError(f"--set {key}: name the type too, as in jira.{key}=…")
        by_type.setdefault(name, {})[field] = value
    workspace, added, refused, lines = application_of(context).workspace, [], 0, []
    with editing(workspace) as watches:
        for found in imports.read_watch_files([path if path.exists() else workspace.root / path for path in paths]):
            try:
                source, is_new = watches.add(imports.as_table(found, workspace.checkers, by_type), keep_variants=True)
            except WatchError as error:
                say(f"error: {found.place}: {error} (--set TYPE.KEY=VALUE gives a field)")
                refused += 1
                continue
            added += [source] if is_new else []
            lines.append(one_line(f"Added {source.id}: {source.url}") if is_new else f"skip:duplicate:{source.id}")
    print("\n".join([*lines, f"Imported {counted(len(added), 'watch', 'watches')}, each from its own watermark."]))
    if needed := sorted({name for source in added if source.watch for name in source.watch.credentials}):
        say(f"Set these where they are checked: {', '.join(needed)}")
    if refused:
        raise UsageError(
            f"{counted(refused, 'watch', 'watches')} could not be imported; "
            "mend that and import again, which adds only what is missing"
        )


def approve(
    context: typer.Context,
    approval_id: Annotated[str, typer.Argument(metavar="APPROVAL_ID", help="As an `approval` watch names it.")],
    status: Annotated[
        Literal["reviewed", "needs_reply", "cancelled"],
        typer.Option(case_sensitive=False, help="The first two fire the watch."),
    ] = "reviewed",
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")] = "",
    note: Annotated[str, typer.Option(metavar="TEXT", help="Passed on as the item's summary.")] = "",
) -> None:
    """Record a decision that an `approval` watch waits on."""
    watchline = application_of(context)
    name, by, note = (text.encode(errors="replace").decode().strip() for text in (approval_id, by, note))
    watches = (source.watch for source in watchline.configuration.sources)
    if not name:
        raise UsageError("give the approval's id")
    if not any(
        watch and watch.type == "approval" and str(watch.fields.get("approval_id")) == name for watch in watches
    ):
        say(f"warning: no watch waits on it yet; `watchline watch add approval approval_id={name}` would fire for it")
    decision = ApprovalDecided(approval_id=name, status=status, decided_at=times.stamp(times.now()), by=by, note=note)

    def decide(state: ReadModel) -> tuple[list[ApprovalDecided], bool]:
        earlier = (event.payload for event in state.log.events(ApprovalDecided, newest_first=True))
        last = next((one for one in earlier if one.approval_id == name), None)
        is_new = not last or (last.status, last.by, last.note) != (status, by, note)
        return [decision] if is_new else [], is_new

    with watchline.recording() as store:
        print(f"Recorded: {status}." if store.write(decide) else "That decision is recorded already.")
