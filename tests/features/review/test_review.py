import json

import pytest

from support.project import source
from support.site import post, rss
from watchline import schemas

PODCAST = b"""<rss xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel><language>de-AT</language>
<itunes:author>Studio</itunes:author>
<item><guid>long</guid><title>Long</title><pubDate>05 Mar 2020 12:00 GMT</pubDate>
<itunes:duration>1:02:03</itunes:duration>
<enclosure url="https://p.example/1.mp3" type="audio/mpeg"/></item>
<item xml:lang="en"><guid>unknown</guid><title>Unknown</title><pubDate>04 Mar 2020 12:00 GMT</pubDate>
<itunes:duration>0</itunes:duration></item></channel></rss>"""


def videos(count):
    entries = "".join(
        f"<entry><id>yt:video:v{n}</id><title>Video {n}</title><link href='https://www.youtube.com/watch?v=v{n}'/>"
        f"<author><name>Maker</name></author><published>2020-03-{n + 1:02}T12:00:00+00:00</published></entry>"
        for n in range(count)
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>T</title>{entries}</feed>'.encode()


@pytest.fixture
def review(inline, site):
    inline.watch(source("A", site.feed("/a", post("a1"))), source("B", site.feed("/b", post("b1"))))
    state = inline.root / "state.json"

    def review(*options, day=None, checkpoint=state):
        at = ("--as-of", f"2020-03-{day:02}T23:00:00Z") if day else ()
        arguments = ("--checkpoint", checkpoint, "--state-out", state, "--ranking", "terms", "--json", *at, *options)
        done = inline.call("review", *arguments).json
        assert not done["state"] or schemas.first_problem("sd-monitor-state", done["state"]) is None
        return done

    review.state = state
    return review


def titles(rows):
    return [row["title"] for row in rows]


def boundaries(done):
    return {mark["id"]: mark["comparisonFrom"][8:10] for mark in done["state"]["sources"]}


def test_the_four_outcomes_and_nothing_written_but_the_state(review, inline, site):
    assert (review(day=2)["outcome"], review(day=3)["outcome"]) == ("baseline-created", "no-material-change")
    site.answer("/b", 503)
    done = review(day=4)
    assert (done["outcome"], boundaries(done)) == ("insufficient-coverage", {"a": "04", "b": "03"})
    site.feed("/a", post("a2", day=5), post("a1"))
    done = review(day=5)
    assert (done["outcome"], titles(done["queue"]), done["coverage"][1]["access"]) == (
        "ranked-change",
        ["Post a2"],
        "unavailable",
    )
    site.feed("/b", post("b2", day=4), post("b1"))
    assert titles(review(day=6)["queue"]) == ["Post b2"]
    assert sorted(path.name for path in inline.root.iterdir()) == ["reference", "state.json", "watchline.toml"]


def test_a_review_names_only_a_ranking_that_it_made(review, site):
    assert review("--interests", "posts", day=2)["contract"]["ranking"] == "nothing new to rank"
    site.feed("/a", post("a2", day=3), post("a1"))
    assert review("--interests", "posts", day=4)["contract"]["ranking"] == "terms"


def test_an_outage_at_the_baseline_is_no_baseline_and_loses_nothing_after_it(review, site):
    for path in ("/a", "/b"):
        site.answer(path, 500)
    assert review(day=2)["outcome"] == "insufficient-coverage"
    site.feed("/a", post("a2", day=3), post("a1"))
    assert titles(review(day=4)["queue"]) == ["Post a2"]


def test_a_truncated_window_keeps_its_boundary_until_the_gap_is_accepted(review, site):
    review(day=2)
    site.feed("/a", post("a9", day=9), post("a8", day=8))
    assert titles(review(day=10)["queue"]) == ["Post a9", "Post a8"]
    done = review(day=11)
    assert (done["outcome"], done["coverage"][0]["coverage"], boundaries(done)["a"]) == (
        "insufficient-coverage",
        "truncated",
        "02",
    )
    assert boundaries(review("--accept-gap", "a", day=12))["a"] == "12"
    assert review(day=13)["outcome"] == "no-material-change"


def test_what_the_limit_cuts_is_shown_next_time_even_if_it_has_left_the_feed(review, site):
    review(day=2)
    site.feed("/a", *(post(f"a{n}", day=n) for n in (5, 4, 3, 1)))
    done = review("--limit", 1, day=6)
    assert (titles(done["queue"]), len(done["state"]["pendingItems"]), boundaries(done)) == (
        ["Post a5"],
        2,
        {"a": "02", "b": "06"},
    )
    site.feed("/a", post("a5", day=5), post("a4", day=4))
    done = review(day=7)
    assert ([row["link"][-2:] for row in done["queue"]], boundaries(done)["a"]) == (["a4", "a3"], "07")
    assert review(day=8)["queue"] == []


def test_undated_items_wait_under_a_date_and_go_by_key_after_it(review, site):
    old = [post("none", pubDate=None), post("zoneless", pubDate="05 Mar 2020 12:00"), post("a1")]
    site.feed("/a", post("future", day=20), *old)
    done = review(checkpoint="2020-03-02", day=6)
    assert (done["queue"], titles(done["unresolved"]), "replay risk" in done["checkpoint"]["limits"][0]) == (
        [],
        ["Post none", "Post zoneless"],
        True,
    )
    site.feed("/a", post("future", day=20), post("later", pubDate=None), post("late", day=1), *old)
    done = review(day=21)
    assert {row["title"][5:]: row["novelty"] for row in done["queue"]} == {
        "future": "new",
        "late": "late",
        **dict.fromkeys(("later", "none", "zoneless"), "by key"),
    }
    assert (done["state"]["pendingItems"], review(day=22)["queue"]) == ([], [])


def test_only_established_duplicates_merge(review, site):
    page = "https://news.example/story"
    site.feed(
        "/a",
        post("x", "One long story told", 3, link=f"{page}?utm_source=a"),
        post("y", "Part", 3, link=f"{page}#two"),
        post("7", "Same guid", 3),
    )
    site.feed(
        "/b",
        post("z", "Retitled", 4, link=page),
        post("7", "Other thing", 3, link=f"{page}?id=7"),
        post("w", "One long story told", 3),
    )
    done = review(checkpoint="2020-03-02")
    assert sorted(titles(done["queue"])) == [
        "One long story told",
        "One long story told",
        "Other thing",
        "Part",
        "Same guid",
    ]
    assert [[one["source"] for one in row["originals"]] for row in done["duplicates"]] == [["a", "b"]]
    assert [(row["kind"], row["title"]) for row in done["unresolved"]] == [("duplicate", "One long story told")]


@pytest.mark.parametrize(
    ("rule", "excluded"),
    [
        ("duration>1h", ["Long"]),
        ("duration<1h5m", ["Long"]),
        ("duration<10:00", []),
        ("language:DE", ["Long"]),
        ("format:video", ["Video 0"]),
        ("source:b, topic:long", ["Long", "Video 0"]),
    ],
)
def test_an_exclusion_needs_a_stated_value(review, site, rule, excluded):
    site.serve("/a", PODCAST)
    site.serve("/b", videos(1))
    done = review("--exclude", rule, checkpoint="2020-01-01")
    assert (titles(done["excluded"]), len(done["queue"])) == (excluded, 3 - len(excluded))


def test_details_handoffs_and_a_full_playlist(review, site):
    playlist = site.serve("/feeds/videos.xml", videos(15)) + "?playlist_id=PL1"
    done = review("--sources", f"{site.serve('/p', PODCAST)},{playlist}", checkpoint="2020-03-04T13:00:00Z")
    details = {row["title"]: (row["creator"], row["format"], row["duration"], row["language"]) for row in done["queue"]}
    assert (details["Long"], details["Video 9"]) == (("Studio", "audio", 3723, "de-at"), ("Maker", "video", None, None))
    assert [row["coverage"] for row in done["coverage"]] == ["complete", "truncated"]
    assert {(row["to"], row["status"]) for row in done["handoffs"]} == {
        (to, "not run") for to in ("sd-capture", "sd-video-notes", "sd-brief")
    }


def test_repeats_need_the_same_text(review, site):
    review(day=2)
    site.feed("/b", post("again", "Post a1", 3, description="About a1."), post("title", "Post a1", 3), post("b1"))
    done = review("--exclude", "repeats", day=4)
    assert ([row["link"][-5:] for row in done["excluded"]], len(done["queue"])) == (["again"], 1)


def test_interests_rank_with_reasons_and_the_rest_is_listed(review, site):
    site.feed(
        "/a",
        post("1", "Gardening", 5),
        post("2", "Notes", 4, description="On grid layouts"),
        post("3", "Grid layout", 3),
        post("a1"),
    )
    done = review("--interests", "grid layout, databases", checkpoint="2020-03-02")
    assert (titles(done["queue"]), done["unmatched"], "grid layout" in done["queue"][0]["reasons"][0]) == (
        ["Grid layout", "Notes"],
        1,
        True,
    )
    assert titles(done["unmatched_items"]) == ["Gardening"]


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_another_audience_gets_the_same_bytes_with_and_without_private_entries(review, inline, site, form):
    site.feed("/a", post("1", "Divorce law", 3), post("2", "Rust and divorce", 3), post("3", "Rust", 4), post("a1"))
    shared = '[[interest]]\ntopic = "rust"\nconfirmed = true\naudiences = ["Team"]\n'
    private = '[[interest]]\ntopic = "divorce"\nconfirmed = true\n[[interest]]\ntopic = "law"\naudiences = "team"\n'

    def output(profile, audience):
        inline.write("profile.toml", profile)
        options = ("--checkpoint", "2020-03-02", "--as-of", "2020-03-09", "--profile", "auto", "--ranking", "terms")
        return inline.call("review", *options, "--audience", audience, *form)

    assert output(private + shared, "team") == output(shared, "team")
    assert "divorce" in output(private + shared, "self").out.replace("Rust and divorce", "")
    assert "divorce" not in output(private + shared, "team").out.replace("Rust and divorce", "")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda state: "{", "not valid JSON"),
        (lambda state: state | {"schemaVersion": 2, "items": None}, "schemaVersion is 2"),
        (lambda state: state | {"items": [{"key": "k"}]}, "items[0].sourceId is missing"),
        (lambda state: state | {"asOf": 5}, "asOf should be"),
    ],
)
def test_an_unusable_state_is_named_never_compared_and_never_overwritten(review, inline, site, damage, said):
    before = inline.write("state.json", damage(review(day=2)["state"])).read_bytes()
    site.feed("/a", post("a2", day=3), post("a1"))
    done = review(day=4)
    assert (done["outcome"], done["queue"], done["state"], said in done["checkpoint"]["error"]) == (
        "insufficient-coverage",
        [],
        None,
        True,
    )
    inline.call("review", "--state-out", review.state, expect=2)
    assert review.state.read_bytes() == before


