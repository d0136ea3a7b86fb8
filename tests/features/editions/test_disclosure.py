"""An edition states only what its editor has stated, or what Watchline knows."""

import pytest

from support.newsroom import DISCLOSURE, USUAL, answer
from watchline.features.editions import layout, pipeline

DENIAL = "No AI was used to write this."


def asked(found):
    [question] = found["pending"]
    assert question["question"] == "disclosure"
    return " ".join(question["lines"])


@pytest.fixture
def unanswered(monkeypatch):
    """An answers file with no entry for the disclosure."""
    monkeypatch.setattr("support.newsroom.USUAL", [one for one in USUAL if one["question"] != "disclosure"])


def test_with_no_judge_the_editor_is_asked_and_nothing_is_said_for_them(room, unanswered):
    assert "ai-disclosure" in asked(room.run(expect=3))
    assert "No AI" not in room.text(".working.md")
    room.project.call("edition", "decide", "disclosure", "write", "An agent helped to write <b>this</b>.")
    room.run()
    assert "\n\n*An agent helped to write \\<b\\>this\\</b\\>.*\n\n### Item 1" in room.text()
    assert "met the bar" not in room.text()


@pytest.mark.slow
@pytest.mark.parametrize(("written", "lines"), [(DENIAL, [f"*{DENIAL}*"]), ("None", [])])
def test_a_persona_states_it_for_every_edition(room, unanswered, written, lines):
    room.persona(f"ai-disclosure: {written}")
    room.run()
    assert [line for line in room.text().splitlines() if line.startswith("*No")] == lines


def test_a_yes_or_no_is_no_statement(room):
    room.persona("ai-disclosure: no")
    room.run(expect=2)
    assert "leader.md:2: ai-disclosure: write the sentence" in room.finished.err


@pytest.mark.slow
def test_a_standing_denial_is_not_printed_unasked_over_the_judges_words(room, judge, unanswered):
    room.persona(f"ai-disclosure: {DENIAL}")
    assert f"That may make this untrue: *{DENIAL}*" in asked(room.run(expect=3))
    assert DENIAL not in room.text(".working.md")


@pytest.mark.slow
def test_it_is_asked_again_when_the_judge_joins_in(room, new_site, unanswered):
    room.run(answer("disclosure", "write", text=DENIAL), options=["--phase", "prep"])
    room.hire_judge(new_site())
    assert "The judge, which is an AI" in asked(room.run(options=["--phase", "finalise"], expect=3))
    room.run(answer("disclosure", "write", text=DISCLOSURE))
    assert (room.text().count(DISCLOSURE), DENIAL in room.text()) == (1, False)


@pytest.mark.parametrize("new", ["A person helped us to draft this.", f"{DISCLOSURE} Or not."])
@pytest.mark.slow
def test_the_judge_cannot_revise_it(room, judge, new):
    judge.roles["CriticGate"] = {"findings": ["Process talk."], "verdict": "WEAKNESSES_FOUND"}
    judge.roles["Revision"] = {"replacements": [{"old": DISCLOSURE, "new": new}]}
    room.run(answer("critic-findings", "override", reason="It stays."))
    assert f"\n*{DISCLOSURE}*\n" in room.text()


def saved_without_the_step(room, monkeypatch, line):
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "STEPS", [step for step in pipeline.STEPS if step.id != "11c"])
        room.run()
        room.edit(".md", "### Item 1", f"{line}\n\n### Item 1")
        room.run()


@pytest.mark.parametrize("line", layout.STOCK_DISCLOSURES)
@pytest.mark.parametrize("choice", ["keep", "none"])
@pytest.mark.slow
def test_a_stored_draft_with_a_stock_line_waits_for_its_editor(room, monkeypatch, unanswered, line, choice):
    saved_without_the_step(room, monkeypatch, line)
    assert "is not the editor's statement" in room.project.call("edition", "publish", expect=3).err
    assert line in asked(room.run(expect=3))
    room.run(answer("disclosure", choice))
    room.project.call("edition", "publish")
    assert (line in room.text(kind="published")) == (choice == "keep")


@pytest.mark.slow
def test_a_line_that_the_editor_wrote_into_the_draft_is_their_statement(room, monkeypatch, unanswered):
    saved_without_the_step(room, monkeypatch, "*We had AI check the spelling.*")
    before = room.text()
    assert (room.run()["state"], room.text()) == ("saved", before)


@pytest.mark.slow
def test_no_evidence_label_is_made_up(room, judge):
    sound = judge.roles["Scoring"]
    judge.roles["Scoring"] = lambda data: sound(data) | {"evidence": "unclear"}
    assert "has no evidence label" in " ".join(room.run(persona="developer")["notes"])
    assert "**Evidence:**" not in room.text(persona="developer")


@pytest.mark.parametrize("denial", ["We don't use AI.", "Written with no LLM.", "100% human-written."])
@pytest.mark.slow
def test_a_denial_in_other_words_is_doubted_too(room, judge, unanswered, denial):
    room.persona(f"ai-disclosure: {denial}")
    assert "That may make this untrue" in asked(room.run(expect=3))


@pytest.mark.slow
def test_it_is_asked_again_when_the_judge_reviews_a_saved_edition(room, new_site, unanswered):
    room.run(answer("disclosure", "write", text=DENIAL))
    room.hire_judge(new_site())
    assert "The judge, which is an AI" in asked(room.run(expect=3))
    room.run(answer("disclosure", "write", text=DISCLOSURE))
    assert (room.text().count(DISCLOSURE), DENIAL in room.text()) == (1, False)
