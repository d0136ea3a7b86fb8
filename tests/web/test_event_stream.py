"""The log as server-sent events."""

import json
import os
import re
import socket
from itertools import islice

import httpx
import pytest

from support.dashboard import ThreadedDashboard
from support.nginx import tls_proxy
from support.paths import CHECKOUT
from support.project import source
from support.site import post
from support.waiting import until
from watchline.app.people.roles import ME
from watchline.app.subscriptions.follower import next_batch, place_after
from watchline.web import event_connection, event_stream


def append(project, *numbers, **fields):
    with project.files.log.open("a") as log:
        log.writelines(json.dumps({"type": "deployed", "payload": {"n": n, **fields}}) + "\n" for n in numbers)


def restore(project, backup):
    os.truncate(project.files.log, len(backup))
    with project.files.log.open("ab") as log:
        log.write(b'{"type":"acme.built"}\n')


def bearer(project, name="me"):
    return {"authorization": f"Bearer {project.call('people', 'token', name, '--json').json['token']}"}


def events_in(text):
    return [(name, json.loads(data)) for name, data in re.findall(r"^id: (.*)\ndata: (.*)\n\n", text, re.MULTILINE)]


@pytest.fixture
def watched(inline, site):
    for entries in ([post("0")], [post("1"), post("0")]):
        inline.watch(source("A", site.feed("/a", *entries)))
        inline.run()
    return inline


@pytest.fixture
def server(watched, cleanup, cheap_hashes):
    return cleanup.enter_context(ThreadedDashboard(watched, "watch.example.com"))


@pytest.fixture
def follow(server, cleanup):
    """Opens a stream, and gives a function that reads to the next line with some text, or else to the end."""
    client = cleanup.enter_context(httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=60))

    def follow(query, headers):
        lines = cleanup.enter_context(client.stream("GET", f"/events?{query}", headers=headers)).iter_lines()
        assert any(line.startswith("id: ") for line in lines)
        return lambda text: next((line for line in islice(lines, 5000) if text in line), None)

    return follow


def test_it_needs_a_token_filters_and_resumes(server, watched):
    server.get("/events", 401)
    token = bearer(watched)
    append(watched, *range(120))
    with watched.files.log.open("ab") as log:
        log.write(b'{"type":"deployed",\r"payload":{"n":120}}\r\n{"type":"deployed","payload":{"n":"unfinished"}}')

    def read(query, expect=200, **headers):
        return server.get(f"/events?follow=false&{query}", expect, headers=token | headers).text

    assert [event for _, event in events_in(read(""))] == list(
        map(
            json.loads,
            [line for line in watched.files.log.read_bytes().split(b"\n")[:-1] if b'"log-checksum"' not in line],
        )
    )
    events = events_in(read("type=item-classified&type=deployed"))
    assert [event["payload"].get("n") for _, event in events] == [None, *range(121)]
    last = events[-3][0]
    for resumed in (
        read(f"type=deployed&after={last}"),
        read(f"type=deployed&after={last.partition(':')[0]}"),
        read("type=deployed&after=0", **{"last-event-id": last}),
    ):
        assert events_in(resumed) == events[-2:]
    assert read("after=now").endswith(f"id: {events[-1][0]}\n\n")
    assert "no such event yet" in read("type=acme.built")
    assert httpx.head(f"{server.url}/events", headers=token, trust_env=False, verify=False).status_code == 200
    for query, fix in (("type=item-sen", '"item-seen"?'), ("types=all", '"type"?'), ("after=-1", "a position")):
        assert fix in read(query, 400)
    for gone in ("9999", f"3:{'0' * 12}"):
        assert "cut or restored" in read(f"after={gone}", 409)


def test_private_marks_passwords_and_what_routes_pick_are_hidden(server, watched):
    watched.settings('[[route]]\nname = "stars"\ncommand = ["true"]\nquery = "is:starred"\ndigest = "@daily"')
    ada, bob = server.sign_in("ada"), server.sign_in("bob", "viewer")
    item = watched.call("inbox", "--all", "--json").json["items"][0]["id"]
    for mark in ("done", "star"):
        ada.post("/mark", {"id": item, "mark": mark})
    ada.post("/undo", {"position": watched.numbered()[-1][0]})
    assert watched.events("action-undone")
    assert "route-opened" in ada.text("/events?follow=0")
    append(watched, 2**70, db='see "https://ada:hunter2@db.example/"')
    watched.call("people", "add", "eve", "--role", "admin")
    watched.call("people", "remove", "ada")

    text = bob.text("/events?follow=0&type=all,deployed")
    assert re.findall(r'"mark":"(\w+)"', text) == ["done"]
    assert not re.search("action-undone|route-opened|hunter2", text)
    [(name, event)] = [one for one in events_in(text) if one[1]["type"] == "deployed"]
    assert event["payload"] == {"n": 2**70, "db": 'see "https://ada:***@db.example/"'}
    bob.get(f"/events?follow=0&after={name}")


