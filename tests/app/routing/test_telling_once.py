"""People are told a story once, and a burst in one message. Programs get every item."""

import pytest

from support.routing import FOLDERS, advisory
from support.site import post
from support.waiting import until
from watchline.app.routing import pacing
from watchline.consumers.delivery.routes import Route
from watchline.events.alerts import Alerts, ItemsRouted


def on_aggregator(points):
    article = "https://vendor.example/advisories/4242"
    text = f'<p>Article URL: <a href="{article}">{article}</a></p><p>Points: {points}</p><p># Comments: {points}</p>'
    return post("thread", "Libfoo has a heap overflow", link=article, description=text)


def test_an_advisory_from_four_sources_with_four_edits_of_a_point_count_is_one_message(any_team):
    team = any_team
    team.start(team.slack(), team.webhook(), team.slack("everything", once_per_story=False))
    team.run(vendor=advisory("vendor"))
    team.run(nvd=advisory("nvd", "CVE-2026-4242"), distro=advisory("distro", "libfoo: fix for CVE-2026-4242"))
    for points in (1, 17, 60, 214, 305):
        team.run(news=on_aggregator(points))
    assert team.sent() == ["vendor"]
    assert sorted(team.sent("hook")) == sorted(team.sent("everything")) == ["distro", "nvd", "thread", "vendor"]
    held, first = team.explained("distro")["chat"], team.project.call("explain", "vendor", "--json").json["items"][0]
    assert (held["state"], held["detail"]) == ("held", f"it was told the same story as item {first['id']}, from vendor")
    assert "chat: held" in team.project.call("explain", "distro").out
    assert len(team.project.call("inbox", "--json").json["items"]) == 4


@pytest.mark.slow
def test_duplicates_that_arrive_together_are_named_in_the_one_message(team):
    team.start(team.slack())
    team.run(vendor=advisory("vendor"), nvd=advisory("nvd"))
    [message] = team.messages()
    assert all(f"https://{name}.example/advisories/4242" in str(message) for name in ("vendor", "nvd"))


def test_similar_text_makes_a_story_but_holds_nothing_back(team):
    team.start(team.slack())
    team.run(blog=post("1", "Acme acquires Initech for four billion dollars"))
    team.run(news=post("2", "Acme acquires Initech for four billion dollars, say reports"))
    assert len({item["story"] for item in team.project.call("inbox", "--json").json["items"]}) == 1
    assert team.sent() == ["1", "2"]


@pytest.mark.slow
def test_a_duplicate_is_sent_to_a_route_that_did_not_get_the_first(team):
    team.start(team.slack(query="source:nvd"))
    team.run(vendor=advisory("vendor"))
    team.project.settings(team.slack(query="source:nvd") + team.slack("later"))
    team.run(nvd=advisory("nvd"))
    assert (team.sent(), team.sent("later")) == (["nvd"], ["nvd"])


@pytest.mark.slow
def test_a_message_that_was_refused_holds_nothing_back(team):
    team.start(team.slack())
    team.site.answer("/to-chat", 400)
    team.run(vendor=advisory("vendor"))
    team.site.answer("/to-chat")
    team.site.visits.clear()
    team.run(nvd=advisory("nvd"))
    assert team.sent() == ["nvd"]


@pytest.mark.slow
def test_a_tie_that_a_person_has_split_holds_nothing_back(team):
    team.start(team.slack())
    team.run(nvd=advisory("nvd"))
    team.run(vendor=advisory("vendor"))
    [second] = team.project.call("inbox", "--json", "source:vendor").json["items"]
    team.project.call("mark", "split", second["id"])
    team.run(news=on_aggregator(1))
    assert team.sent() == ["nvd", "thread"]


def test_an_edit_is_news_but_the_same_edit_of_a_copy_is_not(team):
    def page(name, price):
        return post(name, "Our prices", link="https://shop.example/prices", description=f"Pro costs {price} a month")

    team.start(team.slack())
    team.run(blog=page("one", "$20"), news=page("copy", "$20"))
    team.run(blog=page("one", "$35"))
    team.run(news=page("copy", "$35"))
    assert len(team.sent()) == 2
    assert "Pro costs [-$20-] {+$35+} a month" in team.messages()[1]["text"]
    team.run(news=page("copy", "nothing at all"))
    assert team.sent()[2:] == ["copy"]


