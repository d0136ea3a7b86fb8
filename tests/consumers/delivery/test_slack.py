"""A Slack message has links and a reason, and nothing in it is parsed."""

import json

import pytest

from support.messages import HOSTILE, SLACK, slack_elements


def test_an_alert_has_its_links_its_reason_and_its_duplicates(outbox):
    told = outbox.item("A hole", "Upgrade.", link="https://a.example/1?a=1&b=2")
    held = outbox.item("A hole", source_id="beta", link="https://b.example/1")
    assert "Why:" not in outbox.json(told, SLACK)["text"]
    message = outbox.json(outbox.alert(told, "title:hole", [held]), SLACK)
    assert message["text"].splitlines() == [
        *("A hole (Alpha; advisory)", "https://a.example/1?a=1&amp;b=2", "Upgrade."),
        *("Also in Beta https://b.example/1", "Why: It matches title:hole"),
    ]
    links = {one["text"]: one["url"] for one in slack_elements(message) if one["type"] == "link"}
    assert links == {"A hole": "https://a.example/1?a=1&b=2", "Beta": "https://b.example/1"}
    assert slack_elements(message)[-1]["text"] == "Why: It matches title:hole"


def test_fetched_text_calls_nobody_and_forges_no_link(outbox):
    message = outbox.json(outbox.item(HOSTILE, f"{HOSTILE} me@a.example", link="ftp://a.example/x"), SLACK)
    assert message["mrkdwn"] is False
    for active in ("<!channel>", "@here", "](", "<https"):
        assert active not in json.dumps(message, ensure_ascii=False)
    assert {one["type"] for one in slack_elements(message)} == {"text"}
    assert slack_elements(message)[0]["text"].replace("\u200b", "") == HOSTILE
    assert "me@a.example" in message["text"]


def test_a_link_keeps_working_without_its_password(outbox):
    message = outbox.json(outbox.item("A", link="https://a.example/@ann/@here?password=hunter2"), SLACK)
    assert slack_elements(message)[0]["url"] == "https://a.example/@ann/%40here?password=%2A%2A%2A"


@pytest.mark.slow
def test_a_message_stays_within_slacks_limits(outbox):
    digest = outbox.digest(*([one] for one in outbox.items([(str(n), "") for n in range(900)], link="http://a.b")))
    usual, longest = outbox.json(digest, SLACK), outbox.json(digest, SLACK, max_chars=10**6)
    assert len(json.dumps(usual["blocks"], separators=(",", ":"))) < 12_100
    assert all(one["text"] for one in slack_elements(usual))
    assert (4000 < len(longest["text"]) <= 40_000, "blocks" in longest) == (True, False)


def test_a_cut_alert_keeps_its_link_and_names_the_command(outbox):
    cause = outbox.item("Word & " * 100, link="https://a.example/1")
    text = outbox.json(cause, SLACK, max_chars=200)["text"]
    assert len(text) <= 200
    assert text.endswith(f"…\nhttps://a.example/1\n… cut to fit. For all of it: watchline explain {cause - 1}")
