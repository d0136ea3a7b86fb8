"""From sources to the published folder."""

import re
import shutil

import pytest

from support.newsroom import ACTIONS, DISCLOSURE, STORIES, THEME, Newsroom, answer
from watchline.features.editions.front_matter import MarkdownFile
from watchline.features.editions.journal import Journal
from watchline.features.editions.pipeline import STEPS

TAKE = "We tried Slipway 2.1 on 3 March and it cut our build by 12%."
PERSONAS = pytest.mark.parametrize("persona", ["leader", "developer"])


def fields(path):
    return MarkdownFile.of(path.read_text(encoding="utf-8")).fields(path)


def assert_whole(room, persona, items):
    draft = room.file(".md", persona)
    endings = {path.name[10:] for path in draft.parent.iterdir()}
    assert endings == {".md", ".reviews.md", ".capture.md", ".linkedin.md", ".cover.svg", ".cover.png"}
    assert room.project.call("edition", "lint", draft, "--all").out.startswith("OK")
    body = room.text(persona=persona)
    assert re.findall(r"### Item (\d)", body) == list("12345")[:items]
    assert body.count("**Evidence:**") == (items if persona == "developer" else 0)
    assert TAKE in body
    assert f"  > {TAKE}\n" in room.text(".capture.md", persona=persona)
    assert "logo" not in body
    assert room.file(".cover.png", persona).read_bytes().startswith(b"\x89PNG")
    assert fields(draft)["cover-image"]["alt"].startswith("Cover of Tide Tables")
    assert "component Agent sandboxes [0.40, 0.22]" in room.map.read_text()
    assert room.project.call("edition", "map", "check", room.map).out.startswith("OK")
    assert "Published issue 01" in room.project.call("edition", "publish", "--persona", persona).out
    assert room.text(persona=persona, kind="published") == body
    assert not draft.parent.exists()


def assert_finalised(room, persona):
    found, reviews = fields(room.file(".md", persona)), room.text(".reviews.md", persona=persona)
    assert (found["phase"], found["late-story-branch"], found["edition"]) == ("finalise", "restructure", "1")
    assert found["prep-source-cutoff"] <= found["finalise-source-cutoff"]
    assert "## Voice Review (finalise)" in reviews
    assert "## URL Verification (prep)" in reviews
    assert "evolve Open-weight models 0.66" in room.map.read_text()
    assert STORIES["late"][0] in room.text(persona=persona)
    assert room.text(".capture.md", persona=persona).count("## Item") == 4
    assert_whole(room, persona, 4)


def editor(name, screen):
    kind = name.partition("-")[0]
    if kind == "score" and "logo" in screen:
        return "s", {}
    if kind == "score":
        anchor = "agent sandboxes" if "ships a sandbox" in screen else "Open-weight models" if "opens" in screen else ""
        return "keep", ACTIONS | {"anchor": anchor, "moves": "yes" if anchor else "", "evidence": "shipped"}
    if kind == "take":
        return ("adjust", {"text": TAKE}) if "ships a sandbox" in screen else ("agree", {})
    if name == "map":
        edits = "evolve Open-weight models 0.66" if "opens" in screen else "component Agent sandboxes [0.40, 0.22]"
        return "edit", {"edits": edits, "why": "A vendor sells it."}
    if name == "theme":
        return ("accept", {}) if f"Headline: {THEME['headline']}" in screen else ("refine", THEME)
    if name == "disclosure":
        return "write", {"text": DISCLOSURE}
    known = {"gates": ("myself", {}), "late": ("restructure", {}), "items": ("four", {"reason": "A big week."})}
    return known.get(name, ("pass", {}))


@pytest.mark.slow
@PERSONAS
def test_a_full_edition_with_no_judge_at_a_terminal(inline, site, persona):
    room = Newsroom(inline, site)
    finished = room.at_terminal(editor, "--persona", persona)
    assert finished.code == 0, finished
    assert re.search(r"Critic Review: Newsletter +PASS", finished.out)
    assert "NOT RUN" not in finished.out.partition("URL Verification")[0]
    assert DISCLOSURE in room.text(persona=persona)
    assert "says: “It ran 26,904 tasks.”" in room.text(persona=persona)
    assert_whole(room, persona, 3)