def test_a_state_keeps_unknown_fields_adds_no_source_and_holds_no_text(review, inline, site):
    state = review(day=2)["state"]
    state["theirs"], state["items"][0]["note"] = 1, "kept"
    state["sources"].append(
        {
            "id": "x",
            "locator": site.url("/x"),
            "lastObservedAt": "2020-03-01",
            "access": "available",
            "coverage": "complete",
        }
    )
    review.state.write_bytes(json.dumps(state).encode("utf-16"))
    after = review(day=9)["state"]
    assert (after["theirs"], after["items"][0]["note"], boundaries({"state": after})["x"]) == (1, "kept", "02")
    assert ("/x" in site.paths(), "Post" in review.state.read_text(), "About" in review.state.read_text()) == (
        False,
        False,
        False,
    )
    assert review("--max-age", "2d", day=20)["outcome"] == "insufficient-coverage"


def test_a_key_is_dropped_once_it_is_before_the_boundary_and_gone(review, site):
    site.feed("/a", post("a2", day=2), post("a1"))
    review(day=3)
    site.feed("/a", post("a2", day=2))
    assert [row["key"] for row in review(day=4)["state"]["items"]] == ["id:a:a2", "id:b:b1"]


def test_sources_from_opml_and_other_workspaces(review, inline, site, new_project):
    (other := new_project()).watch(source("Theirs", "t.xml"))
    other.write("t.xml", rss(post("t", day=3)).decode())
    opml = inline.write(
        "l.opml",
        f'<opml><body><outline text="C" xmlUrl="{site.feed("/c")}"/><outline xmlUrl="{site.url("/a")}"/></body></opml>',
    )
    done = review("--sources", opml, "--sources", f"A,repo:{other.root},repo:nowhere", checkpoint="2020-03-02")
    assert [(row["title"], row["access"]) for row in done["coverage"]] == [
        *((title, "available") for title in ("C", "A", "Theirs")),
        ("repo:nowhere", "unavailable"),
    ]
    assert titles(done["queue"]) == ["Post t"]


