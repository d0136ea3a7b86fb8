"""Watches read all of an item's text, and keep it."""

from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.services.bench import SECOND, START
from support.services.github import GitHubIssues
from support.services.jira import JiraCloud
from support.services.mail import Imap, message
from support.services.slack import SlackChannel, SlackMentions, ts
from watchline.events import times
from watchline.producers.types.mail.message import MESSAGE_BYTES
from watchline.producers.types.slack.messages import SlackMessage


def only_item(bench):
    bench.wait(600)
    assert bench.check().outcome == "dirty"
    (item,) = bench.project.events("item-seen")
    return item


def markup(text):
    return {"type": "mrkdwn", "text": text}


def words(text):
    return {"type": "plain_text", "text": text}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(elements)}]}


def run(text):
    return {"type": "text", "text": text}


SECTION = {"type": "section", "text": markup("An outage")}
ALERTS = {
    "section": {"blocks": [SECTION]},
    "section fields": {"blocks": [{"type": "section", "fields": [markup("An"), markup("outage")]}]},
    "header": {"blocks": [{"type": "header", "text": words("An outage")}]},
    "context": {"blocks": [{"type": "context", "elements": [{"type": "image", "alt_text": "An"}, words("outage")]}]},
    "rich text": {"blocks": [rich(run("An out"), run("age"))]},
    "markdown": {"blocks": [{"type": "markdown", "text": "An outage"}]},
    "table": {"blocks": [{"type": "table", "rows": [[{"type": "raw_text", "text": "An"}, rich(run("outage"))]]}]},
    "pretext": {"attachments": [{"pretext": "An outage"}]},
    "fields": {"attachments": [{"fields": [{"title": "", "value": "An outage"}], "fallback": "outage"}]},
    "footer": {"attachments": [{"title": "An", "footer": "outage"}]},
    "attached blocks": {"attachments": [{"blocks": [SECTION]}]},
    "snippet": {"files": [{"title": "An", "preview": "outage"}]},
}


@pytest.mark.parametrize("alert", ALERTS)
def test_a_keyword_is_found_wherever_a_bot_puts_it(alert, bench, start):
    service = start(SlackChannel, filter_keywords="outage")
    service.add(START + 1, text="", blocks=[{"type": "divider"}, {"type": "header", "text": words("All is well")}])
    service.add(START + 2, text="", user=None, username="pager", **ALERTS[alert])
    item = only_item(bench)
    assert (item["title"], item["summary"], item["author"]) == ("pager: An outage", "An outage", "pager")


def test_what_a_message_says_twice_is_read_once():
    mention, link = {"type": "user", "user_id": "U1"}, {"type": "link", "url": "https://x.example/", "text": "plan"}
    typed = rich(mention, run(" see the "), link, run(" if 1 < 2 "), {"type": "emoji", "name": "eyes"})
    text = "<@U1> *see* the <https://x.example/|plan> if 1 &lt; 2 :eyes:"
    assert (
        SlackMessage(ts="1", blocks=[typed]).readable.strip() == "@U1 see the plan (https://x.example/) if 1 < 2 :eyes:"
    )
    assert SlackMessage(ts="1", text=text, blocks=[typed]).readable == SlackMessage(ts="1", text=text).readable
    assert SlackMessage(ts="1", text="An outage", blocks=[SECTION]).readable == "An outage"
    assert SlackMessage(ts="1", text="Alert", blocks=[rich(run("Disk full"))]).readable == "Alert Disk full"


NAMES = st.sampled_from(["type", "text", "elements", "fields", "url", "blocks", "user_id", "title", "value"])
LEAVES = st.sampled_from([None, 7, "x", "user", "mrkdwn", "rich_text", "rich_text_section", "<|>"])


@settings(max_examples=100)
@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4)))
def test_no_shape_of_block_stops_a_conversation(odd):
    assert SlackMessage(ts="1", text="Hello", blocks=[odd], attachments=[odd]).readable.startswith("Hello")


