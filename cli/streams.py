"""`streams`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from watchline.app.engine.heartbeat import is_serving
from watchline.app.ops.queues import lag_rows, parked_rows, pending_rows, stream_rows
from watchline.app.ops.retries import release
from watchline.app.ops.stream_tail import tail_stream
from watchline.app.ops.work_details import with_events, with_next_tries
from watchline.broker.streams import Streams
from watchline.cli import log
from watchline.cli.console import print_json, print_rows, say
from watchline.cli.context import JsonOption, RedisOption, application_of, group, streams_of
from watchline.cli.signals import until_stopped
from watchline.cli.status import LAG_COLUMNS, PARKED_COLUMNS, parked_cells
from watchline.events.errors import UsageError
from watchline.projections.read_model import Store
from watchline.text.plurals import counted

app = group("The Redis streams, and the work that is pending or parked.")


@contextmanager
def _streams_and_store(context: typer.Context, redis: str | None) -> Iterator[tuple[Streams | None, Store | None]]:
    """Yield Redis, the log, or both: a worker's host has no log, and a laptop may have no Redis."""
    application = application_of(context, redis)
    if not (streams := application.streams):
        yield None, application.existing_store()
        return
    with streams.errors():
        streams.verify()
        if not (has_log := application.workspace.has_log()):
            say("note: there is no log here, so this is only what Redis knows")
        yield streams, application.store if has_log else None


@app.command("list")
def list_streams(context: typer.Context, as_json: JsonOption = False, redis: RedisOption = None) -> None:
    """Each stream, with its length and its groups."""
    with streams_of(context, redis) as streams:
        streams.verify()
        rows = stream_rows(streams)
    cells = [tuple((row | {"groups": ", ".join(row["groups"])}).values()) for row in rows]
    headers = ("STREAM", "LENGTH", "FIRST", "LAST", "BYTES", "GROUPS")
    print_rows(rows, as_json, headers, cells, if_empty=f'The namespace "{streams.namespace}" has no streams yet.')


@app.command()
def tail(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="STREAM", help="Such as kfm-candidate or inbox.")] = "events",
    count: log.Count = 20,
    follow: log.Follow = False,
    types: log.Types = None,
    sources: log.Sources = None,
    since: log.Since = None,
    until: log.Until = None,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """A stream's latest entries. It takes nothing from any group."""
    chosen = log.chosen_by(types, sources, since, until)
    with streams_of(context, redis) as streams, until_stopped() as stop:
        streams.verify()
        log.print_events(tail_stream(streams, name, chosen, count, stop if follow else None), as_json)


@app.command()
def lag(context: typer.Context, as_json: JsonOption = False, redis: RedisOption = None) -> None:
    """How many events each consumer, route and group of subscribers is behind."""
    with _streams_and_store(context, redis) as (streams, store):
        print_rows(lag_rows(streams, store), as_json, LAG_COLUMNS, if_empty="There are no groups.")


@app.command()
def pending(
    context: typer.Context, count: log.Count = 100, as_json: JsonOption = False, redis: RedisOption = None
) -> None:
    """Entries that are held unacknowledged, and work that waits for its turn or its retry."""
    with _streams_and_store(context, redis) as (streams, store):
        rows = pending_rows(streams, store, count)
        serving = is_serving(application_of(context).workspace)
        rows = (store or application_of(context).store).read(
            lambda state: with_next_tries(state, with_events(state, streams, rows), serving=serving)
        )
    names = ("id", "group", "held_by", "idle_seconds", "attempts", "next_try", "event", "error")
    cells = [[row[name] for name in names] for row in rows]
    headers = ("ID", "GROUP", "HELD BY", "IDLE (S)", "ATTEMPTS", "RETRY", "EVENT", "ERROR")
    print_rows(rows, as_json, headers, cells, if_empty="Nothing is pending.")
    if rows and len(rows) == count:
        say(f"note: these are the first {count}; -n shows more")


@app.command()
def parked(context: typer.Context, as_json: JsonOption = False, redis: RedisOption = None) -> None:
    """Work that kept failing, and waits for a person."""
    with _streams_and_store(context, redis) as (streams, store):
        rows = parked_rows(streams, store)
        rows = (store or application_of(context).store).read(lambda state: with_events(state, streams, rows))
    print_rows(rows, as_json, PARKED_COLUMNS, map(parked_cells, rows), if_empty="Nothing is parked.")


@app.command()
def retry(
    context: typer.Context,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="From `streams parked` or `pending`.  [default: all]")
    ] = None,
    only: Annotated[str | None, typer.Option("--group", metavar="NAME", help="Only this consumer or route.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All of it. --discard needs this, ids or --group.")] = False,
    discard: Annotated[bool, typer.Option("--discard", help="Give it up instead.")] = False,
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """Try parked work again, and end the back-off of failed deliveries."""
    if discard and not (ids or only or everything):
        raise UsageError("say what to discard: ids from `watchline streams parked`, --group NAME, or --all")
    with _streams_and_store(context, redis) as (streams, store):
        released = release(streams, store, ids or (), only, "discard" if discard else "retry")
    if as_json:
        print_json({"discarded" if discard else "retried": released})
    elif released:
        print(f"Discarded {len(released)}." if discard else f"Released {len(released)}, for `serve` or the next `run`.")
    elif not ids:
        print("Nothing is parked.")
    if unknown := [name for name in ids or () if name not in released]:
        raise UsageError(f"{', '.join(unknown)} is not parked or failing; `watchline streams parked` shows the ids")


@app.command()
def reset(context: typer.Context, redis: RedisOption = None) -> None:
    """Delete the namespace's keys. The next run publishes the log again."""
    with streams_of(context, redis) as streams:
        streams.verify()
        keys = counted(streams.reset(), "key")
        print(f'Deleted {keys} of the namespace "{streams.namespace}". The log is untouched.')
