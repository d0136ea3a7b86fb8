"""What is taken for a secret, where it is hidden, and where it may be sent."""

import pytest

from support.checkers import table
from support.project import source
from support.site import post, rss
from watchline.text.masking import recorded_address
from watchline.text.scrubbing import Scrubber, stand_ins_for

RANDOM = "Zx9Qw8Er7Ty6Ui5Op4As3Df2"
NO_CREDENTIALS = ("searchKey=CVE-2031-44551", "projectKey=I18N", "bypass=cache0", "sortkey=pubDate2")


def scrubbed(query, text):
    scrubber = Scrubber()
    scrubber.learn(stand_ins_for(f"https://a.example/?{query}"))
    return scrubber.scrub(text)


@pytest.fixture
def proxy(site, monkeypatch):
    """It stands in for every host, so that no request leaves this machine."""
    monkeypatch.setenv("ALL_PROXY", site.url(""))
    monkeypatch.setenv("KEY", "swordfish")
    return site


@pytest.mark.parametrize(
    "query",
    [
        *("key=log4j", "session=118th", "key=1password", "key=password-manager", "token=ETH-USD", "sig=network"),
        *(
            "key=CVE-2031-44551",
            "key=log4j2-core",
            "key=log4j2-exploit",
            "token=WindowsServer2031",
            "auth=correcthorse",
            "key=48291736",
        ),
    ],
)
def test_a_value_that_is_not_random_is_hidden_only_after_its_name(query):
    name, value = query.split("=")
    assert scrubbed(query, f"{value} ?{query} ?{query}2") == f"{value} ?{name}=*** ?{query}2"
    assert value not in recorded_address(f"https://a.example/?{query}")


@pytest.mark.parametrize("query", [*NO_CREDENTIALS, "api=v2", "private=true", "key=20310101", "token_id=42"])
def test_a_harmless_parameter_is_recorded(query):
    assert recorded_address(url := f"https://a.example/?{query}") == url


@pytest.mark.parametrize(
    "query",
    [
        *(f"{name}={RANDOM}" for name in ("authentication", "token[]", "token%5B%5D", "secret_id", "token_id")),
        *(f"{name}={RANDOM}" for name in ("tokenid", "cred", "otp", "tk", "api", "private", "a=1#token")),
        *("token=s3cr3t-0ld-t0ken", "token=s3cr3tvalue123", "token=AbCdEf1234567890", "key=qzxvbnmkrtwplhgf"),
        *("key=123e4567-e89b-12d3-a456-426614174000", "key=482917364829"),
    ],
)
def test_a_random_token_is_hidden_everywhere(query):
    value = query.rpartition("=")[2]
    assert scrubbed(query, f"For {value}.") == "For ***."
    assert value not in recorded_address(f"https://a.example/?{query}")


def test_a_word_in_the_address_stays_in_entries(project, site):
    link = "https://blog.example/log4j/1"
    project.watch(source("log4j", site.feed("/a", post("1", "Critical log4j hole", link=link)) + "?key=log4j"))
    assert "may be a token" in project.run().err
    [item] = project.events("item-seen", source_id="log4j")
    assert (item["title"], item["link"]) == ("Critical log4j hole", link)


@pytest.mark.parametrize("in_header", [False, True])
def test_renaming_or_spelling_out_a_secret_edits_nothing(project, site, monkeypatch, in_header):
    def run(written, text="Leave"):
        posts = [post(f"1?token={RANDOM}", "One", description=f"{text} ${{HOME}} with {RANDOM}")]
        url = site.feed("/a", *posts, post("2", guid=None, link=None, pubDate=None, description=f"No id, {RANDOM}"))
        is_header = in_header and written != RANDOM
        options = [f"auth-header: X-Key: {written}"] if is_header else []
        project.watch(source("A", url if is_header else f"{url}?token={written}", "general", *options))
        return [item["change"] for item in project.run("--json").json["items"]]

    for name in ("NT", "MT"):
        monkeypatch.setenv(name, RANDOM)
    assert [run(written) for written in ("${NT}", "${MT}", RANDOM, "${NT}")] == [[]] * 4
    assert run("${MT}", "Join") == ["edited"]