@pytest.mark.parametrize("kind", [SlackChannel, SlackMentions])
def test_a_known_message_that_reads_differently_is_no_edit(kind, bench, start):
    service = start(kind, lag=3600)
    name = service.add(START + 1)
    only_item(bench)
    ((_, posted),) = service.messages.values()
    posted.update(blocks=[SECTION], username="renamed")
    assert (bench.check(look_back=True).outcome, bench.seen) == ("clean", [(name, "new")])


def test_a_clock_that_is_ahead_of_slacks_loses_no_message(bench, start):
    service = start(SlackChannel)
    bench.wait(600)
    behind = bench.now - 90 * SECOND

    def answer(request):
        request.date_time_string = lambda: format_datetime(times.parse(times.from_micros(behind)), usegmt=True)
        history(request)

    history = bench.site.pages["/api/conversations.history"]
    bench.site.handle("/api/conversations.history", answer)
    bench.check()
    service.add(behind + 1)
    assert only_item(bench)["item_id"].endswith(ts(behind + 1))


def test_a_github_issue_keeps_its_author_and_the_end_of_a_long_body(bench, start):
    service = start(GitHubIssues)
    service.rows[service.add(START + SECOND)].body = "word " * 4000 + "CVE-2031-4455"
    item = only_item(bench)
    assert (item["author"], item["summary_rest"][-13:]) == ("ana", "CVE-2031-4455")


def test_a_jira_issue_keeps_its_reporter_and_its_links(bench, start):
    service = start(JiraCloud)
    row = service.rows[service.add(START + SECOND)]
    card = {"type": "inlineCard", "attrs": {"url": "https://x.example/plan"}}
    row.body = {"type": "doc", "content": [{"type": "paragraph", "content": [run("See "), card]}]}
    row.html = '<p>See <a href="https://x.example/plan">https://x.example/plan</a></p>'
    item = only_item(bench)
    assert (item["author"], item["summary"], item["html"]) == ("Ana", "See", row.html)


def multipart(subtype, *parts):
    body = "".join(f"--x\n{part}\n" for part in parts) + "--x--"
    return message("News", headers=f"Content-Type: multipart/{subtype}; boundary=x\n", body=body)


def test_a_mail_keeps_its_sender_and_its_html(bench, start):
    start(Imap).deliver(
        multipart("alternative", "\nSee below.", "Content-Type: text/html\n\n<b>CVE</b>"), START + SECOND
    )
    item = only_item(bench)
    assert (item["author"], item["html"]) == ("Ada <ada@watched.example>", "<b>CVE</b>")
    assert item["summary"].endswith("See below.")


FILLER = "QUJD\n" * (MESSAGE_BYTES // 5)


@pytest.mark.parametrize(
    "parts",
    [
        ["\nFirst.", "\nCVE-2031-4455"],
        ["\nFirst.", f"Content-Type: image/png\n\n{FILLER}", "\nCVE-2031-4455"],
        [f"Content-Disposition: attachment\n\n{FILLER}", "\nCVE-2031-4455"],
        [f"\n{FILLER}CVE-2031-4455"],
    ],
    ids=["a second part", "past a picture", "past an attachment", "a long text"],
)
def test_a_mail_keeps_all_its_text_once(parts, bench, start):
    start(Imap).deliver(multipart("mixed", *parts), START + SECOND)
    item = only_item(bench)
    whole = " ".join([item["summary"] + item.get("summary_rest", ""), item.get("content", "")])
    assert (
        whole.partition(">")[2].replace("—", "").split() == " ".join(part for part in parts if part[0] == "\n").split()
    )


def test_an_attachment_after_the_text_is_not_downloaded(bench, start):
    service = start(Imap)
    service.deliver(multipart("mixed", "\nFirst.", f"Content-Disposition: attachment\n\n{FILLER}"), START + SECOND)
    assert "content" not in only_item(bench)
    assert len(service.sent("BODY")) == 1
