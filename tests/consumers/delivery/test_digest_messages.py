"""What a digest and a burst summary say, and what survives cutting."""

import re

import lxml.html
import pytest

from support.messages import HOSTILE, PROGRAM, SLACK
from watchline.consumers.delivery.content import length
from watchline.consumers.delivery.digest_content import digest_text
from watchline.events.alerts import HeldBack
from watchline.events.errors import NotFoundError
from watchline.events.report_events import ReportPublished
from watchline.store import lines


def posts(outbox, count, **fields):
    return outbox.items([(f"Post {n} 😀 & co", f"About {n}.") for n in range(count)], **fields)


def test_a_digest_is_html_mail_with_a_text_part_and_a_story_is_one_row(outbox):
    lead = outbox.item("A hole in libfoo", "Upgrade now.", labels=("security", "advisory"), link="https://a.example/1")
    same = outbox.item("libfoo is exploited", source_id="beta", link="https://b.example/1")
    held = outbox.item("A hole in libfoo", source_id="gamma", link="https://c.example/1")
    other = outbox.item("Release 2", link="https://a.example/2")
    counts = {"skipped": 4, "damped": 2, "held": (HeldBack(cause=held, told=lead),)}
    digest = outbox.digest([lead, same], [other], query="is:new", **counts)
    subject, text, html = outbox.mail(digest, digest="0 8 * * *", tz="Europe/Berlin")
    assert subject == "team: A hole in libfoo; Release 2"
    assert text.splitlines() == [
        *("team: 2 stories", "3 items since Fri 1 Mar 2030, 08:00 CET.", "Matching: is:new", ""),
        *("A hole in libfoo (Alpha; advisory; security)", "https://a.example/1", "Upgrade now."),
        *("Also in Beta: libfoo is exploited https://b.example/1", "Also in Gamma https://c.example/1", ""),
        *("Release 2 (Alpha; advisory)", "https://a.example/2", ""),
        "4 skipped by the rules: watchline inbox --all --class skip is:new",
        "2 damped as noise: watchline damped",
        f"1 held back as already told: watchline routes show {digest}",
        "All 3 sources were covered up to Mon 4 Mar 2030, 08:00 CET.",
    ]
    rows = lxml.html.fromstring(html).find_class("row")
    assert [len(row.findall(".//a")) for row in rows] == [0, 3, 1, 0]
    assert rows[-1].text_content().endswith("were covered up to Mon 4 Mar 2030, 08:00 CET.")


def test_the_command_for_what_was_skipped_shows_it(outbox):
    outbox.item("Our webinar", classification="skip")
    command = re.search(r"skipped by the rules: watchline (.*)", outbox.mail(outbox.digest(skipped=1, missed="X"))[1])
    assert "Our webinar" in outbox.project.call(*command[1].split()).out


def test_fetched_text_stays_text_in_a_mail(outbox):
    bad = outbox.item(HOSTILE, "</div><script>alert(1)</script>", link="javascript:alert(1)")
    forged = outbox.item("https://bank.example", link='https://evil.example/"><b>?password=hunter2')
    page = lxml.html.fromstring(outbox.mail(outbox.digest([bad], [forged], missed=["<i>"]))[2])
    assert page.xpath("//script | //img | //b | //i | //*[@src]") == []
    assert HOSTILE in page.body.text_content()
    [link] = page.findall(".//a")
    assert link.text == link.get("href") == "https://evil.example/%22%3E%3Cb%3E?password=***"


def test_an_empty_digest_names_the_sources_that_were_not_covered(outbox):
    subject, text, _ = outbox.mail(outbox.digest(missed=["Status page", "Blog"]))
    assert subject == "team: nothing new, but not covered: Status page and Blog"
    assert text.splitlines()[-3:] == [
        "2 of 5 sources were not covered, so something may be missing:",
        "- Status page: it cannot be read",
        "- Blog: it cannot be read",
    ]


@pytest.mark.parametrize("missed", [1, *(pytest.param(count, marks=pytest.mark.slow) for count in (0, 300))])
def test_cutting_keeps_the_ending_and_counts_what_it_leaves_out(outbox, missed):
    names = [f"Source {n}" for n in range(missed)]
    digest = outbox.digest(*([one] for one in posts(outbox, 150)), missed=names, skipped=12, damped=3)
    for limit in (*range(200, 700, 37), 1000, 4000):
        text = outbox.json(digest, SLACK, max_chars=limit)["text"]
        assert length(text) <= limit
        more = re.search(rf"… and (\d+) more stories: watchline routes show {digest}\n", text)
        assert int(more[1]) + len(re.findall(r"\n\nP", text)) == 150
        ending = text[more.end() :]
        assert ("12 skipped" in ending, "3 damped" in ending) == (True, True)
        assert re.search(r"not covered|^- Source 0|All 3 sources were covered", ending.splitlines()[-1])
        assert "Source 0" in ending or not missed or limit < 300
    assert length(text) > 3000


def test_summaries_give_way_before_stories_do(outbox):
    digest = outbox.digest(*([one] for one in outbox.items([(f"Post {n}", "word " * 50) for n in range(20)])))
    text = outbox.json(digest, SLACK)["text"]
    assert ("Post 19" in text, "word" in text, "word" in outbox.mail(digest)[1]) == (True, False, True)


def test_a_burst_counts_its_sources_and_reads_only_what_it_shows(outbox, monkeypatch):
    causes = posts(outbox, 50, source_id="beta") + posts(outbox, 160)[10:]
    burst = outbox.digest(*([one] for one in causes), occasion="burst", coverage=None)
    decoded, decode = [], lines.decode
    monkeypatch.setattr(lines, "decode", lambda at, text, **how: decoded.append(at) or decode(at, text, **how))
    message = outbox.message(burst, SLACK)
    assert len(decoded) <= 21
    assert message.subject == "team: 200 items from Alpha and Beta, led by Post 0 😀 & co"
    text = outbox.json(burst, SLACK)["text"]
    assert text.startswith("team: 200 items at once\nFrom Alpha (150) and Beta (50).")
    assert text.endswith(f"… and 190 more stories: watchline routes show {burst}")


def test_programs_and_the_whole_text_have_every_item(outbox):
    told, held, *causes = posts(outbox, 42)
    digest = outbox.digest(causes[:30], *([one] for one in causes[30:]), held=(HeldBack(cause=held, told=told),))
    sent = outbox.json(digest, PROGRAM, max_chars=300)
    assert (sent["type"], sent["payload"]["route"]) == ("digest-made", "team")
    assert [(item["position"], item["story"]) for item in sent["items"]] == [
        *zip(causes, [0] * 30 + list(range(1, 11)), strict=True)
    ]
    assert [(item["title"], item["told"]) for item in sent["held_items"]] == [("Post 1 😀 & co", told)]
    assert "Also in 17 more items: watchline explain" in outbox.mail(digest)[1]
    whole = outbox.app.read(lambda state: digest_text(state, digest))
    assert sorted(map(int, re.findall(r"Post (\d+)", whole))) == list(range(1, 42))
    with pytest.raises(NotFoundError, match="is not a digest"):
        outbox.app.read(lambda state: digest_text(state, told))


@pytest.mark.slow
def test_a_report_that_an_older_release_left_pending_is_still_sent(outbox):
    outbox.item("A law")
    outbox.project.run()
    [position] = outbox.app.read(lambda state: [one.position for one in state.log.latest(ReportPublished, 1)])
    assert "A law" in outbox.json(position, SLACK, events="report-published")["text"]
