import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchline.producers.address import address_of, is_plain

HOSTS = ["a.example", "localhost", "A.example", "a.example.", "xn--a.example", "é.example", "me:pw@a.example", "[::1]"]
HOSTS += ["127.0.0.1", "127.0.0.01", "256.0.0.1", "1.2.3", "١.2.3.4", ""]
PORTS = ["", ":", ":0", ":80", ":080", ":443", ":8080", ":65535", ":65536", ":-1", ":x"]
PIECES = [*"/a._~+,=:@%-?&# é\n\\", "/.", "/..", "%2F", "%2e"]


def outcome(read):
    try:
        address = read()
        return address._replace(given=address.url)
    except httpx.InvalidURL:
        return None


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_a_url_gives_the_same_address_with_httpx_as_without(path):
    starts = [f"{scheme}://{host}{port}" for scheme in ("http", "https") for host in HOSTS for port in PORTS]
    for url in (f"{start}/{path}" for start in starts):
        assert outcome(lambda url=url: address_of(url)) == outcome(lambda url=url: address_of(httpx.URL(url)))


@pytest.mark.parametrize(
    "url", ["https://blog.example.org/feed.xml", "https://a.example/?feed=rss2&x=%20", "http://127.0.1.250:8080/a/b/"]
)
def test_the_usual_feed_needs_no_httpx(url):
    assert is_plain(url)
    assert outcome(lambda: address_of(url)) == address_of(httpx.URL(url))


def test_a_url_is_read_only_once():
    """A second reading would drop this port, and so change the links that are resolved against it."""
    assert str(address_of("HTTP://a.example:80/f").url) == str(httpx.URL("HTTP://a.example:80/f"))


def test_a_login_is_decoded_for_its_header_and_kept_out_of_the_host():
    address = address_of("https://me:p%40ss@a.example/feed")
    assert (address.login, address.netloc, address.port) == (b"Basic bWU6cEBzcw==", b"a.example", 443)
