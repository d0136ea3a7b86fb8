"""`render`: a page's scripts, in a real browser."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from support.project import source
from support.services.page import html, showing
from support.services.service import SECRET
from support.site import Site, post
from support.waiting import missing, until
from watchline.events.errors import WatchlineError

DRAW = "fetch('/data').then(got => got.text()).then(text => app.innerHTML = text, () => app.innerText = 'Sorry')"


def shell(script, head=""):
    return html(f"<noscript>Turn scripts on</noscript><div id=app>Loading…</div><script>{script}</script>", head)


def browsers():
    """The processes that this test's own browsers have left."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.environ["TMPDIR"].encode() in (process / "cmdline").read_bytes():
                found.append(process.name)
        except OSError:
            continue
    return found


@pytest.fixture
def chromium(monkeypatch, tmp_path_factory):
    if not shutil.which("chromium"):
        missing("needs chromium: `sudo apt-get install chromium`")
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("b")))


@pytest.fixture
def other(cleanup):
    cleanup.callback((site := Site()).close)
    return site


@pytest.mark.slow
def test_what_the_scripts_show_is_watched_and_nothing_else_is_reached(bench, chromium, other, cleanup):
    listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    unnamed = f"127.0.0.1:{listener.getsockname()[1]}"
    library = other.serve("/lib.js", f"setTimeout(() => {DRAW}, 2000)".encode(), content_type="text/javascript")
    strays = f"""new WebSocket('ws://{unnamed}'); navigator.sendBeacon('//{unnamed}'); new Image().src = '//{unnamed}';
        fetch('//{unnamed}').catch(() => 0); navigator.serviceWorker.register('/worker.js'); open('//{unnamed}');
        new Worker(URL.createObjectURL(new Blob(["new WebSocket('ws://{unnamed}')"]))); fetch('/me')"""
    page = shell(strays, f'<link rel=preconnect href="//{unnamed}"><script src="{library}"></script>')
    url = bench.site.url("/news?token=${SERVICE_TOKEN}")
    keys = {"url": url, "text": "#app", "render": True, "render_host": other.host, "render_skip": "/me"}
    keys["auth_header"] = "X-Key: ${SERVICE_TOKEN}"
    show = showing(bench)
    for words in ("Öffnet", "Closed"):
        bench.site.serve("/data", f"<p>{words}</p>".encode())
        result = show(page, **keys)
        assert result.succeeded, result.reason
    seen = [(one["change"], one["summary"]) for one in bench.project.events("item-seen")]
    assert seen == [("baseline", "Öffnet"), ("edited", "Closed")]
    assert (bench.site.paths(), other.paths()) == (["/news", "/data"] * 2, ["/lib.js"] * 2)
    assert {visit.headers["x-key"] for visit in bench.site.visits} == {SECRET}
    assert SECRET[:6] not in str(other.visits) + bench.project.everything_written().decode(errors="replace")
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.slow
def test_a_page_that_is_half_loaded_fails_alone_and_leaves_no_process(inline, site, chromium, other, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    site.answer("/data", 503)
    cases = {
        "broken": (DRAW, "", f"could not load {site.url('/data')} (HTTP 503)"),
        "blocked": ("app.innerText = 'Prices'; " + DRAW.replace("/data", other.url("/")), "", f"from {other.host}"),
        "leak": (f"fetch('{other.url('/')}' + location.search)", f'render_host = "{other.host}"', "secret"),
        "private": (f"fetch('{other.url('/')}')", f'render_host = "{other.host}"\npublic_hosts_only = true', "public"),
    }
    watch = '[[watch]]\nid = "{}"\ntype = "page"\nurl = "{}?key=${{TOKEN}}"\ntext = "#app"\nrender = true\n{}\n'
    tables = (
        watch.format(name, site.serve(f"/{name}", shell(script).encode()), more)
        for name, (script, more, _) in cases.items()
    )
    inline.settings("".join(tables) + f'[fetch]\nmin-delay-ms = 0\nallow-private = "{site.host}"')
    inline.run(expect=None)
    reasons = {one["source_id"]: one["reason"] for one in inline.events("source-checked")}
    assert {name: said in reasons[name] for name, (*_, said) in cases.items()} == dict.fromkeys(cases, True), reasons
    assert f"could not load {other.url('/')}" in reasons["private"]
    assert (inline.seen(), other.visits) == ([], [])
    inline.watch(source("Blog", other.feed("/feed", post("a"))))
    looping = site.serve("/loop", shell("for (;;);").encode())
    inline.settings(watch.format("loop", looping, "[limits]\nfetch-seconds = 2"))
    inline.run(expect=None)
    assert "did not finish in 2 s" in inline.events("source-checked", source_id="loop")[0]["reason"]
    assert inline.seen() == [("a", "baseline")]
    until(lambda: not browsers())


def test_what_fails_before_a_browser_is_needed(bench, monkeypatch):
    show = showing(bench)
    assert "unless you set render = true" in show(shell(""), items="li").reason
    assert "cut off" in show("<html><body><div id=app>", text="#app", render=True).reason
    for keys, said in [({"render_host": "a.example"}, "add render"), ({"render_host": "*.example"}, "in full")]:
        with pytest.raises(WatchlineError, match=said):
            show(shell(""), text="#app", **keys)
    monkeypatch.setitem(sys.modules, "playwright", None)
    result = show(shell(""), text="#app", render=True)
    assert (result.outcome, "pip install '.[render]'" in result.reason) == ("misconfig", True)


@pytest.mark.slow
def test_with_no_browser_it_says_how_to_get_one(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr(shutil, "which", lambda _: None)
    result = showing(bench)(shell(""), text="#app", render=True)
    assert (result.outcome, "none is installed; run `playwright install" in result.reason) == ("misconfig", True)
