"""Alone on a laptop: the link that signs in as `me`."""

import os
import pty
import re
from types import SimpleNamespace

import pytest

from support.dashboard import Dashboard, Visit, texts
from support.people import WEB_TOKEN

pytestmark = pytest.mark.usefixtures("cheap_hashes")


@pytest.fixture
def on_terminal(inline, cleanup):
    def start(*command, **options):
        """The server, and the path of its link."""
        inline.watch()
        ours, theirs = pty.openpty()
        process = inline.start(*command, "--port", "0", stdout=theirs, **options)
        os.close(theirs)
        terminal = cleanup.enter_context(os.fdopen(ours))
        url = terminal.readline().split()[-1].removesuffix("/")
        server = SimpleNamespace(url=url, process=SimpleNamespace(err=str, handle=process), terminal=terminal)
        return server, lambda: re.search(rf"{url}(/\S+)", terminal.readline())[1]

    return start


@pytest.mark.slow
def test_the_link_works_once_and_its_session_ends_for_good_when_people_exist(inline, on_terminal, start_web):
    server, read_link = on_terminal("serve", "--web", env=os.environ | {"WATCHLINE_WEB_TOKEN": WEB_TOKEN})
    link, me, late = read_link(), Visit(server), Visit(server)
    late.get(link + "0", 303)
    late.request("HEAD", link, 303)
    assert me.get(link, 303).headers["location"] == "/"
    assert texts(me.text("/account"), ".who b") == ["me"]
    late.get(link, 303)
    late.get("/", 401)
    assert link.partition("=")[2].encode() not in inline.everything_written()

    restarted = Visit(start_web(), cookies=dict(me.client.cookies))
    restarted.read_csrf("/account")
    [token] = texts(restarted.post("/account/tokens", expect=200).text, ".secret")
    me.post("/account/password", {"csrf": restarted.csrf, "new": "x" * 12, "again": "x" * 12}, 400)
    for command in ("add", "remove"):
        inline.call("people", command, "ada")
        me.get("/", 401)
        late.get("/", 401, auth=("me", token))


@pytest.mark.slow
def test_a_link_is_neither_honoured_nor_made_once_people_exist(inline, on_terminal):
    server, read_link = on_terminal("web")
    link, me = read_link(), Visit(server)
    inline.call("people", "add", "me")
    me.get(link, 303)
    me.get("/", 401)

    server, _ = on_terminal("web")
    Visit(server).get("/healthz")
    server.process.handle.terminate()
    assert server.process.handle.wait(60) == 0
    with pytest.raises(OSError, match="Input/output"):
        server.terminal.readline()


@pytest.mark.slow
def test_no_link_is_made_for_a_pipe(inline):
    inline.watch()
    dashboard = Dashboard(inline)
    assert "no longer works" in dashboard.get("/sign-in/link?key=", follow_redirects=True).text
    inline.stop(dashboard.process)
    assert "in a terminal" in dashboard.process.out()
    assert "key" not in dashboard.process.out() + dashboard.process.err().replace(str(inline.root), "")
    assert not inline.files.private.exists()
