"""A digest has exactly what its route has not been told, and says whether that is all."""

import pytest

from support.routing import advisory
from support.site import post
from support.waiting import until

DAILY = {"digest": "0 8 * * *"}


def test_a_digest_comes_at_its_local_time_with_each_item_once(any_team, at):
    team = any_team
    team.start(team.slack(query="folder:platform is:new", digest="0 8 * * MON-FRI", tz="Europe/Berlin"))
    team.run(blog=post("1"), nvd=post("other"))
    at(4, 6, 59)
    team.run(news=post("2"))
    assert team.sent() == []
    at(4, 7)
    team.run()
    team.run(blog=post("3"))
    assert team.sent() == [[["2"], ["1"]]]
    at(7, 12)  # Three have fallen due while nothing ran.
    team.run()
    team.run(blog=post("4"))
    at(9, 12)
    team.run()
    assert team.sent()[1:] == [[["3"]]]
    at(10, 7, 30)
    team.run()
    assert team.sent()[2:] == [[["4"]]]
    assert (team.explained("https://blog.example/4")["chat"]["digest"], team.explained("other")) == (True, {})


def test_the_most_important_story_is_first_with_all_its_sources(team, at):
    team.start(team.slack(**DAILY))
    team.run(blog=post("law", "A law of layout"))
    team.run(vendor=advisory("vendor"))
    team.run(nvd=advisory("nvd"), news=[post("plain"), post("ad", "Our webinar")])
    team.run(distro=post("distro-old", description="It says something else now."))
    at(4, 8)
    team.run()
    assert team.sent() == [[["law"], ["vendor", "nvd"], ["plain"], ["distro-old"]]]
    assert team.project.events("digest-made")[-1]["skipped"] == 1
    team.run(distro=advisory("distro"), blog=post("next"))
    at(5, 8)
    team.run()
    assert (team.sent()[1:], team.explained("https://distro.example/advisories/4242")["chat"]["state"]) == (
        [[["next"]]],
        "held",
    )


def test_an_empty_digest_is_sent_only_if_one_of_its_own_sources_was_not_covered(team, at):
    team.start(team.slack(query="folder:platform", **DAILY))
    team.site.answer("/nvd", 500)
    at(4, 8)
    team.run()
    team.run(blog=post("1"))
    assert team.sent() == []
    at(5, 8)
    team.run()
    team.site.answer("/news", 500)
    at(6, 8)
    team.run()
    assert team.sent() == [[["1"]], []]
    why = team.project.events("source-checked", source_id="news")[-1]["reason"]
    covered, failing = (one["coverage"] for one in team.project.events("digest-made")[1:])
    assert (covered["sources"], "not_covered" in covered) == (2, False)
    assert failing["not_covered"] == [{"source_id": "news", "title": "news", "reasons": ["failing", why]}]
    assert [message["text"].split("\n\n")[-1] for message in team.messages()] == [
        "All 2 sources were covered up to Wed 5 Mar 2031, 08:00 UTC.",
        f"1 of 2 sources was not covered, so something may be missing:\n- news: failing; {why}",
    ]


@pytest.mark.slow
def test_a_gap_is_told_in_one_digest(team, at):
    team.start(team.slack(**DAILY))
    at(3, 12)
    team.site.feed("/blog", post("far", pubDate="03 Mar 2031 11:00:00 GMT"))
    team.run()
    for day in (4, 5):
        at(day, 8)
        team.run()
    gap, after = (one["coverage"].get("not_covered") for one in team.project.events("digest-made"))
    assert (gap[0]["reasons"], after) == (["possible gap"], None)


def test_routes_send_sends_it_now_and_the_next_has_only_what_follows(any_team, at):
    team = any_team
    team.start(team.slack(**DAILY), team.slack("now"))
    assert "nothing to send" in team.project.call("routes", "send", "chat").out
    team.run(blog=post("1"))
    assert "took its digest of 1 item" in team.project.call("routes", "send", "Chat").out
    team.run(blog=post("2"))
    at(4, 8)
    team.run()
    assert team.sent() == [[["1"]], [["2"]]]
    assert "has no digest" in team.project.call("routes", "send", "now", expect=2).err


