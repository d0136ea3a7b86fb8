"""The inbox by interest, in a browser and without one."""

from html import unescape

import pytest
from lxml import html
from playwright.sync_api import expect

from support.dashboard import ThreadedDashboard, texts
from support.project import source
from support.site import post

TITLES = ["Postgres vacuum explained", "Tuning Postgres for writes", "Kerning tables", "Sourdough", "Better kerning"]


@pytest.fixture
def ada(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", *reversed([post(f"p{day}", title, day) for day, title in enumerate(TITLES, 2)]), post("0"))
    inline.run()
    liked = inline.call("inbox", "--json").json["items"][-1]["id"]
    with ThreadedDashboard(inline) as web:
        visit = web.sign_in("ada", "viewer")
        visit.post("/mark", {"do": f"mark=star&id={liked}"})
        yield visit


def test_the_choice_is_kept_and_pages_turn_both_ways_in_one_order(ada, monkeypatch):
    def link(page, selector):
        return "/" + unescape(html.fromstring(page).cssselect(selector)[0].get("href")).lstrip("/")

    monkeypatch.setattr("watchline.web.inbox.PAGE", 2)
    assert texts(ada.text("/"), "h3 a") == ["Better kerning", "Sourdough"]
    ada.post("/order", {"order": "interest"})
    first = ada.text("/")
    assert texts(first, "h3 a, .reason") == [TITLES[1], f'Like "{TITLES[0]}", which you starred', "Better kerning"]

    opened = html.fromstring(first).cssselect(".items [name=id]")[1].get("value")
    assert f"/items/{opened}?" in link(ada.text(link(first, "h3 a")), "[data-key=j]")
    ada.post("/mark", {"do": "mark=read&quietly=1", "id": opened})
    second = ada.text(link(first, "[rel=next]"))
    assert texts(second, "h3 a, .reason") == ["Sourdough", "Kerning tables"]
    assert texts(ada.text(link(second, "[rel=prev]")), "h3 a")[0] == TITLES[1]
    assert 'Like "Better kerning", which you opened' in texts(ada.text("/"), ".reason")

    assert "no order" in ada.text("/?order=best", 400)
    assert texts(ada.text("/?order=newest"), "h3 a, .reason") == ["Sourdough", "Kerning tables"]
    ada.post("/mark", {"do": "mark=read&all=1", "order": link(first, "h3 a").partition("order=")[2]})
    assert texts(ada.text("/"), ".empty h2") == ["Nothing unread"]


@pytest.mark.slow
def test_no_row_moves_under_the_keys_until_the_page_is_loaded_again(ada, browser):
    page = ada.sign_in_page(browser.new_page())
    page.goto(ada.url)
    page.click(".order summary")
    page.click(".order [value=interest]")
    order = [TITLES[1], "Better kerning", "Sourdough", "Kerning tables", TITLES[0]]
    expect(page.locator("h3 a")).to_have_text(order)
    for key in "jjsj":
        page.keyboard.press(key)
    expect(page.locator(".current h3")).to_have_text("Sourdough")
    page.evaluate("refresh({always: true})")
    expect(page.locator("h3 a")).to_have_text(order)
    page.reload()
    assert "Kerning tables" in page.locator("h3 a").all_text_contents()[:2]
