import json

import pytest

from support.site import post, rss
from watchline.app.config.discovery import advertised, known_feeds
from watchline.app.config.settings import load_configuration

CHANNEL = "UC" + "a" * 22
VIDEOS = f"www.youtube.com/feeds/videos.xml?channel_id={CHANNEL}"


def link(href, title="", type="application/rss+xml"):
    return f'<LINK REL="Alternate" type="{type}" title="{title}" href="{href}">'


def page(*links):
    return f"<!doctype html><html><head><title>A page</title>{''.join(links)}</head><body>Hello</body></html>".encode()


def add(project, *arguments, expect=0):
    return project.call("sources", "add", *arguments, expect=expect)


def urls(project):
    return [one.url for one in load_configuration(project.files).sources]


@pytest.fixture
def proxy(site, monkeypatch):
    """It stands in for every host, so that no request leaves this machine."""
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, site.url(""))
    return site


@pytest.mark.parametrize(
    "body",
    [
        "<rss><channel><image><title>No</title></image><title>R&amp;D</title><link>/home</link></channel></rss>",
        '<feed xmlns="http://www.w3.org/2005/Atom"><title>R&amp;D</title><link rel="self" href="/a"/>'
        '<link href="/home"/></feed>',
        json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "R&D", "home_page_url": "/home"}),
    ],
)
def test_a_feed_names_itself(inline, site, body):
    url = site.serve("/a", body.encode())
    assert "Added r-d (research)" in add(inline, url, "--kind", "research").out
    line = f"- **[R&D]({site.url('/home')})** — `kind: research` · `url: {url}`"
    assert inline.files.whitelist.read_text(encoding="utf-8") == f"# Sources\n\n{line}\n"
    assert add(inline, url + "/").out == "Already watched as r-d.\n"
    assert not inline.files.log.exists()


def test_all_of_a_pages_feeds_are_shown_and_the_first_that_works_is_added(inline, site):
    for path in ("/comments/feed", "/feed", "/atom"):
        site.feed(path, post("1"))
    links = [link("/comments/feed"), link("/gone"), link("feed"), link(site.url("/feed/")), link("/atom")]
    url = site.serve("/", page(*links, link("/wp-json/pages/2", "JSON", "application/json")))
    shown = add(inline, url).out.splitlines()
    assert [line.replace(site.url(""), "").split() for line in shown[1:5]] == [
        ["1", "/comments/feed"],
        ["2", "/gone", "(HTTP", "404", "Not", "Found)"],
        ["*", "3", "/feed"],
        ["4", "/atom"],
    ]
    assert "  2020-03-01  Post 1" in shown
    assert "Already watched" in add(inline, url).out
    add(inline, url, "--pick", "4", "--dry-run")
    add(inline, url, "--pick", "1")
    assert "among the 5" in add(inline, url, "--pick", "6", expect=2).err
    assert urls(inline) == [site.url("/feed"), site.url("/comments/feed")]


def test_a_sections_page_gives_the_sections_feed_and_never_falls_back_to_another(inline, site):
    site.feed("/feed")
    url = site.serve("/tag/css/", page('<base href="/tag/">', link("/feed"), link("css/feed")))
    assert "404" in add(inline, url, expect=1).err
    site.feed("/tag/css/feed")
    add(inline, url)
    assert urls(inline) == [site.url("/tag/css/feed")]


