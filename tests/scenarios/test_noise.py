"""What is held back as noise, from the publisher to the reader."""

import pytest

from support.dashboard import Dashboard
from support.project import source
from support.site import post
from support.waiting import until


@pytest.fixture
def page(project, site):
    """Shows a text on a watched page, runs, and says whether that was told."""
    project.settings(f'[[watch]]\nid = "shop"\ntype = "page"\nurl = "{site.url("/")}"\ntext = "main"\n')

    def show(text):
        site.serve("/", f"<html><body><main>{text}</main></body></html>".encode(), content_type="text/html")
        return bool(project.surfaced())

    return show


def versions(project, query):
    [item] = project.call("explain", query, "--json").json["items"]
    return [(version["change"], version["summary"]) for version in item["versions"]]


def test_a_price_that_settles_is_told_though_the_page_says_not_modified(project, page):
    prices = (50, 45, 40, 35, 35, 35, 35, 9, 9)
    told = [number for number, price in enumerate(prices) if page(f"Kettle {price} EUR")]
    assert told == [1, 2, 4, 7]
    labels = zip(("baseline", "edited", "edited", "damped", "edited", "edited"), (50, 45, 40, 35, 35, 9), strict=True)
    assert versions(project, "text") == [(label, f"Kettle {price} EUR") for label, price in labels]
    assert project.call("explain", "text").out.count("Kettle [-40-]{+35+} EUR") == 2
    project.call("log", "verify")
    project.call("replay", "--check")


def test_a_change_beside_a_count_is_told_at_that_run(project, page):
    texts = [f"Pro costs ${20 if n < 6 else 35} a month. {101 + n} people are online." for n in range(8)]
    assert [page(text) for text in texts] == [False, True, True, False, False, False, True, False]
    assert [text for _, text in versions(project, "text")] == texts


def test_a_damped_version_of_a_long_text_is_stored_as_a_difference(project, page):
    article = " ".join(f"Sentence {word}." for word in range(2000))
    for minute in range(4):
        page(f"{article} Updated 12:0{minute}")
    assert len(next(line for line in project.lines() if b'"items-damped"' in line)) < 600
    assert versions(project, "text")[-1] == ("damped", f"{article} Updated 12:03")


def counted(project, site, points, title="Post 1"):
    site.feed("/a", post("1", title, description=f"<p>Points: {points}</p><p>{points // 3} comments</p>"), post("0"))
    return project.surfaced()


def test_an_aggregators_counters_never_alert_and_its_edits_do(project, site):
    project.watch(source("A", site.url("/a")))
    assert [counted(project, site, points) for points in (41, 42, 60, 60, 60, 99)] == [[]] * 6
    assert counted(project, site, 120, "A better title") == ["1"]
    assert [change for change, _ in versions(project, "1")] == ["baseline", *["damped"] * 3, "edited"]


@pytest.mark.slow
def test_what_is_damped_is_counted_where_people_read_and_is_one_step_away(inline, site):
    inline.watch(source("A", site.url("/a")), source("B", site.feed("/b", post("9"))))
    for points in (41, 42, 60):
        counted(inline, site, points)
    report = inline.call("report", "--json").json
    assert (report["damped"], "0 skipped. 1 damped." in report["summary"]) == (1, True)
    command = f"watchline damped --report {report['id']}"
    assert f"**Damped:** 1 change held back as noise: 1 in a (see `{command}`)." in inline.report
    listed = inline.call(*command.split()[1:]).out
    assert ("[-42 14-]{+60 20+}" in listed, "41" in listed.split("UTC")[1]) == (True, False)
    assert [inline.call("damped", name, "--json").json["total"] for name in "ab"] == [2, 0]
    assert len(inline.call("damped", "-n", "1", "--json").json["changes"]) == 1
    assert "no report" in inline.call("damped", "--report", "77", expect=2).err
    assert [inline.call("inbox", "--source", name, "--json").json["coverage"]["damped"] for name in "ab"] == [2, 0]
    dashboard = Dashboard(inline)
    assert '<a href="/damped">2 changes that looked like noise' in dashboard.text("/")
    assert f'href="/damped?report={report["id"]}"' in dashboard.text(f"/reports/{report['id']}")
    assert "<del>42 14</del> <ins>60 20</ins>" in dashboard.text(f"/damped?report={report['id']}&source=a")


def test_a_damped_value_is_told_when_its_item_leaves_the_feed(project, site):
    project.watch(source("A", site.url("/a")))
    for left in (9, 8, 7, 6):
        site.feed("/a", post("1", description=f"Seats left: {left}"), post("0"))
        project.run()
    site.feed("/a", post("0"))
    assert (project.surfaced(), project.surfaced()) == (["1"], [])
    assert versions(project, "1")[-1] == ("edited", "Seats left: 6")


@pytest.mark.slow
def test_serve_tells_a_value_that_settles(inline, site):
    prices = iter((50, 45, 40, 35))
    site.handle("/", lambda request: request.reply(200, b"<main>Kettle %d EUR</main></body>" % next(prices, 35)))
    inline.settings(f'[[watch]]\nid = "shop"\ntype = "page"\nurl = "{site.url("/")}"\ntext = "main"\n')
    inline.serve("--interval", "50ms", "--schedule", "never")
    until(lambda: inline.events("item-seen", summary="Kettle 35 EUR", change="edited"))
    assert len(inline.events("items-damped")) == 1


def test_a_release_that_left_and_returns_with_a_later_date_is_told_once(project, site, later):
    def show(*posts):
        site.feed("/a", *posts, post("0"))
        return project.surfaced()

    project.watch(source("A", site.url("/a")))
    assert [show(post("v2")), show(), show(post("v2")), show(post("v2", pubDate=later(hours=1))), show()] == [[]] * 5
    again = post("v2", pubDate=later(hours=1))
    assert [show(again), show(again), show(), show(again)] == [["v2"], [], [], []]
    assert "published" in project.call("explain", "v2", "--json").json["items"][0]["versions"][-1]["diff"]


def test_a_feed_that_dates_everything_now_repeats_nothing_after_a_hiccup(inline, site, later):
    now = later()  # Before the source is added: a post dated between that and its first check is news.
    inline.watch(source("A", site.url("/a")))
    for names in ("ab", "ab", "", "ab", "a", "ab"):
        site.feed("/a", *(post(name, pubDate=now) for name in names))
        assert inline.surfaced() == []
        now = later(hours=1)


def test_releases_that_return_together_are_told(inline, site, later):
    inline.watch(source("A", site.url("/a")))
    for posts in ([post("a"), post("c")], [post("b")]):
        site.feed("/a", *posts)
        inline.run()
    site.feed("/a", *(post(name, pubDate=later(hours=1)) for name in "ac"))
    assert sorted(inline.surfaced()) == ["a", "c"]
