"""A workspace that other tools have been using."""

import json
import re

import pytest

from support.project import source
from support.site import post

STATE = """---
pipeline_state_version: 1.0
stage: plan
cycle: "spring"
---

<blockers>
<!-- none -->
</blockers>

End.
"""


def snapshot(**feeds):
    return {
        "version": 1,
        "generated_at": "2020-03-05T00:00:00Z",
        "feeds": {
            name: {
                "last_fetched_at": "2020-03-05T00:00:00Z",
                "etag": '"theirs"',
                "entries": [{"id": entry_id, "hash": "0" * 64} for entry_id in ids],
            }
            for name, ids in feeds.items()
        },
    }


def test_an_existing_snapshot_keeps_the_users_place(project, site):
    project.write(".design/authority-snapshot.json", snapshot(a=["left", "1", "https://blog.example/2"], other=["x"]))
    project.watch(source("A", site.feed("/a", post("3"), post("2"), post("1"))))
    assert project.surfaced() == ["3"]
    assert "if-none-match" not in site.visits[0].headers
    assert project.snapshot["feeds"]["other"]["entries"] == [{"id": "x", "hash": "0" * 64}]
    site.feed("/a", post("3"), post("2"), post("1", "Edited now"), post("left"))
    assert project.surfaced() == ["1"]
    assert len(project.events("source-imported")) == 2
    before = project.projections()
    project.files.snapshot.unlink()
    project.call("replay")
    assert project.projections() == before


def test_the_snapshot_is_indented_json_whatever_its_ids_hold(inline, site):
    inline.write(".design/authority-snapshot.json", snapshot(empty=[], **{'"odd"\n%b é': ['a\n"b" \\ %b é']}))
    inline.watch(source("A", site.feed("/a", post("2"), post("1"))))
    inline.surfaced()
    assert [len(feed["entries"]) for feed in inline.snapshot["feeds"].values()] == [1, 2, 0]
    expected = json.dumps(inline.snapshot, indent=2, ensure_ascii=False) + "\n"
    assert inline.files.snapshot.read_bytes() == expected.encode()


def test_entries_that_a_full_snapshot_had_pruned_are_not_new(project, site):
    project.write(".design/authority-snapshot.json", snapshot(a=[str(n) for n in range(200)]))
    kept = [post(str(n), day=2) for n in range(200)]
    project.watch(source("A", site.feed("/a", post("fresh", day=6), post("backdated", day=3), *kept, post("pruned"))))
    assert project.surfaced() == ["fresh", "backdated"]


def test_a_full_snapshot_hides_nothing_of_a_document_that_it_had_room_for(inline, site):
    inline.write(".design/authority-snapshot.json", snapshot(a=[str(n) for n in range(200)]))
    inline.watch(source("A", site.feed("/a", post("0", day=2), post("backdated"))))
    assert inline.surfaced() == ["backdated"]


@pytest.mark.parametrize("flags", [(), ("--refresh",)])
def test_a_snapshot_of_another_version_is_left_untouched(project, site, flags):
    state = project.write(".design/STATE.md", STATE)
    before = project.write(".design/authority-snapshot.json", {**snapshot(), "version": 2}).read_bytes()
    project.watch(source("A", site.feed("/a")))
    tag = '<blocker type="contract-violation">authority-snapshot.json version mismatch: expected 1</blocker>'
    for _ in range(2):
        assert tag in project.run(*flags, expect=1).err
    assert re.sub(r"\d{4}-\d\d-\d\d", "D", state.read_text()) == STATE.replace("</b", f"[plan] [D]: {tag}\n</b")
    assert project.files.snapshot.read_bytes() == before
    assert site.visits == project.lines() == []


@pytest.mark.parametrize("damage", ["", '{"version": 1, "fee', "[]", '{"version": 1, "feeds": {"z": 7}}'])
def test_a_damaged_snapshot_stops_a_first_run_and_is_rebuilt_beside_a_log(inline, site, damage):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.write(".design/authority-snapshot.json", damage)
    assert "--refresh" in inline.run(expect=1).err
    inline.run("--refresh")
    inline.write(".design/authority-snapshot.json", damage)
    site.feed("/a", post("1"), post("0"))
    assert inline.surfaced() == ["1"]
    assert [entry["id"] for entry in inline.snapshot["feeds"]["a"]["entries"]] == ["0", "1"]


def test_replay_keeps_a_snapshot_that_is_the_only_record_of_a_source(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    before = inline.write(".design/authority-snapshot.json", snapshot(theirs=["x"])).read_bytes()
    assert "theirs" in inline.call("replay").err
    assert inline.files.snapshot.read_bytes() == before


def test_an_unknown_feed_is_a_blocker_of_one_line(inline, site):
    inline.watch(source("My Blog", site.feed("/a")))
    refused = inline.run("--feed", "my-blgo", expect=2).err
    assert '<blocker type="missing-artifact">feed-id my-blgo not present in whitelist</blocker>' in refused
    assert 'did you mean "my-blog"' in refused
    assert not (inline.files.output / "STATE.md").exists()
    state = inline.write(".design/STATE.md", "")
    state.write_bytes(STATE.replace("\n", "\r\n").encode())
    inline.run("--feed", "x\n</blockers>", expect=2)
    assert state.read_bytes().count(b"\r\n") == state.read_bytes().count(b"\n") == STATE.count("\n") + 1
    assert state.read_text().count("</blockers>") == 1


def test_each_run_adds_its_insight_line(project, site):
    project.watch(source("A", site.feed("/a")))
    project.run()
    project.write(".design/STATE.md", STATE)
    summary = project.run().out.strip()
    first, second = map(json.loads, (project.files.output / "intel/insights.jsonl").read_bytes().splitlines())
    assert (first["cycle"], second["cycle"], second["stage"]) == ("", "spring", "plan")
    assert (second["agent"], second["one_line_insight"]) == ("design-authority-watcher", summary)
    assert {".design/authority-snapshot.json", ".design/authority-report.md"} < set(second["artifacts_written"])
    assert (project.files.output / "STATE.md").read_text() == STATE


def test_replay_appends_nothing_to_a_log_that_lacks_its_last_newline(inline, site):
    inline.watch(source("A", site.feed("/a", post("1"))))
    inline.run()
    before, log = inline.projections(), inline.files.log.read_bytes().rstrip()
    inline.files.log.write_bytes(log)
    inline.files.report.unlink()
    inline.call("replay")
    assert (inline.projections(), inline.files.log.read_bytes()) == (before, log)


def test_a_log_that_holds_no_pace_is_read_whole_only_once(inline, site):
    inline.watch(source("A", site.feed("/a", post("1"))))
    inline.surfaced()
    events = [json.loads(line) for line in inline.files.log.read_bytes().splitlines()]
    assert [event for event in events if event["payload"].pop("pace", None)]
    inline.files.log.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    assert inline.surfaced() == inline.surfaced() == []
    assert ["if-none-match" in visit.headers for visit in site.visits] == [False, False, True]
