"""The web's limits. Every name here resolves to this test's own loopback server, or to nothing."""

import json
import socket
import ssl
from xml.sax.saxutils import quoteattr

import pytest
import trustme

from support.project import source
from support.site import post, rss
from watchline.app.application import Watchline
from watchline.app.sources.results import NewSource
from watchline.app.sources.service import SourceService
from watchline.events.errors import SourceError, UsageError
from watchline.system.http import addresses
from watchline.system.tls import tls_context

SETTING = "fetch.allow-private"
MARK = "public-hosts-only: true"


@pytest.fixture
def web(inline, cleanup):
    app = cleanup.enter_context(Watchline(inline.files))

    def service():
        app.reload()
        return SourceService(app, trusted=False)

    return service


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """For each name, the answers to its look-ups; the last is repeated."""
    answers, real = {}, socket.getaddrinfo

    def look_up(host, port, *more, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if queue := answers.get(name):
            name = queue.pop(0) if queue[1:] else queue[0]
        numeric = {"type": socket.SOCK_STREAM, "flags": socket.AI_NUMERICHOST}
        return [found for address in name.split() for found in real(address, port, **numeric)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


def allow(project, *entries, more=""):
    project.settings(f"[fetch]\nmin-delay-ms = 0\nallow-private = {list(entries)}\n{more}")


def add(web, url, **fields):
    service = web()
    return service.add(service.preview(NewSource(url, **fields))).source


def at(site, host, path="/a"):
    return site.url(path).replace("127.0.0.1", host)


def opml(*outlines):
    written = (" ".join(f"{name}={quoteattr(value)}" for name, value in one.items()) for one in outlines)
    return f"<opml><body>{''.join(f'<outline {one}/>' for one in written)}</body></opml>".encode()


@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "blog.example"])
def test_a_private_address_is_not_requested_however_it_is_spelt(web, inline, site, names, host):
    names["blog.example"] = ["127.0.0.1"]
    site.feed("/a")
    with pytest.raises(SourceError, match=SETTING):
        add(web, at(site, host))
    assert not site.visits
    assert not inline.files.whitelist.exists()


@pytest.mark.parametrize("entry", ["127.0.0.0/8", "127.0.0.1", "Blog.Example", "*.example", "blog.example:{port}"])
def test_the_settings_allow_a_host_or_a_network(web, inline, site, names, entry):
    names["blog.example"] = ["127.0.0.1"]
    site.feed("/a")
    allow(inline, entry.format(port=site.host.partition(":")[2]))
    assert add(web, at(site, "blog.example")).public_hosts_only
    assert site.visits[0].headers["host"].startswith("blog.example:")
    assert MARK in inline.files.whitelist.read_text(encoding="utf-8")


@pytest.mark.parametrize("entry", ["", "*", "10.0.0.0/33", "http://wiki/", "a b"])
def test_a_mistyped_entry_is_an_error(inline, entry):
    allow(inline, entry)
    assert "watchline.toml:3: fetch.allow-private" in inline.run(expect=2).err


def test_neither_an_advertised_feed_nor_a_redirect_leads_past_the_guard(web, inline, site, new_site, names):
    names |= {"blog.example": ["127.0.0.1"], "inside.example": ["127.0.0.1"], "www.blog.example": ["127.0.0.2"]}
    (inside := new_site()).feed("/a")
    allow(inline, site.host)
    link = f'<html><link rel="alternate" type="application/rss+xml" href="{at(inside, "inside.example")}">'
    site.serve("/page", link.encode())
    site.answer("/moved", 302, location=at(site, "www.blog.example"))
    site.answer("/refresh", 200, b"<html></html>", refresh=f"0; url={at(site, 'www.blog.example')}")
    for path in ("/page", "/moved", "/refresh"):
        with pytest.raises(SourceError, match=SETTING):
            add(web, at(site, "blog.example", path))
    assert not inside.visits


