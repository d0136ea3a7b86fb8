import pytest

from support.project import source
from support.site import post

LONG = " ".join(f"word{n}" for n in range(40))


@pytest.fixture
def story(inline, site):
    inline.settings('[[route]]\nname = "out"\nevents = ["item-classified", "report-published"]\ncommand = "true"')
    inline.watch(
        source("A", site.feed("/a", post("0", "A flaw"))),
        source("B", site.feed("/b", post("b", link="https://b.example/1"))),
    )
    inline.run()
    site.feed(
        "/a",
        post("1", "Pitfalls of \x9bÉtés", description=f"{LONG} red end"),
        post("2", "Promo"),
        post("0", "A flaw"),
    )
    inline.run()
    site.feed("/a", post("1", "Pitfalls of summers", description=f"{LONG} blue end"))
    inline.run()
    return inline


@pytest.mark.parametrize(
    "query", ["1", "https://blog.example/1", "http://www.blog.example/1/?utm_source=x#top", "OF SUMMERS", "étés"]
)
def test_an_item_is_found_by_id_link_or_any_title_it_had(story, query):
    assert [item["item_id"] for item in story.call("explain", query, "--json").json["items"]] == ["1"]


def test_each_version_shows_its_check_diff_rule_report_and_deliveries(story):
    before = story.lines()
    [item] = story.call("explain", "1", "--json").json["items"]
    first, second = item["versions"]
    assert [first["check_id"], second["check_id"]] == [
        one["check_id"] for one in story.events("source-checked", outcome="dirty")
    ]
    assert second["diff"]["summary"] == "… word34 word35 word36 word37 word38 word39 [-red-]{+blue+} end"
    assert (first["report"][-1], second["report"][-1], first["rationale"]) == ("2", "3", "research default → craft-tip")
    assert [(one["state"], one.get("digest")) for one in first["deliveries"]] == [
        ("delivered", None),
        ("delivered", True),
    ]
    shown = story.call("explain", "Pitfalls", "of").out
    assert all(part in shown for part in ("{+summers+}", first["check_id"], "out: delivered", "kfm-candidate"))
    assert ("\x9b" in shown, story.lines()) == (False, before)


def test_skipped_and_baseline_items_say_why_they_were_not_shown(story):
    assert "promo(tion)?" in story.call("explain", "Promo").out
    assert "recorded silently" in story.call("explain", "A flaw").out


def test_an_item_keeps_its_story_through_a_rename_and_a_new_id(story, site):
    story.watch(
        source(
            "Renamed", site.feed("/a", post("1", "Pitfalls of summers", description=f"{LONG} blue end", guid="fresh"))
        )
    )
    story.run()
    [item] = story.call("explain", "fresh", "--json").json["items"]
    assert (item["source_id"], len(item["versions"]), len(item["rekeyed"])) == ("renamed", 2, 1)


def test_for_an_item_that_is_not_there_its_sources_coverage_is_shown(story, site):
    site.answer("/b", 500)
    story.run()
    assert [row["source_id"] for row in story.call("explain", "https://b.example/2", "--json").json["coverage"]] == [
        "b"
    ]
    assert "HTTP 500" in story.call("explain", "100% '; -- %").out
    assert "may not be watched" in story.call("explain", "https://elsewhere.example/").out


def test_coverage_shows_covered_failed_and_possibly_missed_spans(project, site):
    def spans(*options):
        return project.call("coverage", "a", "--json", *options).json[0]["spans"]

    project.watch(source("A", site.feed("/a", post("0"))), source("B", site.feed("/b")))
    assert "never checked" in project.call("coverage").out
    project.run()
    project.run()
    for posts in ([post("0")], [post("9", pubDate="01 Jan 2099")]):
        site.answer("/a", 503)
        project.run()
        site.feed("/a", *posts)
        project.run()
    project.run()
    site.feed("/a", post("10"))
    project.run("--refresh")
    found = spans()
    assert [span["state"] for span in found] == [
        "covered",
        "failed",
        "gap",
        "failed",
        "covered",
        "skipped",
        "unchecked",
    ]
    assert ["caught up" in span["reason"] for span in found if span["state"] == "failed"] == [True, False]
    assert [span["state"] for span in spans("--since", found[5]["to"])] == ["skipped", "unchecked"]
    assert "possible gap" in project.call("coverage").out


def test_rules_test_lists_what_would_move_and_records_nothing(story):
    before = story.lines(), story.projections()
    assert story.call("rules", "test", "default", "--json").json == {
        "versions": 5,
        "moves": [],
        "baseline_moves": [],
        "relabelled": [],
        "candidates": [],
    }
    story.write("new.toml", story.call("rules", "show").out.replace("promo(tion)?s?|", "").replace("|law|", "|flaw|"))
    trial = story.call("rules", "test", "new.toml", "--json").json
    assert [(row["title"], row["from"], row["to"]) for row in (*trial["moves"], *trial["baseline_moves"])] == [
        ("Promo", "skip", "craft-tip"),
        ("A flaw", "craft-tip", "heuristic-update"),
    ]
    assert "1 from skip to craft-tip" in story.call("rules", "test", "new.toml").out
    story.write("bad.toml", "classes = [")
    assert "bad.toml:1" in story.call("rules", "test", "bad.toml", expect=2).err
    assert (story.lines(), story.projections()) == before


def test_an_item_is_found_as_a_browser_copies_it_and_a_person_types_it(inline, site):
    wanted = post("x", "It’s 2025", link="https://b.example/привет?id=4")
    inline.watch(source("A", site.feed("/a", post("2025"))), source("B", site.feed("/b", wanted)))
    inline.run()
    link = "https://b.example/%D0%BF%D1%80%D0%B8%D0%B2%D0%B5%D1%82?utm_source=y&id=4"
    for query in ([link], ["it's"], ["2025", "--source", "b"]):
        assert [item["item_id"] for item in inline.call("explain", *query, "--json").json["items"]] == ["x"]


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ("https://blog.example/a?password=hunter2", "https://blog.example/a?password=***"),
    ],
)
def test_a_password_in_a_publishers_link_is_recorded_but_not_shown(inline, site, link, shown):
    inline.watch(source("Lab", site.feed("/lab", post("a", "Members only", guid=None, link=link))))
    inline.run("--since", "2020-01-01")
    for command in (["explain", "members"], ["explain", link], ["explain", shown], ["search", "members"], ["report"]):
        printed = inline.call(*command).out
        assert "Members only" in printed
        assert shown in printed
        assert "hunter2" not in printed
    assert f"[Members only]({shown})**" in inline.call("report").out
    assert link in inline.report
    assert link in inline.call("log", "show", "--json").out
