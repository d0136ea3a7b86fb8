import pytest
from axe_playwright_python.sync_playwright import Axe
from lxml import html
from playwright.sync_api import expect

from support.dashboard import ThreadedDashboard, texts
from support.routing import Team, advisory
from support.site import post

SETTINGS = """
[mail]
smtp = "smtp://127.0.0.1:1"
from = "watchline@example.org"
[[view]]
name = "security"
query = "folder:advisories"
[[route]]
name = "script"
events = "source-broke"
command = "true"
"""


@pytest.fixture
def team(inline, site):
    team = Team(inline, site)
    team.start(SETTINGS, team.slack(events="source-broke"))
    team.run(vendor=advisory("vendor", "<b>Heap</b> &lt;i&gt;overflow&lt;/i&gt;"), blog=post("1"))
    return team


def press(visit, page, button, status=200, **fields):
    [form] = html.fromstring(page).cssselect("form.columns")
    return visit.post("/routes", dict(form.form_values()) | {"do": button} | fields, status).text


def test_an_admin_previews_a_route_and_only_then_saves_it(team, cleanup):
    ada, settings = cleanup.enter_context(ThreadedDashboard(team.project)).sign_in("ada"), team.project.files.settings
    before, page = settings.read_text(), ada.text("/routes?view=security")
    assert ("Save the route" in page, "/to-chat" in page) == (False, False)
    assert "Save the route" not in press(ada, page, "preview")
    page = press(ada, page, "save", name="Security now", like="chat")
    assert "1 message, for 1 of 2 new items" in page
    assert texts(page, ".cases a") == ["Heap <i>overflow</i>"]
    page = press(ada, page, "save", query="title:overflow")
    assert 'did you mean "vendor"' in texts(press(ada, page, "preview", 400, query="source:vendr"), ".mistake")[0]
    press(ada, page, "preview", 400, like="script")
    assert settings.read_text() == before
    press(ada, page, "save", 303)
    team.run(nvd=[post("2", "An overflow"), post("3")], blog=post("4", "Another overflow"))
    assert ["An overflow" in message["text"] for message in team.messages()] == [True]


@pytest.mark.slow
def test_the_page_in_a_browser(team, browser):
    with ThreadedDashboard(team.project) as dashboard:
        ada, page = dashboard.sign_in("ada"), browser.new_page(viewport={"width": 360, "height": 700})
        ada.sign_in_page(page)
        page.goto(dashboard.url + "/routes")
        page.get_by_label("Name").fill("morning")
        page.get_by_label("Times of a digest").fill("0 8 * * MON-FRI")
        page.get_by_label("e-mail addresses").fill("a@example.org, b@example.org")
        page.keyboard.press("Enter")
        expect(page.get_by_text("A digest of 2 stories")).to_be_visible()
        assert Axe().run(page).violations_count == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("button", name="Save the route").click()
        expect(page.get_by_text("Saved the route morning")).to_be_visible()
    assert 'email = ["a@example.org", "b@example.org"]' in team.project.files.settings.read_text()
