"""Closing gaps from a feed's older pages, and reading its archive."""

import re
from datetime import timedelta
from itertools import accumulate

import pytest

from support.archives import STYLES, Blog
from support.project import source
from support.waiting import until
from watchline.events import times


@pytest.fixture
def overflowed(site, later):
    """Gives a blog that has published `count` posts since its baseline, which was its last 3 of 10, and their ids."""

    def make(project, *options, count=8, query="", **how):
        blog = Blog(site, **how)
        blog.publish(10, timedelta(days=1))
        project.watch(source("Blog", blog.url + query, "research", *options))
        project.run()
        assert blog.asked() == [1]
        later(hours=6)
        return blog, blog.publish(count)

    return make


def new(project):
    return [name for name, change in project.seen() if change != "baseline"]


def coverage(project):
    [row] = project.call("coverage", "--json").json
    return row["covered"], {span["state"]: span for span in row["spans"]}


def is_a_gap_anywhere(project):
    status = project.call("status", "--json").json
    told = [status["gaps"], status["not_covered"], "gap" in project.report, not coverage(project)[0]]
    assert len(set(map(bool, told))) == 1, told
    return bool(told[0])


@pytest.mark.parametrize("style", STYLES)
def test_what_dropped_off_is_new_once_and_the_span_is_recovered(inline, overflowed, style):
    blog, missed = overflowed(inline, style=style)
    [would] = inline.run("--dry-run", "--json").json["checks"]
    assert (len(would["items"]), blog.asked(), new(inline)) == (8, [1, 2, 1, 3, 2, 4, 3], [])
    assert sorted(inline.surfaced()) == sorted(missed)
    assert inline.seen()[3:] == [(name, "new") for name in missed]
    assert blog.asked() == [1, 2, 1, 3, 2, 4, 3]
    assert "recovered" in coverage(inline)[1]
    assert not is_a_gap_anywhere(inline)
    assert not inline.events("coverage-gap")
    assert inline.events("source-checked")[-1]["pace"]["window"] == 3
    one_more = blog.publish(1, timedelta(minutes=-1))
    assert (inline.surfaced(), blog.asked()) == (one_more, [1])
    inline.call("replay", "--check")


@pytest.mark.slow
def test_a_fleet_under_serve_recovers_too(on_redis, site):
    blog = Blog(site, dated=False)
    blog.publish(10)
    on_redis.watch(source("Blog", blog.url))
    on_redis.run()
    missed = blog.publish(8)
    fleet = on_redis.serve()
    until(lambda: len(on_redis.events("item-classified")) >= 8)
    on_redis.stop(*fleet.values())
    assert (new(on_redis), on_redis.events("coverage-gap")) == (missed, [])


@pytest.mark.parametrize(
    ("trouble", "found", "why"),
    [
        ({"broken": {3: {"status": 500}}}, 6, "page 3 could not be read (HTTP 500"),
        ({"broken": {3: {"body": b"<rss><channel><item>"}}}, 6, "cut off"),
        ({"kept": 7}, 7, "it has no older page"),
        ({"link": lambda number: "?page=2"}, 6, "page 2 only leads back"),
        ({"settings": "[limits]\npages = 1"}, 6, "raise limits.pages"),
    ],
)
def test_when_pages_fail_or_run_out_the_finds_are_kept_and_the_gap_is_narrowed(inline, overflowed, trouble, found, why):
    blog, missed = overflowed(inline)
    vars(blog).update(trouble)
    inline.settings(trouble.get("settings", ""))
    inline.run()
    assert new(inline) == missed[-found:]
    _, spans = coverage(inline)
    assert spans["gap"]["to"][:19] == spans["recovered"]["from"][:19] == blog.dates[3 - found].isoformat()[:19]
    assert why in spans["gap"]["reason"]
    assert why in inline.notes[0]
    assert is_a_gap_anywhere(inline)
    assert inline.surfaced() == []


def test_a_later_reading_of_the_archive_closes_the_gap(inline, overflowed):
    blog, missed = overflowed(inline)
    blog.broken[3] = {"status": 503}
    inline.run()
    blog.broken.clear()
    [step] = re.findall("`watchline run (--since .* --source blog)`", inline.call("sources", "show", "blog").out)
    assert set(inline.surfaced(*step.split())) >= set(missed)
    assert not is_a_gap_anywhere(inline)
    assert "gap" not in coverage(inline)[1]


