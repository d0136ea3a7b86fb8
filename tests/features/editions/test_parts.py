"""Material that is longer than the judge can read at once."""

import pytest

from support.newsroom import answer
from watchline.features.editions import parts

PASS = {"findings": [], "verdict": "PASS"}


def lengthen_analysis(room, sections=84):
    path = room.map.with_suffix(".md")
    more = "".join(f"\n## Topic {at}\n\n{'Buyers compare vendors. ' * 41}End of {at}.\n" for at in range(sections))
    path.write_text(path.read_text() + more)
    return path


def read_by(judge, role):
    return [data for name, data in judge.asked if name == role]


@pytest.mark.parametrize("text", ["", "x" * 999, "word " * 300, "# A\n\nSome. More.\n" * 70, "\n" * 500])
@pytest.mark.parametrize("size", [1, 7, 100])
def test_parts_fit_and_leave_nothing_out(text, size):
    found = parts.split(text, size)
    assert ("".join(found), max(map(len, found)) <= size) == (text, True)


def test_each_part_meets_each_part_of_the_other_material():
    found = parts.readings(30, {"text": "a" * 12 + "b" * 12}, {"one": "c" * 12, "two": "d" * 12}, {"short": "e" * 6})
    assert ["".join(text for group in one for text in group.values())[::12] for one in found] == [
        *("ace", "ade", "bce", "bde")
    ]
    with pytest.raises(parts.TooLongError, match=r"raise judge\.context-chars"):
        parts.readings(1000, {"text": "a" * 100_000}, {"guide": "b" * 100_000})


def test_the_map_critic_reads_and_mends_an_analysis_of_84000_characters(room, judge):
    path = lengthen_analysis(room)
    weak = {"findings": ["Topic 83 stops short."], "verdict": "WEAKNESSES_FOUND"}
    judge.roles["MapCriticGate"] = lambda data: weak if "End of 83." in data["text"] else PASS
    judge.roles["Revision"] = {"replacements": [{"old": "End of 83.", "new": "So buy late."}]}
    found = room.run(options=["--stop-after", "9"])["verdicts"]["map-critic"]
    assert (found["verdict"], found["round"]) == ("PASS", 2)
    assert found["note"] == "read in 2 parts; map-critic-rubric: guides/map-critic.md"
    first, _, mended = read_by(judge, "MapCriticGate")
    assert len(path.read_text()) > 84_000
    assert first["text"] + mended["text"] == path.read_text()
    assert first["map"] == mended["map"]


def test_a_failure_between_parts_repeats_no_answered_call_and_the_worst_part_stands(room, judge):
    lengthen_analysis(room, 150)
    weak = {"findings": ["It is vague."], "verdict": "WEAKNESSES_FOUND"}
    replies = iter([PASS, weak, {"verdict": 1}, PASS])
    judge.roles["MapCriticGate"] = lambda data: next(replies)
    room.run(expect=1)
    found = room.run(options=["--stop-after", "9"])["verdicts"]["map-critic"]
    assert (found["verdict"], found["findings"], found["parts"]) == ("REJECTED", ["It is vague."], 3)
    assert judge.count("MapCriticGate") == 4


@pytest.mark.slow
def test_every_gate_and_the_post_read_the_whole_of_a_long_edition(room, judge):
    room.project.settings(judge.table("context-chars = 1000"))
    guide = room.project.write("guides/voice.md", "".join(f"Keep rule {at}.\n" for at in range(100)))
    low = judge.roles["RiskGate"]
    risky = low | {"claims": "medium", "findings": ["A promise."]}
    judge.roles["RiskGate"] = lambda data: risky if "tidetables.example" in data["text"] else low
    found = room.run(answer("take", "adjust", text="It will help. " * 30))["verdicts"]
    assert {one["verdict"] for one in found.values()} == {"PASS", "NEUTRAL"}
    assert (found["risk"]["scales"]["claims"], found["risk"]["findings"]) == ("medium", ["A promise."])
    for role in ("RiskGate", "CriticGate", "EditorGate", "SkepticGate"):
        assert "".join(data["text"] for data in read_by(judge, role)) == room.text().split("---\n", 2)[2]
    assert all(sum(map(len, data.values())) <= 1000 for role, data in judge.asked if role.endswith("Gate"))
    assert all(line in str(judge.requests) for line in guide.read_text().splitlines())
    assert judge.count("Announcement") > 1
    assert "Agents are cheap now." in room.text(".linkedin.md")


@pytest.mark.parametrize("then", ["prep", "finalise"])
@pytest.mark.slow
def test_a_gate_that_was_not_run_for_length_runs_once_it_can(room, judge, monkeypatch, then):
    lengthen_analysis(room)
    with monkeypatch.context() as patch:
        patch.setattr(parts, "MOST_READINGS", 1)
        found = room.run(options=["--phase", "prep"])["verdicts"]["map-critic"]
    assert (found["verdict"], judge.count("MapCriticGate")) == ("NOT RUN", 0)
    assert room.run(options=["--phase", then])["verdicts"]["map-critic"]["verdict"] == "PASS"