def test_an_open_stream_is_kept_alive_until_its_log_or_token_goes(server, watched, follow, monkeypatch):
    monkeypatch.setattr(event_connection, "KEEP_ALIVE_SECONDS", 0)
    monkeypatch.setattr(event_stream, "RECHECK_SECONDS", 0.05)
    token, backup = bearer(watched), watched.files.log.read_bytes()
    early, other = follow("type=deployed&after=now", token), follow("type=acme.built&after=now", token)
    append(watched, 1)
    assert early('"n": 1')
    assert early(": keep-alive")
    restore(watched, backup)
    assert early("event:") == "event: log-rewound"
    assert early("id:") is None
    assert other("data:") == 'data: {"type":"acme.built"}'
    watched.call("people", "revoke", "me", "--all")
    append(watched, 2)
    assert other("event:") == "event: unauthorized"
    assert other("id:") is None


def test_a_restore_during_a_read_passes_over_no_event(watched):
    backup = watched.files.log.read_bytes()
    with watched.files.store() as store:
        place = store.read(lambda state: place_after("now", ME, state))
        append(watched, 1)
        during = store.read(lambda state: restore(watched, backup) or next_batch("custom:acme.built", place, ME, state))
        after = store.read(lambda state: next_batch("custom:acme.built", during.place, ME, state))
    assert [line for _, line in (*during.events, *after.events)] == [b'{"type":"acme.built"}']


def test_clients_are_bounded_and_hold_neither_writers_nor_pages_nor_the_shutdown(
    server, watched, follow, cleanup, monkeypatch, capfd
):
    def stalled():
        client = cleanup.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        client.connect(("127.0.0.1", httpx.URL(server.url).port))
        request = f"GET /events?type=deployed HTTP/1.1\r\nhost: localhost\r\nauthorization: {token['authorization']}"
        client.sendall(f"{request}\r\n\r\n".encode())
        assert client.recv(12) == b"HTTP/1.1 200"

    def status():
        return server.get("/events?follow=0&after=now", None, headers=token).status_code

    token = bearer(watched)
    append(watched, *range(8), text="x" * 1_000_000)
    monkeypatch.setattr(event_stream, "MOST_FOR_A_PERSON", 1)
    with monkeypatch.context() as patch:
        patch.setattr(event_connection, "STALL_SECONDS", 0)
        stalled()
        until(lambda: status() == 200)
    stalled()
    assert status() == 429

    monkeypatch.setattr(event_stream, "MOST_FOR_A_PERSON", 100)
    monkeypatch.setattr(event_stream, "MOST_STREAMS", 45)  # More than the pages have threads.
    streams = [follow("type=report-published&after=now", token) for _ in range(44)]
    assert status() == 503
    server.get("/healthz")
    watched.run("--since", "2000-01-01")
    assert all(stream("report_id") for stream in streams)
    server.__exit__()
    assert not any(stream("event:") for stream in streams)
    assert "ERROR" not in capfd.readouterr().err


@pytest.mark.slow
def test_a_browser_follows_and_resumes_behind_the_guides_nginx(server, watched, browser, tmp_path, cleanup):
    guide = (CHECKOUT / "docs/guides/deploy.md").read_text()
    location = re.search(r"location / \{.*?\}", guide, re.DOTALL)[0].replace("http://127.0.0.1:8377", server.url)
    port = cleanup.enter_context(tls_proxy(tmp_path / "nginx", "127.0.0.1", location))
    page = server.sign_in("ada", "viewer").sign_in_page(browser.new_page(ignore_https_errors=True))
    page.goto(f"https://127.0.0.1:{port}/account")
    page.evaluate("""() => new Promise(opened => {
        window.got = [];
        window.source = new EventSource("/events?type=deployed&after=now");
        source.onmessage = message => got.push(JSON.parse(message.data).payload.n);
        source.addEventListener("failed", () => got.push("failed"));
        source.onopen = opened;
    })""")
    append(watched, 1)
    until(lambda: page.evaluate("got") == [1])
    away = watched.files.log.rename(tmp_path / "away")
    until(lambda: page.evaluate("got") == [1, "failed"])
    away.rename(watched.files.log)
    append(watched, 2)
    until(lambda: len(page.evaluate("got")) > 2)
    assert page.evaluate("got") == [1, "failed", 2]
