import pytest

from support.items import item
from support.project import source
from support.site import post
from support.waiting import until
from watchline.consumers.classifier import classify
from watchline.consumers.classifier.reasons import reason_in_words
from watchline.consumers.classifier.rules import load_rules
from watchline.text.patterns import compiled

HEAD = 'classes = ["urgent", "routine"]\n[kinds]\ngeneral = "routine"\nadvisory = "routine"\n'
RULES = f"""{HEAD}[[rule]]
title = 'cve'
labels = ["Security", "cve"]
[[rule]]
folders = "ADVISORIES"
labels = "security"
class = "urgent"
[[rule]]
sources = ["Blog"]
title = 'release'
labels = "release"
class = "routine"
[[skip]]
folders = ["Advisories / Old_*"]
"""


def rules_of(tmp_path, text):
    return load_rules(tmp_path / "rules.toml", HEAD + text)


def fill(project, site, rules=RULES):
    project.write("rules.toml", rules)
    project.settings('rules = "rules.toml"')
    blog, *others = (
        source(name, site.feed(f"/{name}", post("1", f"{name} CVE release"), post("2", f"{name} news")), "general")
        for name in ("Blog", "Distro", "Archive", "Near")
    )
    headings = ("## Advisories\n### Linux", r"### Old\_\*", "## Advisories too")
    project.watch(blog, *(f"{heading}\n{line}" for heading, line in zip(headings, others, strict=True)))


def test_every_rule_that_holds_adds_its_labels_and_rules_name_sources_and_folders(project, site):
    """On Redis, the classifier has only the rules that were published."""
    fill(project, site)
    project.run("--since", "2020-01-01")
    events = {one["title"]: one for one in project.events("item-classified")}
    assert {title: (one["classification"], *one.get("labels", ())) for title, one in events.items()} == {
        "Blog CVE release": ("routine", "security", "cve", "release"),
        "Blog news": ("routine",),
        "Distro CVE release": ("urgent", "security", "cve"),
        "Distro news": ("urgent", "security"),
        "Archive CVE release": ("skip", "security", "cve"),
        "Archive news": ("skip", "security"),
        "Near CVE release": ("routine", "security", "cve"),
        "Near news": ("routine",),
    }
    assert [reason_in_words(events[one]["rationale"], item(one)) for one in ("Blog CVE release", "Archive news")] == [
        'Its source is "blog", and the title has "release".',
        'Its folder is "Advisories / Old_*".',
    ]
    assert events["Near CVE release"]["rationale"] == "general default → routine"
    written = project.projections()
    project.write("rules.toml", HEAD)
    project.call("replay")
    assert project.projections() == written


@pytest.mark.slow
def test_a_classifier_on_another_host_follows_a_source_into_a_folder(on_redis, site):
    fill(on_redis, site)
    on_redis.run()
    on_redis.serve()
    on_redis.call("sources", "file", "near", "Advisories / Linux")
    posts = []

    def is_urgent():
        classes = [one["classification"] for one in on_redis.events("item-classified", source_id="near")]
        if len(classes) == len(posts):
            posts.insert(0, post(f"new-{len(posts)}", f"News {len(posts)}"))
            site.feed("/Near", *posts, post("1", "Near CVE release"), post("2", "Near news"))
        return classes[-1:] == ["urgent"]

    until(is_urgent)
    assert on_redis.events("item-classified", source_id="near")[-1]["labels"] == ["security"]


def test_each_rule_is_searched_once_and_only_if_it_can_give_something(tmp_path, monkeypatch):
    gives = {"a": "labels = 'a'", "b": "labels = 'b'\nclass = 'urgent'", "c": "class = 'routine'", "d": "labels = 'd'"}
    rules = rules_of(tmp_path, "".join(f"[[rule]]\ntitle = '{key}'\n{value}\n" for key, value in gives.items()))
    searched = []
    monkeypatch.setattr(classify, "compiled", lambda pattern: searched.append(pattern) or compiled(pattern))
    assert classify.decide(rules, item("abcd", "general")) == ("urgent", "title matched `/b/i`", ("a", "b", "d"), "")
    assert searched == ["a", "b", "d", rules.candidate_rules[0].title]


def test_a_whole_kind_can_be_labelled(tmp_path):
    rules = rules_of(tmp_path, "[[rule]]\nkinds = 'advisory'\nlabels = 'security'\nclass = 'urgent'")
    verdict = classify.decide(rules, seen := item("A", "advisory"))
    assert (verdict.labels, reason_in_words(verdict.reason, seen)) == (("security",), 'Its kind is "advisory".')
    assert classify.decide(rules, item("A", "general")).labels == ()


@pytest.mark.slow
def test_a_labels_pattern_that_times_out_is_said(tmp_path):
    rules = rules_of(tmp_path, "[[rule]]\ntitle = 'a'\nclass = 'urgent'\n[[rule]]\ntitle = '(a|aa)+$'\nlabels = 'x'")
    reason = "title matched `/a/i`; `/(a|aa)+$/i` timed out"
    assert classify.decide(rules, item("a" * 200 + "!", "general")) == ("urgent", reason, (), "")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('["Blog"]', '["blgo"]', 'rules.toml:13: there is no source "blgo"; did you mean "blog"?'),
        ('"ADVISORIES"', '"advisores"', 'rules.toml:9: there is no folder "advisores"; did you mean "Advisories"?'),
        ("Old_*", "Odl", 'rules.toml:18: there is no folder "Advisories / Odl"; did you mean'),
        ('labels = ["Security", "cve"]', "", "rules.toml:5: rule: it gives nothing; add class, labels or both"),
        ('"cve"]', '"two words"]', 'rules.toml:7: rule.labels: "two words" is not a name'),
        ("title = 'cve'", "", "rules.toml:5: rule: it has no condition"),
        ("[kinds]", "in-folder = {}\n[kinds]", 'rules.toml:2: unknown setting "in-folder"'),
    ],
)
def test_a_mistake_is_named_by_line(inline, site, old, new, said):
    fill(inline, site, RULES.replace(old, new))
    assert said in inline.run(expect=2).err
    assert said in inline.call("rules", "test", "rules.toml", expect=2).err


def test_rules_test_lists_labels_and_knows_a_source_by_its_present_id(inline, site):
    fill(inline, site, HEAD + "[[rule]]\ntitle = 'blog news'\nlabels = 'old'")
    inline.run("--since", "2020-01-01")
    inline.files.whitelist.write_text(inline.files.whitelist.read_text().replace("[Blog]", "[Journal]"))
    inline.run()
    inline.write("next.toml", RULES.replace("Blog", "journal"))
    trial = inline.call("rules", "test", "next.toml", "--json").json
    assert [(row["added"], row["removed"]) for row in trial["relabelled"] if row["source_id"] == "journal"] in (
        [(["security", "cve", "release"], []), ([], ["old"])],
        [([], ["old"]), (["security", "cve", "release"], [])],
    )
    assert sorted(row["to"] for row in trial["moves"]) == ["skip", "skip", "urgent", "urgent"]
    said = inline.call("rules", "test", "next.toml").out
    assert "  6 would gain the label security\n" in said
    assert "  1 would lose the label old\n" in said
