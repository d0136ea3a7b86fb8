"""The rules choose the candidates, and the log remembers their choice."""

from pathlib import Path

import pytest

from support.items import item, recorded
from support.project import source
from support.site import post, rss
from watchline.consumers.classifier.classify import classify, decide
from watchline.consumers.classifier.rules import PRESETS, Rules, load_rules
from watchline.events.errors import FileError
from watchline.features.kfm.consumers import detect

POSTMORTEM = "Postmortem: how a DNS TTL took down our API"
HIRING, WEBINAR = "The pitfalls of hiring your friends", "Sponsored webinar: troubleshooting Kubernetes"
TITLES = {
    POSTMORTEM: "software security",
    HIRING: "design research",
    WEBINAR: "design research",
    "Join our webinar on common errors in OAuth": "design research",
    "[Sponsor] Known issues, solved": "design research",
    "Five pitfalls of async Python": "software design research",
    "JWT pitfalls": "security design research",
    "How to fix TypeError: x is not a function": "software",
    "Fixing the kitchen sink": "",
    "The root causes of burnout": "",
    "A misconfigured bucket exposed our backups": "security",
}
BARE = 'classes = ["a"]\n[kinds]\ngeneral = "a"\n'


def remove_indexes(project):
    indexes = list(project.root.rglob("*.sqlite3*"))
    assert indexes
    for index in indexes:
        index.unlink()


def chosen(rules):
    return [title for title in TITLES if decide(rules, item(title, "general")).candidate]


@pytest.mark.parametrize("preset", ["software", "security", "design", "research"])
def test_each_preset_chooses_for_its_field(preset):
    assert chosen(load_rules(PRESETS[preset])) == [title for title, fields in TITLES.items() if preset in fields]


def test_a_file_has_the_five_phrases_until_it_speaks_of_candidates():
    def rules(text):  # As another host gets them.
        return Rules.model_validate_json(load_rules(Path("rules.toml"), text).model_dump_json())

    skipping = f"{BARE}[[skip]]\ntitle = 'sponsor'\n"
    assert chosen(rules(skipping)) == chosen(load_rules(PRESETS["design"]))
    assert chosen(rules(f"candidate = []\n{BARE}")) == []
    assert chosen(rules(f"{skipping}[[candidate]]\ntitle = 'webinar|pitfalls of'\nexcept-title = 'python|oauth'")) == [
        HIRING
    ]
    with pytest.raises(FileError, match=r'rules.toml:5: .*unknown kind "blog"'):
        rules(f"{BARE}[[candidate]]\nkinds = ['blog']\ntitle = 'a'")

    by_tag, untitled = rules(f"{BARE}[[candidate]]\ntags = ['rca']"), item("", summary="Disk  full", tags=("RCA",))
    made = detect(recorded(classify(by_tag, recorded(untitled))))
    assert (made.article_title, made.suggested_symptom) == ("Untitled", "Disk full")
    assert classify(by_tag, recorded(untitled.model_copy(update={"muted": True}))).candidate is None


def test_the_choice_is_recorded_and_outlives_the_rules(project):
    def publish(*titles):
        feed.write_bytes(rss(*(post(str(number), title) for number, title in enumerate(titles))))
        return project.run("--json").json["kfm_candidates"]

    project.watch(source("Blog", feed := project.root / "feed.rss", kind="general"))
    project.settings('rules = "software"')
    assert (publish("First"), publish("First", HIRING, WEBINAR, POSTMORTEM)) == (0, 1)
    [made] = project.events("kfm-candidate")
    assert (made["article_title"], len(made)) == (POSTMORTEM, 7)
    trial = project.call("rules", "test", "design", "--json").json["candidates"]
    assert {row["title"]: row["candidate"] for row in trial} == {HIRING: True, WEBINAR: True, POSTMORTEM: False}
    assert "2 items would be a kfm-candidate" in project.call("rules", "test", "design").out

    project.settings('rules = "design"')
    remove_indexes(project)
    assert publish("First", HIRING, WEBINAR, f"{POSTMORTEM}, and other pitfalls", "Tab pitfalls") == 1
    assert [one["article_title"] for one in project.events("kfm-candidate")] == [POSTMORTEM, "Tab pitfalls"]
    [explained] = project.call("explain", "DNS TTL", "--json").json["items"]
    assert explained["kfm_candidate"]["reason_in_words"] == 'The title has "Postmortem".'
    project.call("log", "verify")


def test_in_an_older_log_the_phrases_still_decide(inline):
    feed = inline.root / "feed.rss"
    feed.write_bytes(rss(post("1", HIRING), post("2", POSTMORTEM)))
    inline.watch(source("Blog", feed, kind="general"))
    inline.write("rules.toml", f"candidate = []\n{BARE}")
    inline.settings('rules = "rules.toml"')
    inline.run("--since", "2020-01-01")
    assert inline.events("kfm-candidate") == []
    inline.rewrite_log(lambda line: line.replace(b',"left_to_rules":true', b""))
    remove_indexes(inline)
    assert inline.run("--json").json["kfm_candidates"] == 1
    assert [one["article_title"] for one in inline.events("kfm-candidate")] == [HIRING]
    assert 'The title has "pitfalls".' in inline.call("explain", "hiring").out
