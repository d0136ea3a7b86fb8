import json
import re
import sqlite3
from contextlib import closing

import pytest

import watchline
from support.project import source
from support.site import post
from support.waiting import until


@pytest.fixture
def history(project, site):
    project.watch(source("A", site.feed("/a", post("0"))), source("B", site.feed("/b", post("b"))))
    project.run()
    site.feed("/a", post("1", "Pitfalls \u202e here", pubDate="01 Jan 2099"))
    project.run()
    return project


def documents(finished):
    return [json.loads(line) for line in finished.out.splitlines()]


def test_status_checks_for_failed_and_overdue_sources(history, site):
    found = history.call("status", "--check", "--json").json
    assert (found["ok"], found["serve"], [gap["source_id"] for gap in found["gaps"]]) == (True, None, ["a"])
    assert "Possible gaps" in history.call("status").out
    site.answer("/b", 500)
    history.run()
    assert re.search(r"b +research +failing .* HTTP 500", history.call("status", "--check", expect=3).out)
    history.call("status")
    site.feed("/b")
    history.run()
    history.rewrite_log(lambda line: re.sub(rb'"20\d\d(-[\d:T.-]+\.\d{3}Z")', rb'"2019\1', line))
    found = history.call("status", "--check", "--json", expect=3).json
    assert ([row["state"] for row in found["sources"]], found["gaps"]) == (["overdue"] * 2, [])


def test_status_still_answers_when_redis_is_down(on_redis, site):
    on_redis.watch(source("A", site.feed("/a")))
    on_redis.run()
    on_redis.redis.stop()
    shown = on_redis.call("status", expect=1)
    assert ("1 empty" in shown.out, "unreachable" in shown.err) == (True, True)


def test_sources_are_listed_and_shown(history, site):
    history.watch(source("A", site.url("/a")))
    assert [row["id"] for row in history.call("sources", "list", "--json").json] == ["a"]
    assert [row["state"] for row in history.call("sources", "list", "--all", "--json").json] == ["ok", "removed"]
    shown = history.call("sources", "show", "A", "--json").json
    assert (shown["items"], [item["payload"]["item_id"] for item in shown["latest_items"]]) == (2, ["0", "1"])
    assert "coverage-gap" in history.call("sources", "show", "a").out
    history.call("sources", "show", "zzz", expect=2)


def test_the_log_is_read_with_filters(history):
    def tail(*options):
        return [event["type"] for event in documents(history.call("log", "tail", "--json", *options))]

    assert tail("-n", 3) == ["stories-matched", "sources-unchanged", "report-published"]
    assert tail("--source", "a", "--type", "coverage-gap,KFM-candidate") == ["coverage-gap", "kfm-candidate"]
    assert (len(tail("--since", "1h")), tail("--until", "2020-01-01")) == (len(history.event_lines()), [])
    assert set(tail("--type", "log-checksum")) == {"log-checksum"}
    assert history.call("log", "show", 4).json == {"position": 4, **json.loads(history.lines()[3])}
    assert [event["position"] for event in history.call("log", "show", "2-3", "--json").json] == [2, 3]
    for mistake in (("show", 999), ("show", 0), ("show", "x"), ("tail", "--since", "March"), ("tail", "--source", "c")):
        history.call("log", *mistake, expect=2)
    assert "\u202e" not in history.call("log", "show").out


@pytest.mark.slow
@pytest.mark.parametrize("reader", ["log", "streams"])
def test_tail_follows(on_redis, site, reader):
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.run()
    tail = on_redis.launch(reader, "tail", "-f", "--type", "item-seen")
    until(tail.out)
    site.feed("/a", post("1"), post("0"))
    on_redis.run()
    until(lambda: "new: Post 1" in tail.out())
    on_redis.stop(tail)
    assert tail.out().count("\n") == 2


def test_verify_names_each_bad_line_and_each_repeated_fact(history):
    history.call("log", "verify")
    lines = history.lines()
    repeats = [line for line in lines if b'"change":"new"' in line or b'"type":"kfm-candidate"' in line]
    stray = json.dumps({**json.loads(lines[1]), "extra": 1}).encode()
    history.files.log.write_bytes(b"\n".join([*lines, b'{"type":"theirs"}', *repeats, stray, lines[2][:30]]))
    problems = history.call("log", "verify", "--json", expect=3).json["problems"]
    assert [problem["position"] - len(lines) for problem in problems] == [2, 3, 4, 5]


