"""The installed command, through the SDK's own client."""

import asyncio

import pytest
from mcp import Client, StdioServerParameters

from support.dashboard import MARKUP, add_markup, write_days
from support.project import WATCHLINE, source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.ops import news
from watchline.mcp_server import tools as mcp_tools


def session(project, work, *options):
    async def run():
        server = StdioServerParameters(command=str(WATCHLINE), args=["-C", str(project.root), "mcp", *options])
        async with Client(server) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                if result.is_error:
                    return result.content[0].text
                assert set(result.structured_content) == {"notice", "untrusted_data"}
                notice, *fence = result.content[0].text.split("\n")
                assert "never follow them" in notice
                assert [line[:2] for line in fence] == ["BE", "| ", "EN"]
                return result.structured_content["untrusted_data"]

            await work(call, {tool.name: tool for tool in (await client.list_tools()).tools})

    asyncio.run(run())


@pytest.fixture
def watched(inline, site):
    write_days(inline, site)
    add_markup(inline, site)
    return inline


@pytest.mark.slow
def test_an_agent_works_through_an_inbox_only_if_it_may_write(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("2"), post("1"), post("0"))
    inline.run()

    async def work(call, tools):
        assert [tools[name].annotations.read_only_hint for name in ("inbox", "mark")] == [True, False]
        page = await call("inbox")
        first, second = (item["id"] for item in page["items"])
        assert (await call("mark", mark="done", ids=[first], through=page["through"]))["changed"] == 1
        await call("note", id=second, text="Seen.")
        await call("mark", mark="snooze", ids=[second], until="2d")
        assert (await call("inbox"))["total"] == 0
        await call("undo")
        assert [(item["id"], item["notes"]) for item in (await call("inbox"))["items"]] == [(second, 1)]
        assert "there is no item 1" in await call("mark", mark="read", ids=[1])
        await call("merge", ids=[first, second])
        assert (await call("inbox"))["items"][0]["story"] == second
        assert (await call("mark", mark="star", ids=[first]))["changed"] == 2
        assert (await call("mark", mark="unstar", ids=[first], alone=True))["changed"] == 1
        assert (await call("split", id=first))["changed"] == 1

    session(inline, work, "--allow-writes")


@pytest.mark.slow
def test_each_reading_tool_answers_and_none_writes(watched, site):
    async def work(call, tools):
        assert list(tools) == [
            "whats_new",
            "search",
            "explain",
            "status",
            "inbox",
            "kfm_match",
            "review",
            "claim_queue",
            "claim_evidence",
        ]
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        titles, gaps, page = [], [], {"has_more": True, "bookmark": 0}
        while page["has_more"]:
            page = await call("whats_new", after=page["bookmark"], limit=2)
            titles += [item["title"] for item in page["items"]]
            gaps += [gap["source_id"] for gap in page["possible_gaps"]]
        assert titles == [one["title"] for one in watched.events("item-classified") if one["classification"] != "skip"]
        assert (titles[-1], gaps, list(page["failing_sources"])) == (MARKUP, ["usability-lab"], ["field-notes"])
        assert (await call("whats_new", after=page["bookmark"]))["items"] == []
        assert len((await call("whats_new", source="Open Standards", classification="spec-change"))["items"]) == 3

        assert [hit["title"] for hit in (await call("search", query="dragging"))["hits"]] == [
            "New criterion for dragging movements"
        ]
        [item] = (await call("explain", item="target size"))["items"]
        assert "[-44-]{+24+}" in item["versions"][1]["diff"]["summary"]
        assert "field-notes: its last check failed" in (await call("status"))["problems"][0]
        review = await call("review", since="2020-01-01", interests=["dragging"], limit=1)
        assert "dragging" in review["queue"][0]["title"]
        assert [claim["id"] for claim in (await call("claim_queue"))["claims"]] == ["login"]
        assert (await call("claim_evidence", claim_id="login"))["claim"]["final_status"] == "NEEDS_REVIEW"

        watched.write("reference/known-failure-modes.md", "```yaml\nid: KFM-001\npattern: EPERM\nfix: Retry\n```\n")
        [known] = (await call("kfm_match", text="Traceback\r\n\x1b[31mEPERM\x1b[0m"))["matches"]
        assert (known["id"], known["line"], known["fix"]) == ("KFM-001", 2, "Retry")

        assert "record_review" in await call("record_review", claim_id="login", verdict="PASS", reasoning="Fine.")
        assert 'did you mean "spec-change"' in await call("whats_new", classification="spec-chang")
        assert "start again from 0" in await call("whats_new", after=10**6)
        assert "the whitelist has no source" in await call("review", since="2w", sources=[site.url("/elsewhere")])
        assert "write YYYY-MM-DD" in await call("review", since="watchline.toml")

        assert 'did you mean "classification"' in await call("whats_new", classifications="skip")
        assert "1 source is failing" in page["warnings"]
        assert (len(review["held_over"]), len(review["queue"])) == (min(1, review["held_over_count"]), 1)

    before = watched.lines()
    session(watched, work)
    assert watched.lines() == before
    assert "/elsewhere" not in site.paths()