@pytest.mark.slow
def test_a_digest_that_is_refused_waits_and_is_not_made_twice(team, at):
    team.start(team.slack(**DAILY, retry_seconds=600))
    team.run(blog=post("1"))
    team.site.answer("/to-chat", 503)
    assert "503" in team.project.call("routes", "send", "chat", expect=1).err
    team.site.answer("/to-chat")
    team.site.visits.clear()
    at(4, 8)
    team.run(blog=post("2"))
    assert team.sent() == [[["1"]], [["2"]]]


@pytest.mark.slow
def test_a_digest_of_starred_items_has_one_that_was_starred_days_later(team, at):
    team.start(team.slack(query="is:starred -is:done", **DAILY))
    team.run(blog=[post("1"), post("2"), post("3")])
    ids = {item["title"]: item["id"] for item in team.project.call("inbox", "--json").json["items"]}
    for day, marks in ((4, [("star", "1")]), (5, [("star", "2"), ("star", "3"), ("done", "3")]), (6, [])):
        for mark, name in marks:
            team.project.call("mark", mark, ids[f"Post {name}"])
        at(day, 8)
        team.run()
    assert team.sent() == [[["1"]], [["2"]]]
    team.project.call("people", "add", "ada", "--role", "admin")
    assert "marks of me, who is not in the team; set its person" in team.project.call("routes", "send", "chat").err


@pytest.mark.slow
def test_people_get_a_digest_with_each_report_unless_it_is_empty(team):
    team.start(team.slack(events="report-published", query="folder:platform"), team.webhook(events="report-published"))
    team.run(blog=post("1"), nvd=post("2"))
    team.run()
    assert (team.sent(), len(team.messages("hook"))) == ([[["1"]]], 3)


@pytest.mark.slow
def test_a_route_that_had_reports_loses_nothing_when_it_gets_digests(team):
    team.start(team.webhook("chat", events="report-published"))
    team.run(blog=post("1"))
    lines = team.project.lines()
    report = max(number for number, line in enumerate(lines) if line.startswith(b'{"type":"report-published"'))
    team.project.files.log.write_bytes(b"\n".join(lines[:report]) + b"\n")
    team.project.settings(team.slack(events="report-published"))
    team.run()
    assert "Post 1" in team.messages()[-1]["text"]


@pytest.mark.slow
def test_a_route_that_is_given_a_schedule_waits_for_its_first_time(team, at):
    team.start(team.slack())
    at(9, 12)
    team.project.settings(team.slack(**DAILY))
    team.run(blog=post("1"))
    assert team.sent() == []


@pytest.mark.slow
def test_a_removed_route_keeps_what_it_had_collected(team, at):
    team.start(team.slack(**DAILY))
    team.run(blog=post("1"))
    team.project.settings("")
    assert "its next digest waits" in team.run(blog=post("while-away")).err
    team.project.settings(team.slack(**DAILY))
    at(4, 8)
    team.run(blog=post("2"))
    assert team.sent() == [[["2"], ["1"]]]


@pytest.mark.slow
def test_a_clock_that_was_ahead_does_not_silence_a_digest(team, at):
    team.start(team.slack(**DAILY))
    at(30, 9)
    team.run()
    at(4, 9)
    team.run(blog=post("1"))
    team.run(blog=post("2"))
    assert team.sent() == [[["1"]]]


@pytest.mark.slow
def test_a_program_gets_every_item_in_its_digest(team, at):
    team.start(team.webhook(**DAILY))
    for day, name in ((4, "vendor"), (5, "nvd")):
        at(day, 8)
        team.run(**{name: advisory(name)})
    assert team.sent("hook") == [[["vendor"]], [["nvd"]]]
    assert team.messages("hook")[0]["type"] == "digest-made"


