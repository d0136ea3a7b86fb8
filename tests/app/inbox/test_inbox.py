"""The inbox and its marks, through the commands."""

import pytest

from support.project import source
from support.routes import bodies, route
from support.site import post
from watchline.app.application import Watchline
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import ME

NEWS = ["a2", "a1", "b1"]


def test_news_is_unread_a_baseline_is_read_and_what_was_skipped_is_counted(team):
    page = team.page()
    assert (page["total"], page["skipped"], team.names()) == (3, 1, NEWS)
    wanted = {"title": "A law of menus", "source_id": "a", "classification": "heuristic-update"}
    assert page["items"][0].items() >= (wanted | {"read": False, "starred": False, "done": False}).items()
    assert (team.item("a0")["read"], team.item("a0")["classification"], team.page("--all")["total"]) == (True, None, 6)
    assert team.names("--class", "skip") == ["ad"]
    shown = team.project.call("inbox").out
    assert "3 unread items.\nThe rules skipped 1 more: --class skip\nAll 2 sources are covered until" in shown


def test_filters_words_and_pages(team):
    assert (team.names("--source", "b"), team.names("--folder", "alpha")) == (["b1"], ["a2", "a1"])
    assert (team.names("menus"), team.names("about", "-menus"), team.names("a0", "--all")) == (["a2"], NEWS[1:], ["a0"])
    first = team.page("-n", "2")
    assert (first["total"], team.names("--before", first["before"])) == (3, ["b1"])
    assert 'did you mean "Alpha"' in team.project.call("inbox", "--folder", "Alphq", expect=2).err


def test_a_source_that_is_not_covered_is_named(team):
    team.site.answer("/b", 500)
    team.project.run()
    assert team.project.call("inbox").out.endswith("Not covered: b (failing).\n")
    assert [team.page(*more)["coverage"]["complete"] for more in ((), ("--source", "a"))] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mark", "opposite", "field", "value"),
    [
        (["read"], ["unread"], "read", True),
        (["star"], ["unstar"], "starred", True),
        (["done"], ["reopen"], "done", True),
        (["assign", "--to", "me"], ["unassign"], "assignee", "me"),
        (["snooze", "--until", "2999-01-01"], ["wake"], "snoozed_until", "2999-01-01T00:00:00.000Z"),
        (["class", "--to", "Spec_Change"], ["class", "--reset"], "classification", "spec-change"),
    ],
)
def test_each_mark_is_recorded_once_can_be_taken_back_and_is_replayed(team, mark, opposite, field, value):
    before = team.item("a1")
    team.mark(*mark, "a1")
    assert "Nothing changed" in team.mark(*mark, "a1").out
    assert (team.item("a1")[field], len(team.project.events("items-marked"))) == (value, 1)
    team.project.call("replay", "--check")
    team.mark(*opposite, "a1")
    assert team.item("a1") == before
    team.mark("undo")
    team.project.files.index.unlink()
    assert team.item("a1")[field] == value
    team.mark("undo")
    assert team.item("a1") == before
    assert "no mark or note to undo" in team.mark("undo", expect=2).err


def test_reading_is_personal_and_done_is_for_everyone(team):
    team.add(ada="member", bo="viewer")
    team.mark("read", "a1", "--as", "ada")
    team.mark("done", "b1", "--as", "Ada")
    assert (team.names("--as", "ada"), team.names("--as", "bo")) == (["a2"], ["a2", "a1"])
    assert "bo is a viewer" in team.mark("done", "a1", "--as", "bo", expect=2).err
    assert 'no member or admin "bo"' in team.mark("assign", "a1", "--to", "bo", "--as", "ada", expect=2).err
    assert 'did you mean "ada"' in team.project.call("inbox", "--as", "adda", expect=2).err
    position = team.mark("star", "a1", "--as", "bo", "--json").json["position"]
    assert "may not undo it" in team.mark("undo", position, "--as", "ada", expect=2).err


def test_a_name_that_is_used_again_starts_afresh(team):
    team.add(ada="member")
    for mark in (["read"], ["star"], ["assign", "--to", "ada"]):
        team.mark(*mark, "a1", "--as", "ada")
    team.project.call("people", "remove", "ada")
    team.add(ada="member")
    item = team.item("a1", "--as", "ada")
    assert (item["read"], item["starred"], item["assignee"]) == (False, False, None)
    team.mark("undo", "--as", "ada", expect=2)


@pytest.mark.slow
def test_undoing_a_reassignment_gives_nothing_to_a_removed_name(team):
    team.add(ada="admin", bo="member")
    for name in ("bo", "ada"):
        team.mark("assign", "a1", "--to", name, "--as", "ada")
    team.project.call("people", "remove", "bo")
    team.mark("undo", "--as", "ada")
    assert team.item("a1", "--as", "ada")["assignee"] is None
    team.add(bo="member")
    team.mark("assign", "a1", "--to", "bo", "--as", "bo")
    team.mark("undo", "--as", "ada")
    assert team.item("a1", "--as", "ada")["assignee"] == "bo", "her first assignment was to the earlier bo"
    team.project.call("replay", "--check")


@pytest.mark.slow
def test_a_muted_edit_withdraws_nothing_that_was_waiting(team):
    team.mark("read", "a2")
    team.project.call("sources", "mute", "a")
    for price in ("$20", "$35"):
        team.publish("a", *(post(name, day=2, description=f"Costs {price}") for name in ("a0", "a1", "a2", "a3")))
        assert (team.names(), team.page()["muted"]) == (["a1", "b1"], 3)
    assert sorted(team.names("--view", "open")) == ["a1", "a2", "b1"]
    assert team.mark("read", "--all").out == "Marked 2 items read.\n"
    team.publish("a", post("a1", "Another title", day=2))
    assert (team.names(), team.page()["muted"]) == ([], 4)
    team.project.call("replay", "--check")


