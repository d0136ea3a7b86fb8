"""Replies whose headers the parser would refuse, or that say all in their headers."""

import pytest

from support.project import source
from support.site import post, rss

FEED = rss(post("1"))


def run(project, site, headers, body=b""):
    reply = b"HTTP/1.1 200 OK\r\nConnection: close\r\n" + headers + b"\r\n" + body
    project.watch(source("A", site.handle("/", lambda request: request.wfile.write(reply))))
    project.run(expect=None)
    return project.events("source-checked")[-1]


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (b"Transfer-Encoding: chunked\r\n" * 2, b"%x\r\n%s\r\n0\r\n\r\n" % (len(FEED), FEED)),
        (b"Transfer-Encoding: identity\r\nContent-Length: %d\r\n" % len(FEED), FEED),
        (b"Refresh: 0; url=/feed\r\nContent-Length: 0\r\n", b""),
        (b"Refresh: 0; url=/gone\r\nContent-Length: %d\r\n" % len(FEED), FEED),
    ],
    ids=["chunked twice", "identity", "refresh with no body", "refresh beside a feed"],
)
def test_the_feed_is_read(inline, site, headers, body):
    site.serve("/feed", FEED)
    run(inline, site, headers, body)
    assert len(inline.events("item-seen")) == 1


def test_a_refresh_with_no_body_is_named_as_a_move(inline, site):
    check = run(inline, site, b"Refresh: 0; url=https://new.invalid/x\r\nContent-Length: 0\r\n")
    assert check["reason"].startswith("redirects to https://new.invalid/x")


def test_a_header_that_cannot_be_read_is_not_quoted(inline, site):
    assert run(inline, site, b"X-A: a\x01b\x0bc\r\n")["reason"] == "the connection failed (illegal header line)"
