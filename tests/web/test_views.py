import threading
from urllib.parse import quote

import feedparser
import pytest
from axe_playwright_python.sync_playwright import Axe
from lxml import html
from playwright.sync_api import expect

from support.dashboard import ThreadedDashboard, texts
from support.people import use_cheap_hashes
from support.project import Project
from support.views import NEWS, SECURITY, SETTINGS, configure, fill, ids
from support.waiting import until
from watchline.app.workspace import Workspace


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    project = fill(Project(tmp_path_factory.mktemp("views") / "workspace"))
    with pytest.MonkeyPatch.context() as patch, ThreadedDashboard(project) as dashboard:
        use_cheap_hashes(patch)
        patch.setattr("watchline.web.site._COUNTING_SECONDS", 60)
        yield dashboard.sign_in("ada")


@pytest.fixture
def ada(shared):
    """An admin. The tests share the log, and take back their marks."""
    configure(shared.dashboard.project)
    return shared


def titles(page):
    return set(texts(page, ".items h3"))


def counts(page):
    links = html.fromstring(page).cssselect("#saved-views a")
    return {link.findtext("bdi"): link.findtext("span") for link in links}


def link(page, words):
    [found] = (one for one in html.fromstring(page).cssselect("main a") if one.text_content() == words)
    return f"/{found.get('href').lstrip('/')}"


def entries(visit, path):
    feed = feedparser.parse(visit.text(path))
    assert (feed.bozo, feed.version) == (False, "atom10")
    return {entry.title for entry in feed.entries}


def undo(visit, marked):
    visit.post("/undo", {"position": marked.headers["location"].partition("did=")[2]})


def test_a_view_shows_with_its_count_and_is_narrowed_and_marked_like_any_list(ada):
    assert counts(ada.text("/")) == {"security": "3", "kept": None}
    page = ada.text("/?saved=security")
    assert titles(page) == titles(ada.text("/?view=Security")) == SECURITY
    assert "1 item that the rules leave out" in page
    assert titles(ada.text(link(page, "All its items"))) == SECURITY | {"Webinar on patching", "Old distro post"}
    assert titles(ada.text("/?saved=security&q=-kernel")) == SECURITY - {"Kernel update"}
    assert titles(ada.text(f"/?saved=security&q={quote('kernel) OR (garden')}")) == {"Kernel update"}
    assert "/?saved=security" in ada.text(link(page, "Kernel update"))

    [form] = html.fromstring(page).cssselect("#marks")
    marked = ada.post("/mark", dict(form.form_values()) | {"do": "mark=read&all=1"})
    page = ada.text("/")
    assert (titles(page), counts(page)["security"]) == ({"Garden notes"}, None)
    assert entries(ada, "/feeds/views/security.atom") == SECURITY
    undo(ada, marked)


def test_a_view_of_marks_is_not_empty_for_being_read_and_is_each_persons_own(ada):
    marked = ada.post("/mark", {"id": ids(ada.dashboard.project)["Old blog post"], "mark": "star"})
    page = ada.text("/?saved=kept")
    assert (titles(page), counts(page)["kept"]) == ({"Old blog post"}, "1")
    assert "Nothing unread" in ada.text(link(page, "Only unread"))
    assert entries(ada, link(page, "Atom feed")) == {"Old blog post"}
    bo = ada.dashboard.sign_in("bo", "member")
    page = bo.text("/?saved=kept&q=post")
    assert (titles(page), counts(page)["kept"], entries(bo, "/feeds/views/kept.atom")) == (set(), None, set())
    assert texts(page, ".view-bar a") == ["Only unread", "Atom feed"]
    undo(ada, marked)


