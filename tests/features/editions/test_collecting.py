"""Which stories an edition starts from, and in which order it ends up with them."""

import json
import sys
from datetime import date, datetime, timedelta
from email.utils import format_datetime
from zoneinfo import ZoneInfo

import pytest

from support.newsroom import answer
from support.project import source
from watchline.events import times
from watchline.features.editions.calendar import Calendar
from watchline.features.editions.events import Score, Story
from watchline.features.editions.persona import persona_named
from watchline.features.editions.steps.corroboration import entity_in
from watchline.features.editions.steps.selection import sort_key

SYDNEY = Calendar(0, ZoneInfo("Australia/Sydney"))
COLLECT = ["--stop-after", "3"]


def titles(room):
    return [
        story["title"]
        for story in room.project.events("edition-step-done", step="3")[-1].get("work", {}).get("stories", {}).values()
    ]


def cache(title, age=timedelta(hours=1)):
    items = [{"title": title, "url": "https://wire.example/1", "date": "", "summary": ""}]
    return {"source": "wire", "fetched_at": times.stamp(times.now() - age), "items": items if title else []}


def ladder(room, *lines):
    room.project.settings("\n".join(['[[edition.source]]\nid = "wire"\ntier = 1', *lines]))


@pytest.mark.parametrize(
    ("now", "publication", "since", "until"),
    [
        ("2026-05-24T13:59:59Z", "2026-05-25", "2026-05-17T14:00:00Z", "2026-05-25T14:00:00Z"),
        ("2026-05-25T13:59:59Z", "2026-05-25", "2026-05-17T14:00:00Z", "2026-05-25T14:00:00Z"),
        ("2026-05-25T14:00:00Z", "2026-06-01", "2026-05-24T14:00:00Z", "2026-06-01T14:00:00Z"),
        ("2026-04-04T16:30:00Z", "2026-04-06", "2026-03-29T13:00:00Z", "2026-04-06T14:00:00Z"),
        ("2026-10-05T13:00:00Z", "2026-10-12", "2026-10-04T13:00:00Z", "2026-10-12T13:00:00Z"),
        ("2026-10-03T16:30:00Z", "2026-10-05", "2026-09-27T14:00:00Z", "2026-10-05T13:00:00Z"),
        ("2026-12-31T12:00:00Z", "2027-01-04", "2026-12-27T13:00:00Z", "2027-01-04T13:00:00Z"),
    ],
)
def test_dates_hold_across_midnight_daylight_saving_and_a_years_end(now, publication, since, until):
    day = SYDNEY.next_publication(datetime.fromisoformat(now))
    assert (day.isoformat(), *SYDNEY.span(day)) == (publication, since, until)


def test_a_monday_publications_week_ends_on_the_sunday_on_or_before_its_date():
    assert [SYDNEY.week_ending(date(2024, 1, day)) for day in (1, 6, 7)] == [
        date(2023, 12, 31),
        date(2023, 12, 31),
        date(2024, 1, 7),
    ]


def publish_on_fridays(room):
    path = room.root / "personas/leader.md"
    path.write_text(path.read_text().replace("publish-day: Monday", "publish-day: Friday"))


@pytest.mark.parametrize(
    ("fields", "ending", "since"),
    [
        ([], "2026-05-28", "2026-05-21T14:00:00Z"),
        (["week-ends: Friday"], "2026-05-29", "2026-05-22T14:00:00Z"),
        (["week-ends: Sunday"], "2026-05-24", "2026-05-17T14:00:00Z"),
    ],
)
def test_the_week_follows_the_personas_schedule(room, fields, ending, since):
    publish_on_fridays(room)
    room.persona(*fields)
    room.run(options=["--stop-after", "0"])
    [started] = room.project.events("edition-started")
    assert (started["date"], started["week_ending"], started["since"]) == ("2026-05-29", ending, since)


@pytest.mark.slow
def test_finalise_keeps_the_week_of_its_prep(room):
    room.run(options=["--phase", "prep"])
    room.persona("week-ends: Monday")
    assert room.run(options=["--phase", "finalise"])["week_ending"] == "2026-05-24"


