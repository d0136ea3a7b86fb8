import io
import json
import os
import re
from collections import Counter
from itertools import islice

import pytest

from support.clones import World, commit, git, ids, marks, merge, of_type, repair, write_lines
from support.paths import TESTS
from support.project import source
from support.pushing import emit, item
from support.pushing import lines as json_lines
from support.routes import posted, route
from support.site import post
from watchline.app.application import Watchline
from watchline.app.engine.heartbeat import only_serve
from watchline.app.ops.bookmarks import RewoundError
from watchline.app.repair import service
from watchline.app.routing.router import Router
from watchline.events.envelope import line_hash
from watchline.events.source_events import SourceResumed
from watchline.events.work import DeliveryMade, message_id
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


def deployed(project, *names):
    write_lines(project, [*project.lines(), *(b'{"type":"deployed","name":"%s"}' % name.encode() for name in names)])


def record(project, event):
    """Append an event, and send nothing."""
    with Watchline.open(project.root) as app:
        app.writable_store.append(event)


def deployments_sent(site):
    return Counter(name for visit in posted(site, "/tools") for name in {*re.findall(rb"tool-\w+", visit.body)})


@pytest.fixture
def with_tools(world, site):
    """A world with a route for another tool's events."""
    settings = world.first.files.settings
    settings.write_text(settings.read_text() + route("tools", slack=site.answer("/tools"), events=["custom:deployed"]))
    world.first.run()
    return world


@pytest.mark.slow
@pytest.mark.parametrize("ours_records", [True, False])
def test_a_delivery_is_credited_to_the_right_one_of_two_events_at_one_position(with_tools, site, ours_records):
    ours, theirs = with_tools.first, with_tools.clone(with_tools.first)
    deployed(ours, "tool-ours")
    record(ours, SourceResumed(source_id="b")) if ours_records else deployed(ours, "tool-too")
    deployed(theirs, "tool-theirs")
    with_tools.publish("a", post("x"))
    theirs.run()
    merge(ours, theirs, "union")
    repair(ours)
    ours.run()
    assert deployments_sent(site).items() >= {(b"tool-ours", 1), (b"tool-theirs", 1)}


@pytest.mark.slow
def test_a_side_that_has_only_deliveries_does_not_pass_off_one_event_as_another(with_tools, site):
    ours, theirs = with_tools.first, with_tools.clone(with_tools.first)
    deployed(ours, "tool-ours")
    record(ours, SourceResumed(source_id="b"))
    deployed(theirs, "tool-theirs", "tool-too")
    record(theirs, DeliveryMade(route="tools", cause=len(theirs.lines()) - 1, delivery_id="d", attempt=1))
    merge(ours, theirs, "union")
    repair(ours)
    ours.run()
    assert {b"tool-ours", b"tool-too"} <= deployments_sent(site).keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shared", "our_count", "their_steps"),
    [(0, 1, "tool run"), (1, 2, "tool tool run tool run tool"), (0, 2, "record tool run"), (1, 1, "run tool run")],
)
def test_a_merge_that_moves_only_a_sent_event_is_noticed(with_tools, site, shared, our_count, their_steps):
    names = (f"tool-{number}" for number in range(20))
    deployed(ours := with_tools.first, *islice(names, shared))
    theirs = with_tools.clone(ours)
    deployed(ours, *islice(names, our_count))
    steps = {
        "tool": lambda: deployed(theirs, next(names)),
        "run": theirs.run,
        "record": lambda: record(theirs, SourceResumed(source_id="b")),
    }
    for step in their_steps.split():
        steps[step]()
    merge(ours, theirs, "union")

    assert "merged from two copies" in ours.run(expect=1).err
    assert "but what it sent is now line" in ours.call("log", "verify", expect=3).out
    assert repair(ours)["copies"] == 2
    ours.run()
    assert list(deployments_sent(site).values()) == [1] * (shared + our_count + their_steps.count("tool"))
    assert not repair(ours)["needed"]