def test_a_search_is_saved_with_its_filters_and_then_changed_and_removed(ada):
    project, filters = ada.dashboard.project, f"folder={quote('Web (misc)')}&class=routine&since=2020-01-01"
    page = ada.text(link(ada.text(f"/?q=garden+OR+update&{filters}"), "Save as view"))
    [query] = texts(page, "textarea")
    assert query == 'folder:"Web (misc)" class:routine (garden OR update)'
    assert "cannot hold the dates" in page
    ada.post("/views/-/new", {"name": "mine", "query": query, "csrf": ""}, 403)
    for name, typed, said in (("security", query, "already"), ("mine", "source:<b>blog", "did you mean")):
        wrong = ada.post("/views/-/new", {"name": name, "query": typed}, 400).text
        assert (said in texts(wrong, "#mistake")[0], texts(wrong, "textarea")) == (True, [typed])
    page = ada.text(ada.post("/views/-/new", {"name": "My garden", "query": query}).headers["location"])
    assert (titles(page), counts(page)["my-garden"]) == ({"Garden notes"}, "1")

    changed = ada.post(link(page, "Change the view"), {"name": "linux", "query": "label:linux\r\nis:new"})
    assert titles(ada.text(changed.headers["location"])) == {"Kernel update"}
    ada.post("/views/linux/remove")
    assert project.files.settings.read_text().strip() == f"{SETTINGS}\n[fetch]\nmin-delay-ms = 0"
    ada.post("/views/linux/edit", {"name": "linux", "query": "a"}, 404)


def test_a_view_that_a_route_names_keeps_its_name(ada):
    ada.dashboard.project.settings(f'{SETTINGS}[[route]]\nname = "team"\nview = "security"\ncommand = ["true"]')
    assert "Remove the view" not in ada.text("/views/security/edit")
    for action in ("remove", "edit"):
        assert "names the view security" in ada.post(f"/views/security/{action}", {"name": "a", "query": "a"}, 400).text
    ada.post("/views/security/edit", {"name": "security", "query": "source:blog"})


def test_the_pages_and_the_api_refuse_to_break_a_view(ada):
    said, before = "names the folder", ada.dashboard.project.files.whitelist.read_bytes()
    assert said in ada.text("/sources/distro/remove")
    for action in ("remove", "file"):
        assert said in ada.post(f"/sources/distro/{action}", {"folder": "Other"}, 400).text
    headers = {"x-auth-token": ada.token()}
    [feed] = (one for one in ada.get("/v1/feeds", headers=headers).json() if one["title"] == "The Distro")
    folder = f"/v1/categories/{feed['category']['id']}"
    for method, path in (("PUT", folder), ("DELETE", folder), ("DELETE", f"/v1/feeds/{feed['id']}")):
        assert said in ada.request(method, path, 400, headers=headers, json={"title": "Other"}).text
    assert ada.dashboard.project.files.whitelist.read_bytes() == before


def test_a_mistake_is_shown_beside_the_query_and_a_broken_view_fails_no_other_page(ada):
    assert 'did you mean "blog"?' in texts(ada.text("/?q=source:blgo", 400), "label:has([name=q]) + #problem")[0]
    assert 'did you mean "security"?' in texts(ada.text("/?view=secruity", 400), "#problem")[0]
    assert "NOT is an ordinary word" in ada.text("/?saved=security&q=a+NOT+b")
    ada.dashboard.project.settings(SETTINGS.replace("is:starred", "source:gone").replace("folder:advisories OR", ""))
    assert counts(ada.text("/")) == {"security": "1", "kept": None}
    assert link(ada.text("/?saved=kept", 400), "Change the view") == "/views/kept/edit"
    assert "watchline.toml:9" in ada.text("/feeds/views/kept.atom", 503)
    ada.post("/views/kept/edit", {"name": "kept", "query": "is:done"})
    ada.get("/feeds/views/kept.atom")


def test_a_view_a_class_and_any_query_have_a_feed(ada):
    assert link(ada.text("/feeds"), "security") == link(ada.text("/?saved=security"), "Atom feed")
    for path, expected in {
        "views/security.atom": SECURITY,
        "views/security.atom?q=update+-kernel": {"Mail server update"},
        "routine.atom": {"Mail server update", "CVE-2031-1 explained", "Garden notes"},
        "routine.atom?q=kernel+OR+garden": {"Garden notes"},
        "-/search.atom?q=label:linux+OR+old": {"Kernel update"},
        "-/search.atom": SECURITY | {"Garden notes"},
        "-/search.atom?q=class:skip": {"Webinar on patching"},
        "-/search.atom?q=class:baseline+source:blog": {"Old blog post"},
        "-/search.atom?q=%3Cb%3E%00%EF%BF%BFkernel": set(),
    }.items():
        assert entries(ada, f"/feeds/{path}") == expected, path
    assert entries(ada, link(ada.text("/?source=blog&q=cve*"), "Atom feed")) == {"CVE-2031-1 explained"}
    assert ada.get("/feeds/security.atom", 307).headers["location"] == "/feeds/views/security.atom"
    for name in ("gone", "unread"):
        ada.get(f"/feeds/views/{name}.atom", 404)
    for path in ("-/search.atom?q=!", "-/search.atom?q=source:blgo", "kfm-candidate.atom?q=a"):
        ada.get(f"/feeds/{path}", 400)


