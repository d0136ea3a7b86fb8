import csv
import gc
import os
from pathlib import Path

import pytest

from support.stories import Feeds, b_cubed
from watchline.app.config.stories import StorySettings
from watchline.cli.interpreter import collector_paused
from watchline.consumers.stories import window
from watchline.consumers.stories.titles import Title
from watchline.projections.stories.groups import Groups

MERGER = "IBM to acquire HashiCorp for $6.4 billion", "IBM nears $6 billion deal to buy HashiCorp"


@pytest.mark.parametrize(
    "titles",
    [
        MERGER,
        ("Firefox 133 released with bounce tracking protection", "Firefox v133.0 Adds Bounce Tracking Protection"),
        ("東京証券取引所でシステム障害、全銘柄の売買を停止", "東京証券取引所 システム障害で終日売買停止"),
        ("Яндекс открыл исходный код YTsaurus", "Яндекс опубликовал исходный код YTsaurus"),
    ],
)
def test_similar_titles_are_one_story_but_no_hard_group(wire, titles):
    wire.add("a1", titles[0])
    wire.add("b1", titles[1])
    assert (wire.stories(), wire.hard_groups()) == (["a1 b1"], [])
    assert wire.reason("b1").startswith(f"It has a title like that of item {wire.ids['a1']} (")


def test_look_alikes_stay_apart(wire):
    forms = {
        "Pebble toolkit {} is out with faster widgets": ("3.12.8", "3.13.1"),
        "Quartz Browser {} released": ("133", "134"),
        "Nimbus compiler 2.0 {} for testers": ("beta 1", "rc1"),
        "Contoso Patch Tuesday, {} edition": ("March 2031", "April 2031"),
        "State of Haskell survey {} results": ("2030", "2031"),
        "{}: overflow in the libbar decoder": ("CVE-2031-1111", "CVE-2031-2222"),
        "Critical vulnerability in Apache {} allows remote code execution": ("Struts", "Tomcat"),
        "Google Cloud {}": ("opens a region in Stockholm", "revenue beats forecasts"),
        "Weekly links{}": ("", ""),
        "{} - The Daily Planet": ("Council votes to widen the harbour", "Striker signs for rival football club"),
    }
    for number, (form, fillings) in enumerate(forms.items()):
        for name, filling in zip("ab", fillings, strict=True):
            wire.add(f"{name}{number}", form.format(filling))
    assert wire.stories() == []


@pytest.mark.parametrize(
    ("name", "fields", "joins"),
    [
        ("b1", {}, True),
        ("a2", {}, False),
        ("b1", {"published": "2031-04-01T00:00:00Z"}, False),
        ("b1", {"summary": "Analysts doubt whether regulators in Brussels will wave through one more so soon"}, False),
    ],
    ids=["nothing", "one source", "weeks apart", "other summaries"],
)
def test_what_else_keeps_similar_titles_apart(wire, name, fields, joins):
    summary = "Terraform users get a new steward, as Armonk pays cash for its maker this spring"
    wire.add("a1", MERGER[0], published="2031-03-01T00:00:00Z", summary=summary)
    wire.add(name, "HashiCorp shareholders weigh takeover bid from IBM", **fields)
    assert bool(wire.stories()) == joins


def test_words_that_come_up_week_after_week_are_only_a_topic(wire):
    for week in (1, 2, 3):
        wire.add(f"a{week}", f"Zorblat and the Quxphone, part {week}", published=f"2031-02-{7 * week:02}T00:00:00Z")
    wire.add("b1", "Is the Quxphone a flop for Zorblat, analysts wonder", published="2031-03-10T00:00:00Z")
    wire.add("c1", "Zorblat sales graphs, with Quxphone margins", published="2031-03-10T00:00:00Z")
    assert wire.stories() == []


def test_a_story_that_proves_to_be_two_is_divided(wire):
    wire.add("a1", "Zora Quill Vance Orchestra cancels Lisbon concert")
    wire.add("b1", "Zora Quill Vance Orchestra sues former manager")
    assert wire.stories() == ["a1 b1"]
    for name, ending in zip("cdefgh", ("again", "today", "live", "finally", "reportedly", "suddenly"), strict=True):
        wire.add(f"{name}1", f"Zora Quill Vance Orchestra cancels Lisbon concert {ending}")
        wire.add(f"{name}2", f"Zora Quill Vance Orchestra sues former manager {ending}")
    assert wire.stories() == ["a1 c1 d1 e1 f1 g1 h1", "b1 c2 d2 e2 f2 g2 h2"]


