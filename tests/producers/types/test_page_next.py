"""A page's link to its older items."""

import pytest

from support.services.page import ListPage, html
from watchline.producers.types.page.tree import parse_page, select


@pytest.fixture
def publish(bench):
    """Serves the posts from this number down, three to a page, and watches them with these keys."""

    def serve(newest, row='<li><a href="/posts/{0}">Post {0}</a> <time datetime="2026-07-{0:02}"></time>', **keys):
        for page, top in enumerate(range(newest, 0, -3), 1):
            rows = "".join(row.format(number, newest) for number in range(top, max(0, top - 3), -1))
            older = f'<p class=older><a href="/news">1</a><a href="/news/page/{page + 1}">Older</a>' * (top > 3)
            bench.site.serve("/news" if page == 1 else f"/news/page/{page}", html(f"<ul>{rows}</ul>{older}").encode())
        bench.watch(service, **{"items": "li", "next": ".older", **keys})
        bench.site.visits.clear()

    service = ListPage(bench)
    return serve


def titles(bench, change):
    return [one["title"] for one in bench.project.events("item-seen", change=change)]


def test_a_gap_is_closed_through_it_and_since_reads_the_archive(bench, publish):
    project = bench.project
    publish(9)
    project.run()
    assert bench.site.paths() == ["/news"]
    bench.wait(3600)
    publish(16)
    project.run()
    assert set(bench.site.paths()) == {"/news", "/news/page/2", "/news/page/3", "/news/page/4"}
    assert titles(bench, "new") == [f"Post {number}" for number in range(10, 17)]
    [row] = project.call("coverage", "--json").json
    assert (row["covered"], "recovered" in {span["state"] for span in row["spans"]}) == (True, True)
    project.run("--since", "2026-07-03T12:00:00Z")
    assert sorted(titles(bench, "backlog")) == sorted(f"Post {number}" for number in range(4, 17))


def test_a_selector_by_words_works_each_time_that_it_is_used():
    for _ in range(50):
        root, _ = parse_page(html("<a>Neuer</a><a>ÄLTERE Maße</a>"))
        assert len(select(root, 'a:contains("ältere Maße")')) == 1


def test_rows_with_an_ignored_part_in_their_title_end_the_paging(bench, publish):
    for newest in (9, 10, 14):
        bench.wait(3600)
        publish(newest, "<li>Post {0}, {1} days old", ignore=r"/\d+ days/")
        bench.project.run()
    assert [title.partition(",")[0] for title in titles(bench, "new")] == [f"Post {one}" for one in range(10, 15)]
    assert (max(bench.site.paths()), bench.project.events("coverage-gap")) == ("/news/page/3", [])


@pytest.mark.parametrize(("link", "why"), [(".gone", "matches no link"), ("li a", "another host")])
def test_a_link_that_is_missing_or_leads_away_leaves_the_gap_and_says_why(link, why, bench, publish):
    for newest in (3, 9):
        bench.wait(3600)
        publish(newest, '<li><a href="https://blog.example/{0}">Post {0}</a>', next=link)
        bench.project.run(expect=None)
    [gap] = bench.project.events("coverage-gap")
    assert (why in gap["reason"], bench.site.paths()) == (True, ["/news"])