def test_a_feed_has_pages_and_an_edit_is_a_new_entry(inline, monkeypatch):
    monkeypatch.setattr("watchline.web.atom.PAGE", 2)
    with ThreadedDashboard(fill(inline)) as dashboard:

        def walk(path):
            feed = feedparser.parse(dashboard.text(path))
            following = [one.href.removeprefix(dashboard.url) for one in feed.feed.links if one.rel == "next"]
            return [*feed.entries, *(entry for one in following for entry in walk(one))]

        first = walk("/feeds/-/search.atom?q=is:new+-garden")
        assert sorted(entry.title for entry in first) == sorted(SECURITY)
        assert [entry.id for entry in walk("/feeds/views/security.atom")] == [entry.id for entry in first]
        path = inline.root / "distro.xml"
        path.write_text(path.read_text().replace("Kernel update", "Kernel update withdrawn"))
        inline.run()
        latest, *others = walk("/feeds/views/security.atom")
        of_class = walk("/feeds/urgent.atom")[0]
    assert latest.summary.startswith("Kernel update {+withdrawn+}")
    assert (of_class.summary, "{+" in others[0].summary) == (latest.summary, False)
    assert (latest.title, len(others)) == ("Edited: Kernel update withdrawn", 2)
    assert [tag.term for tag in latest.tags] == ["urgent", "linux"]
    assert latest.id not in {entry.id for entry in first}


def test_while_the_search_index_is_built_a_view_has_no_count_and_its_feed_is_503(inline, monkeypatch):
    fill(inline).settings(SETTINGS.replace("is:starred", "source:blog"))
    built, real = threading.Event(), Workspace.search_index
    monkeypatch.setattr(Workspace, "search_index", lambda *arguments: built.wait(60) and real(*arguments))
    for name in ("_SEARCH_SECONDS", "_COUNTING_SECONDS"):
        monkeypatch.setattr(f"watchline.web.site.{name}", 0.05)
    with ThreadedDashboard(inline) as dashboard:
        assert counts(dashboard.text("/")) == {"security": None, "kept": "2"}
        assert dashboard.get("/feeds/views/security.atom", 503).headers["retry-after"] == "5"
        assert entries(dashboard, "/feeds/views/kept.atom") == {*NEWS["blog"]}
        monkeypatch.setattr("watchline.web.site._COUNTING_SECONDS", 600)
        assert counts(dashboard.text("/"))["security"] is None  # It does not wait for a build that is under way.
        built.set()
        until(lambda: counts(dashboard.text("/"))["security"] == "3")


@pytest.mark.slow
def test_the_main_path_in_a_narrow_browser(ada, browser):
    page = ada.sign_in_page(browser.new_page(viewport={"width": (width := 375), "height": 800}))

    def shows(text):
        expect(page.locator("main")).to_contain_text(text)
        assert [(one["id"], one["nodes"][0]["html"]) for one in Axe().run(page).response["violations"]] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.goto(ada.url)
    page.get_by_role("searchbox", name="Search").fill("update -kernel")
    expect(page.locator("header .query-help")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Save as view").click()
    shows("A view is a query with a name")
    page.get_by_label("Name").fill("updates")
    page.keyboard.press("Enter")
    shows("Mail server update")
    page.get_by_role("link", name="Change the view").click()
    page.get_by_role("button", name="Remove the view").click()
    expect(page.locator("#saved-views a")).to_have_count(2)
    page.goto(f"{ada.url}/feeds")
    shows("folder:advisories")
