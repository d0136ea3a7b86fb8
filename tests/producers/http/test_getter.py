import gzip
import ssl
import time
import zlib
from contextlib import suppress
from email.utils import formatdate

import pytest
import trustme
from httpx import URL, create_ssl_context

from support.redis_server import free_port
from support.site import post, rss
from watchline.events.checks import Failed, Request
from watchline.events.limits import Limits
from watchline.events.sources import Source
from watchline.events.times import now, parse
from watchline.producers import fetcher
from watchline.producers.http.redirects import may_follow
from watchline.producers.http.spacing import LocalSpacing
from watchline.system import tls

FEED = rss(post("1"))
OLD = "Sun, 01 Mar 2020 12:00:00 GMT"


def check(url, cursor=None, redirect_hosts=(), **limits):
    source = Source(id="s", title="S", kind="research", url=url, min_delay_ms=0, redirect_hosts=redirect_hosts)
    request = Request(source=source, cursor=cursor or {}, limits=Limits(**limits))
    [[made]] = fetcher.check_all([request], LocalSpacing())
    return made.result


def forever(site, first, piece, pause=0.0):
    """Bounded all the same: it stops when the client leaves, the site closes or 200 MB have gone."""

    def handler(request):
        request.wfile.write(first)
        for _ in range(200_000_000 // max(len(piece), 100_000)):
            if site.closing.wait(pause):
                break
            request.wfile.write(piece)
        request.close_connection = True

    return site.handle("/", handler)


def test_both_validators_are_saved_and_sent(site):
    cursor = check(site.answer("/", body=FEED, etag='W/"é"', last_modified=OLD)).cursor
    unchanged = check(site.answer("/", 304), cursor)
    assert (unchanged.entries, unchanged.cursor) == (None, cursor)
    assert (site.visits[1].headers["if-none-match"], site.visits[1].headers["if-modified-since"]) == ('W/"é"', OLD)


def test_a_last_modified_that_could_hide_a_change_is_not_kept(site):
    assert "last_modified" not in check(site.answer("/", body=FEED, last_modified=formatdate(time.time() + 99))).cursor


def test_a_cursor_from_another_extractor_is_not_sent(site):
    assert len(check(site.feed("/", post("1")), {"etag": '"x"', "extractor": 0}).entries) == 1
    assert "if-none-match" not in site.visits[0].headers


def test_a_304_that_was_not_asked_for_is_a_failure(site):
    assert "not conditional" in check(site.answer("/", 304)).reason


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(FEED, mtime=0)),
        ("GZIP", gzip.compress(FEED[:50], mtime=0) + gzip.compress(FEED[50:], mtime=0) + b"\0\0"),
        ("deflate", zlib.compress(FEED)),
        ("deflate", zlib.compress(FEED, wbits=-15)),
        (None, gzip.compress(FEED, mtime=0)),
        ("gzip", FEED),
        ("utf-8", FEED),
    ],
    ids=["gzip", "members", "zlib", "raw", "unlabelled", "mislabelled", "nonsense"],
)
def test_compressed_bodies_are_read(site, encoding, body):
    assert [entry.id for entry in check(site.answer("/", body=body, content_encoding=encoding)).entries] == ["1"]


def test_a_compressed_body_that_is_cut_off_or_unknown_is_named(site):
    assert "cut off" in check(site.answer("/", body=gzip.compress(FEED)[:-4], content_encoding="gzip")).reason
    assert '"compress"' in check(site.answer("/", body=b"\x1f\x9d", content_encoding="compress")).reason


def test_an_endless_compression_bomb_stops_at_the_limit(site):
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"
    assert "limits.body-mb" in check(forever(site, head, gzip.compress(bytes(10_000_000)), 0.01), body_mb=15).reason


def test_an_endless_body_stops_at_the_limit(site):
    assert "limit of 2 MB" in check(forever(site, b"HTTP/1.1 200 OK\r\n\r\n", bytes(100_000)), body_mb=2).reason


@pytest.mark.parametrize("first", [b"HTTP/1.1 200 OK\r\n\r\n<rss>", b"HTTP/1.1 200 OK\r\nX-Header: "])
def test_a_drip_stops_at_the_deadline(site, first):
    assert "limits.fetch-seconds" in check(forever(site, first, b"x", pause=0.05), fetch_seconds=0.3).reason


def test_the_time_that_the_caller_holds_a_batch_counts_against_no_source(site, new_site, monkeypatch):
    slow = new_site()
    urls = [site.feed("/"), slow.feed("/")]
    _, release = slow.hold("/")
    requests = [Request(source=Source(id=url, title="S", kind="research", url=url)) for url in urls]
    batches = fetcher.check_all(requests, LocalSpacing())
    next(batches)
    monotonic = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 3600)
    release.set()
    [[later]] = batches
    assert later.result.entries == []


def test_too_many_entries_or_redirects_name_their_limit(site):
    assert "limits.entries" in check(site.feed("/", post("1"), post("2")), entries=1).reason
    site.visits.clear()
    assert "limits.redirects" in check(site.answer("/loop", 302, location="/loop")).reason
    assert len(site.visits) == 6


def test_a_redirect_on_the_same_host_is_followed_and_links_resolve_against_its_end(site):
    site.feed("/new/feed", post("1", link="post"))
    [entry] = check(site.answer("/old", 308, location="new/feed")).entries
    assert entry.link == site.url("/new/post")


