import json
from datetime import timedelta

import pytest

from watchline.events import times


@pytest.mark.slow
def test_the_demo_leaves_weeks_of_history_that_replay_and_a_later_run_agree_with(inline, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    shown = inline.call("demo").out
    [inline.root] = tmp_path.glob("watchline-demo-*")
    assert f"{inline.root} web\n" in shown

    def asked(*command):
        return json.loads(inline.call(*command, "--json").out)

    items = asked("inbox", "--all", "-n", "100")["items"]
    first = json.loads((inline.root / ".design/telemetry/events.jsonl").read_bytes().splitlines()[0])
    assert timedelta(weeks=3) < times.now() - times.parse(first["timestamp"]) < timedelta(weeks=4)
    assert len(items) > 60
    for mark in ("read", "starred", "done", "snoozed_until", "assignee", "notes", "corrected"):
        assert 0 < sum(bool(item[mark]) for item in items) < len(items), mark
    assert "{+five+} weeks" in inline.call("inbox").out
    spans = {(row["source_id"], span["state"]) for row in asked("coverage") for span in row["spans"]}
    assert {("frontend-links", "gap"), ("lantern-charts", "failed")} < spans
    assert asked("damped")["total"] == 3
    inline.call("replay", "--check")
    inline.call("log", "verify")
    assert inline.call("run").out.startswith("Surfaced 0 entries")
