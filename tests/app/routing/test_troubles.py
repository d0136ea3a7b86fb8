"""Long runs, a full disk, damage and edits of the settings lose no message, repeat none and stall nothing."""

from contextlib import ExitStack, contextmanager
from threading import Event, Thread

import pytest

from support.project import source
from support.routing import advisory
from support.site import post
from support.waiting import until
from watchline.app.application import Watchline
from watchline.app.config import reload
from watchline.app.engine import local_delivery
from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.routing.router import Router
from watchline.app.run import sync_configuration
from watchline.app.serve import serve
from watchline.events import times
from watchline.events.errors import StorageError
from watchline.events.source_events import CoverageGap
from watchline.store.log import Log

pytestmark = pytest.mark.slow

DAILY = {"digest": "0 8 * * *"}


@contextmanager
def served(team):
    with Watchline.open(team.project.root, redis="") as app:
        (thread := Thread(target=serve, args=(app, {"interval": 0.05}, stop := Event(), ExitStack()))).start()
        try:
            visits = len(team.site.visits)
            until(lambda: len(team.site.visits) > visits)
            yield
        finally:
            stop.set()
            thread.join()


@pytest.fixture
def impatient(later, monkeypatch):
    """Once a run has taken many steps over its deliveries, an hour passes at each. So one that is stalled ends."""
    step, taken = DeliveryWorkers.step, []

    def counted(workers, routes):
        taken.append(routes)
        if len(taken) > 50:
            later(hours=1)
        step(workers, routes)

    monkeypatch.setattr(DeliveryWorkers, "step", counted)


@pytest.mark.parametrize(("second_reply", "cap"), [(503, {}), (200, {"per_hour": 2})])
def test_a_run_that_has_been_sending_for_minutes_leaves_what_must_wait(team, later, impatient, second_reply, cap):
    def slowly(request):
        later(minutes=2)
        request.reply(second_reply if len(team.messages("hook")) == 2 else 200)

    team.start(team.webhook(retry_seconds=600, **cap))
    team.site.handle("/to-hook", slowly)
    assert "for the next run" in team.run(blog=[post("1"), post("2"), post("3")]).err
    assert len(team.messages("hook")) == 2


def test_a_run_does_not_wait_out_a_clock_that_was_set_back(team, later, impatient):
    def set_back(request):
        later(hours=-1)
        request.reply(200 if len(team.messages("hook")) > 1 else 503)

    team.start(team.webhook(retry_seconds=600))
    team.site.handle("/to-hook", set_back)
    assert "1 delivery waits" in team.run(blog=post("1")).err


def with_backlog(team, size):
    """The route is owed so many messages, and none has to wait."""
    team.start(team.webhook(retry_seconds=600))
    team.site.answer("/to-hook", 503)
    team.run(blog=[post(str(number)) for number in range(size)])
    team.project.call("streams", "retry", "--all")
    team.site.answer("/to-hook")
    team.site.visits.clear()


def test_a_message_is_not_sent_again_while_the_disk_is_too_full_to_record_it(team, monkeypatch):
    def refuse(*_):
        raise StorageError("the disk is full")

    with_backlog(team, 2)
    monkeypatch.setattr(local_delivery, "_REST_SECONDS", 0)
    with Watchline.open(team.project.root, redis="") as app:
        workers = DeliveryWorkers(app.workspace, app.recorder)

        def turn():
            workers.step(app.settings.route)
            workers.threads.join()

        with monkeypatch.context() as full:
            full.setattr(Log, "append", refuse)
            for _ in range(3):
                turn()
        assert len(team.messages("hook")) == 1
        turn()
    assert sorted(team.sent("hook")) == ["0", "1"]


def test_a_backlog_follows_an_edit_of_its_route(team):
    with_backlog(team, 5)
    holding, release = team.site.hold("/to-hook")
    with Watchline.open(team.project.root, redis="") as app:
        workers = DeliveryWorkers(app.workspace, app.recorder)
        workers.step(app.settings.route)
        until(holding.is_set)
        team.project.settings(team.webhook().replace("/to-hook", "/to-new"))
        team.site.answer("/to-new")
        app.reload()
        for _ in range(2):
            workers.step(app.settings.route)
            release.set()
            workers.threads.join()
    assert (len(team.messages("hook")), len(team.messages("new"))) == (1, 4)