def test_personas_whose_weeks_overlap_change_the_map_once(room, judge):
    publish_on_fridays(room)
    assert room.run(options=["--stop-after", "6"])["map"]["status"] == "mutated"
    for day, status in (("2026-05-25", "skipped: updated already this week"), ("2026-06-08", "due")):
        assert room.run(persona="developer", options=["--date", day, "--stop-after", "5"])["map"]["status"] == status


def test_only_the_weeks_items_of_tiered_sources_are_candidates(room, site):
    room.publish("labs", "Just before", pubDate="Sun, 17 May 2026 23:59:59 +1000")
    room.publish("labs", "Just in", pubDate="Mon, 18 May 2026 00:00:00 +1000")
    whitelist = room.project.files.whitelist
    whitelist.write_text(whitelist.read_text() + source("Other", site.url("/other")))
    assert room.run(options=COLLECT)["candidates"] == {"tier 1": 4, "tier 2": 1}
    assert "Just in" in titles(room)
    assert "/other" not in site.paths()


def test_what_an_edition_fetches_is_still_reported_by_the_next_run(room):
    room.project.run()
    room.publish("labs", "late")
    room.run(options=COLLECT)
    assert room.project.surfaced() == ["late"]


def test_one_story_from_several_sources_is_one_candidate_from_the_primary(room):
    room.publish("blogs", "copy", title="Harbour ships a sandbox for coding agents!")
    room.project.write(
        "src/newsletters/inbox/2026-05-22-x.md",
        f"\ufeff{room.site.url('/news/sandbox')}\r\n\r\nWHY IT MATTERS: We asked.\r\n",
    )
    room.run(options=COLLECT)
    [story] = [
        one
        for one in room.project.events("edition-step-done", step="3")[0]["work"]["stories"].values()
        if "sandbox" in one["title"]
    ]
    assert (story["tier"], story["also"], story["why"]) == (1, [room.site.url("/news/copy")], "We asked.")


def test_an_inbox_note_with_no_link_is_named(room):
    room.project.write("src/newsletters/inbox/2026-05-22-x.md", "Why it matters: it does.")
    room.run(expect=2)
    assert "2026-05-22-x.md:1: this note has no link" in room.finished.err


@pytest.mark.parametrize(
    ("found", "rung", "note"),
    [
        (lambda: cache("From the cache"), "cache", ""),
        (lambda: cache("Stale", timedelta(hours=49)), "feed", "not from the last 48 hours"),
        (lambda: cache(""), "feed", "has no items"),
        (lambda: cache("Bad") | {"fetched_at": "today"}, "feed", "cannot be used"),
    ],
)
def test_the_first_rung_with_items_wins(room, found, rung, note):
    ladder(room, 'feed = "labs"')
    room.project.write(".cache/newsletters/wire/2026-05-23.json", found())
    reading = room.run(options=COLLECT)["sources"]["wire"]
    assert (reading["rung"], note in reading["note"], "/labs" in room.site.paths()) == (rung, True, rung == "feed")


@pytest.mark.parametrize(("ending", "rung"), [("", "command"), ("raise SystemExit(2)", "none")])
def test_the_command_writes_the_cache(room, ending, rung):
    script = "import os, pathlib; p = pathlib.Path(os.environ['WATCHLINE_CACHE_FOLDER']); p.mkdir(parents=True); "
    script += f"(p / '2026-05-23.json').write_text({json.dumps(cache('Fetched'))!r}); {ending}"
    ladder(room, f"command = {json.dumps([sys.executable, '-c', script])}")
    assert room.run(options=COLLECT)["sources"]["wire"]["rung"] == rung
    assert ("Fetched" in titles(room)) == (rung == "command")


def test_in_finalise_a_cache_from_before_the_prep_is_a_failure_that_is_put_to_the_editor(room):
    ladder(room)
    room.project.write(".cache/newsletters/wire/2026-05-23.json", cache("A new logo too"))
    room.run(options=["--phase", "prep"])
    assert "no newer than the prep" in str(room.run(options=["--phase", "finalise"], expect=3)["pending"])
    assert room.run(answer("tier-1", "continue"))["source_failures"] == ["wire"]


@pytest.mark.slow
@pytest.mark.parametrize("breaks", ["error", "empty", "emptied"])
def test_a_failed_or_empty_tier_1_source_holds_the_map(room, judge, breaks):
    if breaks == "emptied":
        room.project.run()
    room.site.answer("/labs", 500) if breaks == "error" else room.site.feed("/labs")
    before = room.map.read_text()
    found = room.run()
    assert "MAP_UPDATE_SKIPPED: tier-1 source(s) failed, running against previous map." in found["notes"]
    assert "source-failures:\n- labs\nmap-mutation-status: 'skipped: tier-1" in room.text()
    assert (room.map.read_text(), judge.count("MapEdits")) == (before, 0)


