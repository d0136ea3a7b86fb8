import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.dashboard import pages_from, texts
from support.stories import ADVISORY, FOLLOW_UP, POINTER, Feeds, advisory_week


@pytest.fixture
def week(inline, web):
    feeds = advisory_week(inline)
    return feeds, {title: one["id"] for title, one in feeds.items().items()}, web.sign_in("ada", "member")


def test_pages_show_each_story_once_and_mark_only_what_was_seen(week, web, monkeypatch):
    feeds, ids, ada = week
    page = ada.text("/")
    assert texts(page, ".items h3") == ["Cooking", ADVISORY, "Gardening"]
    assert texts(page, f"#item-{ids[ADVISORY]} .meta bdi") == ["nvd", "forum"]
    assert texts(page, ".others li a") == [POINTER, FOLLOW_UP]
    assert texts(page, ".total") == ["5 unread"]

    monkeypatch.setattr("watchline.web.inbox.PAGE", 1)
    pages = list(pages_from(ada, "/"))
    assert [texts(one, ".items h3, .pager .soft") for one in pages] == [
        ["Cooking", "1 to 1 of 5"],
        [ADVISORY, "2 to 3 of 5"],
        ["Gardening", "4 to 5 of 5"],
    ]
    assert texts(ada.text("/" + re.search(r'rel="prev" href="([^"]+)"', pages[2])[1]), ".items h3") == [ADVISORY]

    item = ada.text(f"/items/{ids[POINTER]}")
    assert re.findall(r'href="/items/(\d+)[^>]*data-key="[kj]"', item) == [str(ids["Cooking"]), str(ids["Gardening"])]
    assert "by way of an aggregator" in texts(item, "#story [aria-current]")[0]

    feeds.publish("blog", "Our take on CVE-2031-4242")
    feeds.run()
    through = re.search(r'name="through" value="(\d+)"', page)[1]
    ada.post("/mark", {"do": f"mark=read&id={ids[ADVISORY]}", "through": through})
    assert set(feeds.items("--as", "ada")) == {"Our take on CVE-2031-4242", "Cooking", "Gardening"}

    reader = web.sign_in("bo", "viewer")
    reader.post("/split", {"item": ids[POINTER]}, expect=403)
    reader.post("/merge", {"id": ids[POINTER], "other": ids["Cooking"]}, expect=403)
    assert "is no item" in ada.post("/merge", {"id": ids[POINTER], "other": "cooking"}, expect=400).text


@pytest.mark.slow
def test_a_member_that_says_more_is_shown_and_stays_unread_when_another_is_opened(inline, web):
    classes = 'classes = ["urgent", "routine"]\n[kinds]\nresearch = "routine"\n'
    inline.write("rules.toml", classes + '[[rule]]\ntitle = "exploited"\nclass = "urgent"\n')
    inline.settings('rules = "rules.toml"\n')
    titles = {"first": "First word", "copy": "Plain copy", "edit": "Edited copy", "alarm": "Now exploited"}
    feeds = Feeds(inline, titles)
    for host, title in titles.items():
        feeds.publish(host, title, id=host, url="https://gizmo.example/p/pricing-2031", summary="Pro costs $20 a month")
        feeds.run()
    edited = inline.root / "edit.json"
    edited.write_text(edited.read_text().replace("$20", "$35"))
    inline.run()
    ids, ada = {title: one["id"] for title, one in feeds.items().items()}, web.sign_in("ada", "member")

    page = ada.text("/")
    assert (texts(page, ".items h3"), texts(page, ".items .meta .tag")) == (["Now exploited"], ["urgent"])
    assert texts(page, ".other-edit :is(a, del, ins)") == ["Edited in edit", "$20", "$35"]
    assert texts(page, ".others li a") == ["Edited copy", "First word", "Plain copy"]
    assert texts(page, ".others .tag") == ["routine", "edited", "routine", "routine"]
    assert texts(ada.text("/?source=first"), ".items .meta .tag") == ["routine", "urgent in this story"]
    assert "routine · urgent in this story" in inline.call("inbox", "--source", "first").out
    assert "alarm: Now exploited · urgent" in inline.call("explain", ids["First word"]).out

    item = ada.text(f"/items/{ids['First word']}")
    assert texts(item, "article .meta .tag, .changes ins") == ["urgent in this story", "$35"]
    assert f'#item-{ids["Now exploited"]}"' in item
    ada.post("/mark", {"do": "mark=read&quietly=1", "id": ids["First word"]})
    assert set(feeds.items("--as", "ada")) == {"Edited copy", "Now exploited"}


@pytest.mark.slow
def test_a_person_reads_splits_and_merges_in_a_browser(week, browser):
    feeds, ids, ada = week
    page = ada.sign_in_page(browser.new_page())
    page.goto(ada.url)
    page.get_by_text("2 more items in this story").click()
    assert Axe().run(page).violations_count == 0
    page.get_by_role("link", name=ADVISORY).click()
    expect(page.locator("#story .tag")).to_have_text(["unread"])
    assert set(feeds.items("--as", "ada")) == {FOLLOW_UP, "Cooking", "Gardening"}
    assert Axe().run(page).violations_count == 0

    page.get_by_role("button", name=f"Split off item {ids[FOLLOW_UP]}").click()
    expect(page.locator("#story li")).to_have_count(2)
    page.get_by_placeholder("Another item's").fill(f"{ada.url}/items/{ids['Cooking']}?view=all")
    page.keyboard.press("Enter")
    expect(page.locator("#story li")).to_have_count(3)

    page.goto(ada.url)
    for title in (FOLLOW_UP, "Gardening"):
        page.get_by_label(f"Tick {title}").check()
    page.get_by_role("button", name="Merge").click()
    expect(page.locator(".items h3")).to_have_text(["Cooking", "Gardening"])
    expect(page.locator(".toast")).to_have_text("Merged the stories of 2 items.")