@pytest.mark.slow
def test_an_item_that_is_reported_again_is_not_told_again(team):
    team.start(team.slack(), team.webhook(query="title:post"))
    team.run(blog=post("1"))
    team.project.run("--since", "2020-01-01", "--source", "blog")
    assert (sorted(team.sent()), sorted(team.sent("hook"))) == (["1", "blog-old"], ["1", "1", "blog-old"])


@pytest.mark.slow
def test_a_burst_of_200_is_one_summary_for_people_and_200_messages_for_a_program(team):
    team.start(team.slack(), team.webhook(query="post"), team.slack("few", query="title:7 OR title:8"))
    team.run(blog=[post(str(number)) for number in range(200)])
    [stories] = team.sent()
    assert sorted(int(guid) for story in stories for guid in story) == list(range(200))
    assert "200" in team.messages()[0]["text"]
    assert (len(team.sent("hook")), sorted(team.sent("few"))) == (200, ["7", "8"])
    position = team.project.events("delivery-made", route="chat")[0]["cause"]
    whole = team.project.call("routes", "show", position).out
    assert all(f"https://blog.example/{number}\n" in whole for number in range(200))
    assert team.explained("https://blog.example/150")["chat"]["state"] == "delivered"


@pytest.mark.slow
def test_serve_makes_one_summary_of_a_burst_from_several_sources(any_team):
    team = any_team
    team.start(team.slack())
    fleet = team.project.serve(roles=("worker", "consume classifier", "consume kfm", "consume delivery"))
    until(lambda: len(team.site.visits) > 2 * len(team.posts))
    for name in team.posts:
        team.publish(name, *(post(f"{name}-{number}") for number in range(40)))
    until(lambda: team.project.events("delivery-made"))
    team.project.stop(*fleet.values())
    [stories] = team.sent()
    assert sum(map(len, stories)) == 200


def test_a_trickle_that_goes_on_is_told_once_a_minute():
    route, paced, told = Route.model_validate({"name": "chat", "slack": "${URL}"}), pacing.Pacing(), []
    waiting = 0
    for second in range(600):
        waiting += second % 3 == 0
        paced.observe(second // 3, second)
        if waiting and paced.already_sent(route) is not None:
            paced.note([ItemsRouted(through=1, routes={"chat": Alerts(by_reason={"": (1,) * waiting})})])
            told.append((second, waiting))
            waiting = 0
    assert told[0] == (pacing.QUIET_SECONDS, 1)
    assert len(told) <= route.burst + 600 / pacing.BURST_SECONDS * 2
    assert waiting <= pacing.BURST_SECONDS / 3


def test_items_that_never_pause_are_told_all_the_same():
    route, paced = Route.model_validate({"name": "chat", "slack": "${URL}"}), pacing.Pacing()
    waits = []
    for second in range(pacing.LONGEST_WAIT_SECONDS + 1):
        paced.observe(second, second)
        waits.append(paced.already_sent(route) is None)
    assert waits == [True] * pacing.LONGEST_WAIT_SECONDS + [False]


@pytest.mark.slow
def test_a_duplicate_takes_the_place_of_an_alert_that_is_refused(team):
    team.start(team.slack())
    team.site.handle("/to-chat", lambda request: request.reply(200 if len(team.messages()) > 1 else 400))
    team.run(nvd=advisory("nvd"), vendor=advisory("vendor"), distro=advisory("distro"))
    team.run()
    states = sorted(
        team.explained(f"https://{name}.example/advisories/4242")["chat"]["state"] for name in FOLDERS["Advisories"]
    )
    assert (states, len(team.messages())) == (["delivered", "held", "parked"], 2)
    team.project.call("replay", "--check")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("field", "form", "messages"),
    [("title", "Heap overflow ({} points)", 1), ("description", "Score: {}", 1), ("description", "CVSS is {}.8", 2)],
)
def test_a_count_that_moves_in_a_copy_that_was_held_back_is_no_news(team, field, form, messages):
    team.start(team.slack())
    team.run(vendor=advisory("vendor"))
    for number in (3, 9):
        team.run(news=advisory("thread", link="https://vendor.example/advisories/4242") | {field: form.format(number)})
    assert len(team.sent()) == messages


