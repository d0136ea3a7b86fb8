"""A workspace that the first release wrote, which kept no content and only a hash of what it damped."""

import shutil

import pytest

from support.paths import TESTS

SAMPLE = TESTS / "formats/1-without-content"


@pytest.fixture
def upgraded(project):
    shutil.copytree(SAMPLE / "inputs", project.root, dirs_exist_ok=True)
    project.files.log.parent.mkdir(parents=True)
    shutil.copy(SAMPLE / "events.jsonl", project.files.log)
    return project


def publish(project, old, new):
    feed = project.root / "shop.xml"
    feed.write_text(feed.read_text().replace(old, new))


def test_nothing_looks_new_or_edited_and_the_content_is_added_once(upgraded):
    before = upgraded.seen()
    for _ in range(2):
        report = upgraded.run("--json").json
        assert (report["surfaced"], report["damped"], upgraded.seen()) == (0, 0, before)
    assert len(upgraded.events("items-completed")) == 1
    assert [hit["item_id"] for hit in upgraded.call("search", "lid", "--json").json["hits"]] == ["review"]
    [review] = upgraded.call("explain", "review", "--json").json["items"]
    assert [(one["change"], one["content"]) for one in review["versions"]] == [("baseline", "It has no lid.")]
    upgraded.call("replay")
    assert upgraded.surfaced() == []
    upgraded.call("log", "verify")


def test_an_edit_at_the_first_check_is_told_and_a_counter_is_not(upgraded):
    publish(upgraded, "A teaser.", "Another teaser.")
    publish(upgraded, "Points: 3", "Points: 4")
    assert upgraded.surfaced() == ["review"]


def test_words_that_were_damped_stay_so_until_they_settle(upgraded):
    publish(upgraded, "35 EUR", "30 EUR")
    assert (upgraded.surfaced(), upgraded.surfaced()) == ([], ["kettle"])
