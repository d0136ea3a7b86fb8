import os
import re
import shlex
import subprocess
import sys

import pytest
import typer

from support.project import WATCHLINE
from watchline import cli
from watchline.cli.commands import COMMANDS, FIRST_EXAMPLES


def test_help_lists_each_command_once_under_its_job(inline):
    commands = typer.main.get_command(cli.app).commands
    assert sorted(one.name for one in COMMANDS) == sorted(commands)
    assert "See why:\n  status " in inline.call("--help").out
    assert all("Examples:" in inline.call(name, "--help").out for name in commands)


def test_the_first_screen_of_help_has_a_handful_of_commands(inline):
    screen = "\n".join(inline.call("--help").out.splitlines()[:20])
    assert re.findall(r"^  (\w+)  ", screen, re.M) == ["demo", "init", "sources", "run", "inbox", "serve"]
    assert all(example in screen for example in FIRST_EXAMPLES)


def test_no_help_shows_python_or_is_cut_short(inline):
    def paths(command, *path):
        yield path
        for name, below in getattr(command, "commands", {}).items():
            yield from paths(below, *path, name)

    for path in paths(typer.main.get_command(cli.app)):
        shown = inline.call(*path, "--help").out
        assert not re.search(r"<str>|<path>|<list|x[<>]=|(?<!\$)\{|[a-z]\.\.\.$", shown, re.M), shown


@pytest.mark.parametrize(
    "example",
    sorted(
        {
            one
            for examples in (FIRST_EXAMPLES, *(one.examples for one in COMMANDS))
            for one in examples
            if "--help" not in one
        }
    ),
)
def test_each_example_is_understood(example):
    command, words, context = typer.main.get_command(cli.app), shlex.split(example), None
    while True:
        context = command.make_context("watchline", words, parent=context)
        if not hasattr(command, "commands"):
            break
        _, command, words = command.resolve_command(context, [*context._protected_args, *context.args])
    assert context.args == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "offered"), [("ed", ["edition"]), ("edition map ", ["check", "render"]), ("web --po", ["--port"])]
)
def test_the_shell_completes_commands_and_options(typed, offered):
    asked = {
        "_WATCHLINE_COMPLETE": "complete_bash",
        "COMP_WORDS": f"watchline {typed}",
        "COMP_CWORD": str(typed.count(" ") + 1),
    }
    assert subprocess.check_output([WATCHLINE], env=os.environ | asked, text=True).split() == offered


@pytest.mark.parametrize(
    "environment", [{}, {"_WATCHLINE_COMPLETE": "complete_bash", "COMP_WORDS": "watchline ", "COMP_CWORD": "1"}]
)
def test_help_and_completion_load_no_command(environment):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from watchline.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "--help"], env=os.environ | environment, capture_output=True, text=True
    )
    assert {one.name for one in COMMANDS} <= set(done.stdout.split())
    assert not {"watchline.events.payloads", *(one.module for one in COMMANDS)} & set(done.stderr.split())
