"""`--help`: options in plain words, and examples."""

import re
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperCommand

_TYPE = re.compile(r" <(?:str|path|list\[\w+\])>$")


class PlainHelpCommand(TyperCommand):
    """A command whose help shows no Python types, and no bounds that only guard against overflow."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = [(one.param_type_name, one.get_help_record(ctx)) for one in self.get_params(ctx)]
        for kind in ("argument", "option"):
            if rows := [(_TYPE.sub("", row[0]), _in_words(row[1])) for its, row in records if its == kind and row]:
                with formatter.section(f"{kind.title()}s"):
                    formatter.write_dl(rows)


def _in_words(text: str) -> str:
    text = re.sub(r"x>=(\d+)|(\d+)<=x<=\d{7,}", lambda bound: f"{bound[1] or bound[2]} or more", text)
    return re.sub(r"(\d+)<=x<=(\d+)", r"\1 to \2", text).replace("; 0 or more]", "]").replace("]  [", "; ")


def add_help(app: typer.Typer, examples: Sequence[str], *path: str) -> None:
    """Give each command under `app` its examples, plain help, and a summary that is not truncated."""
    for command in app.registered_commands:
        assert command.callback
        command.epilog = _epilog(examples, *path, command.name or command.callback.__name__)
        command.short_help = re.split(r"\.\s", f"{command.callback.__doc__} ")[0] + "."
        if command.cls is TyperCommand:
            command.cls = PlainHelpCommand
    for group in app.registered_groups:
        assert group.typer_instance
        group.epilog = _epilog(examples, *path, str(group.name))
        add_help(group.typer_instance, examples, *path, str(group.name))


def _epilog(examples: Sequence[str], _command: str, *subcommands: str) -> str | None:
    lines = [f"  watchline {one}" for one in examples if tuple(one.split()[1 : len(subcommands) + 1]) == subcommands]
    # A paragraph that starts with a backspace is not re-wrapped.
    return "\b\nExamples:\n" + "\n".join(lines) if lines else None
