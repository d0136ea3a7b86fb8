"""Odd servers, proxies and refusals, as a run meets them."""

import gzip

import brotli
import pytest

from support.project import source
from support.site import post, rss
from watchline.producers.http.content_coding import zstd

FEED = rss(post("1"))
LOGINS = {
    "header": ("", "auth-header: X-Key: ${KEY}"),
    "basic": ("", "basic-auth: me:${KEY}"),
    "address": ("me:${KEY}@", "min-delay-ms: 0"),
}


def raw(site, path, head, body=FEED):
    return site.handle(
        path, lambda request: request.wfile.write(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
    )


def moved(url, seconds=0):
    return f'<!DOCTYPE html><title>Moved</title><meta content="{seconds}; URL={url}" http-equiv=Refresh>'.encode()


def outcomes(project):
    return {one["source_id"]: one["outcome"] for one in project.events("source-checked")}


def reason(project):
    return project.events("source-checked")[-1]["reason"]


def page_watch(url, more=""):
    return f'[[watch]]\nid = "page"\ntype = "page"\nurl = "{url}"\ntext = "main"\n{more}'


@pytest.fixture
def proxy(new_site, monkeypatch):
    """It stands in for every host, so that no request leaves this machine."""
    monkeypatch.setenv("ALL_PROXY", (proxy := new_site()).url(""))
    monkeypatch.setenv("KEY", "s3cr3t-value")
    return proxy


def test_what_a_browser_reads_is_read(project, site):
    site.feed("/%C3%A9", post("1"))
    site.feed("/%E9", post("1"))
    urls = {
        "cookie": raw(site, "/cookie", "HTTP/1.1 200 OK\r\nSet-Cookie: name=Zoë\r\n".encode()),
        "br": site.answer("/br", body=brotli.compress(FEED), content_encoding="br"),
        "zstd": site.answer("/zstd", body=zstd.compress(FEED), content_encoding="zstd"),
        "twice": site.answer("/twice", body=gzip.compress(gzip.compress(FEED)), content_encoding="gzip, gzip"),
        "said": raw(site, "/said", b"HTTP/1.1 200 OK\r\n" + b"Content-Encoding: gzip\r\n" * 2, gzip.compress(FEED)),
        "space": raw(site, "/space", b"HTTP/1.1 200 OK\r\nContent-Encoding : br\r\n", brotli.compress(FEED)),
        "repeated": raw(site, "/repeated", b"HTTP/1.1 301 Moved\r\n" + b"Location: /br\r\n" * 2, b""),
        "differing": raw(site, "/differing", b"HTTP/1.1 302 Found\r\nLocation: /br\r\nLocation: /none\r\n", b""),
        "utf8": raw(site, "/utf8", b"HTTP/1.1 301 Moved\r\nServer: \xe9\r\nLocation: /\xc3\xa9\r\n", b""),
        "latin": raw(site, "/latin", b"HTTP/1.1 301 Moved\r\nLocation: /\xe9\r\n", b""),
    }
    project.watch(*(source(name, url) for name, url in urls.items()))
    project.run()
    assert {one["source_id"] for one in project.events("item-seen", item_id="1")} == {*urls}


def test_ranges_in_no_proxy_are_obeyed_by_fetches_and_webhooks(project, site, proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "fd00::/8,127.0.0.0/8")
    project.settings('[[route]]\nname = "hook"\nslack = "${HOOK}"\n')
    monkeypatch.setenv("HOOK", site.answer("/hook"))
    proxy.feed("/far", post("far"))
    project.watch(source("Near", site.feed("/near", post("near"))), source("Far", "http://feeds.invalid/far"))
    project.run()
    project.call("routes", "test", "hook")
    assert (site.paths(), proxy.paths()) == (["/near", "/hook"], ["/far"])


@pytest.mark.parametrize("status", [429, 503])
def test_a_retry_after_holds_the_host_and_no_other(project, site, new_site, later, status):
    busy = [source(f"Busy {n}", site.answer(f"/{n}", status, retry_after=3600)) for n in range(30)]
    project.watch(*busy, source("Calm", new_site().feed("/", post("1"))))
    project.run()
    assert len(site.visits) == 1
    refused = project.events("source-checked", outcome="ratelimited")
    assert sorted(one["reason"][:8] for one in refused) == [f"HTTP {status}", *["not chec"] * 29]
    assert all(one["retry_at"] for one in refused)
    assert project.seen(source_id="calm")

    later(hours=1, minutes=1)
    for n in range(30):
        site.feed(f"/{n}", post("1"))
    project.run()
    assert len(site.visits) == 31


def test_a_refusal_that_names_no_wait_holds_nothing(project, site):
    project.watch(source("A", site.answer("/a", 429)), source("B", site.feed("/b", post("1"))))
    project.run()
    assert project.seen(source_id="b")


@pytest.mark.parametrize("by_header", [False, True])
def test_a_refresh_to_another_host_is_named_and_not_requested(project, site, new_site, by_header):
    target = (other := new_site()).feed("/feed", post("1"))
    page, headers = (b"<html>Moved", {"refresh": f"0; url={target}"}) if by_header else (moved(target, 15), {})
    url = site.answer("/feed.xml", body=page, content_type="application/xml", **headers)
    project.watch(source("A", url))
    project.run(expect=None)
    assert f"redirects to {target} which is outside the whitelist" in reason(project)
    assert not other.visits
    project.watch(source("A", url, "research", f"redirect-host: {other.host}"))
    project.run()
    assert project.seen()


def test_a_refresh_on_the_host_is_followed_and_its_page_hides_no_change(project, site):
    def stub(request):
        request.reply(304) if "if-modified-since" in request.visit.headers else request.reply(200, moved("new"))

    site.answer("/new", body=FEED, last_modified="Sun, 01 Mar 2020 12:00:00 GMT")
    project.watch(source("A", site.handle("/old", stub)))
    project.run()
    site.answer("/new", body=rss(post("2", day=2), post("1")))
    assert project.surfaced() == ["2"]


def test_a_feed_that_quotes_a_refresh_has_not_moved(inline, site):
    quoting = FEED.replace(b"About 1.", b"<![CDATA[%b]]>" % moved("/elsewhere"))
    inline.watch(source("A", site.answer("/", body=quoting, content_type="text/html")))
    inline.run()
    assert (site.paths(), len(inline.seen())) == (["/"], 1)


@pytest.mark.parametrize(
    "head",
    [
        '<meta http-equiv="refresh" content="5">',
        '<meta http-equiv="refresh" content="5; url=?tick=2">',
        '<meta http-equiv="refresh" content="0; url=#top">',
        '<meta http-equiv="refresh" content="1800; url=/signed-out">',
        '<noscript><meta http-equiv="refresh" content="0; url=/no-scripts"></noscript>',
        '<!-- <meta http-equiv="refresh" content="0; url=/old"> -->',
    ],
)
def test_a_page_that_reloads_or_times_out_has_not_moved(inline, site, head):
    body = f"<html><head>{head}</head><body><main>Open</main></body></html>".encode()
    inline.settings(page_watch(site.answer("/page", body=body, content_type="text/html")))
    inline.run()
    assert (site.paths(), len(inline.seen())) == (["/page"], 1)


def test_a_source_s_user_agent_is_sent_also_after_a_redirect(project, site, new_site):
    other = new_site()
    url = site.answer("/a", 301, location=other.feed("/a"))
    own = source("A", url, "research", "user-agent: Reader/2 (me)", f"redirect-host: {other.host}")
    project.watch(own, source("B", site.feed("/b")))
    project.run()
    agents = [visit.headers["user-agent"] for visit in (*other.visits, *site.visits)]
    assert agents == ["Reader/2 (me)", "Reader/2 (me)", "Watchline (feed watcher)"]


def with_activitypub(site, page):
    def negotiate(request):
        if "json" in request.visit.headers["accept"] or "text/html" not in request.visit.headers["accept"]:
            return request.reply(200, b'{"type": "Person"}', content_type="application/activity+json")
        return request.reply(200, page, content_type="text/html")

    return site.handle("/", negotiate)


def feed_if_asked(site, status, otherwise):
    def negotiate(request):
        is_reader = request.visit.headers["accept"].startswith("application/atom+xml")
        request.reply(*((200, FEED) if is_reader else (status, otherwise)))

    return site.handle("/feed", negotiate)


def test_a_page_is_asked_for_as_html_and_a_feed_as_a_feed(project, site):
    project.settings(page_watch(with_activitypub(site, b"<html><main>Open</main></html>")))
    project.watch(source("A", feed_if_asked(site, 406, b"")))
    project.run()
    assert {one["source_id"] for one in project.events("item-seen")} == {"page", "a"}


def test_sources_add_asks_for_the_page_and_then_for_its_feed(inline, site):
    feed = feed_if_asked(site, 406, b"")
    page = b'<html><link rel="alternate" type="application/rss+xml" href="/feed"></html>'
    inline.call("sources", "add", with_activitypub(site, page))
    assert feed in inline.files.whitelist.read_text()


@pytest.mark.parametrize("otherwise", [(406, b""), (200, b"<html><p>This is a feed</p></html>")])
def test_sources_add_finds_a_feed_that_a_browser_is_not_given(inline, site, otherwise):
    inline.call("sources", "add", feed := feed_if_asked(site, *otherwise))
    assert feed in inline.files.whitelist.read_text()


@pytest.mark.parametrize(("login", "option"), LOGINS.values(), ids=LOGINS)
def test_a_credential_goes_over_plain_http_only_if_its_source_says_so(project, proxy, login, option):
    proxy.feed("/feed", post("1"))
    url = f"http://{login}feeds.invalid/feed"
    project.watch(source("A", url, "research", option))
    project.run(expect=None)
    assert (outcomes(project), proxy.visits) == ({"a": "misconfig"}, [])
    assert "use https://, or give it `allow-http: true`" in reason(project)
    project.watch(source("A", url, "research", option, "allow-http: true"))
    project.run()
    assert {"x-key", "authorization"} & {*proxy.visits[0].headers}


def test_a_credential_does_not_follow_a_redirect_off_loopback(inline, proxy):
    proxy.answer("/", 302, location="http://www.localhost/feed")
    inline.watch(source("A", "http://localhost/", "research", LOGINS["header"][1]))
    inline.run(expect=None)
    assert proxy.paths() == ["/"]
    assert "leave this machine unencrypted" in reason(inline)


def test_a_credential_for_loopback_does_not_go_through_a_distant_proxy(inline, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.invalid")
    monkeypatch.setenv("KEY", "s3cr3t-value")
    inline.watch(source("A", site.feed("/"), "research", LOGINS["header"][1]))
    inline.run(expect=None)
    assert "add its host to NO_PROXY" in reason(inline)


def test_a_watch_s_credential_goes_over_plain_http_only_if_it_says_so(project, proxy):
    watch = '[[watch]]\nid = "hub"\ntype = "github_issue"\nrepo = "a/b"\nbase_url = "http://hub.invalid"\n'
    watch += 'credential = "KEY"\n'
    project.settings(watch + page_watch("http://me:${KEY}@pages.invalid/"))
    project.run(expect=None)
    assert (outcomes(project), proxy.visits) == ({"hub": "misconfig", "page": "misconfig"}, [])
    assert "allow_http = true" in reason(project)
    project.settings(watch + "allow_http = true\n" + page_watch("http://me:${KEY}@pages.invalid/", "allow_http = true"))
    project.run(expect=None)
    assert {visit.headers["authorization"].split()[0] for visit in proxy.visits} == {"Bearer", "Basic"}