def test_sources_add_shows_no_token_of_a_feed_that_it_found(inline, site):
    feed = rss(post("1", f"For {RANDOM}")).replace(b"<channel>", f"<channel><title>Feed of {RANDOM}</title>".encode())
    site.serve("/feed", feed)
    links = f'<link rel="alternate" type="application/rss+xml" title="{RANDOM}" href="/feed?token={RANDOM}">'
    links += '<link rel="alternate" type="application/rss+xml" href="/other">'
    done = inline.call("sources", "add", site.serve("/", f"<html><head>{links}</head></html>".encode()))
    assert 'Read "Feed of ***"' in done.out
    assert RANDOM.lower() not in (done.out + done.err).lower()
    assert inline.files.whitelist.read_text().lower().count(RANDOM.lower()) == 1


def test_sources_add_points_out_a_random_part_of_the_path(inline, site):
    url = site.feed("/feeds/9f8e7d6c5b4a39281706f5e4d3c2b1a01.xml", post("1"))
    assert f"`url: {site.url('/feeds/${A_SECRET}.xml')}`" in inline.call("sources", "add", url, "--id", "a").err
    assert not inline.call("sources", "add", site.feed("/notes-on-log4j-from-2031.xml", post("1"))).err


def test_a_secret_in_an_address_goes_over_plain_http_only_if_its_source_says_so(project, proxy):
    targets = ["f?q=${KEY}", "${KEY}/f", "f?password=abc", "f?token=swordfish", f"f?key={RANDOM}"]
    for path in ("/f", "/swordfish/f"):
        proxy.feed(path, post("1"))
    for options, outcome in (((), "misconfig"), (("allow-http: true",), "clean")):
        assert proxy.visits == []
        urls = (f"http://feeds{number}.invalid/{target}" for number, target in enumerate(targets))
        project.watch(*(source(f"S{number}", url, "general", *options) for number, url in enumerate(urls)))
        project.run(expect=None)
        assert [one["outcome"] for one in project.events("source-checked")[-5:]] == [outcome] * 5


def test_a_value_that_is_hidden_on_a_guess_goes_over_plain_http(inline, proxy):
    proxy.feed("/f", post("1"))
    inline.watch(source("A", f"http://feeds.invalid/f?key=log4j#token={RANDOM}"))
    inline.run()
    assert [visit.query for visit in proxy.visits] == [{"key": "log4j"}]


def test_a_redirect_does_not_carry_a_token_off_loopback(inline, proxy):
    proxy.answer("/", 302, location="http://cdn.invalid/f?t=swordfish")
    inline.watch(source("A", "http://localhost/?t=${KEY}", "general", "redirect-host: cdn.invalid"))
    inline.run(expect=None)
    assert len(proxy.visits) == 1
    assert "unencrypted" in inline.events("source-checked")[-1]["reason"]


def test_a_page_or_a_webhook_keeps_its_token_off_plain_http(inline, proxy):
    url = "http://a.invalid/?token=${KEY}"
    inline.settings(table("watch", id="page", type="page", url=url, text="p") + table("route", name="out", slack=url))
    inline.run(expect=None)
    assert "allow_http = true" in inline.events("source-checked")[-1]["reason"]
    assert "allow-http = true" in inline.call("routes", "test", "out", expect=1).err
    assert proxy.visits == []


def test_renaming_a_secret_that_only_a_link_in_the_summary_echoes_edits_nothing(inline, site, monkeypatch):
    url = site.feed("/a", post("1", description=f"&lt;a href='/leave?token={RANDOM}'&gt;Leave&lt;/a&gt;"))
    for name in ("NT", "MT"):
        monkeypatch.setenv(name, RANDOM)
        inline.watch(source("A", f"{url}?token=${{{name}}}", "general", "watch-body: true"))
        assert inline.surfaced() == []
