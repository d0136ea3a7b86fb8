"""`plugins`."""

from typing import Any

import typer

from watchline.app.ops import Row
from watchline.cli.console import print_rows
from watchline.cli.context import JsonOption
from watchline.consumers.delivery.receivers.plugin import PLUGIN_ROUTES
from watchline.producers.types.plugin import SOURCES
from watchline.system import installed


def plugins(as_json: JsonOption = False) -> None:
    """List the source types, receivers and consumers that other packages have installed; exit 3 if one is broken."""
    kinds = (SOURCES, *(route.plugins for route in PLUGIN_ROUTES.values()))
    rows = [_row(kind, one) for kind in kinds for one in kind.declared()]
    cells = (
        (row["name"], row["kind"], row["version"], ", ".join(row["options"]), row["problem"] or row["about"])
        for row in rows
    )
    hint = "No plug-in is installed. Install a package of them with pip, in Watchline's own environment."
    print_rows(rows, as_json, ("PLUG-IN", "KIND", "VERSION", "OPTIONS", "ABOUT"), cells, if_empty=hint)
    if any(row["problem"] for row in rows):
        raise typer.Exit(3)


def _row(kind: installed.Kind[Any], declared: installed.Declared) -> Row:
    row: Row = {**declared._asdict(), "kind": kind.noun, "about": "", "options": [], "problem": None}
    try:
        plugin = kind.load(declared.name)
    except installed.UnusableError as error:
        return row | {"problem": str(error)}
    return row | {"about": installed.about(plugin), "options": list(installed.option_keys(plugin))}
