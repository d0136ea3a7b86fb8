"""Events of a user's own types, for subscribers and routes."""

import json

import pytest

import watchline
from support.messages import MAIL, Outbox
from support.routes import KEY, bodies, posted, route, start
from support.waiting import until
from watchline.app.subscriptions.group_cursor import events_stream_supply
from watchline.app.subscriptions.subscription import checked_types
from watchline.broker.streams import Streams
from watchline.events.errors import UsageError


def append(project, *events):
    with project.files.log.open("a") as log:
        log.writelines(f"{json.dumps(event)}\n" for event in events)


def deploy(number, kind="deploy-finished", **fields):
    return {"type": kind, "payload": {"n": number, **fields}}


def given(project, kind, *options, group="g"):
    out = project.call("subscribe", kind, "--group", group, "--no-follow", *options).out
    return [json.loads(line)["payload"].get("n") for line in out.splitlines()]


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Build-Failed", "custom:build-failed"),
        ("acme:job_done", "custom:acme:job_done"),
        ("custom:item-sent", "custom:item-sent"),
        ("custom:*, all,ALL", "all,custom:*"),
    ],
)
def test_names_of_own_types(typed, kept):
    assert checked_types(typed) == checked_types(kept) == kept


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        (
            "item-clasified",
            'did you mean "item-classified"? If it is a type of your own, write "custom:item-clasified"',
        ),
        ("item_seen", 'did you mean "item-seen"?'),
        ("candidates", 'did you mean "kfm-candidate"?'),
        ("custom:item-seen", 'did you mean "item-seen"?'),
        ("source-broke", "there is no event type"),
        ("subscription-moved", "there is no event type"),
        ("custom:a' OR 1", "up to 100 letters"),
        ("all,", "there is no event type"),
        ("x," * 50, "at most 50"),
    ],
)
def test_what_looks_like_a_mistake_is_refused(typed, fix):
    with pytest.raises(UsageError) as refusal:
        checked_types(typed)
    assert fix in str(refusal.value)


def test_groups_that_ask_for_them_or_for_all_get_them_and_a_restore_hides_none(project, site):
    start(project, site)
    waiting = project.call("subscribe", "item-new", "--group", "g", "--no-follow")
    assert 'no such event yet; did you mean "item-seen"?' in waiting.err
    built_in = given(project, "all")
    append(project, deploy(1), deploy(2, "acme:Job"), deploy(3, "a type, odd'"), deploy(4, "Deploy-Finished"))
    assert (given(project, "deploy-finished"), given(project, "acme:job")) == ([1, 4], [2])
    assert [number for number in given(project, "all") if number] == [1, 2, 3, 4]
    assert given(project, "all,custom:*,acme:job") == [*built_in, 1, 2, 3, 4]
    backup, position = project.files.log.read_bytes(), len(project.lines())

    append(project, *map(deploy, range(5, 1205)))
    assert "1200" in project.call("streams", "lag").out.replace(",", "")
    assert given(project, "deploy-finished", "--from", position + 1199) == [1203, 1204]
    project.files.log.write_bytes(backup)
    append(project, deploy(5))
    url = project.redis.url if project.redis else None
    [event] = watchline.subscribe("deploy-finished", group="g", workspace=project.root, redis=url, follow=False)
    assert (event.position, event.type, event.payload) == (position + 1, "deploy-finished", {"n": 5})

    # This restore takes no checkpoint and no built-in event, only lines that the group has looked past.
    backup = project.files.log.read_bytes()
    append(project, deploy(0, "other"), deploy(0, "other"))
    assert given(project, "deploy-finished") == []
    project.files.log.write_bytes(backup)
    append(project, deploy(6))
    assert given(project, "deploy-finished") == [6]


@pytest.mark.slow
def test_serve_brings_them_to_another_host_and_to_a_route(on_redis, site, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)
    start(on_redis, site, route(webhook=site.serve("/hook", b""), events=["acme.done"]))
    append(on_redis, *map(deploy, range(1100)))
    on_redis.serve(roles=("consume delivery",))
    member = on_redis.elsewhere("subscribe", "deploy-finished", "--group", "g")
    append(on_redis, deploy(0, "acme.done"), deploy(1100))
    until(lambda: member.out().count("\n") > 1100)
    until(lambda: posted(site))
    assert [json.loads(line)["payload"]["n"] for line in member.out().splitlines()] == list(range(1101))
    assert [body["type"] for body in bodies(site)] == ["acme.done"]


