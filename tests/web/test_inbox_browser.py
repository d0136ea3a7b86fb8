"""A person works through the inbox in a real browser."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.dashboard import Dashboard
from support.project import source
from support.site import post

pytestmark = pytest.mark.slow

POSTS = [post(name, day=day) for day, name in ((5, "e"), (4, "d"), (3, "c"), (2, "b"), (1, "a"))]


@pytest.fixture
def ada(inline, site):
    inline.watch(source("Blog", site.feed("/a", POSTS[-1])))
    inline.run()
    site.feed("/a", *POSTS)
    inline.run()
    inline.call("people", "add", "bo")
    return Dashboard(inline).sign_in("ada", "member")


@pytest.fixture
def page(ada, browser):
    page, errors = ada.sign_in_page(browser.new_page()), []
    page.on("pageerror", errors.append)
    page.goto(ada.url)
    yield page
    assert errors == []


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def listed(page, names):
    expect(page.locator(".items").first.locator("h3")).to_have_text([f"Post {name}" for name in names])


def marked(inline, view, person="ada"):
    items = inline.call("inbox", "--json", "--as", person, "--view", view).json["items"]
    return "".join(item["title"][-1] for item in items)


def run(inline):
    """In a process of its own, since Playwright has this thread's event loop."""
    assert inline.finish(inline.start("run")).code == 0


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [
        (one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] in ("serious", "critical")
    ] == []


def test_quick_keys_each_act_on_the_row_that_the_last_one_left(page, inline):
    press(page, "jmsjek")
    listed(page, "db")
    assert (marked(inline, "starred"), marked(inline, "done"), marked(inline, "unread", "bo")) == ("d", "c", "edb")
    expect(page.locator("#places a").first).to_have_text(re.compile(r"Inbox\s*2"))
    press(page, "z")
    listed(page, "dcb")
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Star or unstar")
    assert_accessible(page)
    page.get_by_label("Use these keys").uncheck()
    page.keyboard.press("Escape")
    press(page, "m")
    page.reload()
    listed(page, "dcb")


def test_ticked_items_are_marked_together(page, inline):
    press(page, "jxjxa")
    assert_accessible(page)
    page.get_by_role("button", name="bo", exact=True).click()
    expect(page.locator(".toast")).to_contain_text("Assigned 2 items to bo")
    page.get_by_label("Tick Post b").check()
    page.get_by_title("Snooze (b)").click()
    page.get_by_role("button", name="For a day").click()
    listed(page, "edc")
    page.get_by_role("button", name="Mark all read").click()
    expect(page.get_by_role("heading", name="Nothing unread")).to_be_visible()
    assert (marked(inline, "assigned", "bo"), marked(inline, "snoozed")) == ("ed", "b")
    assert_accessible(page)
    page.get_by_role("button", name="Undo").click()
    listed(page, "edc")


def test_opening_reads_an_item_and_the_team_sees_a_note_and_a_class(page, inline):
    press(page, "jo")
    expect(page.get_by_role("button", name="Mark unread")).to_be_visible()
    press(page, "c")
    page.keyboard.type("Ask <legal> about s and m")
    page.get_by_role("button", name="Add note").click()
    expect(page.locator(".activity li")).to_contain_text("Ask <legal> about s and m")
    expect(page.locator("#note-text")).to_have_value("")
    page.get_by_title("Change class").click()
    page.get_by_role("button", name="spec-change").click()
    expect(page.locator(".why")).to_contain_text("Corrected by the team; the rules said craft-tip.")
    assert_accessible(page)
    press(page, "j")
    expect(page.locator("h1")).to_have_text("Post d")
    expect(page.get_by_role("button", name="Mark unread")).to_be_visible()
    press(page, "m")
    expect(page.get_by_role("button", name="Mark read")).to_be_visible()
    press(page, "u")
    listed(page, "dcb")
    [item] = inline.call("inbox", "--json", "--as", "bo", "--class", "spec-change").json["items"]
    assert (item["title"], item["notes"]) == ("Post e", 1)


def test_the_keys_lead_back_to_what_was_just_read(page):
    press(page, "jo")
    for key, name in zip("jjkkj", "edcde", strict=True):
        expect(page.locator("h1")).to_have_text(f"Post {name}")
        expect(page.get_by_role("button", name="Mark unread")).to_be_visible()
        press(page, key)
    expect(page.locator("h1")).to_have_text("Post d")
    press(page, "u")
    expect(page.locator(".current h3")).to_have_text("Post b")


def test_the_place_in_the_list_outlasts_undo_and_the_back_button(page):
    press(page, "jjez")
    expect(page.get_by_role("status")).to_have_text("Undone.")
    expect(page.locator(".current h3")).to_have_text("Post d")
    press(page, "o")
    expect(page.get_by_role("button", name="Mark unread")).to_be_visible()
    page.go_back()
    listed(page, "ecb")
    expect(page.locator(".current h3")).to_have_text("Post c")


def test_news_appears_without_a_reload_but_never_under_a_choice(page, inline, site):
    site.feed("/a", post("f", day=6), *POSTS)
    run(inline)
    expect(page.locator("h3").first).to_have_text("Post f", timeout=30_000)
    press(page, "jx")
    site.feed("/a", post("g", day=7), post("f", day=6), *POSTS)
    run(inline)
    expect(page.get_by_role("button", name="Show new items")).to_be_visible(timeout=30_000)
    listed(page, "fedcb")
    page.get_by_role("button", name="Show new items").click()
    listed(page, "gfedcb")


def test_a_mark_that_fails_says_so(page, inline):
    inline.call("people", "remove", "ada")
    press(page, "jm")
    expect(page.get_by_role("status")).to_contain_text("signed out")
    listed(page, "edcb")


def test_images_load_only_on_request_and_nothing_in_an_article_runs(page, inline, site):
    image = site.answer("/pixel.gif", 200, b"GIF89a")
    article = f'<p onclick="x()">Text</p><img src="{image}" alt="A chart"><script>document.title="run"</script>'
    site.feed("/a", post("f", day=6, description=article), *POSTS)
    run(inline)
    page.reload()
    page.get_by_role("link", name="Post f").click()
    expect(page.locator(".images")).to_contain_text("1 image is not loaded")
    assert ("/pixel.gif" in site.paths(), page.title()) == (False, "Post f · Watchline")
    with page.expect_response(image):
        page.get_by_role("link", name="Load it").click()
    assert "referer" not in {name.lower() for name in site.visits[-1].headers}


def test_it_works_on_a_phone_without_the_script(ada, browser, inline):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    page = ada.sign_in_page(browser.new_page(java_script_enabled=False, color_scheme="dark", **phone))
    page.goto(ada.url)
    page.get_by_role("button", name="Star").first.tap()
    page.get_by_role("link", name="Views and folders").tap()
    page.get_by_role("link", name="Starred").tap()
    listed(page, "e")
    page.get_by_role("link", name="Post e").tap()
    page.get_by_role("button", name="Done", exact=True).tap()
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    assert marked(inline, "done") == "e"
