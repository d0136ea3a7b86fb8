"""The sign-in page and the account page, in a browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

NEW = "a much longer password"


def check(page):
    assert [(one["id"], one["nodes"][0]["html"]) for one in Axe().run(page).response["violations"]] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_signing_in_and_keeping_an_account(web, browser, width, scheme):
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    page.goto(f"{web.url}/sources")
    page.get_by_role("link", name="Sign in", exact=True).click()
    expect(page.locator("main")).to_contain_text("watchline people add")
    check(page)

    password = web.project.call("people", "add", "ada.lovelace@example.com", "--json").json["password"]
    page.reload()
    page.get_by_label("Name").fill("ada.lovelace@example.com")
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    expect(page.get_by_label("Password")).to_be_focused()
    check(page)
    page.keyboard.type(f"{password}\n")
    expect(page).to_have_url(f"{web.url}/sources")

    page.get_by_role("link", name="Account of ada").click()
    page.get_by_label("What is it for?").fill("My phone")
    page.keyboard.press("Enter")
    expect(page.locator(".secret")).to_contain_text("wl_")
    check(page)
    for current, answer in (("wrong", "not your current password"), (password, "Your password is changed")):
        page.get_by_label("Current password").fill(current)
        for field in page.get_by_label("New password").all():
            field.fill(NEW)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(answer)
        check(page)
    page.get_by_role("button", name="Revoke My phone").click()
    expect(page.locator("main")).to_contain_text("The token is revoked.")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