@pytest.mark.slow
def test_serve_sends_a_digest_that_fell_due_while_nothing_ran_after_its_first_checks(any_team, later):
    team = any_team
    later(days=-2)
    team.start(team.slack(**DAILY))
    team.run(blog=post("1"))
    later(days=2)
    team.publish("news", post("2"))
    fleet = team.project.serve(roles=("worker", "consume classifier", "consume kfm", "consume delivery"))
    until(lambda: team.project.events("delivery-made"))
    team.project.stop(*fleet.values())
    assert team.sent() == [[["2"], ["1"]]]
    assert "not_covered" not in team.project.events("digest-made")[0]["coverage"]


@pytest.mark.slow
def test_a_digest_keeps_the_items_of_a_source_that_has_left_its_folder(team, at):
    team.start(
        team.slack(query="folder:advisories -is:done", **DAILY), team.slack("other", query="folder:platform", **DAILY)
    )
    team.run(nvd=post("removed"), vendor=post("moved"))
    team.project.call("routes", "send", "other")
    team.project.call("sources", "remove", "nvd")
    team.project.call("sources", "file", "vendor", "Platform")
    team.run(vendor=post("later"))
    at(4, 8)
    team.run()
    assert (sorted(team.sent()[0]), team.sent("other")) == ([["moved"], ["removed"]], [[["later"]]])


@pytest.mark.slow
def test_a_renamed_route_has_what_it_had_collected(team, at):
    team.start(team.slack("old", **DAILY))
    team.run(blog=post("1"))
    team.project.settings(team.slack(**DAILY))
    team.project.call("routes", "send", "chat")
    assert team.sent() == [[["1"]]]


@pytest.mark.slow
def test_routes_send_ends_the_wait_of_an_earlier_digest(team, at):
    team.start(team.slack(**DAILY, retry_seconds=600))
    team.run(blog=post("1"))
    team.site.answer("/to-chat", 503)
    team.project.call("routes", "send", "chat", expect=1)
    assert "503" in team.project.call("routes", "send", "chat", expect=1).err
    team.site.answer("/to-chat")
    team.site.visits.clear()
    assert "took 1 message that had been waiting" in team.project.call("routes", "send", "chat").out
    assert team.sent() == [[["1"]]]


@pytest.mark.slow
def test_a_digest_by_interest_records_its_order_and_reasons_without_quoting_an_item(team, at):
    team.start(team.slack(order="Interest", **DAILY))
    team.run(blog=post("liked", "Postgres vacuum explained"))
    at(4, 8)
    team.run(blog=post("pg", "Tuning Postgres for writes"), news=post("law", "A law of layout"))
    assert "None fits what is known of your interests" in str(team.messages()[0])

    liked = team.project.call("inbox", "vacuum", "--json").json["items"][0]["id"]
    team.project.call("mark", "star", liked)
    team.run(blog=post("pg2", "Postgres on small machines"), news=post("law2", "The law of proximity"))
    at(5, 8)
    team.run()
    assert team.sent()[1] == [["pg2"], ["law2"]]
    made = team.project.events("digest-made")[-1]
    assert made["reasons"] == [{"cause": made["stories"][0][0], "like": liked, "how": "starred"}]

    team.project.call("mark", "undo")
    show = ("routes", "show", team.project.events("delivery-made")[-1]["cause"])
    for text in (team.project.call(*show).out, str(team.messages()[1])):
        assert 'Like "Postgres vacuum explained", which you starred.' in text
    team.project.call("log", "erase", "--item", liked, "--yes")
    assert "vacuum" not in team.project.call(*show).out


def test_a_digest_of_new_items_shows_once_what_has_changed_in_one_since_it_came(team, at):
    team.start(team.slack("new", query="is:new", **DAILY), team.slack("all", **DAILY))
    team.run(blog=post("pricing", description="Pro costs $20 a month"))
    team.run(blog=post("pricing", description="Pro costs $35 a month"))
    at(4, 8)
    team.run()
    [new], [everything] = team.messages("new"), team.messages("all")
    assert "Edited since:\nPro costs [-$20-] {+$35+} a month" in new["text"]
    assert everything["text"].count("$35") == 1
