"""`sources add` for what is no feed."""

import gzip
import json
import shutil
import tomllib

import pytest

from support.pdf import pdf
from support.site import post, rss
from support.waiting import missing

HTML = "text/html"


def news(*numbers, head="<title>Lab news</title>"):
    posts = (f'<article><h2><a href="/p/{n}">Finding {n}</a></h2><p>March {n}, 2026</p></article>' for n in numbers)
    return f"<html><head>{head}</head><body><main>{''.join(posts)}</main></body></html>".encode()


def add(project, *arguments, expect=0):
    return project.call("sources", "add", *arguments, expect=expect)


def watches(project):
    return tomllib.loads(project.files.settings.read_text(encoding="utf-8-sig")).get("watch", [])


def test_a_page_is_shown_added_once_and_recorded_as_shown(inline, site):
    url, before = (
        site.serve("/news", news(2, 1), content_type=HTML),
        b"\xef\xbb\xbf# Mine\r\n[fetch]\r\nmin-delay-ms=0 # quick",
    )
    inline.files.settings.write_bytes(before)
    shown = add(inline, url, "--dry-run", "--json").json
    assert inline.files.settings.read_bytes() == before
    assert (shown["added"], shown["entries"], shown["found"][1]["watch"]) == (
        False,
        2,
        {"type": "page", "text": "main"},
    )

    assert "  2026-03-02  Finding 2" in add(inline, url, "--folder", "Labs", "--kind", "research").out
    assert inline.files.settings.read_bytes().startswith(before)
    assert not inline.files.whitelist.exists()
    keys = {"id": "lab-news", "type": "page", "title": "Lab news", "url": url, "items": "article", "item_date": "p"}
    assert watches(inline) == [keys | {"kind": "research", "in_folder": "Labs"}]
    inline.run()
    assert {(one["title"], one["link"]) for one in shown["latest"]} == {
        (one["title"], one["link"]) for one in inline.events("item-seen")
    }
    site.serve("/news", news(3, 2, 1), content_type=HTML)
    inline.run()
    assert [one["title"] for one in inline.events("item-seen", change="new")] == ["Finding 3"]

    assert add(inline, url + "/").out == "Already watched as lab-news.\n"
    assert "keeps the options" in add(inline, url, "--pick", "1", "--ignore", "p").err
    second = add(inline, url, "--pick", "2")
    assert "Added lab-news-2" in second.out
    assert "sources remove lab-news" in second.err
    # Only the same watch may carry on from a history.
    inline.call("sources", "remove", "lab-news")
    assert "Would add lab-news-3" in add(inline, site.serve("/other", news(1, 2), content_type=HTML), "--dry-run").out
    assert "Added lab-news " in add(inline, url, "--pick", "1").out


def test_each_other_kind_is_added_to_an_empty_folder(inline, site):
    inline.files.settings.unlink()
    sitemap = f"<urlset><url><loc>{site.url('/a')}</loc></url></urlset>".encode()
    releases = json.dumps([{"id": n, "name": f"v1.{n}.0"} for n in (1, 2)]).encode()
    served = {
        "a JSON API": site.serve("/api", releases, content_type=HTML),
        "a sitemap": site.serve("/map.xml.gz", gzip.compress(sitemap), content_type="application/gzip"),
        "a sitemap, 2": site.serve("/map.txt", f"{site.url('/a')}\r\n{site.url('/b')}".encode()),
        "a PDF": site.serve("/terms", pdf("Our terms"), content_type="application/octet-stream"),
        "a text file": site.serve("/NEWS", b"[News]\nUse the <feed> or <html> tag.", content_type="text/plain"),
        "an XML file": site.serve("/pom", b"<?xml version='1.0'?><project/>", content_type="application/xml"),
    }
    for number, (what, url) in enumerate(served.items()):
        assert f": {what}" in add(inline, url, "--id", f"w{number}", "--title", f'The "1.{number}"').out
        inline.settings("[fetch]\nmin-delay-ms = 0\n" + inline.files.settings.read_text().split("= 0\n")[-1])
    assert [one["type"] for one in watches(inline)][:2] == ["json", "sitemap"]
    assert [one["type"] for one in watches(inline) if one.get("versions")] == ["json"]
    inline.run("--strict")
    assert len(inline.seen()) == 8
    assert "left out: w0, w1" in inline.call("sources", "export").err


