import io
import json
import os
import re
from collections import Counter

import pytest

from support.clones import World, commit, git, ids, marks, merge, of_type, repair, write_lines
from support.paths import TESTS
from support.project import source
from support.pushing import emit, item
from support.pushing import lines as json_lines
from support.site import post
from watchline.app.application import Watchline
from watchline.app.engine.heartbeat import only_serve
from watchline.app.ops.bookmarks import RewoundError
from watchline.app.repair import service
from watchline.store.rewrite import originals


@pytest.fixture
def world(new_project, site):
    (world := World(new_project, site)).first.run()
    return world


@pytest.fixture
def told(inline, site):
    """One feed, whose items x and y have been reported."""
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("y", day=3), post("x", day=2), post("0"))
    inline.run()
    return inline


def change(project, old, new):
    content = project.files.log.read_bytes()
    assert old in content
    project.files.log.write_bytes(new.join(content.rsplit(old, 1)))


def subscribed(project):
    lines = project.call("subscribe", "item-classified", "--group", "g", "--no-follow").out.splitlines()
    return [json.loads(line)["payload"]["item_id"] for line in lines]


def test_two_clones_become_one_log_with_each_fact_once(world):
    ours, theirs = world.first, world.clone(world.first)
    world.publish("a", post("both", "Pitfalls for both"))
    ours.run()
    world.publish("b", post("theirs"))
    theirs.run()
    theirs.call("mark", "note", ids(theirs)["theirs"], "Look", "--as", "me")
    theirs.call("mark", "read", "--all", "--as", "me")
    theirs.call("routes", "send", "daily")
    assert subscribed(theirs) == ["both", "theirs"]
    world.publish("a", post("ours"))
    ours.run()
    before, sent = ours.lines(), world.sent()
    merge(ours, theirs)

    result = repair(ours)

    assert (result["copies"], result["removed"]) == (2, 0)
    assert ours.lines()[: len(before)] == before
    assert sorted(ours.seen(change="new")) == [(name, "new") for name in ("both", "ours", "theirs")]
    assert len(ours.events("kfm-candidate")) == 1
    reports = "".join(path.read_text() for path in ours.files.output.glob("reports/*"))
    assert [reports.count(title) for title in ("for both", "Post ours", "Post theirs")] == [1, 1, 1]
    assert marks(ours, "me") == {("Look", "theirs"), ("read", "both"), ("read", "theirs")}
    assert "ours" in subscribed(ours)
    assert ours.surfaced() == []
    assert world.sent() == sent
    ours.call("routes", "send", "daily")
    [[cause]] = ours.events("digest-made")[-1]["stories"]
    assert of_type(ours, "item-classified")[cause]["item_id"] == "ours"
    assert git(ours, "grep", "-l", "^<<<<<<<", check=False) == ""
    assert "originals" not in git(ours, "status", "--porcelain")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["union", "edited"])
def test_a_side_with_only_another_tools_line_is_noticed_before_an_item_is_told_again(world, how):
    ours, theirs = world.first, world.clone(world.first)
    write_lines(ours, [*ours.lines(), b'{"type":"acme.deployed"}'])
    world.publish("a", post("x"), post("y"))
    theirs.run()
    sent = world.sent()
    merge(ours, theirs, how)

    assert "merged from two copies" in ours.run(expect=1).err
    repair(ours)

    assert ours.surfaced() == []
    assert world.sent() == sent
    assert ours.lines().count(b'{"type":"acme.deployed"}') == 1


@pytest.mark.parametrize("cut_after", [b'"item_id":', b'"item_id":"', b'{"type":"it'])
def test_an_event_of_your_own_that_ran_on_from_a_cut_line_is_named_and_recovered(told, cut_after):
    line, own = next(one for one in told.lines() if b'"item-seen"' in one), b'{"type":"acme.x","payload":{"type":"y"}}'
    write_lines(told, [*told.lines(), line.partition(cut_after)[0] + cut_after + own])
    told.run()
    assert "another tool's event" in told.call("log", "verify", expect=3).out

    repair(told)

    assert told.call("subscribe", "custom:*", "--group", "g", "--no-follow").out.encode() == own + b"\n"
    assert told.events("coverage-gap") == []


