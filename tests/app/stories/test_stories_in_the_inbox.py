import re

import pytest

from support.routing import Team, advisory
from support.stories import ADVISORY, FOLLOW_UP, POINTER, Feeds, advisory_week
from watchline.app.application import Watchline
from watchline.app.inbox.service import Inbox
from watchline.app.inbox.status import set_status
from watchline.app.people.roles import ME


@pytest.fixture
def feeds(inline):
    return advisory_week(inline)


def rows(text):
    return re.findall(r"(?m)^ ?\d+  (.*)", text)


def test_a_story_is_one_row_and_a_mark_takes_all_of_it(inline, feeds):
    items, listed = feeds.items(), inline.call("inbox").out
    assert feeds.stories() == [sorted([ADVISORY, POINTER, FOLLOW_UP]), ["Cooking"], ["Gardening"]]
    assert (items[POINTER]["story"], items["Cooking"]["story"]) == (items[ADVISORY]["id"], items["Cooking"]["id"])
    assert rows(listed) == ["Cooking", ADVISORY, "Gardening"]
    assert all(part in listed for part in ("nvd, forum · ", f"forum: {POINTER}", "5 unread items, in 3 stories."))

    pages, more = [], ["-n", "1"]
    while more:
        pages += rows(out := inline.call("inbox", "-n", 1, *more).out)
        more = (found := re.search(r"--before \d+", out)) and found[0].split()
    assert pages == rows(listed)

    inline.call("mark", "read", items[ADVISORY]["id"], "--alone")
    others = re.findall(r"\+ (\d+)  (.*)", inline.call("inbox").out)
    assert others == [
        (str(items[FOLLOW_UP]["id"]), f"nvd: {FOLLOW_UP}"),
        (str(items[ADVISORY]["id"]), f"nvd: {ADVISORY} · read"),
    ]
    inline.call("mark", "undo")

    inline.call("mark", "read", items[FOLLOW_UP]["id"], "--alone")
    assert inline.call("mark", "done", items[POINTER]["id"]).out == "Marked 3 items done.\n"
    assert feeds.stories() == [["Cooking"], ["Gardening"]]
    inline.call("mark", "undo")
    assert set(feeds.items()) == {ADVISORY, POINTER, "Cooking", "Gardening"}

    inline.call("mark", "read", items[ADVISORY]["id"])
    feeds.publish("blog", "Our take on CVE-2031-4242")
    feeds.run()
    assert rows(inline.call("inbox").out) == ["Our take on CVE-2031-4242", "Cooking", "Gardening"]


def test_a_person_splits_and_merges(inline, feeds):
    ids = {title: one["id"] for title, one in feeds.items().items()}
    inline.call("mark", "star", ids["Cooking"])
    assert inline.call("mark", "split", ids[ADVISORY]).out == f"Took item {ids[ADVISORY]} out of its story.\n"
    assert inline.call("mark", "split", ids[ADVISORY], "--json").json["changed"] == 0
    assert "use `watchline mark merge ID ID`" in inline.call("mark", "undo", expect=None).err
    inline.call("mark", "merge", ids["Cooking"], ids["Gardening"])
    assert feeds.stories() == sorted([sorted([POINTER, FOLLOW_UP]), [ADVISORY], ["Cooking", "Gardening"]])
    assert "two or more different" in inline.call("mark", "merge", ids["Cooking"], ids["Cooking"], expect=None).err
    assert "there is no item 9999" in inline.call("mark", "merge", ids["Cooking"], 9999, expect=None).err
    assert [one["person"] for kind in ("story-split", "stories-merged") for one in inline.events(kind)] == ["me"] * 2
    inline.call("replay", "--check")


def test_a_feed_reader_app_marks_one_item_at_a_time(inline, feeds):
    with Watchline.open(inline.root) as app:
        set_status(Inbox(app, ME), [feeds.items()[ADVISORY]["id"]], unread=False)
    assert set(feeds.items()) == {POINTER, FOLLOW_UP, "Cooking", "Gardening"}


def test_an_item_that_was_held_back_shows_under_its_story_and_in_explain(inline, site):
    team = Team(inline, site)
    team.start(team.slack())
    team.run(nvd=advisory("n1"))
    team.run(vendor=advisory("v1"))
    assert re.search(r"\+ \d+  vendor: CVE.* · held back from chat", inline.call("inbox").out)
    explained = inline.call("explain", "v1").out
    assert re.search(r"Story \d+ has 2 items:", explained)
    assert re.search(r"It is about CVE-2026-4242, as item \d+ is.\n +Its alert was held back from chat.", explained)


@pytest.mark.slow
def test_each_member_is_shown_with_what_is_true_of_its_own_latest_version(inline, site):
    team = Team(inline, site)
    team.start(team.slack())

    def publish(name, price):
        team.run(**{name: advisory(f"{name}-1", f"CVE-2026-4242 at {name}", description=f"The fix costs {price}")})

    def members():
        [item] = inline.call("explain", "vendor-1", "--json").json["items"]
        return {one["source"]: one for one in item["story"]["members"]}

    for name in ("nvd", "vendor", "distro"):
        publish(name, "$20")
    publish("vendor", "$35")
    listed = inline.call("inbox").out
    assert re.search(r"vendor: CVE-2026-4242 at vendor · edited\n +The fix costs \[-\$20-\] ?\{\+\$35\+\}", listed)

    publish("nvd", "$35")
    assert team.sent() == ["nvd-1", "vendor-1"]
    assert [(name, one["heading"], one["change"], one["held_back_in_words"]) for name, one in members().items()] == [
        ("nvd", "CVE-2026-4242 at nvd", "edited", "Its latest edit was held back from chat."),
        ("vendor", "CVE-2026-4242 at vendor", "edited", "Its first alert was held back from chat."),
        ("distro", "CVE-2026-4242 at distro", "new", "Its alert was held back from chat."),
    ]
    listed = inline.call("inbox").out
    assert rows(listed) == ["CVE-2026-4242 at nvd"]
    assert "edited · edit held back from chat" in listed

    first = members()["nvd"]["id"]
    inline.call("mark", "split", first)
    assert members()["vendor"]["reason"] == f"It joined by way of item {first}, which has since left this story."


def test_a_row_does_not_repeat_its_class_as_a_label(project):
    project.write(
        "rules.toml",
        'classes = ["security"]\nkinds.research = "security"\n[[rule]]\ntitle = "CVE"\nlabels = ["security"]',
    )
    project.settings('rules = "rules.toml"')
    feeds = Feeds(project, ["nvd"])
    feeds.publish("nvd", ADVISORY)
    feeds.run()
    assert feeds.items()[ADVISORY]["labels"] == ["security"]
    assert project.call("inbox").out.count("security") == 1