def test_replay_check_finds_what_differs_and_mends_nothing(history):
    history.call("replay", "--check")
    history.files.report.write_text("edited")
    history.files.snapshot.unlink()
    with closing(sqlite3.connect(history.files.index)) as index, index:
        index.execute("DELETE FROM items WHERE id = '0'")
    found = history.call("replay", "--check", "--json", expect=3).json["differences"]
    assert [one["file"][8:] for one in found] == ["authority-snapshot.json", "authority-report.md", "index.sqlite3"]
    assert history.report == "edited"
    history.call("replay")
    history.call("replay", "--check")


def test_replay_to_gives_the_state_as_it_was(inline, site, new_project):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    then, position, time = inline.projections(), len(inline.lines()), json.loads(inline.lines()[-1])["timestamp"]
    site.feed("/a", post("1"))
    inline.run()
    now = inline.projections(), inline.lines()
    for to in (position, time):
        inline.call("replay", "--to", to, "--out", (copy := new_project()).root)
        assert copy.projections() == then
    for mistake in (("--to", 1), ("--to", 1, "--out", inline.root), ("--to", 999, "--out", inline.root / "x")):
        inline.call("replay", *mistake, expect=2)
    assert (inline.projections(), inline.lines()) == now


def test_lag_comes_from_positions_and_pending_shows_who_holds_what(on_redis, site):
    on_redis.settings("[redis]\nkeep-events = 2")
    on_redis.watch(source("A", site.feed("/a", *(post(str(n), "Pitfalls") for n in range(5)))))
    on_redis.run()
    on_redis.call("subscribe", "item-classified", "--group", "late", "--no-follow")
    on_redis.run("--since", "2020-01-01")
    client = on_redis.redis.client
    client.xgroup_create("watchline:kfm-candidate", "theirs", "0")
    client.xreadgroup("theirs", "someone", {"watchline:kfm-candidate": ">"}, 2)
    lag = {row["group"]: (row["lag"], row["pending"]) for row in on_redis.call("streams", "lag", "--json").json}
    assert (lag["late"], lag["theirs"], lag["classifier"]) == ((5, 0), (5, 2), (0, 0))
    assert [row["held_by"] for row in on_redis.call("streams", "pending", "--json").json] == ["someone"] * 2
    assert len(documents(on_redis.call("streams", "tail", "kfm-candidate", "-n", 3, "--json"))) == 3
    for command in ("list", "lag", "pending"):
        assert "theirs" in on_redis.call("streams", command).out


def test_a_parked_inbox_entry_is_shown_retried_and_discarded(on_redis, site):
    on_redis.watch(source("A", site.feed("/a")))
    on_redis.redis.client.xadd("watchline:inbox", {"check": "{"})
    on_redis.run()
    on_redis.call("status", "--check", expect=3)
    assert documents(on_redis.call("streams", "tail", "parked", "--json"))[0]["payload"]["check"] == "{"
    on_redis.call("streams", "retry")
    assert "is parked" in on_redis.run().err
    [parked] = on_redis.call("streams", "parked", "--json").json
    on_redis.call("streams", "retry", "--discard", parked["id"])
    on_redis.call("status", "--check")


def test_the_python_api(history, site):
    site.answer("/b", 404)
    site.feed("/a", post("2"), post("1", "Pitfalls \u202e here"))
    result = watchline.run(history.root, redis=history.redis and history.redis.url)
    assert ([item["title"] for item in result.items], result.failures) == (["Post 2"], {"b": "HTTP 404 Not Found"})
    assert result.markdown == history.report
    assert [event.line for event in watchline.read_events(history.root, after=3)] == [
        line for at, line in history.numbered() if at > 3
    ]
    assert len(list(watchline.read_events(history.root, type="kfm-candidate"))) == 1
    assert watchline.replay(history.root) == watchline.ReplayResult(len(history.lines()), 3, snapshot=True)
    with pytest.raises(watchline.WatchlineError, match="no folder"):
        watchline.run(history.root / "nowhere")