@PERSONAS
@pytest.mark.slow
def test_prep_then_finalise_with_no_judge_at_a_terminal(inline, site, persona):
    room = Newsroom(inline, site)
    assert room.at_terminal(editor, "--persona", persona, "--phase", "prep").code == 0
    assert not room.file(".linkedin.md", persona).exists()
    room.publish("labs", "late")
    finished = room.at_terminal(editor, "--persona", persona, "--phase", "finalise")
    assert finished.code == 0, finished
    assert finished.err.count("[score-") == finished.err.count("[take-") == 1
    assert_finalised(room, persona)


@pytest.mark.slow
def test_at_a_terminal_a_bad_answer_is_asked_again_and_quitting_loses_nothing(inline, site):
    room = Newsroom(inline, site)
    script = iter(
        [("what", {}), ("keep", {"human": "Name one owner."}), ("keep", {"technical": "Try it out."}), ("q", {})]
    )
    finished = room.at_terminal(lambda *_: next(script))
    assert finished.code == 3
    assert '"what" is not a choice' in finished.err
    assert "a story needs an action for 2 of" in finished.err
    assert set(inline.events("edition-decided")[-1]["words"]) == {"human", "technical", "moves"}
    assert len(inline.call("edition", "status", "--json").json[0]["pending"]) == 3


@pytest.mark.slow
@PERSONAS
def test_a_full_edition_with_a_judge(room, judge, persona):
    found = room.run(answer("take", "adjust", "ships a sandbox", text=TAKE), persona=persona)
    assert {one["verdict"] for one in found["verdicts"].values()} == {"PASS", "NEUTRAL"}
    assert found["candidates"] == {"tier 1": 3, "tier 2": 1}
    assert DISCLOSURE in room.text(persona=persona)
    assert "week ending 2026-05-24*" in room.text(persona=persona)
    assert room.text(".reviews.md", persona=persona).count("| live | SUPPORTED |") == 3
    assert_whole(room, persona, 3)


@PERSONAS
@pytest.mark.slow
def test_prep_then_finalise_with_a_judge_one_day_late(room, judge, clock, persona):
    room.run(answer("take", "adjust", "ships a sandbox", text=TAKE), options=["--phase", "prep"], persona=persona)
    assert fields(room.file(".prep.md", persona))["prep-date"] == "2026-05-23"
    clock("2026-05-24T20:00:00Z")
    room.publish("labs", "late")
    room.publish("blogs", "A story from tier two")
    clock("2026-05-26T09:00:00Z")
    room.site.visits.clear()
    late = answer("late", "restructure"), answer("items", "four", reason="A big week.")
    found = room.run(*late, options=["--phase", "finalise"], persona=persona)
    assert (found["date"], found["week_ending"]) == ("2026-05-25", "2026-05-24")
    assert fields(room.file(".md", persona))["finalise-date"] == "2026-05-26"
    assert room.site.paths() == ["/labs", "/news/late"]
    assert judge.count("Scoring") == 5
    assert_finalised(room, persona)


@pytest.mark.slow
def test_a_late_story_can_be_mentioned_and_the_editors_work_on_the_prep_stays(room, judge):
    room.run(options=["--phase", "prep"])
    room.edit(".prep.md", "They point one way.", "They point down.")
    room.edit(".prep.md", "phase: prep\n", "phase: prep\nmood: good\n")
    room.file(".capture.md").unlink()
    before = room.map.read_text()
    room.publish("labs", "late")
    found = room.run(answer("late", "also-worth-noting"), options=["--phase", "finalise"])
    assert room.map.read_text() == before
    assert STORIES["late"][0] in room.text().partition("### Also worth noting")[2]
    assert "They point down." in room.text()
    assert fields(room.file(".md"))["mood"] == "good"
    assert room.text(".capture.md").count("## Item") == 4
    assert found["verdicts"]["map-critic"]["note"] == "carried from prep; map-critic-rubric: guides/map-critic.md"


