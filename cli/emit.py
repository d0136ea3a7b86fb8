"""`emit`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from watchline.app.push import emitting
from watchline.app.push.items import MAX_BYTES, from_lines
from watchline.cli.console import print_json, say
from watchline.cli.context import JsonOption, RedisOption, application_of, group

app = group("Record what a program sends.")


@app.command()
def item(
    context: typer.Context,
    source: Annotated[str, typer.Option("--source", metavar="ID", help='A watch of type = "push".')],
    as_json: JsonOption = False,
    redis: RedisOption = None,
) -> None:
    """Record the items on standard input, one JSON object a line.

    Each has `id` and `title`, and may have `summary`, `content`, `link` and `published`. If any line is bad, none is
    recorded. It is safe to send an item again.
    """
    watchline = application_of(context, redis)
    emitting.push_source(watchline.configuration, source)  # Report a bad source before waiting for input.
    if sys.stdin.isatty():
        say('Type one item a line, such as {"id": "42", "title": "Deployed"}, and end with Ctrl-D.')
    done = emitting.emit(watchline, source, from_lines(sys.stdin.buffer.read(MAX_BYTES + 1)))
    if as_json:
        print_json(asdict(done))
    else:
        muted = " It is muted, so nobody is told." * done.muted
        print(f"{done.source_id}: {done.new} new, {done.edited} edited, {done.repeated} repeated.{muted}")