@pytest.mark.parametrize(
    ("path", "body", "media_type", "said"),
    [
        ("/a", b"Warning: x\n" + rss(post("1"))[:-30], "text/plain", "cut off"),
        ("/a", b"<div>Warning</div>" + rss(post("1"))[:-30], HTML, "cut off"),
        ("/a", b'<?xml version="1.0"?><r', "text/plain", "cut off"),
        ("/a", b'{"version": "https://jsonfeed.org/version/1", "items": [{"id"', "text/plain", "cut off"),
        ("/a", b'{"version": "https://jsonfeed.org/version/1", "items": 3}', "application/json", "not a list"),
        ("/a", b'{"message": "Bad credentials"}', "application/json", "Bad credentials"),
        ("/a", b"Database error", "application/rss+xml", "not a feed"),
        ("/a", b'<?xml version="1.0"?><Error><Code>Denied</Code></Error>', "application/xml", "not a feed"),
        ("/a", b"<urlset><url><loc>http://a.example/", "application/xml", "cut off"),
        ("/a", news(1, 2)[:-40].rpartition(b">")[0], HTML, "cut off"),
        ("/a", b'<html><body><div id="app"></div><script src="a.js"></script></body></html>', HTML, "render = true"),
        ("/a", b"<html><title>Soon</title></html>", HTML, "no text to watch"),
        ("/a", b"\x89PNG\r\n\0\0", "image/png", "not HTML, text or a PDF"),
        ("/feed/", b"<html><body>Checking your browser</body></html>", HTML, "looks like a feed's"),
    ],
)
def test_what_is_broken_is_not_added_as_something_else(inline, site, path, body, media_type, said):
    assert said in add(inline, site.serve(path, body, content_type=media_type), expect=1).err
    assert watches(inline) == []


def test_a_page_with_a_feed_is_watched_itself_only_if_picked(inline, site):
    url = site.serve(
        "/", news(2, 1, head='<link rel="alternate" type="application/rss+xml" href="/gone">'), content_type=HTML
    )
    assert '  2  a list on the page, from "Finding 2"  items = "article"' in add(inline, url, expect=1).out
    add(inline, url, "--pick", "2")
    assert [one["items"] for one in watches(inline)] == ["article"]


def test_options_and_rejected_kinds_apply_to_a_watch(inline, site, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    url = site.serve("/", news(2, 1, head="<title>News for hunter2</title>"), content_type=HTML)
    inline.write(inline.files.whitelist, '# Sources\n\n## Rejected kinds\n\n- "news for"\n')
    assert "rejected source" in add(inline, url, expect=2).err
    assert "only for feeds" in add(inline, url, "--title", "Lab", "--full-text", expect=2).err
    inline.files.whitelist.unlink()
    site.visits.clear()
    shown = add(
        inline, url, "--auth-header", "X-Key: ${KEY}", "--ignore", ".count", "--ignore", "/[0-9]+ views/", "--versions"
    )
    inline.run("--strict")
    assert {visit.headers.get("x-key") for visit in site.visits} == {"hunter2"}
    assert "hunter2" not in shown.out + inline.files.settings.read_text(encoding="utf-8")
    options = inline.call("sources", "show", watches(inline)[0]["id"], "--json").json["options"]
    assert options == {"versions": True, "ignore": [".count", "/[0-9]+ views/"], "item_date": "p"}


def test_a_release_feed_gets_versions_and_opml_keeps_every_option(inline, site, new_project):
    assert "`versions: true`" in add(inline, site.feed("/a", post("1", "v2.0.0"), post("2", "v2.0.1"))).out
    add(inline, site.feed("/me/tool/releases.atom"))
    add(inline, site.feed("/me/tool/commits/main.atom", post("1", "Bump to 1.2")))
    add(inline, site.feed("/b", post("1", "v2.0.0")), "--no-versions")
    add(
        inline,
        site.feed("/c", post("1")),
        "--full-text",
        "--backfill",
        "host",
        "--ignore",
        "p .ad",
        "--ignore",
        "/a, b/",
    )
    assert "backfill" in add(inline, site.feed("/d"), "--backfill", "always", expect=2).err
    (other := new_project()).call("sources", "import", inline.write("all.opml", inline.call("sources", "export").out))
    ids = [one["id"] for one in inline.call("sources", "list", "--json").json]
    for project in (inline, other):
        assert [project.call("sources", "show", name, "--json").json["options"] for name in ids] == [
            {"versions": True},
            {"versions": True},
            {},
            {},
            {"full_text": True, "backfill": "host", "ignore": ["p .ad", "/a, b/"]},
        ]


@pytest.mark.slow
def test_a_page_that_scripts_draw_is_added_with_render(inline, site):
    if not shutil.which("chromium"):
        missing("needs chromium: `sudo apt-get install chromium`")
    drawn = json.dumps(news(2, 1).decode().partition("<body>")[2].partition("</body>")[0])
    shell = f"<title>App</title><div id=app></div><script>app.innerHTML = {drawn}</script>"
    assert "Finding 2" in add(inline, site.serve("/", shell.encode(), content_type=HTML), "--render").out
    assert [(one["items"], one["render"], one["open_ended"]) for one in watches(inline)] == [("article", True, True)]
