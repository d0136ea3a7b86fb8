"""The inbox's pages, as a visitor reads them."""

from datetime import timedelta

import pytest
from lxml import html

from support.dashboard import Dashboard, ThreadedDashboard, texts
from support.project import source
from support.site import post
from watchline.events import times


@pytest.mark.slow
def test_the_inbox_has_its_counts_and_says_when_it_may_not_be_all(full):
    page = full.text("/")
    counts = {text.rstrip("0123456789"): text[-1] for text in texts(page, "#places a:has(.count)")}
    assert counts.items() >= {"Inbox": "8", "spec-change": "3", "skipped": "1", "Usability Lab": "4"}.items()
    assert "2 of 5 sources are not covered" in (line := texts(page, ".coverage")[0])
    assert "Usability Lab (possible gap), Field Notes (failing)" in line
    assert ("Webinar" in page, texts(page, ".left-out")) == (False, ["Skipped: 1 item that the rules leave out"])
    assert texts(full.text("/?class=skip"), "h3 a") == ["Webinar: join us"]
    assert texts(full.text("/?source=open-standards"), ".coverage")[0].startswith("Covered until")


def test_dates_narrow_it_by_when_an_item_was_recorded(full):
    def titles(**days_ago):
        bounds = "&".join(
            f"{name}={times.stamp(times.now() - timedelta(days=days))}" for name, days in days_ago.items()
        )
        return texts(full.text(f"/?view=open&{bounds}"), "h3 a")

    assert titles(since=4, until=3) == ["Introducing a new Dialog"]
    assert titles(until=4) == []
    assert titles(since=-1) == []


def test_the_span_of_time_means_the_same_with_words(full):
    since = times.stamp(times.now() - timedelta(days=4))
    assert texts(full.text("/?q=focus"), "h3") == ["Focus order", "Introducing a new Dialog"]
    assert texts(full.text(f"/?q=focus&since={since}"), "h3") == ["Introducing a new Dialog"]
    assert texts(full.text("/?q=focus&until=2020-01-01"), "h3") == []


def test_a_search_result_is_starred_where_it_stands(inline, site):
    def press(page):
        fields = dict((root := html.fromstring(page)).get_element_by_id("marks").fields)
        answer = ada.post("/mark", fields | {"do": root.cssselect(".items .star")[0].get("value")})
        return ada.text(answer.headers["location"])

    inline.watch(source("A", site.feed("/a", post("0", "Zebra"), post("1"))))
    inline.run()
    site.feed("/a", post("0", "Zebra crossings"), post("1"))
    inline.run()
    with ThreadedDashboard(inline) as web:
        assert texts(web.text("/?q=zebra"), "h3, .items .star") == ["Zebra crossings"]
        ada = web.sign_in("ada", "viewer")
        page = press(ada.text("/?q=zebra"))
        assert texts(page, "h1, .items .star, .toast button") == ["Search", "Unstar", "Undo"]
        assert texts(ada.text("/?view=starred"), "h3 a") == ["Zebra crossings"]
        assert texts(press(page), ".items .star") == ["Star"]


def test_a_mistake_in_the_filters_is_shown_beside_them(full):
    page = full.text("/?since=2026-02-01&until=2026-01-01&q=focus", 400)
    assert "swap them" in texts(page, "[role=alert]")[0]
    assert all(f'value="{typed}"' in page for typed in ("2026-02-01", "2026-01-01", "focus"))


@pytest.mark.slow
def test_pages_turn_both_ways_and_forms_mark_what_was_seen(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    ada = Dashboard(inline).sign_in("ada")
    assert texts(ada.text("/"), "main h2, h3")[::2] == ["Nothing unread", "Post 0"]
    site.feed("/a", *(post(str(number)) for number in range(120, -1, -1)))
    inline.run()

    def turned(page, way):
        return ada.text("/" + html.fromstring(page).cssselect(f"a[rel={way}]")[0].get("href"))

    first = ada.text("/")
    third = turned(second := turned(first, "next"), "next")
    assert texts(third, ".pager .soft") == ["101 to 120 of 120"]
    assert [texts(turned(page, "prev"), "h3") for page in (third, second)] == [texts(second, "h3"), texts(first, "h3")]

    fields = dict(html.fromstring(first).get_element_by_id("marks").fields) | {"id": []}
    site.feed("/a", post("late", day=9), post("0"))
    inline.run()
    assert texts(turned(second, "prev"), "h3")[0] == "Post late"
    back = ada.post("/mark", fields | {"do": "mark=read&all=1", "back": "//elsewhere.example/"}).headers["location"]
    assert back.startswith("/?did=")
    page = ada.text(back)
    assert (texts(page, "h3"), texts(page, ".toast span")) == (["Post late"], ["Marked 120 items read."])
    assert "no item is ticked" in ada.post("/mark", fields | {"do": "mark=star"}, 400).text


@pytest.mark.slow
def test_it_says_when_an_item_has_no_text_and_when_a_source_is_not_watched(inline, site):
    inline.watch(source("A", site.feed("/a", post("0", description=""))), source("B", site.feed("/b", post("1"))))
    inline.run()
    ids = {item["source_id"]: item["id"] for item in inline.call("inbox", "--all", "--json").json["items"]}
    inline.call("sources", "remove", "a")
    pages = Dashboard(inline)
    assert ["gave no text" in pages.text(f"/items/{ids[name]}") for name in "ab"] == [True, False]
    assert "no longer watched" in texts(pages.text("/?source=a"), ".coverage")[0]
    assert "no longer watched" in inline.call("inbox", "--source", "a").out
