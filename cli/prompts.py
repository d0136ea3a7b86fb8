"""The question that a command asks before it goes ahead."""

import sys

import typer

from watchline.events.errors import UsageError


def confirm_or_exit(question: str, if_not: str, *, as_json: bool = False) -> None:
    """Return on a yes. Exit 1 on a no, and 2 if there is no way to ask. `if_not` says what is then left undone."""
    if as_json or not sys.stdin.isatty():
        why = "--json asks no questions" if as_json else "there is no terminal to ask on"
        raise UsageError(f"{if_not}: {why}; add --yes to go ahead")
    if not typer.confirm(question):
        print(f"{if_not[0].upper()}{if_not[1:]}.")
        raise typer.Exit(1)