@pytest.mark.slow
def test_a_failed_tier_2_source_does_not_and_the_map_moves_once_a_week(room, judge):
    room.site.answer("/blogs", 500)
    assert room.run()["map"]["status"] == "mutated"
    assert room.map.with_suffix(".svg").exists()
    assert room.run(persona="developer")["map"]["status"] == "skipped: updated already this week"
    assert judge.count("MapEdits") == 1


def test_a_map_edit_that_cannot_be_made_is_refused_by_name(room, judge):
    judge.roles["MapEdits"] = {"edits": [{"edit": "component Compute [0.1, 1.4]", "why": "Why not."}]}
    before = room.map.read_text()
    assert 'A map edit was refused: `component Compute [0.1, 1.4]`: "1.4" is not a number' in " ".join(
        room.run()["notes"]
    )
    assert room.map.read_text() == before


def test_a_lens_with_no_named_action_scores_no(room, judge):
    lenses = [
        ("technical", "Try it out."),
        ("operational", ""),
        ("human", "Require manual review of it."),
        ("legal", "Sue them now."),
    ]
    judge.roles["Scoring"] = {
        "lenses": [{"lens": one, "named_action": action} for one, action in lenses],
        "anchor": "",
        "moves": False,
        "evidence": "",
        "entity": "",
    }
    assert room.run(expect=3)["kept"] == 0
    assert "never padded" in room.finished.err
    assert judge.count("MapCriticGate") == 0


def test_a_week_with_no_story_stops_without_asking_about_gates(room):
    assert room.run(answer("score", "skip"), usual=False, expect=3)["pending"] == []
    assert "never padded" in room.finished.err


def test_the_command_to_carry_on_names_the_edition_that_asked(room):
    asked = room.run(options=("--date", "2026-05-25"), usual=False, expect=3)["pending"][0]["question"]
    said = room.project.call("edition", "decide", asked, "rest").out
    assert said.endswith("edition run --date 2026-05-25\n")


def test_the_ranking_goes_by_band_then_lens_then_movement_then_source(room):
    def order(persona):
        all_three = "human operational technical"
        cases = {
            "two unanchored": ("human operational", "", "labs"),
            "three unanchored": (all_three, "", "labs"),
            "technical": ("operational technical", "Still", "labs"),
            "human": ("human operational", "Still", "labs"),
            "blog": (all_three, "Still", "blogs"),
            "lab": (all_three, "Still", "labs"),
            "moved": (all_three, "Moved", "forums"),
        }

        def key(name):
            lenses, anchor, origin = cases[name]
            story = Story(title=name, link="x", source=origin.title(), source_id=origin, tier=2)
            score = Score(actions=dict.fromkeys(lenses.split(), "Act now."), anchor=anchor)
            return sort_key(persona_named(persona, room.root / "personas", room.root), story, score, {"Moved"})

        return sorted(cases, key=key)

    assert order("leader") == ["moved", "lab", "blog", "human", "technical", "three unanchored", "two unanchored"]
    assert order("developer")[:5] == ["moved", "blog", "lab", "technical", "human"]


