import pytest

from support.items import item
from support.project import source
from support.site import post, rss
from watchline.app.config.rules.form import FieldError, RuleForm
from watchline.consumers.classifier.classify import decide
from watchline.consumers.classifier.reasons import reason_in_words
from watchline.consumers.classifier.rules import PRESETS, load_rules

# The title, the summary, and then the class and the labels.
CASES = {
    "software": [
        ("v2.0.0", "", "major-release major"),
        ("v2.1.0", "No breaking changes, and one non-breaking change.", "release minor"),
        ("v2.2.0", "BREAKING CHANGE: drops Node 16", "breaking-change minor breaking"),
        ("v2.2.1", "Fixes a typo.", "patch-release patch"),
        ("v2.2.2", "Fixes CVE-2024-3094.", "security patch security"),
        ("v3.0.0-rc.1", "Breaking changes", "skip prerelease"),
        ("v3.0.0-beta.7", "Only security fixes.", "security prerelease security"),
        ("v2.2.3", "Fixes an XSS vulnerability.", "security patch security"),
        ("Sunsetting the legacy API", "", "breaking-change deprecation"),
        ("Slow builds", "Resolved - This incident has been resolved.", "incident"),
        ("[Sponsor] A text editor", "", "skip"),
        ("Sponsor our work", "We wrote about a CVE.", "activity"),
    ],
    "security": [
        ("No patch for actively exploited flaw", "", "exploited exploited"),
        ("CVE-2024-1", "It is being exploited in the wild.", "exploited exploited cve"),
        ("CVE-2024-2", "We are not aware of any exploitation in the wild.", "advisory cve"),
        ("CVE-2024-3", "CVSS v3.1 base score: 9.8", "critical cve"),
        ("CVE-2024-4", "CVSS:3.1/AV:N, score 5.3", "advisory cve"),
        ("Remote code execution in a router", "", "critical rce"),
        ("USN-6611-1: Exim regression", "", "advisory"),
        ("3.0.13", "Fixes CVE-2024-0727.", "advisory patch cve"),
        ("Hospital hit by ransomware", "", "incident ransomware"),
        ("3.1.0-beta.2", "Fixes CVE-2024-0727.", "advisory prerelease cve"),
        ("[AD] Kerberos vulnerability", "", "advisory"),
        ("[Ad] A firewall", "", "skip"),
        ("Inside a botnet", "", "analysis"),
        ("Critical thinking for analysts", "", "activity"),
    ],
    "research": [
        ("RETRACTED ARTICLE: Superconductivity", "", "correction retraction"),
        ("Author Correction: A cell atlas", "", "correction"),
        ("Quantum error correction: new codes", "", "activity"),
        ("Retraction of the tongue in frogs", "", "activity"),
        ("Call for papers: testing", "", "call"),
        ("Statins: a meta-analysis of randomised trials", "", "review trial"),
        ("A dataset of birds", "Announce Type: replace. Code is available.", "activity code dataset revised"),
        ("Sleep in dementia (Alzheimer's disease [AD])", "", "activity"),
        ("Sponsored content: can readers tell?", "", "activity"),
        ("Sponsored: a microscope", "", "skip"),
        ("Issue Information", "", "skip"),
    ],
}


@pytest.mark.parametrize("preset", CASES)
def test_a_preset_sorts_the_items_of_its_field_from_a_general_source(inline, preset):
    # Only a copy has its patterns checked.
    rules = load_rules(inline.write("copy.toml", inline.call("rules", "show", preset).out))
    rules = rules.model_copy(update={"with_versions": {item("", "general").source_id}})
    verdicts = [decide(rules, item(title, "general", summary=summary)) for title, summary, _ in CASES[preset]]
    assert [" ".join([one.classification, *one.labels]) for one in verdicts] == [case[2] for case in CASES[preset]]


def test_the_research_preset_tells_papers_from_preprints_by_their_link():
    rules, links = load_rules(PRESETS["research"]), ("https://arxiv.org/abs/1", "https://www.nature.com/articles/1")
    assert [decide(rules, item("Birds", "general", link=link))[0] for link in links] == ["preprint", "paper"]


def test_versions_are_labelled_and_a_route_can_leave_out_prereleases(project):
    project.settings('[[route]]\nname = "r"\nquery = "-label:prerelease"\ncommand = ["sh", "-c", "cat >> sent"]')
    project.watch(source("Lib", "lib.xml", "general", "versions: true"), source("Blog", "blog.xml", "general"))
    project.write("lib.xml", rss(post("0", "v1.0.0")).decode())
    project.write("blog.xml", rss(post("a")).decode())
    project.run()
    releases = [post("3", "We have moved"), post("2", "v2.0.0"), post("1", "v2.0.0-rc.1"), post("0", "v1.0.0")]
    project.write("lib.xml", rss(*releases).decode())
    project.write("blog.xml", rss(post("b", "Web 3.0"), post("a")).decode())
    labels = {one["title"]: one["labels"] for one in project.run("--json").json["items"]}
    assert labels == {"We have moved": [], "v2.0.0": ["major"], "v2.0.0-rc.1": ["prerelease"], "Web 3.0": []}
    sent = (project.root / "sent").read_text()
    assert (sent.count("\n"), "rc.1" in sent) == (3, False)
    assert [one["title"] for one in project.call("inbox", "label:major", "--json").json["items"]] == ["v2.0.0"]
    assert project.call("rules", "test", "default", "--json").json["relabelled"] == []
    moves = project.call("rules", "test", "software", "--json").json["moves"]
    assert {one["to"]: one["reason_in_words"] for one in moves} == {
        "skip": "The title names a prerelease.",
        "major-release": "The title names a major release.",
    }


def test_a_rule_names_versions_in_a_file_or_in_the_form(inline):
    text = 'classes = "a"\n[kinds]\ngeneral = "a"\n[[skip]]\nversions = "{}"\nsources = "s"\ntitle = "fix"'
    fixed = item("1.0.1: a fix", "general").model_copy(update={"source_id": "s"})
    rules = load_rules(inline.write("rules.toml", text.format("Patch")))
    assert decide(rules, fixed).classification == "a"
    verdict = decide(rules.model_copy(update={"with_versions": {"s"}}), fixed)
    assert reason_in_words(verdict.reason, fixed) == (
        'Its source is "s", and the title names a patch release, and the title has "fix".'
    )
    inline.write("rules.toml", text.format("pre-release"))
    refusal = inline.call("rules", "test", "rules.toml", expect=2).err
    assert "rules.toml:5: " in refusal
    assert 'did you mean "prerelease"?' in refusal

    def typed(versions):
        return RuleForm(RuleForm().words | {"versions": versions}).changes_from(RuleForm())

    assert typed("Major, minor") == {"versions": ["major", "minor"]}
    with pytest.raises(FieldError, match="not a type of version"):
        typed("rc")
