import json
from urllib.parse import quote

import pytest

from support.site import post, rss
from watchline.events.checks import Request
from watchline.events.limits import Limits
from watchline.events.sources import Source
from watchline.producers import fetcher
from watchline.producers.http.spacing import LocalSpacing
from watchline.text.masking import masked


def entries(url, type="feed", **limits):
    source = Source(id="s", title="S", kind="research", type=type, url=url, min_delay_ms=0)
    [[check]] = fetcher.check_all([Request(source=source, limits=Limits(**limits))], LocalSpacing())
    return check.result.entries


def echoing(token):
    return rss(
        post("1", f"For {token}", description=f"Get it with {quote(token, safe='')}", category="x" * 195 + token),
        post("2", guid=None, link=None, description=f"No id, {token}"),
        post("3", guid=None, link=f"/3?key={token}"),
        post("4", guid="x" * 1_980 + token + "x" * 99),
    )


def json_feed(token):
    return json.dumps({"items": [{"content_text": f"Get it with {token}"}]}).encode()


def channel(token):
    return json.dumps({"data": [{"id": 1, "title": token, "description": "x" * 1_995 + token}]}).encode()


@pytest.mark.parametrize("summary_chars", [17, 16_000])
@pytest.mark.parametrize(("type", "body"), [("feed", echoing), ("feed", json_feed), ("arena", channel)])
def test_a_new_token_changes_no_entry_and_no_cut_leaves_part_of_it(site, monkeypatch, type, body, summary_chars):
    readings = []
    for token in ("first/t0ken", "other-and-longer-t0ken"):
        monkeypatch.setenv("KEY", token)
        url = site.answer("/", body=body(token)) + "?key=${KEY}"
        readings.append(entries(url, type, summary_chars=summary_chars))
    assert readings[0]
    assert readings[0] == readings[1]


@pytest.mark.parametrize(
    ("query", "echoed", "kept"),
    [
        ("password=hunter2", "hunter2", "***"),
        ("a=1&PWD=hun%2Fter+2", "hun/ter 2 or hun%2fter%202", "*** or ***"),
        ("pass=hunter2#x", "hunter2", "***"),
        ("password=abc", "abc at /?password=abc", "abc at /?password=***"),
    ],
)
def test_a_literal_password_is_taken_out_of_entries(site, query, echoed, kept):
    [entry] = entries(site.feed("/", post("1", description=echoed)) + f"?{query}")
    assert entry.summary == kept


@pytest.mark.parametrize("start", ["", "//", "https:/", "https//", "https://", "https:///", "redis://"])
@pytest.mark.parametrize("password", ["s3cret", "s3#cret", "s3/cret", "s3?cret", "12/cret", "/s3cret", "s@3/cret"])
def test_a_password_is_masked_however_its_url_is_mistyped(start, password):
    assert masked(f'cannot read "{start}me:{password}@host/feed"') == f'cannot read "{start}me:***@host/feed"'


@pytest.mark.parametrize(
    "text",
    [
        "https://social.example/@me.rss",
        "http://intranet:8080/@me",
        "http://localhost:8080/users/me@mail.example",
        "http://[::1]:8080/feed?for=me@mail.example",
        "https://me:${PASSWORD}@social.example/@me?pass=${OTHER}",
        "file:///feeds/a:b@2.xml",
        r"C:\feeds\a@2.xml",
        "feeds.md:4: write to mailto:me@mail.example",
        "watch:email query=from:billing@shop.example -to:me@mail.example {cc:a@b.example list:<c@d.example>}",
        "{'query': 'from:(a@b.example OR c@d.example)', 'base_url': 'imaps://mail.example'}",
    ],
)
def test_an_at_sign_alone_is_no_password(text):
    assert masked(text) == text


@pytest.mark.parametrize("text", ["list:{}@host/feed", "https://to:{}@host", "photo:{}@host"])
def test_a_user_named_like_a_mail_operator_still_has_a_password(text):
    assert masked(text.format("s3cret")) == text.format("***")
