import gzip
import ssl

import brotli
import pytest
import trustme

from support.judge import LoopbackJudge, completion
from watchline.features.editions.citations.claims import citations_in
from watchline.features.editions.citations.figures import missing_figures
from watchline.system.http.addresses import is_public
from watchline.system.tls import tls_context


def verify(project, text, *options, expect=3):
    draft = project.write("draft.md", text)
    return project.call("edition", "verify", draft, "--json", *options, expect=expect).json["citations"]


@pytest.mark.parametrize(
    ("status", "body", "headers", "transport", "requests"),
    [
        (404, b"", {}, "dead", 1),
        (410, b"", {}, "dead", 1),
        (200, b"<title>Page not found | Acme</title>", {}, "dead", 1),
        (302, b"", {"location": "/news/a"}, "dead", 6),
        (302, b"", {"location": "/"}, "dead", 2),
        (401, b"", {}, "blocked", 1),
        (403, b"", {}, "blocked", 1),
        (503, b"", {"cf_mitigated": "challenge"}, "blocked", 1),
        (200, b"<title>Just a moment...</title>", {}, "blocked", 1),
        (500, b"", {}, "transient", 2),
        (429, b"", {"retry_after": 600}, "transient", 1),
        (302, b"", {"location": "file:///etc/hostname"}, "refused", 1),
    ],
)
def test_dead_blocked_and_transient_links_are_told_apart(inline, site, status, body, headers, transport, requests):
    site.answer("/", 200, b"Home")
    [found] = verify(inline, f"[It happened]({site.answer('/news/a', status, body, **headers)}).", "--allow-private")
    assert (found["transport"], found["verdict"], len(site.visits)) == (transport, "NOT RUN", requests)


