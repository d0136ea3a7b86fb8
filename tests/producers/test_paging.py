"""Which paging links are followed, and to what address."""

import pytest

from watchline.events.limits import Limits
from watchline.producers.paging import numbered_link, page_address, page_link
from watchline.producers.parsing.feeds import read_page
from watchline.system.secrets import Secrets

FEED = "https://blog.example/feed"


def followed(href, backfill="query", listed=FEED, base=None, page=""):
    secrets = Secrets(listed)
    link = page_link(href, base or secrets.scrub(secrets.expanded_url()), page, secrets, backfill)
    assert bool(link.target) != bool(link.refusal)
    assert "s3cret" not in link.target
    return link.target and page_address(link.target, secrets)


@pytest.mark.parametrize(
    ("href", "by_default", "on_its_host"),
    [
        ("?page=2", f"{FEED}?page=2", f"{FEED}?page=2"),
        (" http://WWW.blog.example:80/feed/?a=1&b=é #x", f"{FEED}?a=1&b=%C3%A9%20", f"{FEED}?a=1&b=%C3%A9%20"),
        ("/feed/2", "", f"{FEED}/2"),
        ("https://blog.example//evil.example/feed", "", "https://blog.example/evil.example/feed"),
        ("/feed/../admin?page=2", "", "https://blog.example/admin?page=2"),
        ("https://me:pw@blog.example/feed?page=2", f"{FEED}?page=2", f"{FEED}?page=2"),
        ("https://blog.example:8443/feed?page=2", "", ""),
        ("https://blog.example@evil.example/feed?page=2", "", ""),
        ("//evil.example/feed?page=2", "", ""),
        ("file:///etc/passwd", "", ""),
        ("https://[/feed", "", ""),
    ],
)
def test_a_link_never_leaves_the_listed_origin(href, by_default, on_its_host):
    assert [followed(href, backfill) for backfill in ("query", "host", "off")] == [by_default, on_its_host, ""]


def test_a_feed_that_redirects_is_paged_at_its_listed_address():
    assert followed("?page=2", base="https://blog.example/rss.xml") == f"{FEED}?page=2"
    on_an_archive = {"base": "https://blog.example/2030", "page": "/2030"}
    assert followed("?page=2", "host", **on_an_archive) == "https://blog.example/2030?page=2"


@pytest.mark.parametrize("secret", ["${TOKEN}", "s3cret9a8b7c6d5e4f3a2b1c"])
def test_a_secret_goes_to_the_listed_path_alone(secret, monkeypatch):
    monkeypatch.setenv("TOKEN", value := "s3cret9a8b7c6d5e4f3a2b1c")
    listed = f"{FEED}?token={secret}"
    for href in ("?page=2", f"{FEED}?page=2&token={value}", "?token=guess&page=2"):
        assert followed(href, listed=listed) == f"{FEED}?token={value}&page=2"
    assert followed(f"/other?token={value}", "host", listed) == ""
    assert followed("/other", "host", listed) == "https://blog.example/other"
    assert followed(numbered_link("paged", "", Secrets(listed)), listed=listed) == f"{FEED}?token={value}&paged=2"
    assert followed(f"{FEED}/{value}?page=2", listed=f"{FEED}/{secret}") == f"{FEED}/{value}?page=2"


def test_wordpress_pages_are_numbered_on_from_the_listed_one():
    secrets = Secrets("https://blog.example/?feed=rss2&paged=4")
    assert numbered_link("paged", "", secrets) == "?feed=rss2&paged=5"
    assert numbered_link("paged", "?feed=rss2&paged=5", secrets) == "?feed=rss2&paged=6"


def test_the_corpus_has_feeds_that_page(corpus):
    def older(name):
        return read_page((corpus / name).read_bytes(), base_url="", charset=None, limits=Limits())[1]

    assert all(older(name).is_wordpress for name in ("nnw-manton.rss", "fr-atomwiganwarriors.xml"))
    assert not any(older("nnw-daringfireball.atom"))
