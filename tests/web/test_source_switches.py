"""Pausing and muting a source in the browser, and from a reader app."""

import pytest
from playwright.sync_api import expect

from support.dashboard import texts
from support.project import source
from support.site import post
from support.waiting import until


@pytest.fixture
def admin(inline, site, start_web):
    inline.watch(source("A", site.feed("/a", post("0"))), source("B", site.feed("/b", post("b0"))))
    inline.run()
    site.visits.clear()
    return start_web().sign_in("ana")


def test_check_now_leaves_a_paused_source_alone_and_says_so(admin, inline, site):
    admin.post("/sources/a/pause")
    admin.post("/sources/gone/pause", expect=404)
    assert inline.events("source-paused") == [{"source_id": "a", "by": "ana"}]
    for path, said in (
        ("/sources/a/check", "It was not checked, because it is paused."),
        ("/sources/-/check", "Read 1 of 2"),
    ):
        outcome = admin.post(path, {"then": "items"}).headers["location"]
        [notice] = until(lambda outcome=outcome: texts(admin.text(outcome), ".notice"))
        assert notice.startswith(said)
        assert "up to date" not in notice
    assert site.paths() == ["/b"]


def test_a_reader_app_pauses_a_feed_by_disabling_it(admin, inline):
    token = {"headers": {"x-auth-token": admin.token()}}
    feed = admin.get("/v1/feeds", **token).json()[0]
    for disabled in (True, True, False):
        feed = admin.request("PUT", f"/v1/feeds/{feed['id']}", 201, json=feed | {"disabled": disabled}, **token).json()
        assert feed["disabled"] is disabled
    assert inline.events("source-paused") == inline.events("source-resumed") == [{"source_id": "a", "by": "ana"}]


@pytest.mark.slow
def test_the_buttons_change_the_source_s_state(admin, browser):
    page = admin.sign_in_page(browser.new_page())
    page.goto(f"{admin.url}/sources/a")
    steps = {
        "Pause": ["paused"],
        "Mute": ["paused", "muted"],
        "Unmute": ["paused"],
        "Resume": ["not read since its pause"],
    }
    for button, tags in steps.items():
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator(".standing .tag")).to_have_text(tags)