@pytest.mark.slow
def test_run_brings_them_to_another_host_too(on_redis, site, tmp_path):
    def elsewhere(kind):
        return watchline.subscribe(kind, group="g", workspace=tmp_path, redis=on_redis.redis.url, follow=False)

    start(on_redis, site)
    append(on_redis, deploy(1, "Deploy-Finished"), {"type": "bare"})
    on_redis.run()
    assert [event.payload for event in elsewhere("deploy-finished")] == [{"n": 1}]
    assert {"Deploy-Finished", "bare", "log-opened"} <= {event.type for event in elsewhere("all")}

    # An earlier release's stream lacks them, and must not pass for whole.
    with Streams.at(on_redis.redis.url, "watchline") as streams:
        [bare] = elsewhere("bare")
        streams.redis.xdel(streams.events, f"{bare.position}-0")
        streams.redis.delete(streams.positions)
        on_redis.run()
        supply = events_stream_supply(streams)
        assert (supply("custom:*", 0, 100), len(supply("log-opened", 0, 100)[0])) == (([], 0), 1)


def test_a_route_is_sent_those_it_asks_for_under_one_id_whatever_their_shape(inline, site, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)
    asking = {"hook": ["deploy-finished"], "every": ["custom:*"], "old": ["source-broke", "item-classified"]}
    routes = [
        route(name, webhook=site.serve(f"/{name}", b""), events=one, sources=["a"]) for name, one in asking.items()
    ]
    start(inline, site, *routes)
    deep = json.loads("[" * 300 + "]" * 300)
    now = json.loads(inline.lines()[-1])["timestamp"]
    append(inline, deploy(2**70) | {"timestamp": now}, deploy(2, source_id="b"), deploy(deep))
    append(inline, {"type": "source-broke", "n": 4}, {"type": "x", "payload": [5], "timestamp": 5})
    backup = inline.files.log.read_bytes()
    inline.run()
    assert [body["payload"] for body in bodies(site, "/every")] == [{"n": 2**70}, {"n": deep}, {"n": 4}, [5]]
    assert [(body["type"], body["custom"]) for body in bodies(site)] == [("deploy-finished", True)] * 2
    assert not posted(site, "/old")
    assert inline.call("routes", "preview", "hook", "--json").json["total"] == 1

    inline.call("replay")
    inline.run()
    assert len(posted(site)) == 2
    assert "no problems" in inline.call("log", "verify").out
    inline.files.log.write_bytes(backup)
    inline.run()
    ids = [visit.headers["webhook-id"] for visit in posted(site)]
    assert ids[:2] == ids[2:]
    assert ids[0] != ids[1]

    inline.settings(route(command=["true"], events=["item-clasified"]))
    assert 'did you mean "item-classified"?' in inline.call("run", expect=2).err
    inline.settings(route(command=["true"], events=["item-new"]))
    assert 'route hook: "item-new" is taken as a type of your own' in inline.run().err


def test_their_text_stays_text_for_people(inline, site, cleanup):
    outbox = Outbox(inline, site, cleanup)
    title, db = "<b>api</b>\r\nBcc: x <!channel>", "https://ada:hunter2@db.example/"
    append(inline, deploy(1, title=title, link="javascript:alert(1)", db=db))
    subject, text, html = outbox.mail(outbox.position)
    assert subject.startswith("deploy-finished: <b>api</b>")
    assert "\n" not in subject
    assert "n: 1" in text
    assert "&lt;b&gt;api" in html
    assert 'href="javascript' not in html
    slack = outbox.json(outbox.position, {"slack": "${S}"})
    assert "&lt;!channel&gt;" in slack["text"]
    pushed = outbox.message(outbox.position, {"notify": "${N}"}).body
    worded = outbox.message(outbox.position, MAIL, template="{{ type }} / {{ summary }}").body
    assert "n: 1" in pushed
    assert "deploy-finished / n: 1" in worded
    assert "hunter2" not in f"{text}{html}{slack}{pushed}{worded}"