def test_an_archive_closes_no_gap_that_its_dates_do_not_cover(inline, overflowed, site, later):
    blog, _ = overflowed(inline, dated=False)
    blog.broken[3] = {"status": 503}
    inline.run("--since", "2020-01-01")
    assert is_a_gap_anywhere(inline)
    assert "its entries have no dates" in inline.report

    days = Blog(site, path="/days")
    days.publish(4, timedelta(days=5))
    inline.watch(source("Days", days.url))
    inline.run()
    today = times.now().replace(hour=0, minute=0, second=0, microsecond=0)
    later(days=2)
    days.dates += [today] * 4 + [today + timedelta(days=1)] * 3
    days.broken[2] = {"status": 503}
    inline.run()
    days.broken.clear()
    for since, is_covered in ((today.date(), False), ("2020-01-01", True)):
        inline.run("--since", since)
        assert inline.call("coverage", "days", "--json").json[0]["covered"] == is_covered


@pytest.mark.parametrize(
    ("pages", "found", "is_gap"),
    [
        pytest.param([[14, 13, "9 edited"], [12, 11, 10], [8, 7, 6]], range(10, 18), False, id="moved up by an edit"),
        pytest.param([[14, 13, 12, 11, 10, 9, 8, 6, 5, 4, 7]], range(10, 18), False, id="known among older ones"),
        pytest.param([[14, 13, 4, 3, 2, 1], None], range(13, 18), True, id="backdated, then a failure"),
    ],
)
def test_an_entry_out_of_order_does_not_say_where_the_gap_ends(inline, overflowed, pages, found, is_gap):
    blog, _ = overflowed(inline)
    for number, page in enumerate(pages, 2):
        body = page and blog.document([9 if one == "9 edited" else one for one in page], f"?page={number + 1}")
        body = body.replace(b"About 9.", b"Edited.") if page and "9 edited" in page else body
        blog.broken[number] = {"status": 200, "body": body} if page else {"status": 500}
    inline.run()
    assert (new(inline), is_a_gap_anywhere(inline)) == (list(map(str, found)), is_gap)


@pytest.mark.parametrize(
    ("deleted", "why"),
    [
        pytest.param({2: 16}, "", id="from the feed"),
        pytest.param({4: 13}, "", id="from an older page"),
        pytest.param({2: 17, 4: 16, 6: 15}, "page 1 kept changing", id="again and again"),
        pytest.param({2: 16, 3: None}, "page 1 could not be read again", id="and then a failure"),
    ],
)
def test_a_post_that_moves_onto_a_page_that_was_read_is_found_or_the_gap_stays(inline, overflowed, site, deleted, why):
    """`deleted` has the post that goes just before each of these requests."""
    blog, missed = overflowed(inline)
    posts, requests = list(range(17, -1, -1)), iter(range(1, 100))

    def answer(request):
        if (gone := deleted.get(next(requests), -1)) is None:
            return request.reply(500)
        posts[:] = [one for one in posts if one != gone]
        number = int(request.visit.query.get("page", 1))
        return request.reply(200, blog.document(posts[3 * number - 3 : 3 * number], f"?page={number + 1}"))

    site.handle("/feed", answer)
    inline.run()
    spans = coverage(inline)[1]
    if why:
        assert why in spans["gap"]["reason"]
        assert "recovered" not in spans
    else:
        assert (new(inline), "gap" in spans) == (missed, False)


@pytest.mark.parametrize(
    ("dated", "shown", "is_gap"),
    [(True, [9, 17, 16, 15, 14], True), (False, [9, 17, 16, 15, 14], True), (True, [9, 10, 11, 12, 13], False)],
    ids=["pinned", "pinned and undated", "oldest first"],
)
def test_the_newest_known_post_hides_no_gap_by_being_pinned(inline, overflowed, dated, shown, is_gap):
    blog, _ = overflowed(inline, size=5, dated=dated)
    blog.broken[1] = {"status": 200, "body": blog.document(shown, "")}
    inline.run()
    assert bool(inline.events("coverage-gap")) == is_gap


@pytest.mark.parametrize("style", ["wordpress", "next"])
def test_a_server_that_repeats_page_one_has_recovered_nothing(inline, overflowed, site, style):
    blog, missed = overflowed(inline, style=style)
    pages = iter(range(2, 100))
    site.handle("/feed", lambda request: request.reply(200, blog.document([17, 16, 15], f"?page={next(pages)}")))
    inline.run()
    assert (new(inline), blog.asked()) == (missed[-3:], [1, 2])
    assert set(coverage(inline)[1]) == {"gap", "unchecked"}


