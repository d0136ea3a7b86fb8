"""A workspace as the released build left it: two feeds, a watch, two routes, two claims and a published edition."""

import pytest

from support.released import SAMPLE, restore_released


@pytest.fixture
def released(project):
    return restore_released(project)


def test_it_opens_whole(released):
    released.call("log", "verify")
    sources = released.call("status", "--json").json["sources"]
    assert {one["id"] for one in sources} == {"harbour-labs", "build-notes", "release"}
    routes = released.call("routes", "list", "--json").json
    assert [(one["name"], one["delivered"], one["waiting"], one["parked"]) for one in routes] == [
        ("team", 9, 0, 0),
        ("broken", 0, 0, 1),
    ]
    assert [claim["final_status"] for claim in released.call("claims", "list", "--json").json] == ["FAIL", "PASS"]
    [edition] = released.call("edition", "status", "--json").json
    assert (edition["state"], edition["number"], edition["items"]) == ("published", 1, 3)
    assert released.files.log.read_bytes() == (SAMPLE / "events.jsonl").read_bytes()


def test_its_reports_and_snapshot_replay_byte_for_byte(released):
    written = released.projections()
    assert len(written) == 5
    released.call("replay", "--check")
    for path in written:
        (released.root / path).unlink()
    released.call("replay")
    assert released.projections() == written


def test_its_next_run_finds_nothing_new_and_sends_only_its_own_report(released):
    before, old_reports = len(released.lines()), released.projections()
    seen, delivered = released.seen(), released.events("delivery-made")
    report = released.run("--json").json
    assert (report["surfaced"], report["skipped"], report["damped"], released.notes) == (0, 0, 0, [])
    assert released.seen() == seen
    [made] = released.events("delivery-made")[len(delivered) :]
    assert made["cause"] > before
    assert b'"report-published"' in released.lines()[made["cause"] - 1]
    assert all(released.projections()[path] == text for path, text in old_reports.items() if "/reports/" in path)
    released.call("replay", "--check")
