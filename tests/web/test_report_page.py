"""A report's page, the list of reports, and Atom."""

import feedparser
import pytest
from lxml import html

from support.dashboard import Dashboard, pages_from, texts
from watchline.app.application import Watchline
from watchline.events.report_events import ReportPublished


def link(page, words):
    return next(iter(html.fromstring(page).xpath("//main//a[normalize-space() = $words]/@href", words=words)), None)


@pytest.mark.slow
def test_a_report_counts_each_class_and_has_all_its_items_within_reach(troubled):
    report = troubled.project.call("report", "--json").json
    pages = list(pages_from(troubled, path := f"/reports/{report['id']}"))
    assert sorted(title for page in pages for title in texts(page, "h3")) == sorted(
        item["title"] or "Shipped the new tabs today" for item in report["items"]
    )
    assert texts(pages[0], "[aria-label=Classes] a") == ["Surfaced 62", "craft-tip 62", "skipped 1"]
    assert (len(pages), link(pages[1], "Previous")) == (2, "?")
    assert texts(troubled.text(f"{path}?class=skip"), "section h2, h3") == ["skipped 1 item", "Webinar: tabs"]
    assert "did you mean" in troubled.text(f"{path}?class=craft-top", 400)


def test_reports_lead_to_the_previous_and_the_next(troubled):
    paths = [None, *(f"/reports/{row['id']}" for row in troubled.project.call("report", "--list", "--json").json), None]
    for earlier, path, later in zip(paths, paths[1:], paths[2:], strict=False):
        page = troubled.text(path)
        assert (link(page, "Previous report"), link(page, "Next report")) == (earlier, later)


@pytest.mark.slow
def test_the_list_of_reports_is_paged_both_ways(inline):
    empty = {"sources": [], "classes": [], "notes": [], "surfaced": 0, "skipped": 0, "kfm_candidates": 0}
    ids = [f"2026-01-01-{number:04}" for number in range(1, 61)]
    with Watchline.open(inline.root) as app:
        app.record(*(ReportPublished(report_id=one, start=1, end=1, mode="normal", **empty) for one in ids))
    dashboard = Dashboard(inline)
    pages = list(pages_from(dashboard, "/reports"))
    listed = [texts(page, "h2 a") for page in pages]
    assert [one for page in listed for one in page] == ids[::-1]
    assert [texts(dashboard.text("/reports" + link(page, "Newer")), "h2 a") for page in pages[1:]] == listed[:-1]


def test_atom_calls_a_post_with_no_title_by_its_first_words(troubled):
    titles, path = [], "/feeds/craft-tip.atom"
    while path:
        feed = feedparser.parse(troubled.get(path.removeprefix(troubled.url)).content)
        titles += [entry.title for entry in feed.entries]
        path = next((one.href for one in feed.feed.links if one.rel == "next"), None)
    assert ("Shipped the new tabs today" in titles, "Untitled" in titles) == (True, False)


def test_a_diff_of_japanese_keeps_its_spacing_on_a_page(troubled):
    [item] = troubled.project.call("explain", "会議", "--json").json["items"]
    assert "今日は<del>東京</del><ins>大阪</ins>で会議があります。" in troubled.text(f"/items/{item['id']}")