def test_only_the_latest_titles_are_compared_but_a_link_is_found_further_back(wire, monkeypatch):
    monkeypatch.setattr(window, "SIZE", 3)
    monkeypatch.setattr(window, "LARGEST", 4)
    wire.add("a0", MERGER[0], link="https://lab.example/deal")
    for number in range(1, 14):
        wire.add(f"a{number}")
    assert wire.stories() == []
    wire.add("b1", MERGER[1])
    wire.add("c1", link="https://lab.example/deal")
    assert wire.stories() == ["a0 c1"]


def test_titles_that_leave_the_window_are_freed_with_no_garbage_collection(wire, monkeypatch):
    monkeypatch.setattr(window, "SIZE", 2)
    monkeypatch.setattr(window, "LARGEST", 3)
    with collector_paused():
        for number in range(12):
            wire.add(f"a{number}", f"Fleeting {number}")
            wire.finder.catch_up()
        assert 2 <= sum(type(one) is Title and one.text.startswith("Fleeting") for one in gc.get_objects()) <= 4


def test_a_new_title_reads_no_unrelated_story_and_leaves_none_for_the_garbage_collector(wire, monkeypatch):
    for number in range(1, 4):
        wire.add(f"a{number}", f"CVE-2031-424{number}")
        wire.add(f"b{number}", f"CVE-2031-424{number}")
    wire.add("c1", MERGER[0])
    assert len(wire.stories()) == 3
    read, add = set(), Groups._add
    monkeypatch.setattr(Groups, "_add", lambda groups, member: (read.add(member.item), add(groups, member)))
    wire.add("d1", MERGER[1])
    gc.collect()
    with collector_paused():
        wire.finder.catch_up()
        assert not [one for one in gc.get_objects() if type(one) is Groups]
    assert read == {wire.ids["c1"], wire.ids["d1"]}


@pytest.mark.parametrize(("evidence", "stories"), [("off", []), ("hard", ["c1 d1"]), ("auto", ["a1 b1", "c1 d1"])])
def test_the_setting_chooses_the_evidence(wire, evidence, stories):
    wire.finder.settings = StorySettings(evidence=evidence)
    for name, title in zip(("a1", "b1", "c1", "d1"), (*MERGER, "CVE-2031-4242", "CVE-2031-4242"), strict=True):
        wire.add(name, title)
    assert wire.stories() == stories


@pytest.mark.slow
def test_a_model_that_cannot_load_costs_one_warning(wire, caplog, tmp_path):
    wire.finder.settings = StorySettings(model=str(tmp_path))
    for name, title in zip(
        ("a1", "b1", "c1"), (MERGER[0], "HashiCorp shareholders weigh takeover bid from IBM", MERGER[1]), strict=True
    ):
        wire.add(name, title)
        found = wire.stories()
    assert found == ["a1 b1 c1"]
    [warning] = caplog.messages
    assert warning.startswith("stories are joined by their words alone:")


@pytest.mark.slow
@pytest.mark.parametrize(("evidence", "recall", "runs"), [("words", 0.55, 3), ("auto", 0.75, 1)])
def test_headlines_are_grouped_as_their_labels_say(inline, monkeypatch, evidence, recall, runs):
    if not (path := Path(os.environ.get("WATCHLINE_STORY_CORPUS", "unset"), "headlines.tsv")).is_file():
        pytest.skip("set WATCHLINE_STORY_CORPUS to a folder of labelled headlines (see CONTRIBUTING.md)")
    monkeypatch.delenv("WATCHLINE_STORY_MODEL")
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
    inline.settings(f'[stories]\nevidence = "{evidence}"')
    feeds = Feeds(inline, [row["host"] for row in rows])
    for number, row in enumerate(rows, 1):
        feeds.publish(row["host"], row["title"])
        if number in {len(rows) * (run + 1) // runs for run in range(runs)}:
            feeds.run()
    found = {one["link"]: one["story"] for one in inline.call("inbox", "--all", "--json", "-n", 9999).json["items"]}
    stories = [found[f"https://{row['host']}/{number}"] for number, row in enumerate(rows)]
    scores = b_cubed([row["story"] for row in rows], stories)
    assert scores[0] >= 0.95, scores
    assert scores[1] >= recall, scores
