import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.dashboard import MARKUP, Dashboard

MAIN_PAGES = ["/", "/?q=focus", "/sources", "/reports", "/claims", "/streams", "/feeds", "/nowhere"]


@pytest.mark.slow
def test_a_visitor_searches_filters_and_opens_an_item_by_keyboard(full, browser):
    page = browser.new_page()
    page.goto(full.url)
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("focus")
    page.keyboard.press("Enter")
    expect(page.locator("h3")).to_have_text(["Focus order", "Introducing a new Dialog"])
    expect(page.locator("mark").first).to_have_text("Focus")

    page.get_by_title("Filter").click()
    page.get_by_label("Words").fill("")
    page.get_by_role("combobox", name="Class").select_option("spec-change")
    page.get_by_role("combobox", name="Source").fill("Open Standards")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("h3")).to_have_text(["New criterion for dragging movements", "Target size updated"])
    assert page.get_by_role("button", name=re.compile("Mark|Star|Done")).count() == 0

    for key in "jjo":
        page.keyboard.press(key)
    expect(page.locator(".changes del")).to_have_text(["should", "44"])
    expect(page.locator(".changes ins")).to_have_text(["must", "24"])
    expect(page.locator(".why")).to_contain_text("updated")
    page.get_by_role("heading", name="History").click()
    expect(page.locator(".history h3")).to_contain_text(["Version 2 of 2", "Version 1 of 2"])


@pytest.mark.slow
def test_a_title_full_of_markup_shows_as_text_and_nothing_comes_from_elsewhere(full, browser):
    page, requested, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    for path in ("/", "/?q=bold", "/claims"):
        page.goto(full.url + path)
        page.get_by_role("link", name=MARKUP).first.click()
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main b, main i, main script, a[href^=javascript]").count() == 0
    assert all(url.startswith(full.url) for url in requested)
    assert complaints == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
@pytest.mark.slow
def test_no_page_has_a_serious_violation_or_is_wider_than_the_screen(full, new_project, request, scheme, width):
    empty = new_project()
    urls = [dashboard.url + path for dashboard in (full, Dashboard(empty)) for path in MAIN_PAGES]
    for path, pattern in (
        ("/?class=spec-change", "items"),
        ("/sources", "sources"),
        ("/reports", "reports"),
        ("/claims", "claims"),
    ):
        urls += [full.url + found for found in re.findall(rf'href="(/{pattern}/[^"]+)"', full.text(path))[:2]]
    assert len(urls) == 23
    page = request.getfixturevalue("browser").new_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    for url in urls:
        page.goto(url)
        violations = Axe().run(page).response["violations"]
        assert [
            (one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] in ("serious", "critical")
        ] == [], url
        assert page.evaluate("document.documentElement.scrollWidth") <= width, url
        assert len({link.bounding_box()["y"] for link in page.locator("header nav > *").all()}) == 1, url
