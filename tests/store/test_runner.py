import pytest

from support.paths import TESTS
from watchline.events.work import RouteClosed
from watchline.projections.read_model import PROJECTIONS, ReadModel, Store
from watchline.store import rows, runner
from watchline.store.event_store import EventStore
from watchline.store.log import Log
from watchline.store.projection import Projection

SAMPLES = sorted(TESTS.glob("formats/*/events.jsonl"))


def digest(state):
    return state.log.digest()


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.parent.name)
def test_the_index_is_the_same_however_the_events_were_batched(tmp_path, monkeypatch, sample):
    with Store(log := Log(tmp_path / "events.jsonl"), None) as stepwise:
        for line in sample.read_bytes().splitlines(keepends=True):
            with log.path.open("ab") as file:
                file.write(line)
            stepwise.read(lambda state: None)
        expected = stepwise.read(digest)
    for at_once, flush_every in ((100, 50_000), (2, 1), (3, 7)):
        monkeypatch.setattr(rows, "_AT_ONCE", at_once)
        monkeypatch.setattr(runner, "_FLUSH_EVERY", flush_every)
        with Store(log, None) as whole:
            assert whole.read(digest) == expected


def closed_routes(version, table="closed"):
    class Closed(Projection):
        name, tables = "closed", f"CREATE TABLE {table} (route TEXT)"

        def apply(self, event):
            if isinstance(event.payload, RouteClosed):
                self._run(f"INSERT INTO {table} VALUES (?)", (f"{event.payload.route}{version}",))

    Closed.version = version
    return Closed


def test_a_projection_that_is_new_changed_or_behind_is_rebuilt_alone(tmp_path, monkeypatch):
    def opened(*more):
        return EventStore(Log(tmp_path / "events.jsonl"), tmp_path / "index", (*PROJECTIONS, *more), ReadModel)

    def listed(store, query="SELECT * FROM closed"):
        with store:
            return store.read(lambda state: [value for (value,) in state.log.db.execute(query)])

    with opened() as store:
        store.append(RouteClosed(route="a"))
    applied = []
    monkeypatch.setattr(PROJECTIONS[0], "apply", lambda self, event: applied.append(event.position))
    assert listed(opened(closed_routes(1))) == ["a1"]
    with opened() as store:
        store.append(RouteClosed(route="b"))
    assert listed(opened(closed_routes(1))) == ["a1", "b1"]
    assert listed(opened(closed_routes(2))) == ["a2", "b2"]
    assert "closed" not in listed(opened(closed_routes(3, "shut")), "SELECT name FROM sqlite_master")
    assert applied == [4]


@pytest.mark.parametrize("changed", PROJECTIONS, ids=lambda projection: projection.name)
def test_a_new_version_of_any_projection_gives_the_index_that_a_replay_does(tmp_path, monkeypatch, changed):
    (log := Log(tmp_path / "events.jsonl")).path.write_bytes(
        (TESTS / "formats/1-every-event/events.jsonl").read_bytes()
    )
    with Store(log, tmp_path / "index") as store:
        store.read(digest)
    monkeypatch.setattr(changed, "version", changed.version + 1)
    with Store(log, tmp_path / "index") as store, Store(log, None) as fresh:
        assert store.read(digest) == fresh.read(digest)
