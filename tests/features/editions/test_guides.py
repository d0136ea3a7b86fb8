"""A persona's guides and rubrics, and gates that lack their material."""

import json
import re

import pytest

from support.newsroom import answer

OPS = """---
publication-name: Ops
draft-folder: drafts
published-folder: out
publish-day: Monday
publish-timezone: UTC
companion-post: true
---
## Lenses
- technical: it changes our tools
"""


def prompts(judge, role):
    requests = zip(judge.asked, judge.requests, strict=True)
    return [request["messages"][0]["content"] for (name, _), request in requests if name == role]


@pytest.mark.slow
def test_a_voice_review_without_the_guide_is_no_pass_until_it_has_one(room, judge):
    room.persona()
    found = room.run()["verdicts"]
    assert (found["voice"]["verdict"], found["post-voice"]["verdict"]) == ("INCOMPLETE", "INCOMPLETE")
    status = room.project.call("edition", "status").out
    assert re.search(r"Voice Review +INCOMPLETE \(it lacked the publication's voice guide", status)
    assert "## Voice Review\n\nVERDICT: INCOMPLETE\n\nit lacked the publication" in room.text(".reviews.md")

    room.persona("voice-guide: guides/voice.md")
    paid = len(judge.asked)
    assert room.run()["verdicts"]["voice"]["verdict"] == "PASS"
    assert "INCOMPLETE" not in room.text(".reviews.md")
    room.project.write("guides/voice.md", "Never say whilst.")
    room.run()
    room.run()
    assert [role for role, _ in judge.asked[paid:]] == ["VoiceGate", "PostVoiceGate"] * 2
    assert "Never say whilst." in prompts(judge, "VoiceGate")[-1]


@pytest.mark.slow
def test_each_gate_gets_its_own_material(room, judge):
    room.project.write("src/newsletters/published/leader/2026-04-01/2026-04-01.md", "---\nedition: 1\n---\nUp.")
    names = ("voice", "risk", "critic", "editor", "skeptic", "consistency", "map-critic")
    for name in (*names, "tone", "words"):
        room.project.write(f"guides/{name}.md", f"Rule of {name}.")
    room.persona("voice-guide: [guides/tone.md, guides/words.md]", *(f"{one}-rubric: guides/{one}.md" for one in names))
    room.run()
    for name in (*names, "post-voice", "post-skeptic"):
        [prompt], own = prompts(judge, f"{name.title().replace('-', '')}Gate"), name.removeprefix("post-")
        assert re.findall(r"Rule of (.*)\.", prompt) == [*["tone", "words"] * (own == "voice"), own]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        (["critic-rubric: gone.md"], ':2: critic-rubric: "gone.md" is not a file in'),
        (["voice-guide:", "  - guides/voice.md", "  - gone.md"], ':4: voice-guide: "gone.md" is not a file in'),
        (["voice-guide: guides"], ':2: voice-guide: "guides" is not a file in'),
        (["voice-guide: empty.md"], ':2: voice-guide: "empty.md" is empty'),
        (["voice-guide: ../voice.md"], ':2: voice-guide: "../voice.md" is outside the workspace'),
        (["voice-guide: {a: b}"], ":2: voice-guide: write a file's path"),
    ],
)
def test_a_guide_that_cannot_be_used_is_named_with_its_line(room, lines, problem):
    room.project.write("empty.md", "\n")
    room.persona(*lines)
    room.run(expect=2)
    assert f"leader.md{problem}" in room.finished.err


@pytest.mark.slow
def test_other_gates_say_what_they_lacked_and_stop_nothing(room, judge):
    room.publish("labs", "scan")
    room.site.answer("/news/scan", 200, b"%PDF-1.4", content_type="application/pdf")
    room.run(answer("items", "three"))
    room.edit(".md", "# Issue 01", "# Issue 17")
    found = room.run()["verdicts"]
    assert (found["links"]["verdict"], found["consistency"]["verdict"]) == ("INCOMPLETE", "INCOMPLETE")
    assert found["links"]["lacked"].endswith("/news/scan")
    assert "it lacked the earlier editions" in found["consistency"]["note"]
    room.project.call("edition", "publish")


@pytest.mark.slow
def test_the_examples_taste_reaches_the_judge_only_from_its_persona(room, judge):
    tastes = ("demanding editor", "outsider", "busy morning", "vendor's word", "anecdote", "strategist", "0.02 to 0.05")
    tastes += ("LinkedIn", "make the reader stop", "3000 characters")
    room.run()
    assert [one for one in tastes if one not in json.dumps(judge.requests)] == []

    asked = len(judge.requests)
    room.project.write("personas/ops.md", OPS)
    room.project.write("src/newsletters/inbox/a-sandbox.md", room.article("sandbox", "It starts in 180 ms."))
    room.run(persona="ops", options=["--date", "2026-06-01"])
    assert {role for role, _ in judge.asked[asked:]} >= {"MapEdits", "Announcement", "MapCriticGate", "SkepticGate"}
    assert [one for one in tastes if one in json.dumps(judge.requests[asked:])] == []