@pytest.mark.parametrize("mark", ["read", "done"])
def test_an_edit_comes_back_with_all_that_changed_since_it_was_seen(team, mark):
    def priced(text):
        team.publish("a", post("a1", day=2, description=text))

    priced("Pro costs $20 a month.")
    team.mark(mark, "a1")
    team.mark("star", "a1")
    team.mark("class", "a1", "--to", "spec-change")
    priced("Pro costs $35 a month.")
    priced("Pro costs $35 a month. Taxes are extra.")
    [item, *_] = team.page()["items"]
    assert (item["id"], item["change"]) == (team.item("a1")["id"], "edited")
    assert (item["starred"], item["classification"], team.names()) == (True, "spec-change", ["a1", "a2", "b1"])
    with Watchline.open(team.project.root) as app:
        edit = Inbox(app, ME).item(item["id"])["edit"]
    assert (edit["since"], edit["diff"]) == (
        mark,
        {"summary": "Pro costs [-$20-]{+$35+} a month. {+Taxes are extra.+}"},
    )


def test_a_mark_leaves_out_what_arrived_after_the_person_looked(team):
    page = team.page()
    team.publish("a", post("a1", "Reworded", day=2), post("a3", day=4))
    with Watchline.open(team.project.root) as app:
        inbox = Inbox(app, ME)
        inbox.mark("read", [team.item("a1")["id"]], through=page["through"])
        assert inbox.mark("read", Selection(), through=page["through"]).count == 2
    assert team.names() == ["a3", "a1"]


def test_a_snoozed_item_comes_back_unread(team, later):
    team.mark("read", "a1")
    team.mark("snooze", "a1", "--until", "2h")
    assert (team.names(), team.names("--view", "snoozed")) == (["a2", "b1"], ["a1"])
    later(hours=3)
    assert (team.names(), team.names("--view", "snoozed")) == (NEWS, [])
    assert "in the future" in team.mark("snooze", "a1", "--until", "2020-01-01", expect=2).err


def test_since_brings_back_a_baseline_but_not_what_was_read(team):
    team.mark("read", "--all")
    team.project.run("--since", "2020-01-01", "--source", "a")
    assert team.names() == ["a0"]


def test_marking_all_respects_filters_and_undo_restores_exactly(team):
    team.mark("read", "a1")
    assert team.mark("read", "--all", "--folder", "Alpha").out == "Marked 1 item read.\n"
    team.mark("read", "--all", "--query", "nothing matches")
    team.mark("read", "--all", "--folder", "Alpha", "--source", "b")
    assert team.names() == ["b1"]
    team.mark("undo")
    assert team.names() == ["a2", "b1"]


@pytest.mark.slow
def test_marking_ten_thousand_items_is_one_line(inline, site):
    inline.watch(source("a", site.feed("/a", *(post(str(number)) for number in range(10_000)))))
    inline.run()
    lines = len(inline.event_lines())
    assert inline.call("mark", "star", "--all", "--view", "all", "--json").json["changed"] == 10_000
    ids = [position for position, line in enumerate(inline.lines(), 1) if b'"item-seen"' in line]
    assert inline.call("mark", "unread", ",".join(map(str, ids)), "--json").json["changed"] == 10_000
    assert (len(inline.event_lines()), inline.call("inbox", "--json", "-n", "0").json["total"]) == (lines + 2, 10_000)


@pytest.mark.parametrize("bad", ["2", "0", "99999999999999999", "abc", "-1"])
def test_one_wrong_id_marks_nothing(team, bad):
    assert bad in team.mark("read", "a1", bad, expect=2).err
    assert team.names() == NEWS


def test_explain_shows_every_action(team):
    team.mark("read", "--all")
    team.mark("note", "a1", "Ask", "legal")
    team.mark("assign", "a1", "a2", "--to", "me")
    team.mark("undo")
    team.mark("done", "b1")
    shown = team.project.call("explain", team.item("a1")["id"]).out
    lines = [line.partition("UTC  ")[2].partition(" (event")[0] for line in shown.splitlines() if "(event" in line]
    assert lines == ["me marked it read", "me left a note on it: Ask legal", "me assigned it to me"]
    assert "no problems" in team.project.call("log", "verify").out
    assert (shown.count("undone"), team.item("a1")["notes"]) == (1, 1)


def test_routes_and_subscribers_take_actions(team):
    events = ["items-assigned", "note-added", "action-undone"]
    team.project.settings(route(webhook=team.site.answer("/hook"), events=events, sources=["a"]))
    team.mark("read", "a1")
    team.mark("assign", "b1", "--to", "me")
    team.mark("assign", "a1", "b1", "--to", "me")
    team.mark("note", "a2", "Look")
    team.mark("undo")
    told = [(body["type"], [item["title"] for item in body["items"]]) for body in bodies(team.site)]
    assert told == list(zip(events, [["Post a1"], ["A law of menus"], ["A law of menus"]], strict=True))
    taken = team.project.call("subscribe", "items-marked", "--group", "g", "--from", "0", "--no-follow").out
    assert len(taken.splitlines()) == 3


def test_a_typo_in_the_settings_stops_no_mark(team):
    item = team.item("a1")["id"]
    team.project.files.settings.write_text("[fetch")
    team.project.call("mark", "read", item)
    assert team.names() == ["a2", "b1"]
    assert "This may not be all" in team.project.call("inbox").out