@pytest.mark.slow
def test_a_waiting_run_counts_what_was_kept_and_does_not_say_that_no_story_is_late(room, judge):
    assert room.run(options=["--phase", "prep", "--stop-after", "4"])["kept"] == 3
    room.run()
    room.publish("labs", "late")
    found = room.run(options=["--phase", "finalise"], expect=3)
    assert [one["question"] for one in found["pending"]] == ["late"]
    assert (found["kept"], found["late_story_branch"]) == (4, None)
    assert room.run(answer("late", "also-worth-noting"))["late_story_branch"] == "also-worth-noting"


@pytest.mark.slow
def test_a_quiet_finalise_changes_nothing_and_pays_only_for_the_post(room, judge):
    room.run(options=["--phase", "prep"])
    body, paid = MarkdownFile.of(room.text(".prep.md")).body, len(judge.asked)
    found = room.run(options=["--phase", "finalise"])
    assert MarkdownFile.of(room.text()).body == body
    assert [role for role, _ in judge.asked[paid:]] == ["Announcement", "PostVoiceGate", "PostSkepticGate"]
    assert "(carried from prep)" in found["verdicts"]["consistency"]["note"]


@pytest.mark.parametrize("with_judge", [False, True])
@pytest.mark.slow
def test_stopping_after_each_step_gives_the_same_files_and_asks_nothing_twice(
    new_project, site, new_site, clock, with_judge
):
    def make(stops):
        clock("2026-05-23T02:00:00Z", frozen=True)
        room = Newsroom(new_project(), site)
        judge = room.hire_judge(new_site()) if with_judge else None
        edit = answer("map", "edit", "ships", edits="evolve Agent sandboxes 0.3", why="It is sold.")
        for phase in ("prep", "finalise"):
            for stop in stops:
                room.run(edit, answer("late", "restructure"), options=["--phase", phase, *stop])
            clock("2026-05-24T20:00:00Z", frozen=True)
            room.publish("labs", "late") if phase == "prep" else None
        return room.files(), room.project.events("edition-decided"), judge and judge.asked

    assert make([*(["--stop-after", step.id] for step in STEPS), []]) == make([[]])


@pytest.mark.slow
def test_a_run_that_dies_at_any_event_ends_with_the_same_files(room, judge, clock, monkeypatch, tmp_path):
    clock("2026-05-23T02:00:00Z", frozen=True)
    room.publish("labs")
    shutil.copytree(room.root, fresh := tmp_path / "fresh")
    record, appends = Journal.record, []
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "record", lambda *given: appends.append(record(*given)))
        room.run()
    expected = room.files()
    assert len(appends) > len(STEPS)
    for last in range(len(appends)):
        shutil.rmtree(room.root)
        shutil.copytree(fresh, room.root)
        left = iter(range(last))

        def dying(journal, *payloads, left=left):
            if next(left, None) is None:
                raise KeyboardInterrupt
            record(journal, *payloads)

        with monkeypatch.context() as patch:
            patch.setattr(Journal, "record", dying)
            room.run(expect=None)
        room.run()
        assert room.files() == expected, last