class TestCorroboration:
    @pytest.fixture(autouse=True)
    def _aggregator(self, room):
        room.publish("blogs", "Sources say Tim Example leaves", link="https://www.stratechery.com/2026/tim")
        room.project.settings(f'[edition]\nnews-search = "{room.site.url("/search")}?q={{query}}"')

    def results(self, room, *outlets):
        items = (
            f"<item><title>{title} - {host}</title><link>https://news.google.com/rss/articles/{at}?oc=5</link>"
            f'<pubDate>{format_datetime(times.now() - timedelta(days=age))}</pubDate><source url="https://{host}">{host}</source></item>'
            for at, (host, age, title) in enumerate(outlets)
        )
        room.site.answer("/search", 200, f"<rss><channel>{''.join(items)}</channel></rss>".encode())

    def test_three_distinct_recent_primary_outlets_make_it_primary(self, room):
        self.results(
            room,
            ("www.wired.com", 9, "He goes"),
            ("edition.cnn.com", 1, "He goes"),
            ("reuters.com", 1, "He goes (Reuters)"),
        )
        [found] = room.run(options=["--stop-after", "11b"])["corroboration"]
        assert (found["tag"], found["query"]) == ("CORROBORATED_PRIMARY", "Tim Example")
        assert [visit.query for visit in room.site.visits if visit.path == "/search"] == [{"q": "Tim Example"}]
        assert "[reuters.com: He goes (Reuters)](https://news.google.com/" in room.text(".working.md")

    def test_repeats_old_news_reposts_and_others_do_not_count(self, room):
        twins = ("bbc.com", 1, "He goes"), ("www.bbc.co.uk", 2, "He went")
        self.results(
            room,
            *twins,
            ("ft.com", 11, "He goes"),
            ("cnbc.com", 1, "He goes, per Reuters"),
            ("notreuters.com", 1, "He goes"),
        )
        found = room.run(answer("take", "keep", "Weak-attribution"), options=["--stop-after", "11b"])
        assert (found["corroboration"][0]["tag"], found["corroboration"][0]["count"]) == ("WEAK_ATTRIBUTION", 1)
        assert "Tim Example" in room.text(".working.md").partition("### Also worth noting")[2]

    def test_a_failed_search_is_weak_and_a_source_failure(self, room):
        room.site.answer("/search", 200, b"<html>Consent</html>")
        room.project.call("edition", "run", "--stop-after", "3")
        found = room.run(answer("take", "help", "Weak-attribution", ask="Is it true?"), options=["--stop-after", "11b"])
        assert found["source_failures"] == ["news-search"]
        assert "Held back for help: Sources say Tim Example leaves: Is it true?" in found["notes"]
        assert "Tim Example" not in room.text(".working.md")


@pytest.mark.parametrize(
    ("title", "entity"),
    [("On Tim Cook's exit", "Tim Cook"), ("A ban hits Acme Labs", "Acme Labs"), ("no names here", "no names here")],
)
def test_the_entity_to_search_for(title, entity):
    assert entity_in(title) == entity


def test_a_password_in_a_publishers_link_is_not_cited(room):
    room.publish("labs", "Members only", link="https://me:hunter2@labs.example/a")
    room.run(options=COLLECT)
    stories = room.project.events("edition-step-done", step="3")[-1]["work"]["stories"].values()
    assert "https://labs.example/a" in [story["link"] for story in stories]


@pytest.mark.slow
def test_a_password_in_a_notes_link_is_not_shown(room):
    room.project.write("src/newsletters/inbox/2026-05-20-members.md", "https://me:hunter2@a.example/\n")
    screen = room.at_terminal(lambda question, text: ("skip", {}), "--stop-after", "4").err
    assert "https://me:***@a.example/" in screen
    assert "hunter2" not in screen + room.project.call("log", "show").out


@pytest.mark.parametrize(
    "form",
    ["\x1b[1;31m{}\x1b[0m", "\x1b[38:5:9m\x1b[K{}\x1b(B\x1b[m", "\x1b]8;;https://b.example/\x1b\\{}\x1b]8;;\x07"],
)
def test_a_terminals_escapes_leave_nothing_behind(room, form):
    note = f"{form.format('https://a.example/1')}\n\nWhy it matters: it is {form.format('red')} [0m].\n"
    room.project.write("src/newsletters/inbox/2026-05-20-colour.md", note)
    room.project.write(".cache/newsletters/wire/2026-05-20.json", cache(form.format("Cached")))
    ladder(room)
    room.run(answer("score", "keep", human=form.format("Name one owner.")), options=["--stop-after", "4"])
    stories = room.project.events("edition-step-done", step="3")[-1]["work"]["stories"].values()
    assert ("https://a.example/1", "it is red [0m].") in [(story["link"], story.get("why")) for story in stories]
    assert "Cached" in titles(room)
    assert room.project.events("edition-decided")[0]["words"]["human"] == "Name one owner."


def test_an_editions_checks_reach_the_snapshot(room):
    room.project.run()
    room.publish("labs", "late")
    room.run(options=COLLECT)
    assert room.project.snapshot["feeds"]["labs"]["entries"][-1]["id"] == "late"
    room.project.call("replay", "--check")