def test_offline_reads_the_log_and_owns_up_to_its_failures(review, inline, site):
    assert review("--offline", checkpoint="2020-03-02")["outcome"] == "insufficient-coverage"
    assert not inline.files.output.exists()
    inline.run()
    site.feed("/a", post("a2", day=3), post("a1"))
    inline.run()
    site.answer("/b", 500)
    inline.run()
    before, requests = inline.everything_written(), len(site.visits)
    done = review("--offline", "--as-of", "2099-01-01", checkpoint="2020-03-02")
    assert (titles(done["queue"]), "HTTP 500" in done["coverage"][1]["reason"]) == (["Post a2"], True)
    assert (inline.everything_written(), len(site.visits)) == (before, requests)


def test_the_text_shows_the_queue_and_the_coverage_and_keeps_text_as_text(review, inline, site):
    site.feed("/a", post("x", "[a](b) \u202e *c*", 3, link="javascript:x"), post("a1"))
    shown = inline.call("review", "--checkpoint", "2020-03-02").out
    headings = [line for line in shown.splitlines() if line.startswith("## ")]
    assert headings == ["## Ranked attention queue", "## Source coverage"]
    assert r"\[a\](b)" in shown
    assert [one for one in ("\u202e", "<javascript", "sd-", "not run", "```") if one in shown] == []


