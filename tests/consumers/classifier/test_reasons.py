import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.items import item, recorded
from support.project import source
from support.site import post
from watchline.consumers.classifier.classify import classify
from watchline.consumers.classifier.reasons import reason_in_words
from watchline.consumers.classifier.rules import PRESETS, load_rules
from watchline.consumers.classifier.word_lists import pattern_for, words_in
from watchline.events.sources import CATALOG_KIND
from watchline.text.patterns import compiled

DEFAULT = load_rules(PRESETS["default"])
USUAL = "No rule matched, so it has the usual class for its kind of source, general."


def in_words(rules, seen):
    return reason_in_words(classify(rules, recorded(seen)).rationale, seen)


@pytest.mark.parametrize(
    ("seen", "said"),
    [
        (item("Deprecated: grabbed", "spec-source"), 'The title has "deprecated".'),
        (item("Newly added", "spec-source", change="edited"), 'The title has "Newly".'),
        (item("Adds a Toast", "component-system"), 'The title has "Adds" and "toast".'),
        (item("Forms", summary="A usability finding."), 'The summary has "usability finding".'),
        (item("Grid", "named-practitioner", link="https://www.w3.org/x"), "The link points to w3.org."),
        (item("Sale", tags=("Promo",)), 'Its source tagged it "promo".'),
        (item("Hello", "general"), USUAL),
        (item("Hello", "gone"), "No rule matched, and the rules have no class for this kind of source."),
        (item("a/b", CATALOG_KIND, tags=("withdrawn",)), "A model that you pinned is withdrawn."),
    ],
)
def test_each_kind_of_rationale_has_words(seen, said):
    assert in_words(DEFAULT, seen) == said


@pytest.mark.parametrize(
    ("conditions", "said"),
    [
        (r"text = 'CVE-\d+'", 'The text has "CVE-12".'),
        ("title = '`a/i` and title → b|``'", 'The title has "`a/i` and title → b".'),
        ("title = '^(?!draft)'", "The title fits a rule's pattern."),
        ("text = 'a{70}'", f'The text has "{"a" * 59}…".'),
        (
            "tags = 'r_\"d\" and x'\nlink-hosts = 'blog.example'\ntext = 'fixes'",
            'The link points to blog.example, and its source tagged it "r_"d" and x", and the text has "fixes".',
        ),
        pytest.param(
            "text = '(a|aa)+$'",
            f"{USUAL} A rule's pattern took too long to search, and counted as no match.",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_users_conditions_have_words(tmp_path, conditions, said):
    text = f'classes = ["a", "b"]\nkinds.general = "a"\n[[rule]]\nclass = "b"\n{conditions}'
    seen = item("`a/i` and title → b", "general", content=f"Fixes CVE-12. {'a' * 99}!", tags=('r_"d" and x',))
    assert in_words(load_rules(tmp_path / "rules.toml", text), seen) == said


@pytest.mark.parametrize(
    ("rationale", "said"),
    [
        ("title matched `/(added|updated|deprecated|removed|new)/i` → spec-change", 'The title has "new".'),
        ("summary matched `/(a|aa)+$/i` → slow", "The summary fits a rule's pattern."),
        ("title matched `/(/i` → broken", "The title fits a rule's pattern."),
        ("another tool's words", "another tool's words"),
        ("", ""),
    ],
)
def test_a_rationale_from_other_rules_needs_only_the_item(rationale, said):
    assert reason_in_words(rationale, item("Renewal", summary="a" * 200 + "!")) == said


def test_explain_gives_the_words_beside_the_rationale_after_the_rules_have_changed(inline, site):
    inline.watch(source("A", site.feed("/a", post("1", "Deprecated: grabbed")), "spec-source"))
    inline.run("--since", "2020-01-01")
    inline.write("mine.toml", 'classes = ["a"]\nkinds.spec-source = "a"')
    inline.settings('rules = "mine.toml"')
    version = inline.call("explain", "grabbed", "--json").json["items"][0]["versions"][-1]
    assert version["rationale_in_words"] == 'The title has "deprecated".'
    assert version["rationale"].startswith("title matched `/")
    assert 'why        The title has "deprecated".' in inline.call("explain", "grabbed").out


@pytest.mark.parametrize(
    ("words", "found", "not_found"),
    [
        (["law"], "A Law.", "flaw"),
        (["C++", ".NET"], "ASP.NET", "C+ and xNET"),
        (["deprecat*"], "Deprecation", "undeprecated"),
        (["終了"], "サポート終了について", "終"),
        (["[ad]", "what's new"], "What's new?", "a d"),
    ],
)
def test_a_list_of_words_finds_what_a_person_expects(words, found, not_found):
    pattern = compiled(pattern_for(words))
    assert pattern.search(found)
    assert not pattern.search(not_found)
    assert sorted(words_in(pattern_for(words))) == sorted(words)


@given(st.lists(st.sampled_from(["a", "b", "-", "語", r"\b", r"\.", "(", ")", "|", "?", "+"]), max_size=8).map("".join))
def test_a_pattern_is_shown_as_words_only_if_they_find_the_same(written):
    for pattern in (written, written.replace("(", "").replace(")", "").replace("+", "").lstrip("?")):
        try:
            original = re.compile(pattern)
        except re.error:
            continue
        if words := words_in(pattern):
            texts = [a + b + c for a in "ab-語. " for b in "ab-語. " for c in ("", "a", "b", " ")]
            assert list(filter(re.compile(pattern_for(words)).search, texts)) == list(filter(original.search, texts))


@pytest.mark.parametrize("pattern", ["(a{9999}){9999}", "a{4000000000}", "(" * 40 + "a" + ")+" * 40])
def test_a_pattern_that_would_fill_the_memory_is_refused(pattern):
    with pytest.raises(ValueError, match="too much memory"):
        compiled(pattern)
    assert compiled(r"[0-9a-f]{64}-(\w{4}[({]){8}.{0,1000000}\({1000}\){1000}")


def test_a_quoted_link_keeps_its_token_to_itself():
    seen = item("A", summary="See https://a.example/?access_token=k3Jx9QpL2mZt7VbN4cRw")
    said = reason_in_words(r"summary matched `/https:\S+/i` → linked", seen)
    assert "https://a.example/" in said
    assert "k3Jx" not in said