@pytest.mark.slow
def test_deliveries_out_of_order_are_each_credited_to_the_event_that_moved(with_tools, site):
    ours, theirs = with_tools.first, with_tools.clone(with_tools.first)
    deployed(ours, "tool-a", "tool-b", "tool-c")
    record(theirs, SourceResumed(source_id="b"))
    deployed(theirs, "tool-w", "tool-x", "tool-y", "tool-z")
    log_id, lines = theirs.events("log-opened")[0]["log_id"], theirs.lines()
    for cause in (len(lines), len(lines) - 3):
        sent = message_id(log_id, "tools", cause, line_hash(lines[cause - 1]))
        record(theirs, DeliveryMade(route="tools", cause=cause, delivery_id=sent, attempt=1))
    merge(ours, theirs, "union")
    repair(ours)
    ours.run()
    assert deployments_sent(site) == dict.fromkeys([b"tool-a", b"tool-b", b"tool-c", b"tool-x", b"tool-y"], 1)


@pytest.mark.slow
def test_a_sent_event_that_is_repeated_or_changed_in_place_is_no_sign_of_a_merge(with_tools):
    deployed(project := with_tools.first, "tool-same", "tool-same")
    project.run()
    assert not repair(project)["needed"]
    write_lines(project, [line.replace(b"tool-same", b"[erased]") for line in project.lines()])
    project.call("replay")
    assert not repair(project)["needed"]


@pytest.mark.slow
@pytest.mark.parametrize("begins_with_a_tool", ["ours", "theirs"])
def test_another_tools_line_at_the_start_of_one_side_shifts_no_position(with_tools, site, begins_with_a_tool):
    ours, theirs = with_tools.first, with_tools.clone(with_tools.first)
    deployed(ours if begins_with_a_tool == "ours" else theirs, "tool-once")
    ours.run()
    theirs.run()
    with_tools.publish("a", post("x"), post("y"))
    theirs.run()
    theirs.call("mark", "star", ids(theirs)["x"], "--alone", "--as", "me")
    sent = with_tools.sent()
    merge(ours, theirs, "union")
    assert repair(ours)["removed"] == 0
    assert ours.surfaced() == []
    assert marks(ours, "me") == {("starred", "x")}
    assert (with_tools.sent(), deployments_sent(site)) == (sent, {b"tool-once": 1})


def test_another_tools_unreadable_lines_make_no_gap_and_resume_no_source(told):
    told.call("sources", "pause", "a")
    write_lines(told, [*told.lines(), b'{"type":"built","took":NaN}', b'{"type":"built","by":"Ren\xe9"}', b'{"n":1}'])
    assert repair(told)["removed"] == 3
    assert told.events("coverage-gap") == told.events("source-resumed") == []


def rename_route(project, old, new):
    project.files.settings.write_text(project.files.settings.read_text().replace(f'name = "{old}"', f'name = "{new}"'))
    project.run()


def digested(project):
    items = of_type(project, "item-classified")
    stories = (story for digest in project.events("digest-made") for story in digest.get("stories", ()))
    return sorted(items[cause]["item_id"] for story in stories for cause in story)


@pytest.mark.slow
def test_a_route_that_the_later_side_renamed_does_not_repeat_the_first_sides_digest(world):
    ours, theirs = world.first, world.clone(world.first)
    world.publish("a", post("x"))
    ours.run()
    world.posts["a"].pop("x")
    world.publish("a", post("y"))
    theirs.run()
    ours.call("routes", "send", "daily")
    rename_route(theirs, "daily", "weekly")
    merge(ours, theirs)
    repair(ours)
    ours.call("routes", "send", "weekly")
    assert digested(ours) == ["x", "y"]


@pytest.mark.slow
def test_an_alert_that_waits_for_the_router_survives_the_other_sides_rename(world, monkeypatch):
    ours, theirs = world.first, world.clone(world.first)
    world.publish("a", post("y"))
    theirs.run()
    rename_route(theirs, "asked", "wanted")
    world.publish("b", post("x"))
    with monkeypatch.context() as patch:
        patch.setattr(Router, "route_alerts", lambda *_: [])
        ours.run()
    assert world.sent()["asked"] == 1
    merge(ours, theirs)
    repair(ours)
    ours.run()
    assert any(b"Post x" in visit.body for visit in posted(world.site, "/asked"))


@pytest.mark.slow
def test_a_rename_whose_opening_is_lost_is_made_again(world):
    world.publish("a", post("x"))
    (project := world.first).run()
    rename_route(project, "daily", "weekly")
    write_lines(project, [line for line in project.lines() if b'"route":"weekly","filter"' not in line])
    repair(project)
    project.call("routes", "send", "weekly")
    assert digested(project) == ["x"]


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
