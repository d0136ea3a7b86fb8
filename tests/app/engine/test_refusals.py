"""What a webhook or Slack says when it refuses a message is kept: short, as text, and without secrets."""

import pytest

from support.routes import KEY, publish, route, start
from support.site import post

PATH = "/services/T0001/B0002/slacktoken"


def test_slacks_reason_is_in_the_log_and_in_status(project, site, monkeypatch):
    monkeypatch.setenv("SLACK", site.answer(PATH, 410, b"channel_is_archived"))
    start(project, site, route(slack="${SLACK}"))
    publish(project, site, post("1"))
    assert "HTTP 410 Gone: channel_is_archived" in project.call("status", "--check", expect=3).out


@pytest.mark.parametrize(
    ("body", "headers", "said"),
    [
        (b'{"error":\n  "no <b> field"}', {}, ': {"error": "no <b> field"}'),
        (b"<style>p{}</style><h1>Down</h1><p>Back at 9</p>", {"content_type": "text/html"}, ": Down Back at 9"),
        (b"\x1b[31mred\x00\xff\r\nline", {}, ": red \ufffd line"),
        (b"\x1f\x8b\x08", {"content_encoding": "gzip"}, ""),
        (b"cut off here", {"content_length": 100}, ": cut off"),
        (f"Cannot POST {PATH}?key=hush. Is slacktoken old?".encode(), {}, ": Cannot POST ***?key=***. Is *** old?"),
        (b" " * 8186 + b"slacktoken", {}, ""),
        (f"The key is {KEY}".encode(), {}, ": The key is whsec_***="),
    ],
    ids=["json", "html", "controls", "compressed", "stalled", "address", "half-a-token", "key"],
)
def test_a_reason_is_one_line_of_text_with_no_secret(inline, site, monkeypatch, body, headers, said):
    monkeypatch.setenv("HOOK", site.answer(PATH, 503, body, **headers) + "?key=hush")
    inline.settings(route(webhook="${HOOK}", timeout_seconds=2 if "content_length" in headers else 60))
    assert inline.call("routes", "test", "hook", expect=1).err.endswith(f"HTTP 503 Service Unavailable{said}\n")


def test_a_long_reason_is_cut(inline, site):
    start(inline, site, route(webhook=site.answer("/hook", 400, b"word " * 1_000_000)))
    publish(inline, site, post("1"))
    assert 400 < len(inline.events("work-parked")[0]["error"]) < 550
