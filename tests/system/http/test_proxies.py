import pytest
from httpx import URL

from watchline.events.errors import SourceError
from watchline.system.http.client import Client
from watchline.system.http.proxies import proxy_for


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("fd00::/8", "http://[fd12::1]/", "http://[2001:db8::1]/"),
        ("[fd00::]/8", "http://[fd12::1]:81/", "http://a.example/"),
        ("10.0.0.0/8", "http://10.1.2.3/", "http://110.1.2.3/"),
        ("10.1.2.3/24,fd00::/8", "https://10.1.2.9:8443/", "https://10.1.3.9/"),
        ("::1", "http://[::1]:8080/", "http://127.0.0.1/"),
        ("fd00::1:80", "http://[fd00::1:80]:81/", "http://[fd00::1]/"),
        ("[::1]:8080", "http://[::1]:8080/", "http://[::1]/"),
        ("a.example", "http://feeds.A.example./", "http://ba.example/"),
        (".a.example", "http://a.example/", "http://a.example.org/"),
        (" b.example , *.A.example", "http://x.a.example/", "http://xa.example/"),
        ("b.example a.example:443", "https://a.example/", "http://a.example/"),
        ("https://a.example", "https://a.example/", "http://a.example/"),
        ("xn--bcher-kva.example", "http://bücher.example/", "http://bucher.example/"),
        ("10.0.0.0/99,<local>,[,:,/,.,a.example", "http://a.example/", "http://10.0.0.1/"),
    ],
)
def test_which_hosts_no_proxy_exempts(no_proxy, direct, proxied):
    proxies = {"all": "proxy.example:3128", "no": no_proxy}
    assert proxy_for(URL(direct), proxies) is None
    assert proxy_for(URL(proxied), proxies).url == "http://proxy.example:3128"
    assert proxy_for(URL(proxied), proxies | {"no": f"{no_proxy},*"}) is None


@pytest.mark.parametrize(
    "written", ["ftp://me:s3cr3t@proxy.example", "http://me:s3cr3t@proxy.example:x", "proxy.example:70000"]
)
def test_a_bad_proxy_is_named_and_fails_only_what_would_use_it(written):
    assert proxy_for(URL("http://a.example/"), {"https": written}) is None
    with pytest.raises(SourceError, match="HTTPS_PROXY is not valid") as raised:
        proxy_for(URL("https://a.example/"), {"https": written})
    assert "s3cr3t" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "proxy", "is_exposed"),
    [
        ("http://127.8.0.1:81/", "", False),
        ("http://[::1]/", "", False),
        ("http://LOCALHOST/", "http://localhost:3128", False),
        ("https://a.example/", "http://proxy.example", False),
        ("http://localhost/", "http://proxy.example", True),
        ("http://a.example/", "http://localhost:3128", True),
        ("http://localhost.a.example/", "", True),
        ("http://127.0.0.1.a.example/", "", True),
        ("http://10.0.0.1/", "", True),
    ],
)
def test_which_requests_leave_the_machine_unencrypted(url, proxy, is_exposed):
    assert Client({"all": proxy}).exposes(URL(url)) is is_exposed
