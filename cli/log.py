"""`log`."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Annotated

import orjson
import typer

from watchline.app.ops import Row, log_filter
from watchline.app.ops.log_check import LogVerifier
from watchline.app.ops.log_damage import remember
from watchline.app.ops.log_filter import Event, EventFilter, gist, sources_of
from watchline.cli.console import print_json, print_line, print_text, say
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.log_erase import erase
from watchline.cli.log_repair import repair
from watchline.cli.signals import until_stopped
from watchline.events.errors import UsageError, suggest
from watchline.events.registry import payloads
from watchline.events.times import typed_moment
from watchline.projections.read_model import Store
from watchline.store.damage import FIX
from watchline.text.escaping import one_line
from watchline.text.plurals import counted

app = group("Read and check events.jsonl.")

Types = Annotated[list[str] | None, typer.Option("--type", metavar="TYPE", help="Only this type. May be repeated.")]
Sources = Annotated[list[str] | None, typer.Option("--source", metavar="ID", help="Only this source. May be repeated.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="A date, a time, or a length such as 2h.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Written as --since is.")]
Count = Annotated[int, typer.Option("-n", "--lines", metavar="N", min=0, max=10**9, help="How many.")]
Follow = Annotated[bool, typer.Option("--follow/--no-follow", "-f", help="Wait for more.")]


def chosen_by(types: Types, sources: Sources, since: Since, until: Until) -> EventFilter:
    def names(given: Sequence[str] | None) -> tuple[str, ...]:
        parts = [part.strip() for one in given or () for part in one.split(",")]
        return tuple(dict.fromkeys([*parts, *map(str.lower, parts)]))

    return EventFilter(names(types), names(sources), *time_range(since, until))


def time_range(since: Since, until: Until) -> tuple[datetime | None, datetime | None]:
    return (
        None if since is None else typed_moment("--since", since),
        None if until is None else typed_moment("--until", until),
    )


def print_events(events: Iterable[Event], as_json: bool) -> None:
    """Print each event as it arrives. The columns have fixed widths, since later rows are not known yet."""
    for event in events:
        if as_json:
            print_line(orjson.dumps(document(event)))
        else:
            source = sources[0] if len(sources := sources_of(event)) == 1 else "-"
            line = f"{event.position:>7}  {event.timestamp[:19]}Z  {event.type:<18}  {source:<16}  {gist(event)}"
            print_text(line)


def document(event: Event) -> Row:
    return {"position": event.position, **orjson.loads(event.line)}


def _explain_no_events(store: Store, chosen: EventFilter) -> None:
    """Point out a mistyped source or type. An unknown type gets only a note, since other tools add their own."""
    sources = store.read(
        lambda state: {source.id or "" for source in state.sources.all()} | set(state.sources.former_ids())
    )
    if chosen.sources and sources.isdisjoint(chosen.sources):
        raise UsageError(f'the log has no source "{chosen.sources[0]}"; {suggest(chosen.sources[0], sorted(sources))}')
    if chosen.types and payloads().keys().isdisjoint(chosen.types):
        say(f'note: Watchline writes no "{chosen.types[0]}"; {suggest(chosen.types[0], payloads())}')


@app.command()
def tail(
    context: typer.Context,
    count: Count = 20,
    follow: Follow = False,
    types: Types = None,
    sources: Sources = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonOption = False,
) -> None:
    """The latest events."""
    chosen = chosen_by(types, sources, since, until)
    store = application_of(context).existing_store()
    print_events(found := log_filter.latest(store, chosen, count, last := log_filter.last_position(store)), as_json)
    if follow:
        with until_stopped() as stop:
            print_events(log_filter.following(store, chosen, last, stop), as_json)
    elif not found:
        _explain_no_events(store, chosen)


@app.command()
def show(
    context: typer.Context,
    positions: Annotated[
        str | None,
        typer.Argument(metavar="POSITION|FIRST-LAST", help="One event in full, or a range.  [default: all]"),
    ] = None,
    types: Types = None,
    sources: Sources = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonOption = False,
) -> None:
    """One event in full, or all that pass the filters."""
    if not (span := re.fullmatch(r"([0-9]{1,18})(?:(-|\.\.|:)([0-9]{1,18})?)?", (positions or "1-").strip())):
        raise UsageError(f'"{positions}" is not a position; write a line number such as 42, or a range such as 40-50')
    chosen, first = chosen_by(types, sources, since, until), int(span[1])
    store = application_of(context).existing_store()
    last = log_filter.last_position(store)
    if positions and not 1 <= first <= last:
        raise UsageError(f"there is no position {first}; the log's run from 1 to {last}")
    if not span[2]:
        if not (event := log_filter.event_of(first, store.read(lambda state: state.log.line_at(first)))):
            raise UsageError(f"line {first} is not an event; `watchline log verify` says what is wrong with it")
        print_json(document(event))
        return
    found = log_filter.forwards(store, chosen, first, int(span[3]) if span[3] else None)
    if not (head := list(islice(found, 1))):
        _explain_no_events(store, chosen)
    events = chain(head, found)
    print_json(list(map(document, events))) if as_json else print_events(events, as_json=False)


@app.command()
def verify(context: typer.Context, as_json: JsonOption = False) -> None:
    """Check each line against its checksum and the other events. Exit 3 if one fails."""
    application, verifier = application_of(context), LogVerifier()
    problems = list(verifier.problems(application.existing_store().lines()))
    remember(application.workspace, problems)
    if as_json:
        rows = [{"position": position, "problem": problem} for position, problem in problems]
        counts = {"lines": verifier.lines, "events": verifier.events, "uncovered": verifier.uncovered}
        print_json({"ok": not problems, **counts, "torn": verifier.torn, "problems": rows})
    else:
        for position, problem in problems:
            print(one_line(f"{application.workspace.log}:{position}: {problem}"))
        found = counted(len(problems), "problem") if problems else "no problems"
        print(f"{counted(verifier.lines, 'line')}, {verifier.events} of them Watchline's events: {found}.")
        if verifier.uncovered:
            print(f"{counted(verifier.uncovered, 'event has', 'events have')} no checksum.")
        if torn := counted(len(verifier.torn), "line was", "lines were") * bool(verifier.torn):
            print(f"{torn} cut short by a crash or a full disk, which does no harm.")
        if problems:
            print(f"To mend it, {FIX}.")
    if problems:
        raise typer.Exit(3)


app.command()(repair)
app.command()(erase)
