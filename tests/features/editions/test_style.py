import re

import pytest
from lxml import etree

from support.dashboard import ThreadedDashboard
from support.newsroom import USUAL, answer
from support.paths import CHECKOUT
from watchline.events.errors import FileError
from watchline.features.editions import pictures, prose, style
from watchline.features.editions.citations.claims import citations_in
from watchline.features.editions.persona import persona_named
from watchline.features.editions.steps import cover, scores

PLAIN = "---\npublication-name: Ops\ndraft-folder: src/newsletters/drafts/leader\npublished-folder: out\n{}---\n{}"
REVIEW = "Require manual review of every production IAM change."


def persona(root, fields="", sections=""):
    (root / "ops.md").write_text(PLAIN.format(fields, sections))
    return persona_named("ops", root, root)


def test_a_persona_that_states_no_opinion_is_held_to_none(room):
    example = persona_named("leader", room.root / "personas", room.root)
    assert "never an action" in scores.action_problem(example, REVIEW)
    room.project.write("personas/leader.md", PLAIN.format("publish-day: Monday\npublish-timezone: UTC\n", ""))
    assert "a leftover marker" in prose.voice_findings("It is {{/verbatim}} so.", "", example.style)[0]
    opinion = "I find {{verbatim}} amazing — truly."
    answers = (
        answer("score", "keep", action=REVIEW),
        answer("take", "adjust", "sandbox", text=opinion),
    )
    found = room.run(*answers, *USUAL, usual=False)
    text = room.text()
    assert (found["state"], found["items"]) == ("saved", 4)
    assert f"**Why it matters:** {opinion}" in text
    assert REVIEW in text
    assert not re.search("human angle|Also worth|In brief|quarter|From the editor|earned|act on first", text)
    assert not text.endswith(("?\n", "---\n"))
    assert not room.file(".linkedin.md").exists()
    assert "of the post" not in room.project.call("edition", "status").out
    with ThreadedDashboard(room.project) as web:
        assert "of the post" not in web.text("/editions/leader/2026-05-25")
    assert "#ff9a3c" not in room.text(".cover.svg")
    assert room.project.call("edition", "lint", room.file(".md"), "--json").json["checked"] == ["d"]
    linted = room.project.call("edition", "lint", room.file(".md"), "--persona", "leader", "--json")
    assert linted.json["checked"] == ["d"]


def test_the_persona_names_the_post_and_limits_its_length(room):
    room.persona("post-name: Mastodon", "post-chars: 50")
    assert "cut it to 50" in str(room.run(expect=3)["pending"])
    room.file(".working.post.md").write_text("Our new issue is out.\n")
    assert not any("linkedin" in name for name in room.run()["files"])
    assert "post-type: mastodon-share" in room.text(".mastodon.md")
    assert "mastodon-post: 2026-05-25.mastodon.md" in room.text()
    for day in ("2026-05-11", "2026-05-18"):
        room.project.write(f"src/newsletters/published/leader/{day}/{day}.mastodon.md", "Out.")
    linted = room.project.call("edition", "lint", room.file(".md"), "--persona", "leader", "--check", "lm", expect=1)
    assert re.findall(r"FAIL \[(.)\]", linted.err) == ["l"]


@pytest.mark.slow
def test_the_persona_has_its_own_evidence_labels(room, judge):
    room.persona("evidence-labels: Peer reviewed, preprint")
    sound = judge.roles["Scoring"]
    judge.roles["Scoring"] = lambda data: sound(data) | ({"evidence": "peer-reviewed"} if "Keel" in str(data) else {})
    room.run()
    assert re.findall(r"Evidence:\*\* (.*)", room.text()) == ["Peer reviewed."]
    assert "The evidence labels: Peer reviewed, preprint" in str(judge.requests[0])
    assert "benchmarked" not in str(judge.requests)


def test_the_covers_alt_text_is_its_words():
    assert cover.alt_text("Ops", 1, "2026-05-24", "A", "B") == "Cover of Ops, issue 1: A. B. Week ending 2026-05-24."


def test_a_stored_persona_keeps_its_post_and_the_posts_name():
    root = CHECKOUT / "tests/formats/1-whole-workspace/inputs"
    own = persona_named("leader", root / "personas", root).style
    assert (own.has_post, own.post_ending) == (True, ".linkedin.md")


def test_banned_phrases_are_whole_words_or_patterns_and_cannot_hang(tmp_path, monkeypatch):
    banned = "## Banned words\n\n- leverage, c++, it's easy: be plain\n* `/utili[sz]e/`\n- `/(a|aa)+$/`\n"
    own = persona(tmp_path, sections=banned).style
    found = prose.voice_findings('We Leverage C++. It’s easy. We utilize "leverage", deleveraged.', "", own)
    assert [one.split('"')[1] for one in found] == ["Leverage", "C++", "It’s easy", "utilize"]
    assert found[0].endswith(": be plain")
    monkeypatch.setattr(style, "_SECONDS", 0.01)
    with pytest.raises(FileError, match=r"ops.md:10: this pattern took over"):
        prose.voice_findings("a" * 80 + "b", "", own)


def test_what_follows_the_personas_own_label_is_no_part_of_a_claim(tmp_path):
    label = persona(tmp_path, "take-label: Studio view\n").style.take_label
    [cited] = citations_in("[Three fonts](http://a.example). Studio view: try 50.", label)
    assert cited.claim == "Three fonts."


def test_the_cover_has_the_personas_colours_and_its_logo_as_data(tmp_path):
    square = '<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"><rect width="4" height="4"/></svg>'
    (tmp_path / "logo.png").write_bytes(pictures.png(square))
    fields = 'cover-logo: logo.png\ncover-colours: "#001, #eee, #0a0"\ncover-shape: M0 600H1200V630H0z\n'
    svg = etree.fromstring(cover.draw("Ops", 1, "2026-05-24", "A", "B", persona(tmp_path, fields).style.cover))
    assert set(svg.xpath("//@fill")) == {"#001", "#eee", "#0a0"}
    assert [href[:22] for href in svg.xpath("//@href")] == ["data:image/png;base64,"]


@pytest.mark.parametrize(
    ("fields", "sections", "message"),
    [
        ("cover-colours: #fff #000 #f00\n", "", ":5: .*put quotes"),
        ("cover-colours: '#fff #000 url(x)'\n", "", ":5: cover-colours: write"),
        ('cover-shape: M0 0"/><script/>\n', "", ":5: cover-shape: write"),
        ("cover-logo: ops.md\n", "", ":5: .*PNG or JPEG"),
        ("cover-logo: ../logo.png\n", "", ":5: .*outside the workspace"),
        ("lenses-needed: 2\n", "", ":5: .*from 1 to 1"),
        ("headline-words: 12-6\n", "", ":5: .*6-12"),
        ("opener: true\n", "", ":5: opener: write the words"),
        ("post-name: ../x\n", "", ":5: post-name: write one word"),
        ("post-name: Reviews\n", "", ":5: post-name: DATE.reviews.md is another"),
        ("week-ends: soon\n", "", ":5: week-ends: .*not a day"),
        ("evidence-labels: maybe\n", "", ":5: evidence-labels: write true, false, or"),
        ("lint-rules: xyz\n", "", ":5: .*a to k"),
        ("", "## Refused actions\n- `/(/`: no\n", ":7: not a regular expression"),
        ("", "## Banned phrases\n- /a+/: no\n", ":7: .*backticks"),
    ],
)
def test_a_mistake_in_the_style_is_named_with_its_line(tmp_path, fields, sections, message):
    with pytest.raises(FileError, match=message):
        persona(tmp_path, fields, sections)
