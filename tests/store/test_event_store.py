import os

from watchline.events.envelope import encode
from watchline.events.work import RouteClosed
from watchline.projections.read_model import Store
from watchline.store import checksums
from watchline.store.log import Log
from watchline.system import files


def test_a_log_that_another_program_made_has_its_folders_synced_before_a_write_returns(tmp_path, monkeypatch):
    path = tmp_path / "design" / "telemetry" / "events.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(b'{"type":"tool-used"}\n')
    synced = set()
    monkeypatch.setattr(files, "sync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    with Store(Log(path), tmp_path / "index.sqlite") as store:
        store.append(RouteClosed(route="team"))
    assert synced >= {one.stat().st_ino for one in (path, *path.parents[:3])}


def test_an_event_that_lacks_its_newline_is_sealed_before_anything_sees_it(tmp_path):
    line = encode(RouteClosed(route="team"), "2030-01-01T00:00:00.000Z", "session")
    (path := tmp_path / "events.jsonl").write_bytes(line)
    with Store(Log(path), None) as private:
        assert private.read(lambda state: state.log.line_at(1)) == path.read_bytes() == line
    with Store(Log(path), tmp_path / "index.sqlite") as store:
        assert store.read(lambda state: state.log.line_at(1)) == line
        with path.open("ab") as other_tool:
            other_tool.write(b'{"type":"tool-used"}\n')
        assert store.read(lambda state: state.log.line_at(1)) == line


def test_a_cut_line_that_another_tool_runs_on_from_during_a_catch_up_is_indexed_as_it_ends_up(tmp_path, monkeypatch):
    line, more = encode(RouteClosed(route="team"), "2030-01-01T00:00:00.000Z", "session"), b'{"type":"tool-used"}'
    (path := tmp_path / "events.jsonl").write_bytes(line)
    audit = checksums.audit

    def audit_and_be_overtaken(*arguments):
        found = audit(*arguments)
        path.write_bytes(line + more + b"\n")
        return found

    monkeypatch.setattr(checksums, "audit", audit_and_be_overtaken)
    with Store(Log(path), tmp_path / "index.sqlite") as store:
        store.read(lambda state: None)
        kept, replayed = (one.read(lambda state: state.log.digest()) for one in (store, store.private_view()))
    assert kept == replayed