def test_an_allowed_host_is_followed_without_the_password(site, new_site):
    other = new_site()
    url = site.answer("/", 302, location=other.feed("/", post("1"))).replace("//", "//me:secret@")
    assert len(check(url, redirect_hosts=(other.host,)).entries) == 1
    assert "authorization" in site.visits[0].headers
    assert "authorization" not in other.visits[0].headers


@pytest.mark.parametrize(
    ("origin", "target", "allowed", "followed"),
    [
        ("http://a.example/", "https://www.a.example/x", (), True),
        ("https://WWW.a.example/", "https://a.example:443/", (), True),
        ("https://a.example/", "http://a.example/", (), False),
        ("https://a.example/", "https://a.example:8443/", (), False),
        ("https://a.example/", "https://feeds.a.example/", (), False),
        ("https://a.example/", "https://a.example.b.example/", ("a.example",), False),
        ("https://a.example/", "https://a.example@b.example/", (), False),
        ("https://a.example/", "https://b.example/", ("b.example",), True),
        ("https://a.example/", "ftp://b.example/", ("b.example",), False),
    ],
)
def test_which_redirects_may_be_followed(origin, target, allowed, followed):
    assert may_follow(URL(origin), URL(target), allowed) is followed


@pytest.mark.parametrize(("header", "seconds"), [("120", 120), ("date", 600), ("9" * 400, 86_400)])
def test_retry_after_is_read_and_capped(site, header, seconds):
    header = formatdate(time.time() + 600, usegmt=True) if header == "date" else header
    failed = check(site.answer("/", 503, retry_after=header))
    assert failed.outcome == "ratelimited"
    assert (parse(failed.retry_at) - now()).total_seconds() == pytest.approx(seconds, abs=60)


def test_the_proxy_variables_are_obeyed(site, new_site, monkeypatch):
    proxy = new_site()
    proxy.feed("/feed", post("through"))
    url = site.feed("/feed", post("direct"))
    monkeypatch.setenv("HTTP_PROXY", proxy.url(""))
    assert check(url).entries[0].id == "through"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert check(url).entries[0].id == "direct"


@pytest.mark.parametrize("proxied", [False, True])
def test_a_login_and_a_cookie_follow_a_redirect_on_the_host(site, monkeypatch, proxied):
    if proxied:
        monkeypatch.setenv("HTTP_PROXY", site.url(""))
    site.answer("/door", 302, location="/feed", set_cookie="visit=1")
    site.feed("/feed", post("1"))
    assert check(f"http://us%40er:p%C3%A4ss@{site.host}/door").entries
    assert [visit.headers.get("cookie") for visit in site.visits] == [None, "visit=1"]
    assert {visit.headers["authorization"] for visit in site.visits} == {"Basic dXNAZXI6cMOkc3M="}
    assert site.visits[1].headers["user-agent"] == "Watchline (feed watcher)"


def test_certificates_are_verified(new_site, monkeypatch, tmp_path, cleanup):
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    url = new_site(tls=server).feed("/", post("1"))
    assert "TLS certificate was refused" in check(url).reason
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls.tls_context.cache_clear()
    cleanup.callback(tls.tls_context.cache_clear)
    assert len(check(url).entries) == 1


def test_only_http_is_announced_as_http():
    """A mail server that knows of ALPN refuses a client that offers only HTTP."""

    def agreed(client):
        server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.set_alpn_protocols(["http/1.1"])
        authority.issue_cert("here.test").configure_cert(server)
        authority.configure_trust(client)
        there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
        ends = [client.wrap_bio(back, there, server_hostname="here.test"), server.wrap_bio(there, back, True)]
        for end in ends * 3:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
        assert ends[0].cipher()
        return ends[0].selected_alpn_protocol()

    authority = trustme.CA()
    assert agreed(tls.tls_context.__wrapped__()) == "http/1.1"
    assert agreed(tls.new_tls_context()) is None


def test_a_closed_port_and_a_file_with_no_workspace_are_failed_checks(tmp_path):
    assert check(f"http://127.0.0.1:{free_port()}/") == Failed(outcome="error", reason="the connection was refused")
    (tmp_path / "feed.xml").write_bytes(FEED)
    assert "only on the log's host" in check(str(tmp_path / "feed.xml")).reason


def test_a_cookie_from_a_304_goes_with_the_hosts_next_request(site):
    cursor = check(site.answer("/", body=FEED, etag='"1"')).cursor
    source = Source(id="s", title="S", kind="research", url=site.answer("/", 304, set_cookie="a=1"), min_delay_ms=0)
    batches = fetcher.check_all([Request(source=source, cursor=cursor)] * 2, LocalSpacing())
    assert [made.result.entries for batch in batches for made in batch] == [None, None]
    assert [visit.headers.get("cookie") for visit in site.visits] == [None, None, "a=1"]


def test_the_certificates_are_those_that_httpx_would_trust(monkeypatch, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    counts = []
    for name, value in (("SSL_CERT_DIR", ""), ("SSL_CERT_DIR", tmp_path), ("SSL_CERT_FILE", tmp_path / "ca.pem")):
        monkeypatch.setenv(name, str(value))
        trusted = tls.new_tls_context().get_ca_certs()
        assert trusted == create_ssl_context().get_ca_certs()
        counts.append(min(len(trusted), 2))
    assert counts == [2, 0, 1]