@pytest.mark.slow
def test_unattended_questions_wait_and_decide_answers_them(room):
    project = room.project
    waiting = project.call("edition", "run", "--allow-private", expect=3).out
    names = re.findall(r"(?m)^\[(score-\w+)\]", waiting)
    assert len(names) == 4
    lines = len(project.lines())
    assert project.call("edition", "run", expect=3).out == project.call("edition", "status").out == waiting
    assert len(project.lines()) == lines
    assert (
        'did you mean "technical"'
        in project.call("edition", "decide", names[0], "keep", "technicl=Try it.", expect=2).err
    )
    assert "is not waiting" in project.call("edition", "decide", "theme", "accept", expect=2).err
    project.call(
        "edition", "decide", names[0], "keep", "technical=Try it out.", "operational=Add more human code review."
    )
    project.call("edition", "decide", names[1], "rest")
    assert "more human code review is never an action" in project.call("edition", "run", expect=3).out
    project.call("edition", "decide", names[0], "keep", "technical=Try it out.", "operational=Ask for it.")
    for question, *words in (
        ("map", "leave"),
        ("gates", "skip"),
        (names[0].replace("score", "take"), "agree"),
        ("theme", "accept"),
    ):
        assert f"[{question}]" in project.call("edition", "run", expect=3).out
        project.call("edition", "decide", question, *words)
    assert "needs the human angle" in project.call("edition", "run", expect=3).out
    project.call("edition", "decide", names[0].replace("score", "angle"), "write", "People will ask.")
    assert "[disclosure]" in project.call("edition", "run", expect=3).out
    project.call("edition", "decide", "disclosure", "none")
    assert "Short of the aim of 3 items" in project.call("edition", "run", "--allow-private").out
    assert "**The human angle:** People will ask." in room.text()
    assert "\nVERDICT: PASS" not in room.text(".reviews.md").partition("## Cognitive")[0]


@pytest.mark.slow
def test_the_next_edition_has_the_next_number_and_none_of_the_same_links(room, clock):
    note = room.project.write(
        "src/newsletters/inbox/2026-05-22-a-tip.md", room.article("tip", "A tip.") + "\n\nWhy it matters: it does."
    )
    room.run()
    unread = room.project.write("src/newsletters/inbox/2026-05-24-another-tip.md", room.article("more", "More."))
    room.project.call("edition", "publish")
    assert (note.exists(), unread.exists(), note.with_name("README.md").exists()) == (False, True, True)
    room.run(expect=2)
    assert "already; name another day" in room.finished.err
    clock("2026-05-30T02:00:00Z")
    room.publish("labs", "The sandbox again", link=room.site.url("/news/sandbox/?utm_source=x"))
    room.publish("labs", "late")
    found = room.run()
    assert (found["number"], found["date"], found["candidates"]) == (2, "2026-06-01", {"inbox": 1, "tier 1": 1})
    assert "Left out as published already: 1." in found["notes"]
    assert "Welcome to" not in room.text()


@pytest.mark.slow
def test_starting_afresh_keeps_the_number_and_asks_before_overwriting(room):
    room.run()
    room.edit(".md", "What follows", "What comes next")
    found = room.run(answer("overwrite", "stop"), options=["--again"], expect=3)
    assert (found["number"], "What comes next" in room.text()) == (1, True)
    assert room.run(expect=3)["pending"][0]["question"] == "overwrite"
    room.run(answer("overwrite", "overwrite"))
    assert "What follows" in room.text()


def test_a_lost_file_is_made_again_from_the_log(room):
    room.run()
    files = room.files()
    for ending in (".md", ".cover.png", ".reviews.md", ".linkedin.md"):
        room.file(ending).unlink()
    room.run()
    assert room.files() == files


def test_finalise_with_no_prep_and_a_persona_with_no_day_are_put_to_the_editor(room):
    persona = room.root / "personas/leader.md"
    persona.write_text(re.sub(r"publish-(day|timezone):.*\n", "", persona.read_text()))
    assert room.run(expect=3)["pending"][0]["question"] == "calendar"
    backfill = answer("calendar", "backfill", day="fri", timezone="america/new york")
    assert room.run(backfill, options=["--phase", "finalise"], expect=3)["pending"][0]["question"] == "no-prep"
    assert "publish-day: Friday\npublish-timezone: America/New_York\n" in persona.read_text()
    found = room.run(answer("no-prep", "full"), options=["--phase", "finalise"])
    assert (found["phase"], found["date"]) == ("full", "2026-05-22")


