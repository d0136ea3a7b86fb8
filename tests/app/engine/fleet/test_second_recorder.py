import os
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from support.waiting import until
from watchline.app.engine.fleet.inbox_consumer import INBOX_BATCH, InboxConsumer
from watchline.app.engine.fleet.second_recorder import LONG_INBOX, second_recorder
from watchline.app.workspace import Workspace
from watchline.broker.inbox import send_checks
from watchline.broker.streams import Streams
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry
from watchline.events.item_events import ItemSeen
from watchline.events.sources import Source
from watchline.system import processes


def checks_of_new_sources(store, count):
    names, at = [f"s{number}" for number in range(count)], times.stamp(times.now())
    Recorder(store).list_sources([Source(id=name, title=name, kind="research", url=f"./{name}") for name in names])
    result = FetchResult(entries=[Entry(id="1", hash="0" * 64, title="One", summary="", link="", published=None)])
    return [Check(check_id=name, source_id=name, version="", checked_at=at, result=result) for name in names]


def recorded(store):
    return sorted(store.read(lambda state: [event.payload.source_id for event in state.log.events(ItemSeen)]))


@pytest.mark.slow
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="it needs two cores")
def test_a_child_records_a_long_inbox_and_each_check_counts_once(tmp_path, redis_server, monkeypatch, caplog):
    monkeypatch.setattr(processes, "_POOL_ALLOWED", Event())
    processes.allow_process_pool()
    workspace = Workspace(tmp_path)
    with workspace.store() as store, Streams.at(redis_server.url, "watchline") as streams:
        checks = checks_of_new_sources(store, LONG_INBOX // 2)
        streams.add(streams.inbox, [{"check": "{"}])
        send_checks(streams, checks * 3, "nobody")
        with second_recorder(workspace, streams):
            until(lambda: streams.length(streams.inbox) < 3 * len(checks) - INBOX_BATCH + 2, "the child's first batch")
            InboxConsumer(streams, Recorder(store), None).step()
            assert streams.length(streams.inbox) == 0
        assert recorded(store) == sorted(check.source_id for check in checks)
        assert "is parked" in caplog.text
        assert streams.processes() == []


def test_a_step_waits_for_what_another_recorder_holds_and_takes_it_over_if_that_dies(tmp_path, redis_server):
    with Workspace(tmp_path).store() as store, Streams.at(redis_server.url, "watchline") as streams:
        send_checks(streams, checks_of_new_sources(store, 2), "nobody")
        with ThreadPoolExecutor(1) as thread:
            with streams.heartbeat("recorder") as other:
                streams.group(streams.inbox, "recorder", other.name).read(1)
                step = thread.submit(InboxConsumer(streams, Recorder(store), None).step)
                until(lambda: streams.redis.info("commandstats")["cmdstat_xreadgroup"]["calls"] > 10 or step.done())
                assert (recorded(store), step.done()) == (["s1"], False)
            assert step.result()
        assert recorded(store) == ["s0", "s1"]