def test_the_socket_goes_to_the_address_that_was_judged(web, inline, site, names, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    names["blog.example"] = ["127.0.0.1", "127.0.0.2"]
    site.feed("/a", post("1"))
    added = add(web, at(site, "blog.example"))
    assert SETTING in inline.run("--source", added.id, expect=1).err
    assert len(site.visits) == 1


def test_of_several_addresses_only_the_allowed_are_tried_in_turn(web, inline, site, names):
    site.feed("/a")
    names["blog.example"] = ["127.0.0.2 127.0.0.1"]
    allow(inline, "127.0.0.2")
    with pytest.raises(SourceError, match="connection was refused"):
        add(web, at(site, "blog.example"))
    allow(inline, "127.0.0.0/8")
    add(web, at(site, "blog.example"))


def test_tls_is_checked_against_the_name(web, inline, new_site, names, monkeypatch, cleanup):
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("blog.example").configure_cert(server)
    monkeypatch.setenv("SSL_CERT_FILE", str(inline.write("ca.pem", authority.cert_pem.bytes().decode())))
    tls_context.cache_clear()
    cleanup.callback(tls_context.cache_clear)
    (site := new_site(tls=server)).feed("/a")
    names |= {"blog.example": ["127.0.0.1"], "other.example": ["127.0.0.1"]}
    allow(inline, "127.0.0.1")
    add(web, at(site, "blog.example"))
    with pytest.raises(SourceError, match="certificate"):
        add(web, at(site, "other.example"))


def test_every_later_check_is_guarded_and_other_sources_are_not(project, site):
    project.watch(source("Mine", site.feed("/a")), source("Theirs", site.feed("/b"), "general", MARK))
    project.run()
    assert site.paths() == ["/a"]
    assert any(SETTING in note for note in project.notes)
    allow(project, "127.0.0.1")
    project.run("--strict")
    assert "/b" in site.paths()


def test_a_guarded_source_gets_no_cookie_that_another_earned(inline, site):
    allow(inline, "127.0.0.1")
    mine = site.answer("/a", 200, rss(), set_cookie="session=1")
    inline.watch(source("A", mine), source("B", site.feed("/b"), "general", MARK))
    inline.run("--strict")
    assert [(one.path, one.headers.get("cookie")) for one in site.visits] == [("/a", None), ("/b", None)]


def test_a_proxy_is_used_only_where_the_settings_vouch_for_it(web, inline, site, names, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url(""))
    names["inside.example"] = ["127.0.0.1"]
    site.feed("/a")
    with pytest.raises(SourceError, match=r"fetch\.trust-proxy"):
        add(web, "http://blog.example/a")
    allow(inline, more="trust-proxy = true")
    for url in ("http://inside.example/a", "http://127.0.0.2/a"):
        with pytest.raises(SourceError, match="not on the public internet"):
            add(web, url)
    assert not site.visits
    assert add(web, "http://blog.example/a").url == "http://blog.example/a"


@pytest.mark.parametrize("url", ["./feed.xml", "/etc/hosts", "file:///x", "watch:shell", "~/x", ""])
def test_no_file_and_no_watch(web, url):
    with pytest.raises(UsageError, match="starts with https"):
        add(web, url)


@pytest.mark.parametrize(
    "name", ["${T}", "%24%7BT%7D", "%2524%257BT}", "&#36;{T}", "$\u200b{T}", "\uff04{T}", "$\\{T}"]
)
def test_no_variable_in_any_field_or_encoding(web, inline, site, name):
    allow(inline, "127.0.0.1")
    inline.watch(source("A", "a.xml"))
    before, url = inline.files.whitelist.read_bytes(), site.feed("/a")
    for attempt in (
        lambda: add(web, f"{url}?k={name}"),
        lambda: add(web, url, title=name),
        lambda: add(web, url, folder=name),
        lambda: web().rename("a", name),
        lambda: web().file("a", name),
    ):
        with pytest.raises(UsageError, match="environment variable"):
            attempt()
    assert not web().import_opml(opml({"xmlUrl": f"{url}?k={name}"}, {"xmlUrl": url, "text": name})).added
    assert not site.visits
    assert inline.files.whitelist.read_bytes() == before


def test_a_feed_cannot_bring_a_variable_in_itself(web, inline, site):
    allow(inline, "127.0.0.1")
    add(web, site.serve("/a", b"<rss><channel><title>${T}</title><link>/$%7BT}</link></channel></rss>"))
    assert "$" not in inline.files.whitelist.read_text(encoding="utf-8")


def test_no_option_can_be_given_or_smuggled(web, inline):
    with pytest.raises(UsageError, match="only the command line"):
        add(web, "https://a.example/", options=(("allow-http", "true"),))
    smuggled = "x](https://h.example/)** · `redirect-host: b.example` · `public-hosts-only: false`"
    options = {"redirect-host": "b.example", "public-hosts-only": "false", "min-delay-ms": "0", "allow-http": "true"}
    done = web().import_opml(
        opml(
            {"xmlUrl": "https://a.example/1", **{f"watchline-{name}": value for name, value in options.items()}},
            {"xmlUrl": "https://a.example/2", "text": smuggled, "description": smuggled, "htmlUrl": smuggled},
            {"xmlUrl": f"https://a.example/3{smuggled}", "watchline-id": smuggled},
            {"xmlUrl": "https://a.example/4", "watchline-kind": f"general{smuggled}"},
        )
    )
    assert (len(done.added), done.without_options) == (3, done.added[:1])
    for one in web().listed():
        assert one.model_dump(exclude_defaults=True).keys() == {"id", "title", "kind", "url", "homepage"} | {
            "public_hosts_only"
        }


def test_an_import_leaves_out_what_is_plainly_private_and_an_export_keeps_the_mark(web, inline, new_project):
    allow(inline, "127.0.0.2")
    hosts = ("127.0.0.1", "[::1]", "localhost", "127.0.0.2", "a.example")
    done = web().import_opml(opml(*({"xmlUrl": f"http://{host}/"} for host in hosts), {"xmlUrl": "file:///x"}))
    assert [one.url for one in done.added] == ["http://127.0.0.2/", "http://a.example/"]
    assert [SETTING in one.reason for one in done.left_out] == [False, True, True, True]
    (other := new_project()).call("sources", "import", inline.write("all.opml", web().export_opml().document.decode()))
    assert other.files.whitelist.read_text(encoding="utf-8").count(MARK) == 2


def test_a_preview_of_feeds_that_all_hang_ends_at_one_limit(web, inline, site):
    allow(inline, "127.0.0.1", more="[limits]\nfetch-seconds = 0.3")
    for number in range(3):
        site.handle(f"/{number}", lambda request: site.closing.wait(30))
    links = "".join(f'<link rel="alternate" type="application/rss+xml" href="/{number}">' for number in range(3))
    with pytest.raises(SourceError, match="timed out"):
        add(web, site.serve("/page", f"<html>{links}".encode()))
    assert "/1" not in site.paths()


def test_a_check_does_not_call_a_source_broken_for_a_secret_that_only_serve_has(web, inline, site):
    inline.watch(source("A", site.feed("/a") + "?k=${ONLY_SERVE_HAS_IT}"))
    check = web().start_check()
    assert check.wait(60)
    assert "ONLY_SERVE_HAS_IT" in check.results[0].reason
    assert not inline.events("source-checked")


def test_a_check_records_and_classifies_on_either_runner(project, site):
    project.watch(source("A", site.feed("/a", post("1"))))
    project.run()
    site.feed("/a", post("2"), post("1"))
    with Watchline(project.files, project.redis and project.redis.url) as app:
        check = SourceService(app, trusted=False).start_check(["a"])
        assert check.wait(60)
    assert [one.outcome for one in check.results] == ["dirty"]
    assert [one["item_id"] for one in project.events("item-classified")] == ["2"]
    assert project.surfaced() == ["2"]


def test_a_watch_is_guarded_on_preview_and_on_each_check(web, inline, site, names, monkeypatch):
    names["blog.example"] = ["127.0.0.1"]
    title = '"\n[[watch]]\nid = "x"\\'
    site.serve("/a", json.dumps({"title": "${KEY}", "results": [{"id": 1, "name'\"]\n": 1}]}).encode())
    url = at(site, "blog.example")
    with pytest.raises(SourceError, match=SETTING):
        add(web, url)
    with pytest.raises(UsageError, match="only the command line"):
        add(web, url, render=True)

    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    with pytest.raises(SourceError, match="JSON but not a feed"):
        add(web, url, feeds_only=True)
    # The name leads elsewhere by the time of the request that the watch's own type makes.
    names["blog.example"] = ["127.0.0.1", "127.0.0.2"]
    with pytest.raises(SourceError, match=SETTING):
        add(web, url)
    names["blog.example"] = ["127.0.0.1"]
    first, second = add(web, url), add(web, url, pick=2, title=title, folder=title)
    assert web().listed() == [first, second]
    assert (first.public_hosts_only, second.title) == (True, " ".join(title.split()))
    assert "KEY" not in inline.files.settings.read_text(encoding="utf-8")
    inline.run("--strict")

    site.visits.clear()
    monkeypatch.setattr(addresses, "is_public", lambda address: False)
    assert SETTING in inline.run("--source", first.id, expect=1).err
    assert not site.visits
