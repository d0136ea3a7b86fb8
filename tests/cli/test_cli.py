import os
import pty
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from support.project import WATCHLINE, source
from support.redis_server import free_port
from watchline import __version__


@pytest.mark.slow
def test_the_demo_needs_no_server_and_shows_each_kind_of_entry(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path), "WATCHLINE_REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    shown = subprocess.check_output([WATCHLINE, "demo"], env=environment, encoding="utf-8")
    for part in ("Seeded snapshot for 9 feeds", "## spec-change (2)", "edited; ", "1 damped. 1 kfm-", "Fetch notes:"):
        assert part in shown
    assert shown.endswith(" run\n")


def test_help_imports_nothing_heavy():
    imports = subprocess.run([sys.executable, "-X", "importtime", WATCHLINE, "--help"], capture_output=True, check=True)
    names = {line.split()[-1].partition(b".")[0] for line in imports.stderr.splitlines()}
    assert b"typer" in names
    assert not names & {b"httpx", b"redis", b"rq", b"lxml", b"jsonschema"}


def test_version(inline):
    assert inline.call("--version").out == f"watchline {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run"], "watchline init"),
        (["run", "--refresh", "--since", "2020-01-01"], "cannot be used together"),
        (["run", "--since", "01/02/2020"], "YYYY-MM-DD"),
        (["run", "--since", "2020-02-30"], "YYYY-MM-DD"),
        (["run", "--sinse"], "--since"),
        (["rn"], "run"),
        (["web", "-C", "x"], "before the command"),
        (["report"], "watchline run"),
        (["replay"], "there is no log"),
        (["-C", "no/such/folder", "run"], "no such folder"),
        (["streams", "reset"], "--redis"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2(inline, arguments, said):
    [line] = inline.call(*arguments, expect=2).err.splitlines()
    assert said in line


def test_a_whitelist_with_no_sources_is_an_error(inline):
    inline.watch()
    assert "lists no sources" in inline.run(expect=2).err


@pytest.mark.slow
@pytest.mark.parametrize("server", ["closed", "mute", "another password"])
def test_unreachable_redis_exits_1_before_anything_is_done(inline, site, new_redis, server):
    inline.watch(source("A", site.feed("/a")))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = {"closed": free_port, "mute": lambda: mute.getsockname()[1]}.get(
            server, lambda: new_redis(password="x").port
        )()
        failed = inline.finish(inline.start("--redis", f"redis://:hunter2@127.0.0.1:{port}", "run"))
    assert (failed.code, failed.err.count("\n")) == (1, 1)
    assert f"Redis at redis://:***@127.0.0.1:{port}" in failed.err
    assert site.visits == inline.lines() == []


def test_a_redis_url_that_cannot_be_parsed_is_not_repeated(inline):
    inline.watch(source("A", "./a.xml"))
    assert "hunter2" not in inline.run("--redis", "redis://:hunter2/x@127.0.0.1", expect=2).err


@pytest.mark.slow
def test_progress_is_drawn_on_a_terminal_only(inline, site):
    inline.watch(source("A", site.feed("/a")))
    screen, terminal = pty.openpty()
    run = inline.start("run", stderr=terminal, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    drawn = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as reader:  # noqa: PTH123
        while chunk := reader.read(4096):
            drawn += chunk
    assert b"Checking sources" in drawn
    assert inline.finish(run).out.count("\n") == 1
    assert inline.finish(inline.start("run")).err == ""


@pytest.mark.slow
def test_a_closed_stdin_reads_as_an_empty_one(inline):
    inline.watch()
    closed, empty = (
        inline.finish(inline.start("sources", "import", "-", **how))
        for how in ({"preexec_fn": lambda: os.close(0)}, {"stdin": subprocess.DEVNULL})
    )
    assert (closed.code, closed.err) == (empty.code, empty.err)
    assert closed.err.startswith("error: ")