def test_a_route_that_was_left_out_for_one_command_is_opened_again_by_serve(team, monkeypatch):
    monkeypatch.setattr(reload, "_SETTLE_SECONDS", 0.2)
    team.start(team.webhook())
    with served(team):
        # As on another branch, whose whitelist `serve` refuses.
        whitelist = team.project.files.whitelist.read_text()
        team.project.files.whitelist.write_text("")
        team.project.settings("")
        with Watchline.open(team.project.root, redis="") as app:
            app.record()
        assert team.project.events("route-closed")
        team.project.settings(team.webhook())
        team.project.files.whitelist.write_text(whitelist)
        until(lambda: len(team.project.events("route-opened")) == 2, seconds=5)
        team.publish("blog", post("1"))
        until(lambda: team.project.events("delivery-made"))
    assert team.sent("hook") == ["1"]


def test_a_mistyped_route_that_serve_refuses_is_not_put_in_force_by_another_command(team):
    team.start(team.webhook())
    with served(team):
        team.project.settings(team.webhook(sources=["blgo"]))
        with Watchline.open(team.project.root, redis="") as app:
            app.record()
        team.publish("blog", post("1"))
        until(lambda: team.project.events("delivery-made"), seconds=5)
    assert team.sent("hook") == ["1"]


def test_a_process_with_old_settings_does_not_close_a_newer_route(team):
    team.start()
    with Watchline.open(team.project.root, redis="") as app:
        assert not app.settings.route
        team.start(team.webhook())
        app.record()
    assert not team.project.events("route-closed")


@pytest.mark.parametrize("fields", [{}, {"burst": 2}, {"digest": "0 8 * * *"}])
def test_a_damaged_item_holds_up_no_other(team, later, fields):
    team.start(team.slack(retry_seconds=600, **fields))
    team.site.answer("/to-chat", 503)
    team.run(blog=[post("1"), post("2"), post("3", "Damaged")])
    if "digest" in fields:
        team.project.call("routes", "send", "chat", expect=1)
    team.site.answer("/to-chat")
    team.site.visits.clear()
    [line] = (one for one in team.project.lines() if one.startswith(b'{"type":"item-classified"') and b"Damaged" in one)
    log = team.project.files.log
    log.write_bytes(log.read_bytes().replace(line, line.replace(b"Damaged", b"Dameged")))
    later(hours=2)
    team.run()
    team.run()
    assert all(title in str(team.messages()) for title in ("Post 1", "Post 2"))
    assert not team.project.call("streams", "pending", "--json").json


@pytest.mark.parametrize("how", ["refused", "dropped"])
def test_a_duplicate_takes_the_place_of_an_item_whose_summary_is_given_up(team, later, how):
    team.start(team.slack(burst=2, retry_seconds=600))
    team.site.answer("/to-chat", 503)
    team.run(nvd=advisory("nvd"), blog=[post("1"), post("2")])
    team.run(vendor=advisory("vendor"))
    team.site.visits.clear()
    team.site.handle("/to-chat", lambda request: request.reply(400 if b"at once" in request.visit.body else 200))
    if how == "dropped":
        team.project.call("streams", "retry", team.project.events("delivery-failed")[0]["cause"], "--discard")
    for _ in range(2):
        later(hours=1)
        team.run()
    assert team.explained("https://vendor.example/advisories/4242")["chat"]["state"] == "delivered"


def rename(team, table, **posts):
    """The warnings of the run that finds this route in the place of the others."""
    team.project.settings(table)
    return team.run(**posts).err


def killed_before_routing(team, monkeypatch, **posts):
    with monkeypatch.context() as killed:
        killed.setattr(Router, "route_alerts", lambda *_: [])
        team.run(**posts)


def test_a_renamed_route_is_sent_the_alerts_that_were_not_decided_yet(team, monkeypatch):
    team.start(team.slack("old"))
    killed_before_routing(team, monkeypatch, blog=post("1"))
    assert "has left" not in rename(team, team.slack())
    rename(team, team.slack("old"))
    assert (team.sent(), team.sent("old")) == (["1"], [])