@pytest.mark.slow
def test_an_item_that_a_summary_only_counted_holds_nothing_back(team):
    def flaw(name, number):
        return post(f"{name}-{number}", f"CVE-2026-60{number:02}: a flaw")

    team.start(team.slack())
    team.run(nvd=[flaw("nvd", number) for number in range(30)])
    named = [number for number in range(30) if f"CVE-2026-60{number:02}" in team.messages()[0]["text"]]
    counted = next(number for number in range(30) if number not in named)
    team.run(vendor=[flaw("vendor", named[0]), flaw("vendor", counted)])
    assert team.sent()[1:] == [f"vendor-{counted}"]


@pytest.mark.slow
def test_what_a_route_was_sent_before_it_was_the_routers_counts_as_told(team):
    team.start(team.webhook("chat"))
    team.run(vendor=advisory("vendor"))
    team.project.settings(team.slack())
    team.run(nvd=advisory("nvd"))
    assert team.sent() == ["vendor"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "states"), [(["--discard"], ["delivered", "discarded"]), ([], ["delivered", "held"])]
)
def test_a_duplicate_takes_the_place_of_an_alert_that_is_dropped_but_not_of_one_that_is_retried(
    team, later, options, states
):
    team.start(team.slack(retry_seconds=600))
    team.site.answer("/to-chat", 503)
    team.run(nvd=advisory("nvd"), vendor=advisory("vendor"))
    team.site.answer("/to-chat")
    team.project.call("streams", "retry", team.project.events("delivery-failed")[0]["cause"], *options)
    later(hours=1)
    team.run()
    found = (team.explained(f"https://{name}.example/advisories/4242")["chat"]["state"] for name in ("nvd", "vendor"))
    assert sorted(found) == states


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "first", "second", "is_told"),
    [
        ("download", "Firefox 133 is out", "Firefox 134 is out", True),
        ("download", "Foo 2.3.1 for Python 3.12", "Foo 2.3.2 for Python 3.12", True),
        ("docs/changelog", "OpenSSL 1.1.1v released", "OpenSSL 1.1.1w released", True),
        ("docs/changelog", "Python 3.14.0b4 released", "Python 3.14.0 released", True),
        ("download", "OpenSSH 9.8p1 released", "OpenSSH 9.8 has 12 fixes", False),
    ],
)
def test_a_second_release_on_one_page_is_not_held_back(team, page, first, second, is_told):
    team.start(team.slack())
    team.run(blog=post("1", first, link=f"https://foo.example/{page}"))
    team.run(news=post("2", second, link=f"https://foo.example/{page}"))
    assert team.sent() == ["1", "2"][: 1 + is_told]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("field", "before", "after", "is_told"),
    [
        ("title", "CVE-2026-1111: a flaw", "CVE-2026-4242: a flaw", True),
        ("description", "It is CVE-2026-1111.", "It is CVE-2026-4242.", True),
        ("title", "Libfoo 1.2 is out", "Libfoo 1.3 is out", True),
        ("title", "A flaw in libfoo", "CVE-2026-4242: a flaw in libfoo", False),
    ],
)
def test_an_item_that_an_untold_edit_gave_another_subject_holds_nothing_back(team, field, before, after, is_told):
    latest = advisory("vendor", "Our latest advisory")
    team.start(team.slack(query="is:new"), team.slack("all"))
    team.run(vendor=latest | {field: before})
    team.run(vendor=latest | {field: after})
    team.run(news=latest | {"guid": "copy", field: after})
    assert (team.sent(), team.sent("all")) == (["vendor", "copy"][: 1 + is_told], ["vendor", "vendor"])