def test_a_retry_after_on_an_older_page_holds_the_host(inline, overflowed):
    blog, missed = overflowed(inline)
    blog.broken[2] = {"status": 429, "retry_after": 600}
    inline.run()
    inline.run(expect=1)
    assert (new(inline), blog.asked()) == (missed[-3:], [1, 2])


def test_promise_8_a_paging_link_is_followed_only_as_far_as_its_source_allows(inline, overflowed, site, new_site):
    other = new_site()
    blog, _ = overflowed(inline)
    before = inline.files.log.read_bytes()
    site.pages["/older"] = other.pages["/feed"] = blog.answer
    for option, link, paths, note in [
        ("tier: 1", "/older", ["/feed"], '"backfill: host" allows'),
        ("backfill: host", "/older", ["/feed", "/older", "/feed", *["/older"] * 4], ""),
        ("backfill: host", other.url("/feed"), ["/feed"], "on another host"),
        ("backfill: off", "/feed", ["/feed"], "backfill: off"),
    ]:
        inline.files.log.write_bytes(before)
        inline.watch(source("Blog", blog.url, "research", option))
        blog.link, site.visits = f"{link}?page={{}}".format, []
        inline.run()
        assert (site.paths(), other.visits, bool(inline.notes)) == (paths, [], bool(note))
        assert note in inline.report
        assert ("Once you give it `backfill: host`" in inline.call("sources", "show", "blog").out) == ("allows" in note)


def test_a_private_feed_is_paged_with_its_secrets_and_content_names_none(project, overflowed, site, monkeypatch):
    monkeypatch.setenv("TOKEN", "tok3n-of-the-feed")
    monkeypatch.setenv("OTHER", "another-secret")
    blog, missed = overflowed(project, "auth-header: X-Key: ${TOKEN}", query="?token=${TOKEN}")
    blog.link = lambda number: f"{blog.url}?{'token=tok3n-of-the-feed&' * (number % 2)}page={number}&x=${{OTHER}}"
    project.run()
    assert new(project) == missed
    assert {(one.query["token"], one.headers["x-key"]) for one in site.visits} == {("tok3n-of-the-feed",) * 2}
    assert site.visits[-1].query["x"] == "${OTHER}"
    assert b"tok3n" not in project.everything_written()


@pytest.mark.parametrize("fails", [False, True], ids=["recovered", "narrowed"])
def test_a_crash_at_any_line_loses_and_doubles_nothing(inline, overflowed, fails):
    blog, missed = overflowed(inline, count=7)
    blog.dates[-2] = blog.dates[0]  # Backdated, so it is the oldest by date though it is on the first page.
    blog.size, blog.broken = 5, {3: {"status": 500}} if fails else {}
    missed += blog.publish(5 * fails, timedelta(minutes=-5))
    start = inline.files.log.stat().st_size
    inline.run()
    whole, expected = inline.files.log.read_bytes(), (sorted(missed[-10:]), int(fails))
    lines = whole[start : whole.index(b'{"type":"source-checked"', start)].splitlines(keepends=True)
    for cut in accumulate(map(len, lines), initial=start):
        inline.files.log.write_bytes(whole[:cut])
        inline.run()
        assert (sorted(new(inline)), len(inline.events("coverage-gap"))) == expected, cut
        assert coverage(inline)[0] != fails


def test_since_reads_the_archive_once_and_says_when_it_cannot(inline, site):
    blog = Blog(site)
    blog.publish(6, timedelta(days=30))
    wanted = blog.publish(10, timedelta(days=2))
    since = (blog.dates[6] - timedelta(days=1)).date()
    inline.watch(source("Blog", blog.url))
    blog.broken[3] = {"status": 500}
    assert sorted(inline.surfaced("--since", since)) == sorted(wanted[-6:])
    assert "did not reach back" in inline.notes[0]
    blog.broken.clear()
    blog.asked()
    assert sorted(inline.surfaced("--since", since)) == sorted(wanted[:4])
    assert (blog.asked(), inline.notes) == ([1, 2, 1, 3, 2, 4, 3, 5, 4], [])
    assert {change for _, change in inline.seen()} == {"backlog"}
    assert inline.surfaced("--since", since) == inline.surfaced() == []
