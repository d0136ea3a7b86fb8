from datetime import date

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from watchline.events.report_events import KfmCandidate
from watchline.features.kfm import blocks, catalogue
from watchline.features.kfm.draft import Draft, render, slug

TODAY = date(2026, 3, 9)


def candidate(title, **fields):
    defaults = {"article_url": "https://blog.example/a_b", "suggested_pattern_hint": "", "raw_excerpt": ""}
    given_fields = {"article_title": title, "suggested_symptom": title, **defaults, **fields}
    return KfmCandidate(event_id="e", source="authority_watcher", **given_fields)


def test_the_layout():
    text = render(candidate("It's: pitfalls", suggested_pattern_hint="A|B", raw_excerpt="a\n*b*"), "KFM-007", TODAY)
    assert text.splitlines() == [
        "# KFM proposal — KFM-007",
        "",
        "**Source:** authority_watcher",
        "**Via:** kfm-candidate",
        "**Article URL:** https://blog.example/a_b",
        "**Article title:** It's: pitfalls",
        r"**Excerpt:** a \*b\*",
        "",
        "Drafted 2026-03-09. Fill in the `TODO` values below, then run `watchline kfm accept`.",
        "",
        "## Proposed YAML",
        "",
        "```yaml",
        "id: KFM-007",
        "pattern: 'TODO: <regex against error.message + error.stack>'",
        "diagnosis: 'It''s: pitfalls'",
        "remedy: 'TODO: <user-runnable one-liner>'",
        "severity: medium",
        "propose_report: false",
        "symptom: 'It''s: pitfalls'",
        "root_cause: A|B",
        "fix: 'TODO: <step-by-step user-runnable remedy>'",
        "related_phases: []",
        "first_observed_cycle: cycle-2026-03",
        "```",
    ]


@pytest.mark.parametrize(
    ("symptom", "expected"),
    [
        ("  Common Errors: in C++! ", "common-errors-in-c"),
        ("Café\tpitfalls", "cafpitfalls"),
        ("x" * 39 + " yz", "x" * 39),
        ("../../etc", "etc"),
        ("常见错误", "unnamed"),
    ],
)
def test_slugs(symptom, expected):
    assert slug(symptom) == expected


@pytest.mark.parametrize(
    "title",
    [
        *["yes", "No", "null", "~", "123", "1_000", "0x1F", "1e3", ".5", ".inf", "+1", "2020-01-01", "1:30"],
        *["=", "<<", "[a", "{a", "*x", "&a", "!t", "|", ">", "%", "@", "?", ",", "---", "..."],
        *["- x", "```", "```yaml", "a #b", "a: b", "a\\n", '"a"', "'", "id: KFM-999", "10 pitfalls", "😀"],
    ],
)
def test_a_title_stays_text_in_the_draft_and_the_catalogue(title):
    draft = Draft(render(candidate(title, suggested_pattern_hint=title, raw_excerpt=title), "KFM-001", TODAY, title))
    section = catalogue.section(draft, "KFM-002", "mark")
    for block in (draft.block, *blocks.blocks(section)):
        for entry in (yaml.safe_load(block), blocks.fields(block)):
            assert {entry[key] for key in ("symptom", "diagnosis", "root_cause", "first_observed_cycle")} == {title}
    assert catalogue.next_id(section) == "KFM-003"


@given(st.text(min_size=1) | st.text("`yaml\n\r\x85\u2028\ufeff\uffff\xa0 :#-'0.e_x\x1b", min_size=1))
def test_any_title_gives_one_valid_block(title):
    made = candidate(title, raw_excerpt=title, article_url=title)
    text = render(made, "KFM-001", TODAY)
    [block] = blocks.blocks(text)
    entry = yaml.safe_load(block)
    assert len(entry) == len(block.splitlines()) == 11
    assert entry["symptom"] == Draft(text).symptom == blocks.printable(title.strip() or "untitled")
    assert "\x1b" not in text
    assert Draft(text).is_of(made)


def test_a_block_is_read_as_people_edit_it():
    draft = Draft(
        "Notes\n```yaml\nother: 1\n```\n## Proposed YAML\n~~~ YML\n"
        'pattern: "a\\\\d" # why\nsymptom: >-\n  two\n  lines\nfix: TODO\nremedy:\nseverity: low # for now\n~~~\n'
    )
    assert draft.fields == {"pattern": "a\\d", "symptom": "two lines", "fix": "TODO", "remedy": "", "severity": "low"}
    assert draft.unfinished == ["fix", "remedy", "diagnosis"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("", "KFM-001"), ("id: KFM-041\nid: KFM-9\nid: by-name\n", "KFM-042"), ("id: 'KFM-999'\n", "KFM-1000")],
)
def test_the_next_id_is_one_above_the_highest(text, expected):
    assert catalogue.next_id(text) == expected