def test_undecided_alerts_wait_for_a_route_that_another_kind_has_replaced(team, monkeypatch):
    team.start(team.slack("old"))
    killed_before_routing(team, monkeypatch, blog=post("1"))
    assert "its latest items wait until it is back" in rename(team, team.slack(query="folder:advisories"))
    rename(team, team.slack("old"))
    assert (team.sent(), team.sent("old")) == ([], ["1"])


def test_a_digest_route_that_is_renamed_and_renamed_back_tells_each_item_once(team, at):
    team.start(team.slack("old", **DAILY))
    team.run(blog=post("1"))
    warnings = rename(team, team.slack(**DAILY))
    team.project.call("routes", "send", "chat")
    team.run(blog=post("2"))
    warnings += rename(team, team.slack("old", **DAILY))
    team.project.call("routes", "send", "old")
    assert (team.sent(), team.sent("old")) == ([[["1"]]], [[["2"]]])
    assert "has left" not in warnings


def test_a_renamed_route_has_what_it_collected_before_an_absence(team, at):
    team.start(team.slack("old", **DAILY))
    team.run(blog=post("1"))
    rename(team, "")
    rename(team, team.slack("old", **DAILY))
    rename(team, team.slack(**DAILY))
    team.project.call("routes", "send", "chat")
    assert team.sent() == [[["1"]]]


def test_a_renamed_routes_digest_tells_of_a_gap_from_before_the_rename(team, at):
    team.start(team.slack("old", **DAILY))
    at(3, 10)
    with Watchline.open(team.project.root, redis="") as app:
        app.record(CoverageGap(source_id="blog", start=(now := times.stamp(times.now())), end=now, reason="lost"))
    at(3, 11)
    rename(team, team.slack(**DAILY))
    at(4, 8)
    team.run(news=post("1"))
    [digest] = team.project.events("digest-made")
    assert [one["source_id"] for one in digest["coverage"].get("not_covered", ())] == ["blog"]


def test_serve_lists_a_source_again_that_a_process_with_an_older_whitelist_has_renamed(team, monkeypatch):
    monkeypatch.setattr(reload, "_SETTLE_SECONDS", 0.2)
    team.start()
    with Watchline.open(team.project.root, redis="") as older:
        config = older.configuration
        team.project.watch(source("journal", team.site.feed("/blog", *team.posts["blog"])))
        with served(team):
            sync_configuration(older, config)
            assert team.project.events("source-listed", renamed_from="journal")
            team.publish("blog", post("1"))
            until(lambda: team.project.events("item-seen", item_id="1", source_id="journal"), seconds=5)


def test_a_renamed_digest_of_starred_items_looks_back_as_far_and_repeats_nothing(team, at):
    starred = {"query": "is:starred", **DAILY}
    team.start(team.slack("old", **starred))
    team.run(blog=[post("1"), post("2"), post("3")])
    ids = {item["title"]: item["id"] for item in team.project.call("inbox", "--json").json["items"]}
    for name, number in (("old", 1), ("chat", 2), ("old", 3)):
        rename(team, team.slack(name, **starred))
        team.project.call("mark", "star", ids[f"Post {number}"])
        team.project.call("routes", "send", name)
    assert (team.sent("old"), team.sent()) == ([[["1"]], [["3"]]], [[["2"]]])
    team.project.call("replay", "--check")


def test_a_route_that_comes_back_in_the_place_of_its_twin_has_what_it_had_collected(team, at):
    team.start(team.slack(**DAILY), team.slack("twin", **DAILY))
    team.run(blog=post("1"))
    rename(team, team.slack("twin", **DAILY))
    team.project.call("routes", "send", "twin")
    rename(team, team.slack(**DAILY))
    team.project.call("routes", "send", "chat")
    assert team.sent() == team.sent("twin") == [[["1"]]]


def test_status_names_a_removed_route_whose_items_wait_for_a_week(team, at):
    def named():
        return team.project.call("status", "--json").json["removed_routes"]

    team.start(team.slack(**DAILY), team.slack("decided"))
    team.run(blog=post("1"))
    assert named() == []
    rename(team, "")
    assert named() == ["chat"]
    assert "Removed  route chat; its items wait until it is back" in team.project.call("status", "--check").out
    at(11, 9)
    assert named() == []
