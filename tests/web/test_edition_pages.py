import pytest
from axe_playwright_python.sync_playwright import Axe

from support.dashboard import ThreadedDashboard
from support.people import use_cheap_hashes
from support.project import source


@pytest.mark.slow
def test_a_draft_with_a_waiting_question_fits_a_narrow_screen_and_axe_finds_nothing(inline, site, request, monkeypatch):
    use_cheap_hashes(monkeypatch)
    link = site.answer("/" + "long" * 30, 404, b"")
    inline.watch(source("Labs", site.feed("/labs", {"guid": "a", "title": "Focus rings", "link": link})))
    inline.call("run")
    inline.call("mark", "star", str(inline.call("inbox", "--all", "--json").json["items"][0]["id"]))
    day = inline.call("edition", "run", "--starred", "--allow-private", "--json", expect=3).json["date"]
    with ThreadedDashboard(inline) as web:
        browser = request.getfixturevalue("browser")
        page = web.sign_in("ada", "member").sign_in_page(browser.new_page(viewport={"width": 360, "height": 800}))
        for path in ("/editions", f"/editions/team/{day}"):
            page.goto(web.url + path)
            page.evaluate("document.querySelectorAll('main details').forEach(one => one.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            violations = Axe().run(page).response["violations"]
            assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], path
        assert page.get_by_role("button", name="Answer").count()
