"""An edit's message leads with what changed."""

import re

import pytest

from support.messages import PROGRAM, SLACK
from support.project import source
from support.routes import bodies, route
from support.site import post

DIFF = "Pro costs [-$20-] {+$35+} a month"


def edited(outbox, before, after, **fields):
    outbox.item("Pricing", before, **fields)
    return outbox.item("Pricing", after, change="edited", **fields)


def test_every_receiver_is_told_the_change_first(outbox):
    edit = edited(outbox, "Pro costs $20 a month", "Pro costs $35 a month")
    subject, text, html = outbox.mail(edit)
    for said in (subject, text, outbox.json(edit, SLACK)["text"], outbox.json(edit, PROGRAM)["text"]):
        assert said.startswith(DIFF)
        assert "Pricing (Alpha; advisory, edited)" in said
    assert re.search(r"Pro costs <del[^>]*>\$20</del> <ins[^>]*>\$35</ins> a month", html)
    assert outbox.json(edit, PROGRAM)["diff"] == {"summary": DIFF}
    digest = outbox.digest([edit])
    assert f"\n\n{DIFF}\nPricing" in outbox.mail(digest)[1]
    assert outbox.json(digest, PROGRAM)["items"][0]["diff"] == {"summary": DIFF}


@pytest.mark.slow
def test_it_is_compared_with_the_version_that_was_last_surfaced(inline, site):
    events = ["item-seen", "item-classified"]
    inline.settings(
        route(slack=site.answer("/hook"), events="item-seen") + route("c", command="tee -a got", events=events)
    )
    for price, points in ((10, 1), (20, 1), (20, 2), (35, 2)):
        inline.watch(
            source("A", site.feed("/a", post("1", description=f"Pro costs ${price} a month. Points: {points}")))
        )
        inline.run()
    assert len(inline.events("items-damped")) == 1
    assert bodies(site)[-1]["text"].startswith("Pro costs [-$20-] {+$35+} a month. Points: [-1-] {+2+}\n")
    assert (inline.root / "got").read_text().count('"diff":{"summary":"Pro costs [-$20-] {+$35+}') == 2


def test_a_message_that_waited_through_a_later_edit_tells_its_own(outbox):
    edit = edited(outbox, "Pro costs $20 a month", "Pro costs $35 a month")
    outbox.item("Pricing", "Pro costs $50 a month", change="edited")
    assert outbox.json(edit, PROGRAM)["diff"] == {"summary": DIFF}


def test_a_long_diff_keeps_its_marks_whole_and_counts_the_rest(outbox):
    before, after = (" ".join(f"Row {n} of the table costs {n + more}." for n in range(200)) for more in (0, 1000))
    subject, text, _ = outbox.mail(edited(outbox, before, after))
    first = text.splitlines()[0]
    assert len(first) < 700
    assert first.count("[-") == first.count("+}") == 200 - int(re.search(r"… and (\d+) more changes$", first)[1])
    assert len(subject) <= 200
    assert subject.endswith("more changes — Pricing (Alpha; advisory, edited)")


def test_a_rewritten_text_shows_the_start_of_both_versions(outbox):
    first = outbox.json(edited(outbox, "old " * 5000, "new " * 5000), SLACK)["text"].splitlines()[0]
    assert re.fullmatch(r"\[-(old ){20,60}old…-\] \{\+(new ){20,60}new…\+\}", first)


def test_an_edit_without_its_earlier_text_says_so(outbox):
    edit = outbox.item("Pricing", "Pro costs $35 a month", change="edited")
    assert "What changed is not known" in outbox.json(edit, SLACK)["text"]
    assert outbox.json(edit, PROGRAM)["diff"] == {}


def test_a_password_in_a_changed_link_is_masked(outbox):
    edit = edited(outbox, *(f"See https://a.example/?password={word}" for word in ("hunter2", "hunter3")))
    assert "hunter" not in str(outbox.mail(edit)) + str(outbox.json(edit, PROGRAM))
