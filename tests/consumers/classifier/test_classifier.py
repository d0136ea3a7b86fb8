import re
from unittest.mock import Mock

import pytest

from support.items import item, recorded
from support.project import source
from support.site import post, rss
from watchline.app.ops.log_filter import last_position
from watchline.consumers.classifier import classify as classifier
from watchline.consumers.classifier.classify import classify, decide
from watchline.consumers.classifier.rules import PRESETS, load_rules
from watchline.events.item_events import ItemsCompleted, Revision
from watchline.events.versions import Version, revision_fields
from watchline.text.patterns import compiled

DEFAULT = load_rules(PRESETS["default"])


@pytest.mark.parametrize(
    ("kind", "title", "fields", "classification"),
    [
        ("spec-source", "REMOVED: grabbed", {}, "spec-change"),
        ("spec-source", "Minutes", {"summary": "new"}, "pattern-guidance"),
        ("component-system", "Introducing AlertDialog", {}, "pattern-guidance"),
        ("component-system", "Added tabs", {}, "pattern-guidance"),
        ("component-system", "Adding a Tooltip", {}, "pattern-guidance"),
        ("component-system", "Reintroducing the datepicker", {}, "pattern-guidance"),
        ("component-system", "Additional button sizes", {}, "pattern-guidance"),
        ("spec-source", "Newly available: popover", {}, "spec-change"),
        ("research", "A principled approach", {}, "heuristic-update"),
        ("research", "Sponsorship packages", {}, "skip"),
        ("research", "A promotional offer", {}, "skip"),
        ("research", "For subscribers only", {}, "skip"),
        ("component-system", "New docs site", {}, "craft-tip"),
        ("component-system", "Fix button", {}, "craft-tip"),
        ("component-system", "Sponsored: new button", {}, "skip"),
        ("research", "Forms", {"summary": "A usability finding."}, "heuristic-update"),
        ("research", "Three laws", {}, "heuristic-update"),
        ("research", "Forms", {"summary": "Subscribe!"}, "craft-tip"),
        ("research", "[Ad] Principles", {}, "skip"),
        ("research", "A principle", {"tags": ("Promo",)}, "skip"),
        ("named-practitioner", "Grid", {"link": "https://www.W3.org/TR/x"}, "pattern-guidance"),
        ("named-practitioner", "Grid", {"link": "https://m3.material.io:443/"}, "pattern-guidance"),
        ("named-practitioner", "Grid", {"link": "https://notw3.org/w3.org"}, "craft-tip"),
        ("named-practitioner", "Grid", {"link": "https://w3.org.blog.example/"}, "craft-tip"),
        ("named-practitioner", "Grid", {"link": "https://w3.org@blog.example/"}, "craft-tip"),
        ("named-practitioner", "Grid", {"link": "http://[broken"}, "craft-tip"),
        ("arena", "Anything", {}, "pattern-guidance"),
        ("arena", "Webinar", {}, "skip"),
        ("general", "Webinar", {"tags": ("ad",)}, "activity"),
        ("dropped-from-the-rules", "Anything", {}, "activity"),
    ],
)
def test_the_preset_follows_the_table(kind, title, fields, classification):
    assert decide(DEFAULT, item(title, kind, **fields))[0] == classification


@pytest.mark.parametrize(
    ("kind", "title", "classification"),
    [
        ("research", "A flaw", "craft-tip"),
        ("research", "Promote good habits", "craft-tip"),
        ("spec-source", "Charter renewal", "pattern-guidance"),
        ("component-system", "New way to discard drafts", "craft-tip"),
    ],
)
def test_the_preset_does_not_match_inside_words(kind, title, classification):
    assert decide(DEFAULT, item(title, kind))[0] == classification


@pytest.mark.parametrize("setting", ["", 'rules = "whole-words"'])
def test_a_flaw_is_no_law_and_promote_is_not_skipped(project, site, setting):
    project.settings(setting)
    project.watch(source("A", site.feed("/a", post("1", "A flaw"), post("2", "Promote focus order"))))
    items = project.run("--since", "2020-01-01", "--json").json["items"]
    assert [one["classification"] for one in items] == ["craft-tip", "craft-tip"]


def test_an_edit_says_so_and_a_baseline_is_not_classified():
    edited = classify(DEFAULT, recorded(item("Forms", change="edited")))
    assert (edited.rationale, edited.cause) == ("edited; research default → craft-tip", 7)
    assert classify(DEFAULT, recorded(item("Forms", change="baseline"))) is None


OWN = """classes = ["urgent", "routine"]
[kinds]
vendor-advisory = "routine"
[[rule]]
title = 'CVE-\\d+'
class = "urgent"
[[rule]]
kinds = "vendor-advisory"
title = 'typo'
class = "skip"
"""