def test_a_rename_on_one_side_and_an_older_edit_on_the_other_leave_nothing_new(world):
    ours, theirs = world.first, world.clone(world.first)
    world.publish("a", post("a0", "The second title"), post("a1", "Pitfalls"))
    theirs.run()
    world.publish("a", post("a0", "The third title"))
    ours.files.whitelist.write_text(ours.files.whitelist.read_text().replace("[a]", "[renamed]"))
    ours.run()
    merge(ours, theirs, "union")
    repair(ours)
    assert ours.seen(source_id="renamed", item_id="a0") == [("a0", "edited"), ("a0", "edited"), ("a0", "baseline")]
    assert len(ours.events("kfm-candidate")) == len(ours.seen(item_id="a1")) == 1
    world.publish("a", post("a2"))
    assert ours.surfaced() == ["a2"]
    assert set(ours.snapshot["feeds"]) == {"renamed", "b"}


@pytest.mark.slow
def test_an_erased_item_does_not_come_back_from_the_other_side(world):
    ours, theirs = world.first, world.clone(world.first)
    world.publish("a", post("leak", "Pitfalls of hunter2hunter2"))
    ours.run()
    theirs.run()
    ours.call("log", "erase", "--item", ids(ours)["leak"], "--yes")
    merge(ours, theirs)
    assert "erased on one side only" in str(repair(ours)["notes"])
    assert b"hunter2" not in ours.files.log.read_bytes()


@pytest.mark.slow
def test_both_clones_may_repair_the_same_merge(world):
    ours, theirs = world.first, world.clone(world.first)
    for name, clone in (("x", ours), ("y", theirs)):
        world.publish("a", post(name))
        clone.run()
        clone.call("mark", "note", ids(clone)[name], f"On {name}", "--as", "me")
    earlier = world.clone(ours)
    for one, other in ((ours, theirs), (theirs, earlier), (ours, theirs)):
        merge(one, other)
        repair(one)
    assert [note["text"] for note in ours.events("note-added")] == ["On x", "On y"]
    assert marks(ours, "me") == {("On x", "x"), ("On y", "y")}
    assert ours.surfaced() == []


def test_changed_bytes_are_restored_once_a_person_agrees(told, monkeypatch):
    assert told.call("log", "repair").out == "The log is sound. Nothing was changed.\n"
    sound, end = told.lines(), told.events("report-published")[-1]["to"]
    change(told, b'"to":%d' % end, b'"to":900')
    change(told, b"Post x", b"Past x")
    told.files.log.chmod(0o640)
    damaged = told.lines()
    refused = told.call("log", "repair", expect=2)
    assert refused.out.count("restored from its checksum") >= 1
    assert "Every position stays" in refused.out
    assert "add --yes" in refused.err
    assert told.call("log", "repair", "--dry-run", "--yes", "--json").json["restored"] == 2
    with only_serve(told.files):
        assert "stop it" in told.call("log", "repair", "--yes", expect=2).err

    def answer(text, expect):
        monkeypatch.setattr("sys.stdin", terminal := io.StringIO(text))
        terminal.isatty = lambda: True
        return told.call("log", "repair", expect=expect)

    answer("n\n", 1)
    assert (told.lines(), originals(told.files.log)) == (damaged, [])
    assert "The original is .design/telemetry/originals/events-0001.jsonl" in answer("y\n", 0).out
    assert told.lines()[:-2] == sound
    assert {path.stat().st_mode & 0o777 for path in (told.files.log, *originals(told.files.log))} == {0o640}
    assert not repair(told)["needed"]


def test_a_lost_item_is_made_again_or_fetched_again_and_no_line_moves(told):
    before = ids(told)
    lost = (b'"item_id":"x"', b'"item_id":"y","hash"')
    write_lines(told, [line for line in told.lines() if not any(mark in line for mark in lost)])
    result = repair(told)
    assert (result["restored"], result["removed"], result["first_moved"]) == (1, 2, None)
    assert ids(told) == {name: before[name] for name in ("0", "y")}
    assert [gap["source_id"] for gap in told.events("coverage-gap")] == ["a"]
    assert told.surfaced() == ["x"]
    assert "About y." in told.call("explain", "y", "--json").out


