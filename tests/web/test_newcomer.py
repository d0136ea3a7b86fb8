import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.dashboard import Dashboard
from support.project import source
from support.site import post
from support.waiting import until

pytestmark = pytest.mark.slow


def violations(page):
    found = Axe().run(page).response["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


@pytest.mark.parametrize(("command", "width", "scheme"), [(("web",), 1280, "light"), (("serve", "--web"), 375, "dark")])
def test_from_an_empty_folder_to_the_first_items_and_back(inline, site, browser, command, width, scheme):
    shutil.rmtree(inline.root)
    inline.root.mkdir()
    site.feed("/posts", post("2", "Focus rings that everyone can see", day=9), post("1", "A grid for long reads"))
    site.feed("/comments", post("3"))
    links = (f"<link rel=alternate type=application/rss+xml title={one} href=/{one}>" for one in ("posts", "comments"))
    blog = site.serve("/blog", f"<html>{''.join(links)}".encode())
    dashboard = Dashboard(inline, command=command)
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    dashboard.sign_in("ada").sign_in_page(page).goto(dashboard.url)

    def sees(words):
        expect(page.locator("main")).to_contain_text(words, timeout=60_000)
        assert violations(page) == [], words
        assert page.evaluate("document.documentElement.scrollWidth") <= width, words

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()

    sees("Welcome to Watchline")
    page.get_by_label("Address to watch").fill(blog)
    press("Preview")
    sees("fetch.allow-private")
    inline.settings(f'[fetch]\nallow-private = ["{site.host}"]')
    press("Preview")
    sees("This address offers 2 feeds")
    page.get_by_role("textbox", name="Title").fill("Layout Notes")
    press("Add source")
    page.wait_for_url("**/?view=all&source=layout-notes")
    sees("Focus rings that everyone can see")

    press("Sources", "link")
    sees("Export OPML")
    press("Import OPML", "link")
    sees("Most feed readers")
    feeds = f'<outline text="Replies" xmlUrl="{site.url("/gone")}"/><outline text="Mine" xmlUrl="file:///feed.xml"/>'
    page.get_by_label("OPML file").set_input_files(inline.write("my.opml", f"<opml><body>{feeds}</body></opml>"))
    press("Import")
    sees("Added 1 source")
    press("Go to their items", "link")
    sees("HTTP 404")
    press("Sources", "link")
    press("Check all now")
    sees("Read 1 of 2")
    press("Replies", "link")
    sees("Check now")
    press("Rename or file", "link")
    page.get_by_label("Folder").fill("Design")
    press("File")
    sees("Filed in Design")
    for name in ("replies", "layout-notes"):
        page.goto(f"{dashboard.url}/sources/{name}")
        press("Remove", "link")
        sees("Its history stays")
        press("Remove source")
        expect(page.locator("h1")).to_contain_text("Removed")
    if "serve" in command:
        until(lambda: "reloaded: 0 sources" in dashboard.process.err())
    page.goto(f"{dashboard.url}/?view=all")
    sees("A grid for long reads")
    inline.stop(dashboard.process)


def test_listed_sources_get_their_first_check_from_the_inbox(inline, site, browser):
    inline.watch(source("Quick", site.feed("/a", post("1"))), source("Slow", site.feed("/b", post("2"))))
    _, release = site.hold("/b")
    ada = Dashboard(inline).sign_in("ada")
    page = ada.sign_in_page(browser.new_page())
    page.goto(ada.url)
    page.get_by_role("button", name="Check all sources now").click()
    expect(page.locator("main")).to_contain_text("1 of 2 checked", timeout=60_000)

    # A copy without the Refresh header, which would take the page from under axe.
    still, body = browser.new_page(), ada.text(page.url)
    still.route(page.url, lambda route: route.fulfill(body=body, content_type="text/html; charset=utf-8"))
    still.goto(page.url)
    assert violations(still) == []

    release.set()
    expect(page.locator(".items")).to_contain_text("Post 2", timeout=60_000)