def test_a_rules_file_brings_its_own_kinds_and_classes(project, site):
    project.write("mine.toml", OWN)
    project.settings('rules = "mine.toml"')
    project.watch(
        source("A", site.feed("/a", post("1", "Webinar"), post("2", "cve-1"), post("3", "typo")), "vendor-advisory")
    )
    project.run("--since", "2020-01-01")
    assert [line for line in project.report.splitlines() if line[:3] == "## "] == ["## urgent (1)", "## routine (1)"]
    assert "1 skipped" in project.report


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("'typo'", "'(typo'", "mine.toml:9: rule.title: not a regular expression"),
        ("'typo'", '"\\btypo"', "mine.toml:9: rule.title: write the pattern"),
        ('class = "urgent"', 'class = "urgnet"', 'mine.toml:6: unknown class "urgnet"; did you mean "urgent"?'),
        ('kinds = "vendor-advisory"', 'kinds = "vendor"', 'mine.toml:8: unknown kind "vendor"'),
        ("title = 'typo'", "titel = 'typo'", 'mine.toml:9: unknown setting "rule.titel"; did you mean "title"?'),
        ("title = 'typo'", "", "mine.toml:7: rule: it has no condition"),
        ('= "routine"', '= "rutine"', 'mine.toml:3: unknown class "rutine"'),
    ],
)
def test_a_bad_rules_file_is_named_by_line(inline, old, new, said):
    inline.write("mine.toml", OWN.replace(old, new))
    inline.settings('rules = "mine.toml"')
    inline.watch(source("A", "./a.xml", "vendor-advisory"))
    assert said in inline.run(expect=2).err


def test_a_printed_preset_is_a_rules_file(inline):
    assert load_rules(inline.write("copy.toml", inline.call("rules", "show", "whole-words").out)) == DEFAULT


def rules_with(inline, condition):
    return load_rules(inline.write("mine.toml", OWN.replace("title = 'CVE-\\d+'", condition)))


def test_text_finds_what_only_the_content_or_the_end_of_a_long_summary_says(project, site):
    project.write("text.toml", OWN.replace("title = 'CVE", "text = 'CVE"))
    project.write("mine.toml", OWN)
    project.settings('rules = "mine.toml"')
    posts = (
        post("title", "CVE-2031-4455"),
        post("content", description="A teaser.", **{"content:encoded": "<p>Fixes <b>CVE</b>-2031-4455.</p>"}),
        post("long", description="word " * 4000 + "CVE-2031-4455"),
        post("markup", **{"content:encoded": '<p class="CVE-1">Nothing.</p>'}),
    )
    feed = rss(*posts).replace(b"<rss", b'<rss xmlns:content="http://purl.org/rss/1.0/modules/content/"')
    project.watch(source("A", site.serve("/a", feed), "vendor-advisory"))
    project.run()
    moves = project.call("rules", "test", "text.toml", "--json").json["baseline_moves"]
    assert {row["item_id"]: row["to"] for row in moves} == {"content": "urgent", "long": "urgent"}
    project.settings('rules = "text.toml"')
    items = project.run("--since", "2020-01-01", "--json").json["items"]
    assert {one["item_id"] for one in items if one["classification"] == "urgent"} == {"title", "content", "long"}


def test_title_or_summary_reads_the_whole_summary_and_not_the_content(inline):
    rules = rules_with(inline, "title-or-summary = 'CVE'")
    fields = ({"summary_rest": "CVE"}, {"content": "CVE"})
    assert [decide(rules, item("A", "vendor-advisory", **one))[0] for one in fields] == ["urgent", "routine"]


def test_a_pattern_that_would_never_end_is_given_up_and_named(inline):
    rules, endless = rules_with(inline, "text = '(a|aa)+$'"), item("A b", "vendor-advisory", content="a" * 200 + "!")
    assert decide(rules, endless) == ("routine", "vendor-advisory default; `/(a|aa)+$/i` timed out", (), "")


@pytest.mark.parametrize("failure", [TimeoutError, MemoryError])
def test_a_pattern_that_keeps_giving_up_gets_little_time_for_a_minute(inline, monkeypatch, failure):
    rules, clock, search = rules_with(inline, "title = 'slow'"), Mock(return_value=0), Mock(side_effect=failure)
    monkeypatch.setattr(classifier, "_timed_out_at", {})
    monkeypatch.setattr(classifier, "monotonic", clock)
    monkeypatch.setattr(classifier, "compiled", lambda one: Mock(search=search) if one == "slow" else compiled(one))
    for clock.return_value in (0, 1, 2, 3, 59, 60):
        assert decide(rules, item("A", "vendor-advisory"))[:2] == (
            "routine",
            "vendor-advisory default; `/slow/i` timed out",
        )
    assert [round(call.kwargs["timeout"], 2) for call in search.call_args_list] == [1, 1, 1, 0.01, 0.01, 1]


@pytest.mark.parametrize(
    "pattern", ["/users/{id}", "x{e}", "a{}", r"\{s}", r"\d{2}", r"\d{,1}x", r"\N{EM DASH}", "[{]i"]
)
def test_braces_mean_what_they_do_to_re(pattern):
    text = "GET /users/{id} — 123x{e} a{} {s}"
    assert compiled(pattern).search(text).span() == re.search(pattern, text, re.IGNORECASE).span()


def test_rules_test_sees_content_that_was_recorded_after_its_item(inline):
    inline.write("mine.toml", OWN.replace("title = 'CVE", "text = 'CVE"))
    teaser = item("A", "vendor-advisory", change="baseline")
    with inline.files.store() as store:
        store.append(teaser)
        base = Version(last_position(store) - 1, "", "baseline", teaser)
        content = Revision(**revision_fields(base, teaser.model_copy(update={"content": "CVE-1"})))
        store.append(ItemsCompleted(source_id=teaser.source_id, check_id="c", items=[content]))
    trial = inline.call("rules", "test", "mine.toml", "--json").json
    assert (trial["versions"], [row["to"] for row in trial["baseline_moves"]]) == (1, ["urgent"])