def test_a_push_source_that_lost_an_item_has_a_gap_and_can_be_sent_it_again(inline):
    inline.settings('[[watch]]\nid = "deploys"\ntype = "push"\n')
    emit(inline, sent := json_lines(item("x"), item("y")))
    write_lines(inline, [line for line in inline.lines() if b'"item_id":"y"' not in line])
    assert "deploys is a push source" in repair(inline)["notes"][-1]["note"]
    assert [gap["source_id"] for gap in inline.events("coverage-gap")] == ["deploys"]
    assert "1 new, 0 edited, 1 repeated" in emit(inline, sent).out


@pytest.mark.slow
@pytest.mark.parametrize("call", range(5))
def test_a_repair_that_is_interrupted_is_finished_by_the_next(told, monkeypatch, call):
    change(told, b"Post x", b"Not the same")
    damaged, calls, replace = told.files.log.read_bytes(), iter(range(99)), os.replace

    def dying(*arguments):
        if next(calls) == call:
            raise KeyboardInterrupt
        replace(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", dying)
        assert told.call("log", "repair", "--yes", expect=None).code
    told.call("log", "repair", "--yes")
    told.call("replay", "--check")
    assert [path.read_bytes() for path in originals(told.files.log)] == [damaged]
    assert len(told.events("log-repaired")) == 1


@pytest.mark.parametrize("sample", ["1-every-event", "1-people-and-marks", "1-stories-and-digests", "1-revisions"])
def test_a_log_of_an_earlier_release_keeps_every_line_that_is_sound(sample):
    lines = (TESTS / "formats" / sample / "events.jsonl").read_bytes().splitlines()
    plan = service.planned(lambda: [*lines, b"=======", lines[-1]], "original", "2027-01-01T00:00:00.000Z")
    assert plan.lines[:-2] == lines


@pytest.mark.parametrize(
    ("sample", "shared", "ours"),
    [("1", 14, 33), ("1-revisions", 22, 25), ("1-watches-and-routes", 47, 49), ("1-people-and-marks", 5, 20)],
)
def test_sides_with_no_checksum_and_no_marker_are_told_apart_by_the_positions_that_they_name(sample, shared, ours):
    """Both did the same, claims included, and the second went on for longer."""
    lines = (TESTS / "formats" / sample / "events.jsonl").read_bytes().splitlines()
    theirs = [re.sub(rb'Z","sessionId":"(watchline-)?', rb"1\g<0>\1", line) for line in lines[shared:]]
    plan = service.planned(lambda: [*lines[:ours], *theirs], "original", "2027-01-01T00:00:00.000Z")
    assert (plan.event.copies, plan.event.removed) == (2, 0)
    assert plan.lines[:ours] == lines[:ours]
    before, after = (Counter(json.loads(line)["type"] for line in log) for log in (lines, plan.lines))
    assert not before - after
    assert not (after - before).keys() & {"item-seen", "item-classified", "claim-submitted", "claim-checked"}


@pytest.mark.slow
def test_redis_a_bookmark_and_the_search_index_notice_that_lines_have_moved(world, redis_server):
    ours, theirs = world.first, world.clone(world.first)
    theirs.redis = redis_server
    world.publish("a", post("both"))
    theirs.run()
    assert subscribed(theirs) == ["both"]
    assert "Post both" in theirs.call("search", "both").out
    world.publish("b", post("zebra"))
    ours.run()
    with Watchline.open(theirs.root) as app:
        mark = app.news_after(0, 10, "", "", 0)["bookmark"]
    merge(ours, theirs)
    repair(ours)
    commit(ours)
    git(theirs, "pull", "--ff-only", str(ours.root))
    assert "zebra" in subscribed(theirs)
    assert "Post zebra" in theirs.call("search", "zebra").out
    with Watchline.open(theirs.root) as app, pytest.raises(RewoundError):
        app.news_after(mark, 10, "", "", 0)
    assert theirs.surfaced() == []


@pytest.mark.slow
def test_clones_that_each_began_the_log_share_one_and_tell_what_either_told(new_project, site):
    world = World(new_project, site)
    ours, theirs = world.first, world.clone(world.first)
    theirs.run()
    world.publish("a", post("x"))
    theirs.run()
    ours.run()
    merge(ours, theirs, "edited")
    repair(ours)
    assert len(ours.events("log-opened")) == 1
    assert ours.seen(source_id="a") == [("a0", "baseline"), ("x", "baseline"), ("x", "backlog")]
    sent = world.sent()
    assert ours.surfaced() == []
    assert world.sent() == sent
