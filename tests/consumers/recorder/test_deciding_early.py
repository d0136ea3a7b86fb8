"""The recorder decides on a snapshot, so another writer may come between its decision and its append."""

import pytest

from watchline.app.workspace import Workspace
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry
from watchline.events.item_events import ItemSeen
from watchline.events.sources import Source


def check(check_id, source_id="a"):
    entry = Entry(id="1", hash="0" * 64, title="One", summary="", link="", published=None)
    at = times.stamp(times.now())
    return Check(check_id=check_id, source_id=source_id, version="", checked_at=at, result=FetchResult(entries=[entry]))


@pytest.mark.parametrize(
    ("rival", "status", "items", "decisions"),
    [(check("mine"), "recorded", 1, 2), (check("theirs"), "stale", 1, 2), (check("theirs", "b"), "recorded", 2, 1)],
    ids=["the same check", "another of the source", "another source's"],
)
def test_a_check_is_decided_again_only_if_its_source_has_changed(
    tmp_path, monkeypatch, rival, status, items, decisions
):
    with Workspace(tmp_path).store() as ours, Workspace(tmp_path).store() as theirs:
        recorder, decided = Recorder(ours), []
        recorder.list_sources([Source(id=name, title=name, kind="research", url=f"./{name}") for name in "ab"])
        decide = recorder._decide

        def overtaken(*arguments):
            decided.append(decide(*arguments))
            if len(decided) == 1:
                Recorder(theirs).record_checks([rival])  # It would wait for ever if the lock were held.
            return decided[-1]

        monkeypatch.setattr(recorder, "_decide", overtaken)
        assert [result.status for result in recorder.record_checks([check("mine")])] == [status]
        assert (ours.read(lambda state: len(list(state.log.events(ItemSeen)))), len(decided)) == (items, decisions)
