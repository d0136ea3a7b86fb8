"""Debian's newsboat, as a person uses it."""

import os
import pty
import select
import shutil
import subprocess

import pytest

from support.waiting import until

pytestmark = pytest.mark.slow


def test_newsboat_lists_feeds_reads_an_entry_and_marks_it_read(server, tmp_path):
    if not (newsboat := shutil.which("newsboat")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs newsboat: `sudo apt-get install newsboat`")
    token = server.project.call("people", "token", "me", "--json").json["token"]
    me = server.client(api_key=token)
    (tmp_path / ".newsboat").mkdir()
    (tmp_path / ".newsboat" / "config").write_text(
        f'urls-source "miniflux"\nminiflux-url "{server.dashboard.url}"\n'
        f'miniflux-login "me"\nminiflux-password "{token}"\n'
    )
    environment = {"HOME": str(tmp_path), "TERM": "xterm", "LANG": "C.UTF-8", "LINES": "40", "COLUMNS": "120"}
    listed = subprocess.run(
        [newsboat, "-x", "reload", "print-unread"], env=environment, capture_output=True, timeout=60
    )
    assert listed.stdout == b"4 unread articles\n", listed

    terminal, theirs = pty.openpty()

    def press(keys, until_shown):
        screen = bytearray()

        def is_shown():
            while select.select([terminal], [], [], 0)[0]:
                screen.extend(os.read(terminal, 65536))
            return until_shown in screen

        os.write(terminal, keys)
        until(is_shown)

    with subprocess.Popen([newsboat], env=environment, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            press(b"", b"(2/3) a")
            press(b"\n", b"Zebra crossings")
            press(b"\n", b"About a1.")
            press(b"q", b"A law of menus")
            until(lambda: me.names(status="unread") == ["a2", "b1", "c1"])
            os.write(terminal, b"A")
            until(lambda: me.names(status="unread") == ["b1", "c1"])
        finally:
            process.kill()
            os.close(terminal)
            os.close(theirs)