def test_a_cited_page_is_read_from_an_odd_server_that_no_proxy_exempts(inline, site, new_site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", (proxy := new_site()).url(""))
    monkeypatch.setenv("NO_PROXY", "fd00::/8,127.0.0.0/8")
    head = "HTTP/1.1 301 Moved\r\nSet-Cookie : a=é\r\nLocation: /b\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n"
    url = site.handle("/a", lambda request: request.wfile.write(head.encode()))
    site.answer("/b", 200, b'<meta http-equiv="refresh" content="0; url=/c">')
    site.answer("/c", 200, brotli.compress(b"<title>Page not found</title>"), content_encoding="br")
    assert verify(inline, f"<{url}>", "--allow-private")[0]["transport"] == "dead"
    assert (site.paths(), proxy.visits) == (["/a", "/b", "/c"], [])


def test_a_time_out_is_transient(inline, site):
    inline.settings("[limits]\nfetch-seconds = 0.2")
    url = site.handle("/a", lambda request: site.closing.wait(60))
    assert verify(inline, f"<{url}>", "--allow-private")[0]["transport"] == "transient"


def test_a_live_link_is_not_supported_and_no_browser_is_impersonated(inline, site):
    url = site.answer(
        "/a", 200, gzip.compress(b"<title>Why 404 pages matter</title>It has 12 parts."), content_encoding="gzip"
    )
    [found] = verify(inline, f"It has [12 parts]({url}).", "--allow-private", expect=0)
    assert (found["transport"], found["verdict"]) == ("live", "NOT RUN")
    assert site.visits[0].headers["user-agent"].startswith("Watchline")
    assert not inline.files.log.exists()


def test_figures_are_checked_against_the_whole_article_but_not_its_scripts(inline, site):
    url = site.answer("/a", 200, b"<script>27000</script>" + b"<p>Words.</p>" * 20_000 + b"<b>26,904</b> runs")
    found = verify(inline, f"[It ran]({url}) 26,904 times.\n\n[It ran]({url}). That is 27,000 runs.", "--allow-private")
    assert [one["missing_figures"] for one in found] == [[], ["27,000"]]
    assert len(site.visits) == 1


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_an_address_that_is_not_public_is_refused_unrequested(inline, site, host):
    [found] = verify(inline, f"[x]({site.answer('/a').replace('127.0.0.1', host)})")
    assert (found["transport"], site.visits) == ("refused", [])


def test_the_rule_holds_at_every_redirect(inline, site, new_site, monkeypatch):
    rulings = iter([True, False])
    monkeypatch.setattr("watchline.features.editions.citations.pages.is_public", lambda address: next(rulings))
    inner = new_site()
    [found] = verify(inline, f"[x]({site.answer('/a', 302, location=inner.answer('/b'))})")
    assert (found["transport"], site.paths(), inner.visits) == ("refused", ["/a"], [])


def test_a_certificate_is_checked_against_the_name_though_the_address_is_pinned(
    inline, new_site, tmp_path, monkeypatch, cleanup
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls_context.cache_clear()
    cleanup.callback(tls_context.cache_clear)
    url = new_site(tls=context).answer("/a", 200, b"Yes.")
    found = verify(inline, f"[a]({url.replace('127.0.0.1', 'localhost')}) [b]({url})", "--allow-private")
    assert [one["transport"] for one in found] == ["live", "blocked"]


def test_a_news_searchs_redirect_is_unresolved(inline, site):
    assert (
        verify(inline, f"[x]({site.url('/rss/articles/CBMi?oc=5')})", "--allow-private")[0]["transport"] == "unresolved"
    )
    assert site.visits == []


@pytest.mark.parametrize(
    ("said", "quote", "verdict"),
    [
        ("SUPPORTED", "the ship SAILED", "SUPPORTED"),
        ("REFUTED", "The ship sailed.", "REFUTED"),
        ("SUPPORTED", "It flew.", "NOT MENTIONED"),
        ("SUPPORTED", "The", "NOT MENTIONED"),
        ("SUPPORTED", "sailed", "SUPPORTED"),
        ("REFUTED", "ship", "REFUTED"),
        ("NOT MENTIONED", "", "NOT MENTIONED"),
    ],
)
def test_the_judge_sees_only_claim_and_article_and_must_quote_it(inline, site, new_site, said, quote, verdict):
    judge = LoopbackJudge(new_site())
    judge.will(completion({"quote": quote, "verdict": said}))
    inline.settings(judge.table())
    text = f"Our secret.\n\n[It left]({site.answer('/a', 200, b'The ship sailed.')})."
    assert verify(inline, text, "--allow-private", expect=0 if verdict == "SUPPORTED" else 3)[0]["verdict"] == verdict
    assert "secret" not in str(judge.requests)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("255.255.255.255", "192.0.0.8", "198.18.0.1", "::1", "::", "fe80::1", "fd00::1", "ff0e::1", "fec0::1"),
        *("::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:a00:1::", "::10.0.0.1", "2001:db8::1", "nonsense"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.215.14", "172.32.0.1", "2606:4700::1", "::ffff:93.184.215.14"])
def test_addresses_that_are(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("claim", "article", "missing"),
    [
        ("26,904 runs", "26904 runs", []),
        ("27,000 runs", "26,904 runs", ["27,000"]),
        ("40% less", "140% and 40.5% and 40 teams", ["40%"]),
        ("40% less", "40 per cent", []),
        ("904 runs", "26,904 runs", ["904"]),
        ("$1.5 billion", "$1.5bn", []),
        ("$1.5 billion", "$1.5 million", ["$1.5 billion"]),
        ("$20 a month", "€20 a month", ["$20"]),
        ("$20 a month", "$20.00", []),
        ("$5 million", "5 million tokens", ["$5 million"]),
        ("$5 million", "5 million dollars", []),
        ("$10 million to $20 million", "$10-20m", []),
        ("180 ms", "180 seconds", ["180 ms"]),
        ("180 ms, 128GB, 3x", "180 milliseconds, 128 gigabytes, threefold", []),
        ("128GB", "128MB", ["128GB"]),
        ("3x faster", "3 parts, 2x faster", ["3x"]),
        ("5 percentage points", "5 users, 5%", ["5 percentage points"]),
        ("a total of 2010 people, cut by 2000, by 2030", "", ["2010", "2000"]),
        ("10 to 20%", "10%-20%", []),
        ("10-30%", "10%-20%", ["30%"]),
        ("3 sizes", "Three sizes", []),
        ("On July 31, 2026 and in 2025, as Issue 15 said, GPT-5.5 came", "", []),
        ("2000 users", "1,999 users", ["2000"]),
        ("In short, 2000 users", "1,999 users", ["2000"]),
    ],
)
def test_a_figure_must_be_there_unrounded(claim, article, missing):
    assert missing_figures(claim, article) == missing


def test_each_link_answers_for_its_own_words_and_those_of_the_closing_for_none():
    body = (
        "### Item 1: X\n\n**What happened:** First. [One](http://a.example) rose. By 5%. Then [two][r] fell.\n\n"
        "### Item 2: Y\n\n**What happened:** It grew 9%.\n\n**Source:** http://c.example\n\n"
        "**Lead.** [Three](http://d.example). Our take: try 50.\n\n[r]: http://b.example\n\n---\n\n[Why?](http://e.example)\n\n"
        "[us.example](http://us.example)\n"
    )
    assert [(one.url[7], one.claim) for one in citations_in(body)] == [
        ("a", "First. One rose. By 5%."),
        ("b", "Then two fell."),
        ("c", "It grew 9%."),
        ("d", "Lead. Three."),
        ("e", ""),
    ]
