"""`full-text`: a new item's article, from its source's own site."""

from support.project import source
from support.site import post

WORDS = "The committee met for a third day, and agreed at last on the wording of the clause about zeppelins. "


def article(extra=""):
    body = f'<article><h1>A story</h1><p>{WORDS * 3}{extra}</p><p>Read <a href="/more">more</a>. {WORDS}</p></article>'
    return f"<html><body><nav><a href='/'>Front page menu</a></nav>{body}<script>x()</script></body></html>".encode()


def test_a_new_item_gets_its_article_once_and_keeps_it(project, site, monkeypatch):
    def show(*titles):
        posts = (post(str(n), title, link=site.url(f"/{n}")) for n, title in enumerate(titles))
        return site.feed("/feed", *reversed(list(posts)))

    monkeypatch.setenv("TOKEN", "tok3n-of-the-feed")
    site.answer("/1", 200, article("Your <code>key</code> is tok3n-of-the-feed."), content_type="text/html")
    project.watch(source("A", show("Old"), "research", "full-text: true", "auth-header: X-Key: ${TOKEN}"))
    project.run()
    show("Old", "New")
    assert (project.surfaced(), project.notes) == (["1"], [])
    assert (site.paths(), site.visits[-1].headers["x-key"]) == (["/feed", "/feed", "/1"], "tok3n-of-the-feed")
    [item] = project.events("item-seen", item_id="1")
    assert item["summary"] == "About 1."
    assert f'href="{site.url("/more")}"' in item["article"]
    assert "Your <code>key</code> is" in item["article"]
    assert "Front page" not in item["article"]
    assert b"tok3n" not in project.everything_written()
    show("Old", "New", "Gone")
    assert project.surfaced() == ["2"]
    show("Old", "New, corrected", "Gone")
    assert (project.surfaced(), project.events("items-damped")) == (["1"], [])
    assert (site.paths().count("/1"), site.paths().count("/2")) == (1, 1)
    assert project.events("item-seen", change="edited")[0]["article"] == item["article"]
    assert project.call("search", "zeppelins", "--json").json["total"] == 1
    project.call("replay", "--check")


def test_a_failure_keeps_the_teaser_and_says_why(inline, site, new_site, start_web):
    other, html = new_site(), {"content_type": "text/html"}
    cases = {
        other.answer("/far", 200, article(), **html): "it is on another site",
        site.answer("/moved", 302, location=other.url("/far")): "it redirects to another site",
        site.url("/missing"): "HTTP 404 Not Found",
        site.answer("/sound", 200, b"ID3", content_type="audio/mpeg"): "it is not a web page",
        site.answer(
            "/wall", 200, b"<html><body>Log in</body></html>", **html
        ): "its page has no more text than the feed",
        site.answer("/huge", 200, b" " * (4 << 20), **html): "its page is too large",
        site.answer("/home", 302, location="/"): "it redirects to the site's front page",
        site.url("/log#1"): "several entries link to that page",
        site.url("/log#2"): "several entries link to that page",
        "": "it has no web link",
    }
    site.answer("/", 200, article(), **html)
    inline.watch(
        source("A", site.feed("/feed", post("0")), "research", "full-text: true", f"redirect-host: {other.host}")
    )
    inline.run()
    site.feed("/feed", *(post(f"n{number}", link=link) for number, link in enumerate(cases)), post("0"))
    assert len(inline.surfaced()) == len(cases)
    items = inline.events("item-seen", change="new")
    assert {item["link"]: item["article_problem"] for item in items} == cases
    assert all(item["summary"] and "article" not in item for item in items)
    assert "10 items keep their teasers" in inline.notes[0]
    assert other.visits == []
    assert "not fetched: HTTP 404 Not Found" in inline.call("explain", site.url("/missing")).out
    [item] = inline.call("search", "n2", "--json").json["hits"]
    assert "what the feed gave: HTTP 404" in start_web(project=inline).text(f"/items/{item['id']}")


def test_articles_are_bounded_and_may_be_on_the_homepages_host_which_gets_no_login(inline, site, new_site, monkeypatch):
    monkeypatch.setenv("TOKEN", "tok3n-of-the-feed")
    home = new_site()
    line = source("A", site.feed("/feed", post("0")), "research", "full-text: true", "auth-header: X-Key: ${TOKEN}")
    inline.watch(line.replace("https://home.example/", home.url("/")))
    inline.settings("[limits]\npages = 21")
    inline.run()
    site.feed("/feed", *(post(f"n{n}", link=home.answer(f"/{n}", 200, article())) for n in range(23)), post("0"))
    inline.run()
    items = inline.events("item-seen", change="new")
    assert ["article" in item for item in items] == [False] * 2 + [True] * 21
    assert "raise limits.pages" in inline.notes[0]
    assert [visit.headers.get("x-key") for visit in home.visits] == [None] * 21