@pytest.mark.parametrize(
    "mistake",
    [
        ("--baseline", "new"),
        ("--checkpoint", "soon"),
        ("--exclude", "length>5"),
        ("--exclude", "source:c"),
        ("--sources", "c"),
        ("--profile", "no.toml"),
    ],
)
def test_a_mistake_stops_it_before_any_request(review, inline, site, mistake):
    assert (inline.call("review", *mistake, expect=2).err.count("\n"), site.visits) == (1, [])


def test_a_mistyped_checkpoint_replaces_no_state(review, inline):
    review(day=2)
    before = review.state.read_bytes()
    inline.call("review", "--checkpoint", inline.root / "sttae.json", "--state-out", review.state, expect=2)
    assert review.state.read_bytes() == before


def test_a_held_over_item_that_has_left_its_feed_waits_for_its_own_audience(review, site):
    review(day=2)
    site.feed("/a", post("shown", day=4), post("private", day=3), post("a1"))
    review("--limit", 1, day=5)
    site.feed("/a", post("a1"))
    assert review("--audience", "team", day=6)["queue"] == []
    assert [row["link"] for row in review(day=7)["queue"]] == ["https://blog.example/private"]


def test_a_reused_link_is_new_and_a_reissued_id_is_not(review, site):
    review(day=2)
    site.feed("/a", post("a1", guid="reissued"))
    site.feed("/b", post("b2", day=3, link="https://blog.example/b1"))
    done = review(day=4)
    assert (titles(done["queue"]), [row["coverage"] for row in done["coverage"]]) == (
        ["Post b2"],
        ["complete", "truncated"],
    )


def test_no_as_of_carries_a_boundary_over_a_gap(review, site):
    assert review("--as-of", "2099-01-01")["state"]["asOf"] < "2099"
    site.feed("/a", post("a9", pubDate=None))
    assert [review(day=day)["coverage"][0]["coverage"] for day in (1, 2)] == ["truncated"] * 2


def test_another_tools_state_is_read_by_its_locators_and_keeps_its_keys(review, inline, site):
    def row(name, **more):
        locator = f"http://blog.example/{name}?utm_source=x"
        return {"key": f"rss:{name}", "sourceId": "theirs", "observedAt": "2020-03-02", "locator": locator, **more}

    marks = [
        {"id": name, "locator": site.url(path), "lastObservedAt": "2020-03-02", "access": "available"}
        for name, path in (("theirs", "/a"), ("b", "/b"))
    ]
    top = {"schema": "sd-monitor-state/v1", "schemaVersion": 1, "subject": "s", "asOf": "0001-01-01", "watch": []}
    rows = {
        "items": [row("a1", watchKey="w", observedState="seen", watch_key=1)],
        "pendingItems": [row("held", reason="over")],
    }
    inline.write("state.json", {**top, "sources": marks, **rows})
    site.feed("/a", post("held"), post("a1"))
    site.feed("/b", post("b2", day=3), post("b1"))
    done = review(day=4)
    assert (titles(done["queue"]), done["state"]["items"][1]["key"]) == (["Post b2", "Post held"], "rss:a1")
    assert review(day=5)["outcome"] == "no-material-change"


def test_an_added_source_hides_no_cross_post_and_a_subset_repeats_none(review, site):
    review("--sources", "a", day=2)
    site.answer("/a", 500)
    site.feed("/b", post("x", day=3), post("b1"))
    review(day=4)
    site.feed("/a", post("y", day=5), post("x", day=3), post("a1"))
    assert titles(review("--sources", "a", day=6)["queue"]) == ["Post y", "Post x"]
    site.feed("/a", post("a1"))
    review("--sources", "a", day=7)
    site.feed("/b", post("y", day=5), post("b1"))
    assert review(day=8)["queue"] == []


def test_a_token_in_an_address_stays_out_of_the_state(review, site):
    assert "s3cret" not in json.dumps(review("--sources", site.url("/a") + "?api_token=S3CRET")).lower()
