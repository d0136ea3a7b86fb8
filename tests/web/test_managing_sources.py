"""One server, which starts in a folder with nothing but a setting that allows the test's own publisher."""

import pytest
from lxml import html

from support.dashboard import MARKUP, Dashboard, texts
from support.project import Project, source
from support.site import Site, post, rss
from support.waiting import until

SETTINGS = '[fetch]\nmin-delay-ms = 0\nallow-private = ["{host}"]\n'


@pytest.fixture(scope="module")
def ada(tmp_path_factory):
    project, site = Project(tmp_path_factory.mktemp("sources") / "workspace"), Site()
    try:
        visit = Dashboard(project).sign_in("ada")
        visit.project, visit.site = project, site
        yield visit
    finally:
        project.close()
        site.close()


@pytest.fixture(autouse=True)
def _no_sources(ada):
    ada.project.settings(SETTINGS.format(host=ada.site.host))
    ada.project.files.whitelist.unlink(missing_ok=True)


def followed(ada, response):
    """The page at the end of the redirects, once the check is done."""
    while response.is_redirect or "refresh" in response.headers:
        response = ada.get(response.headers.get("location") or response.url.raw_path.decode(), None)
    return response


def submitted(ada, page, action, expect=303, **changes):
    [form] = html.fromstring(page).cssselect(f'form[action="{action}"]')
    return ada.post(action, dict(form.form_values()) | changes, expect)


def said(page):
    return " ".join(" ".join(texts(page, "main .notice")).split())


@pytest.mark.slow
def test_a_page_is_previewed_and_another_of_its_feeds_is_added_and_read(ada):
    ada.site.feed("/posts", post("1"))
    ada.site.feed("/talks", post("2", MARKUP, day=2), post("3", "Older"))
    links = "".join(f'<link rel="alternate" type="application/rss+xml" href="/{one}">' for one in ("posts", "talks"))
    url = ada.site.serve("/blog", f"<html>{links}".encode())
    assert texts(ada.post("/sources/-/preview", {"url": url}, 200).text, ".latest span") == ["Post 1"]
    page = ada.post("/sources/-/preview", {"url": url, "pick": 2}, 200).text
    assert (len(texts(page, ".latest span")), texts(page, ".latest img, .latest b")) == (2, [])
    assert not ada.project.files.whitelist.exists()

    again = submitted(ada, page, "/sources/-/add", 400, title="Talks ${X}", folder="Design").text
    assert "environment variable" in said(again)
    landed = followed(ada, submitted(ada, again, "/sources/-/add", title="Talks"))
    assert (landed.url.path, texts(landed.text, ".items h3")[1]) == ("/", "Older")
    assert "## Design\n\n- **[Talks]" in ada.project.files.whitelist.read_text(encoding="utf-8")
    assert "already" in said(ada.post("/sources/-/preview", {"url": ada.site.url("/talks")}, 200).text)


def test_a_refusal_is_shown_beside_the_address(ada, site):
    refusals = {site.feed("/a"): "fetch.allow-private", "/etc/hosts": "https://", ada.site.url("/gone"): "HTTP 404"}
    for url, words in refusals.items():
        for action in ("preview", "add"):
            page = ada.post(f"/sources/-/{action}", {"url": url}, 400).text
            assert (words in said(page), f'value="{url}"' in page) == (True, True)
    assert not site.visits


def test_an_import_says_what_it_left_out_and_checks_the_rest(ada):
    url = ada.site.feed("/imported", post("4"))
    opml = f'<opml><body><outline text="F"><outline text="In" xmlUrl="{url}"/></outline><outline xmlUrl="file:///x"/>'
    page = ada.post("/sources/-/import", expect=200, files={"file": ("my.opml", f"{opml}</body></opml>")}).text
    assert "Added 1 source. Left out 1." in said(page)
    assert "does not start with http" in page
    [link] = html.fromstring(page).xpath('//a[text()="Go to their items"]/@href')
    assert texts(followed(ada, ada.get(link, None)).text, ".items h3") == ["Post 4"]
    assert url in ada.text("/sources/-/export")
    for files, words in (({"file": ("a.xml", rss())}, "not OPML"), ({"file": ("a", b" " * (6 << 20))}, "5 MB")):
        assert words in said(ada.post("/sources/-/import", expect=400, files=files).text)
    assert "Choose" in said(ada.post("/sources/-/import", expect=400).text)


@pytest.mark.parametrize(
    "name", ["add", pytest.param("import", marks=pytest.mark.slow), pytest.param("new", marks=pytest.mark.slow)]
)
def test_a_source_is_renamed_filed_checked_and_removed(ada, name):
    ada.project.watch(source(name, ada.site.feed(f"/{name}", post("1"))))
    path = f"/sources/{name}"

    def checked():
        return said(followed(ada, submitted(ada, ada.text(path), f"{path}/check")).text)

    assert "up to date" in checked()
    ada.site.feed(f"/{name}", post("2"), post("1"))
    assert "something new" in checked()
    ada.site.answer(f"/{name}", 500)
    assert "HTTP 500" in checked()
    assert "empty" in said(ada.post(f"{path}/rename", {"title": " "}, 400).text)
    assert said(followed(ada, ada.post(f"{path}/rename", {"title": MARKUP})).text) == f"Renamed to {MARKUP}."
    assert said(followed(ada, ada.post(f"{path}/file", {"folder": "Work"})).text) == "Filed in Work."
    page = ada.text(f"{path}/remove")
    assert "history stays" in page
    submitted(ada, page, f"{path}/remove", 200)
    assert "Post 2" in ada.text(f"/?view=all&source={name}")
    assert "Check now" not in ada.text(path)
    ada.post(f"{path}/rename", {"title": "Gone"}, 404)


def test_a_source_that_a_route_names_is_not_removed(ada):
    ada.project.watch(source("A", "a.xml"))
    ada.project.settings('[[route]]\nname = "team"\ncommand = ["true"]\nsources = ["a"]')
    assert 'the route "team"' in said(ada.text("/sources/a/remove"))
    ada.post("/sources/a/remove", expect=400)


@pytest.mark.slow
def test_a_slow_check_holds_up_no_request(ada):
    ada.project.watch(source("Slow", ada.site.feed("/slow", post("1"))), source("Quick", ada.site.feed("/quick")))
    holding, release = ada.site.hold("/slow")
    progress = ada.post("/sources/-/check").headers["location"]
    until(holding.is_set)
    assert ada.post("/sources/-/check").headers["location"] == progress
    waiting = ada.get(progress)
    assert "refresh" in waiting.headers
    ada.post("/sources/quick/rename", {"title": "Renamed"})
    assert "up to date" in said(followed(ada, ada.post("/sources/quick/check")).text)
    release.set()
    assert "Read 2 of 2" in said(followed(ada, waiting).text)