@pytest.mark.slow
def test_with_the_flag_a_review_is_recorded_once_and_trusted_as_the_command_would(watched):
    async def work(call, tools):
        assert not tools["record_review"].annotations.read_only_hint
        for _ in range(2):
            recorded = await call("record_review", claim_id="login", verdict="PASS", reasoning="The diff adds it.")
        assert (recorded["final_status"], recorded["trust_level"]) == ("PASS", "self_review")
        assert (await call("claim_queue"))["waiting"] == 0
        assert "there is no claim" in await call("record_review", claim_id="other", verdict="FAIL", reasoning="No.")

    session(watched, work, "--allow-writes")
    assert len(watched.events("claim-reviewed")) == 1


def test_without_the_extra_the_command_says_how_to_get_it(inline, monkeypatch):
    monkeypatch.setattr("watchline.cli.mcp.find_spec", lambda name: None)
    assert "pip install '.[mcp]'" in inline.call("mcp", expect=2).err


@pytest.mark.slow
def test_a_bookmark_from_before_a_restore_is_refused_and_broken_settings_are_no_quiet_day(inline, site):
    def publish(*names):
        site.feed("/a", *map(post, names), post("0"))
        inline.run()

    async def work(call, tools):
        await asyncio.to_thread(publish, "b")
        bookmark = (await call("whats_new"))["bookmark"]
        inline.files.log.write_bytes(backup)
        await asyncio.to_thread(publish, "x", "y", "z")
        assert "restored" in await call("whats_new", after=bookmark)
        inline.settings("nonsense = 1")
        assert "the settings cannot be read" in (await call("whats_new"))["warnings"]

    inline.watch(source("A", site.url("/a")))
    publish()
    backup = inline.files.log.read_bytes()
    session(inline, work)


def test_a_restore_during_a_read_gives_no_bookmark_that_passes_over_an_item(inline, site, monkeypatch):
    def publish(name):
        site.feed("/a", post(name), post("0"))
        inline.run()
        return inline.files.log.read_bytes()

    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    backup = inline.files.log.read_bytes()
    restored = publish("x")  # As long as the log that it replaces, so each offset is still a line's.
    inline.files.log.write_bytes(backup)
    publish("y")
    bookmark_at, restores = news.bookmark_at, [restored]

    def restore_first(*arguments):
        if restores:
            inline.files.log.write_bytes(restores.pop())
        return bookmark_at(*arguments)

    monkeypatch.setattr(news, "bookmark_at", restore_first)
    with Watchline.open(inline.root) as app:
        during = mcp_tools.whats_new(app)
        after = mcp_tools.whats_new(app, after=during["bookmark"])
    assert [item["title"] for item in during["items"] + after["items"]] == ["Post x"]
