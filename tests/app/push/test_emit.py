"""`watchline emit item` and `watchline.emit`, and what the other commands say of a push source."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import watchline
from support.dashboard import ThreadedDashboard, Visit
from support.project import source
from support.pushing import DEPLOYS, counts, emit, item, lines
from support.routes import KEY, bodies, route
from support.site import post
from support.waiting import until
from watchline.app.config.settings import load_settings


@pytest.fixture(autouse=True)
def _keys_and_hook(monkeypatch, site):
    site.answer("/hook", 200, b"")
    monkeypatch.setenv("HOOK_KEY", KEY)
    monkeypatch.setenv("PUSH_KEY", KEY)


def told(site):
    return [body["payload"]["item_id"] for body in bodies(site)]


def test_items_are_recorded_once_and_told_without_a_run(project, site):
    project.settings(DEPLOYS + route(webhook=site.url("/hook")))
    first = lines(item("a", published="2001-01-01"), item("b", content=f"The key is {KEY}"))
    done = emit(project, first)
    assert (done.out, done.err) == ("deploys: 2 new, 0 edited, 0 repeated.\n", "")
    assert project.seen() == [("a", "new"), ("b", "new")]
    assert told(site) == ["a", "b"]
    assert "Deployed a" in project.call("inbox").out
    assert KEY.encode() not in project.everything_written()
    assert "PUSH_KEY" in load_settings(project.files).route[0].withheld

    before = project.lines()
    assert counts(emit(project, first, "--json").json) == (0, 0, 2)
    assert counts(emit(project, lines(item("a", published="2002-02-02")), "--json").json) == (0, 0, 1)
    assert counts(emit(project, b"", "--json").json) == (0, 0, 0)
    assert "line 2:" in emit(project, lines(item("c"), {"id": "d"}), expect=2).err
    assert project.lines() == before

    edits = [item("a", link="https://ci.example/a", published="2000-01-01"), item("b"), item("b", content="Other")]
    result = watchline.emit(" Deploys", edits, workspace=project.root, redis=project.redis and project.redis.url)
    assert result == watchline.EmitResult("deploys", new=0, edited=2, repeated=1, muted=False)
    assert len(project.call("subscribe", "item-classified", "--group", "g", "--no-follow").out.splitlines()) == 4
    project.call("replay", "--check")

    done = project.run("--strict", "--json")
    assert ({one["item_id"] for one in done.json["items"]}, done.json["checks"], done.err) == ({"a", "b"}, [], "")
    assert told(site) == ["a", "b", "a", "b"]
    project.call("log", "verify")


def test_it_is_never_fetched_failing_or_covered(inline, site, later):
    inline.watch(source("A", site.feed("/a", post("0"))))
    assert "watch add push --id ID" in emit(inline, b"", expect=2).err
    assert "give --id" in inline.call("watch", "add", "push", expect=2).err
    assert "takes no every" in inline.call("watch", "add", "push", "--id", "x", "every=1m", expect=2).err
    assert KEY not in inline.call("watch", "add", "push", "--id", "x", f"secret={KEY}", expect=2).err
    inline.call("watch", "add", "push", "--id", "deploys")
    assert "a is fetched" in emit(inline, b"", source="a", expect=2).err
    assert 'did you mean "deploys"' in emit(inline, b"", source="deploy", expect=2).err

    emit(inline, lines(item("first")))
    later(days=30)
    assert inline.surfaced("--strict") == ["first"]
    assert [one["source_id"] for one in inline.run("--dry-run", "--json").json["checks"]] == ["a"]
    assert inline.call("status", "--check", "--json").json["not_covered"] == {"deploys": ["pushed"]}
    text = inline.call("coverage", "deploys").out
    assert "Not covered: deploys (pushed)" in text
    assert "covered" not in text.partition("Not covered")[0]
    assert "never fetched" in inline.run("--source", "deploys").err
    assert len(inline.events("source-checked", source_id="deploys")) == 1

    site.answer("/a", 500, b"")
    assert "no source could be read" in inline.run(expect=1).err


def test_a_review_lists_what_was_sent_since_the_last(inline, later):
    inline.settings(DEPLOYS)
    emit(inline, lines(item("before")))
    later(minutes=1)
    inline.call("review", "--state-out", state := inline.root / "state.json", expect=None)
    later(minutes=1)
    emit(inline, lines(item("since")))
    text = inline.call("review", "--checkpoint", state, expect=None).out
    assert ("Deployed since" in text, "Deployed before" in text, "1 of 1 source" in text) == (True, False, True)


def test_mute_keeps_items_quietly_and_pause_refuses_them(inline, site):
    inline.settings(DEPLOYS + route(webhook=site.url("/hook")))
    inline.call("sources", "mute", "deploys")
    assert "muted" in emit(inline, lines(item("quiet"))).out
    inline.call("sources", "unmute", "deploys")
    assert "refused" in inline.call("sources", "pause", "deploys").out
    assert "paused, so nothing was recorded" in emit(inline, lines(item("late")), expect=1).err
    assert inline.call("status", "--check", "--json").json["not_covered"] == {"deploys": ["paused"]}
    inline.call("sources", "resume", "deploys")
    assert inline.call("status", "--check", "--json").json["not_covered"] == {"deploys": ["pushed"]}
    emit(inline, lines(item("quiet"), item("late")))
    assert (inline.seen(), told(site)) == ([("quiet", "new"), ("late", "new")], ["late"])


def test_the_inbox_and_digests_name_it_with_no_warning_until_it_is_paused(inline, site, cleanup):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.settings(DEPLOYS + route(slack=site.answer("/hook"), digest="@yearly"))
    inline.run()
    web = Visit(cleanup.enter_context(ThreadedDashboard(inline)))

    def shown():
        inline.call("routes", "send", "hook")
        return inline.call("inbox").out, web.get("/").text, str(bodies(site)[-1:])

    assert shown()[2] == "[]", "an empty digest is not worth sending"
    emit(inline, lines(item("first")))
    for text in shown():
        assert re.search(
            r"(?s)fetched source (is|was) covered.*Watchline has only what was sent to .*deploys", text, re.I
        )
        assert not re.search("(?i)not be all|not covered", text)
    inline.call("sources", "pause", "deploys")
    assert all("not covered" in text.lower() for text in shown())


def test_wherever_the_log_is_cut_sending_again_completes_it(inline):
    inline.settings(DEPLOYS)
    items = [item("a"), item("b")]
    watchline.emit("deploys", items, workspace=inline.root)
    whole = inline.lines()
    for kept in range(len(whole)):
        inline.files.log.write_bytes(b"".join(line + b"\n" for line in whole[:kept]) + whole[kept][:30] * (kept % 2))
        watchline.emit("deploys", items, workspace=inline.root)
        assert inline.seen() == [("a", "new"), ("b", "new")]
        assert [one["item_id"] for one in inline.events("item-classified")] == ["a", "b"]
        assert len(inline.events("source-checked", fired=True)) == 1


def test_senders_at_once_lose_and_repeat_nothing(inline, site):
    inline.settings(DEPLOYS + route(webhook=site.url("/hook")))

    def send(name):
        return watchline.emit("deploys", [item("shared"), item(name)], workspace=inline.root).new

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(send, "abcd")) == [1, 1, 1, 2]
    assert sorted(told(site)) == ["a", "b", "c", "d", "shared"]


@pytest.mark.slow
def test_beside_serve(project, site):
    project.settings(DEPLOYS + route(webhook=site.url("/hook")))
    fleet = project.serve(roles=("consume classifier", "consume delivery"))
    until(lambda: project.events("report-published"))
    senders = [project.start("emit", "item", "--source", "deploys", stdin=subprocess.PIPE) for _ in "ab"]
    for sender, name in zip(senders, "ab", strict=True):
        sender.stdin.write(lines(item("shared"), item(name)).decode())
        sender.stdin.close()
    assert [sender.wait(60) for sender in senders] == [0, 0]
    until(lambda: len(told(site)) >= 3)
    project.stop(*fleet.values())
    assert sorted(told(site)) == sorted(one["item_id"] for one in project.events("item-classified"))
    assert sorted(told(site)) == ["a", "b", "shared"]
    assert {one["outcome"] for one in project.events("source-checked")} == {"dirty"}
    assert project.events("report-published")[0]["notes"] == []


@pytest.mark.slow
def test_without_its_redis_it_records_delivers_and_warns(on_redis, site):
    on_redis.settings(DEPLOYS + route(webhook=site.url("/hook")))
    on_redis.redis.stop()
    done = emit(on_redis, lines(item("a")))
    assert ("1 new" in done.out, done.err.startswith("warning:"), told(site)) == (True, True, ["a"])