@pytest.mark.slow
def test_a_prep_that_was_made_elsewhere_can_be_finalised(room, new_project, site):
    room.run(options=["--phase", "prep"])
    other = Newsroom(new_project(), site)
    shutil.copytree(room.root / "src", other.root / "src", dirs_exist_ok=True)
    other.publish("labs", "late")
    found = other.run(answer("overwrite", "overwrite"), options=["--phase", "finalise"])
    assert found["state"] == "saved"
    assert other.text().count("### Item") == 3
    assert other.text().count("/news/sandbox") == other.text().count("/news/late") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--persona", "boss"], "unknown persona 'boss'. Valid personas: developer, leader"),
        (["--phase", "draft"], "unknown phase 'draft'. Valid phases: prep, finalise, full"),
        (["--date", "Monday"], "write YYYY-MM-DD"),
        (["--stop-after", "99"], "is not a step"),
    ],
)
def test_a_bad_argument_is_named(room, arguments, message):
    assert message in room.project.call("edition", "run", *arguments, expect=2).err
    assert not room.project.events("edition-started")


def test_init_overwrites_nothing(room):
    room.map.write_text("component Mine [0.5, 0.5]\n")
    assert "Created" not in room.project.call("edition", "init").out
    assert room.map.read_text() == "component Mine [0.5, 0.5]\n"


@pytest.mark.slow
@pytest.mark.parametrize("now", ["2026-05-24T14:00:01Z", "2026-05-25T14:00:01Z", "2026-12-31T23:00:00Z"])
def test_the_demo_makes_an_edition_on_any_day(inline, clock, monkeypatch, tmp_path, now):
    clock(now)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert inline.call("demo", "edition").out.count("### Item") == 3
    [draft] = tmp_path.glob("watchline-edition-*/src/newsletters/drafts/leader/*/????-??-??.md")
    inline.call("edition", "lint", draft, "--all")


@pytest.mark.slow
def test_finalising_again_keeps_the_editors_work_and_adds_nothing_twice(room):
    room.run(options=["--phase", "prep"])
    room.edit(".prep.md", "What follows", "What comes next")
    room.publish("labs", "late")
    room.run(answer("items", "four", reason="A big week."), options=["--phase", "finalise"])
    assert "In this issue" in room.text()
    assert "This week four stories" not in room.text()
    assert "Four stories this week" in room.text(".cover.svg")
    room.edit(".md", "Name one owner.", "Name two owners.")
    body = MarkdownFile.of(room.text()).body
    room.run(options=["--again"])
    assert MarkdownFile.of(room.text()).body == body


@pytest.mark.parametrize(("first", "then"), [("prep", "full"), ("full", "prep")])
@pytest.mark.slow
def test_another_phase_does_not_set_a_saved_one_aside_unasked(room, first, then):
    room.run(options=["--phase", first])
    room.run(options=["--phase", then], expect=2)
    assert "--again" in room.finished.err


@pytest.mark.slow
def test_the_post_the_cover_and_the_number_follow_the_editors_changes(room, judge):
    room.run(options=["--stop-after", "15.4"])
    room.run(options=["--no-judge"])
    room.edit(".md", f"01: {THEME['headline']}", "17: A better headline")
    room.edit(".md", THEME["statement"], "A better thesis.")
    room.edit(".md", THEME["closing"], "A better question?")
    room.edit(".md", "Cover of Tide Tables", "A picture for Tide Tables")
    room.edit(".linkedin.md", "post-type", "posted-url: later\npost-type")
    assert room.run(answer("cover", "change", hook="A better hook"), options=["--no-judge"])["number"] == 17
    assert all(
        words in room.text(".linkedin.md")
        for words in ("Issue 17: A better", "better thesis", "better question", "posted-url")
    )
    assert all(words in room.text(".cover.svg") for words in ("ISSUE 17", "A better hook"))
    assert (fields(room.file(".md"))["edition"], fields(room.file(".md"))["cover-image"]["alt"][:9]) == (
        "17",
        "A picture",
    )
    room.edit(".md", "edition: 17", "edition: 18")
    room.edit(".md", "A better thesis.", "The best thesis.")
    assert "put that number in the title too" in str(room.run(options=["--no-judge"], expect=3)["pending"])