def test_a_page_reaches_neither_the_disk_nor_the_environment(inline, site, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    local = inline.write("local.xml", rss().decode())
    site.feed("/a")
    url = site.serve("/", page(link(local.as_uri()), link("/a?key=${KEY}"), link("/a?key=$&#123;KEY}&b")))
    for pick in ([], ["--pick", "1"], ["--pick", "2"], ["--pick", "3"]):
        assert "nothing was added" in add(inline, url, *pick, expect=1).err
    assert set(site.paths()) == {"/"}
    assert not inline.files.whitelist.exists()


def test_the_error_is_about_the_feed_that_was_picked_or_tried(inline, site):
    url = site.serve("/", page(*(link(f"ftp://127.0.0.1/{name}") for name in "abcd"), link("/gone")))
    gone = f"{site.url('/gone')}: HTTP 404 Not Found"
    assert add(inline, url, "--pick", "5", expect=1).err.endswith(f"nothing was added ({gone})\n")
    refused = add(inline, url, "--pick", "4", expect=1).err
    assert [name for name in "abcd" if f"127.0.0.1/{name}" in refused] == ["d"]
    assert f"nothing was added ({gone}; " in add(inline, url, expect=1).err


@pytest.mark.parametrize("host", ["localhost:81", "127.1", "[::1]", "10.0.0.1", "intranet", "nas.local"])
def test_a_public_page_cannot_name_a_private_address(host):
    markup = page(link(f"http://{host}/feed")).decode()
    assert "private address" in advertised(markup, "https://blog.example/")[0].refusal
    assert not advertised(markup, "http://localhost/")[0].refusal


def test_a_login_follows_a_page_to_its_own_host_only(inline, site, new_site, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    other = new_site()
    own = site.serve("/a", rss().replace(b"Not the", b"hunter2"))
    url = site.serve("/", page(link(own), link(other.feed("/b"))))
    shown = "".join(add(inline, url, "--auth-header", "X-Key: ${KEY}", "--pick", pick).out for pick in "12")
    inline.run("--strict")
    assert {visit.headers.get("x-key") for visit in site.visits} == {"hunter2"}
    assert {visit.headers.get("x-key") for visit in other.visits} == {None}
    assert "hunter2" not in shown + inline.files.whitelist.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"status": 500}, "HTTP 500"),
        ({"body": rss(post("1"))[:-30]}, "cut off"),
    ],
)
def test_what_cannot_be_read_is_not_added(inline, site, reply, said):
    assert said in add(inline, site.answer("/", **reply), expect=1).err
    assert not inline.files.whitelist.exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["./feeds.opml"], "sources import"),
        (["http://a.example/", "--kind", "reserch"], 'did you mean "research"'),
        (["http://a.example/", "--id", "openrouter-catalog"], "is taken"),
        (["http://a.example/", "--basic-auth", "me:hunter2"], "put the password in that variable"),
    ],
)
def test_a_bad_argument_requests_nothing(inline, proxy, arguments, said):
    assert said in add(inline, *arguments, expect=2).err
    assert proxy.visits == []


def test_a_move_to_another_host_is_followed_only_when_allowed(inline, site, new_site):
    url = site.answer("/a", 301, location=(other := new_site()).feed("/b"))
    assert other.url("/b") in add(inline, url, expect=1).err
    assert other.visits == []
    add(inline, url, "--redirect-host", other.host)
    inline.run("--strict")


@pytest.mark.parametrize(
    ("url", "first"),
    [
        ("github.com/me/tool", "github.com/me/tool/releases.atom"),
        ("www.GitHub.com/me/tool.js.git", "github.com/me/tool.js/releases.atom"),
        ("github.com/me/tool/tree/main/docs?tab=readme#top", "github.com/me/tool/releases.atom"),
        ("github.com/me/tool/releases/tag/v1", "github.com/me/tool/releases.atom"),
        ("github.com/me/tool/tags", "github.com/me/tool/tags.atom"),
        ("github.com/me/tool/commits/next/", "github.com/me/tool/commits/next.atom"),
        ("github.com/me", "github.com/me.atom"),
        ("github.com/me/tool/tags.atom", None),
        ("github.com.evil.example/me/tool", None),
        (f"m.youtube.com/channel/{CHANNEL}/videos", VIDEOS),
        ("youtube.com/playlist?si=1&list=PL-1", "www.youtube.com/feeds/videos.xml?playlist_id=PL-1"),
        ("youtube.com/@me", None),
    ],
)
def test_addresses_that_imply_their_feed(url, first):
    assert [one.url for one in known_feeds(f"https://{url}")[:1]] == ([f"https://{first}"] if first else [])


def test_a_repository_with_no_releases_is_watched_by_its_tags(inline, proxy):
    proxy.feed("/me/tool/tags.atom", post("v1"))
    proxy.answer("/me/tool/releases.atom", 500)
    add(inline, "http://github.com/me/tool", expect=1)
    proxy.feed("/me/tool/releases.atom")
    assert "Added me-tool-tags" in add(inline, "http://github.com/me/tool").out
    assert urls(inline) == ["http://github.com/me/tool/tags.atom"]


@pytest.mark.parametrize(
    "markup", [link(f"http://{VIDEOS}"), f'<link rel="canonical" href="http://www.youtube.com/channel/{CHANNEL}">']
)
def test_a_youtube_handle_is_looked_up_on_its_page(inline, proxy, markup):
    assert "youtube.com/channel/UC" in add(inline, "http://www.youtube.com/@me", expect=1).err
    proxy.serve("/@me", page().replace(b"Hello", markup.encode()))
    proxy.feed("/feeds/videos.xml", post("1"))
    add(inline, "http://www.youtube.com/@me")
    assert urls(inline) == [f"http://{VIDEOS}"]


def test_an_arena_channel(inline, site):
    url = site.serve("/v3/channels/type-notes/contents", b'{"data": [{"id": 1, "title": "A block"}]}')
    assert "add --kind arena" in add(inline, url, expect=1).err
    assert "Added type-notes (arena)" in add(inline, url, "--kind", "arena").out
