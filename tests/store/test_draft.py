"""A draft starts as the store is, takes appends, and leaves the workspace alone."""

import pytest

from watchline.app.workspace import Workspace
from watchline.events.errors import StorageError
from watchline.events.work import SubscriptionMoved
from watchline.store import runner


def moved(name):
    return SubscriptionMoved(event_type="item-seen", group=name, position=0)


def names(store):
    return store.read(lambda state: [event.payload.group for event in state.log.events(SubscriptionMoved)])


def files(workspace):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in workspace.root.rglob("*")}


@pytest.fixture
def workspace(tmp_path):
    with (workspace := Workspace(tmp_path)).store() as store:
        store.append(moved("a"))
    return workspace


@pytest.mark.parametrize(
    "prepare",
    [
        lambda workspace: None,
        lambda workspace: workspace.index.unlink(),
        lambda workspace: workspace.index.write_bytes(b"damaged" * 1000),
        lambda workspace: workspace.log.write_bytes(workspace.log.read_bytes() + b'{"torn'),
        lambda workspace: workspace.log.write_bytes(workspace.log.read_bytes().rstrip()),
    ],
    ids=["as written", "no index", "damaged index", "torn line", "no last newline"],
)
def test_appends_follow_the_log_and_change_no_file(workspace, prepare):
    prepare(workspace)
    before = files(workspace)
    with workspace.store().draft() as draft:
        draft.append(moved("b"))
        draft.append(moved("c"))
        assert names(draft) == ["a", "b", "c"]
    assert files(workspace) == before


def test_a_workspace_with_no_log_stays_empty(tmp_path):
    with Workspace(tmp_path).store().draft() as draft:
        draft.append(moved("a"))
        assert names(draft) == ["a"]
    assert list(tmp_path.iterdir()) == []


def test_the_log_is_not_indexed_again_whether_or_not_a_writer_has_the_index_open(workspace, monkeypatch):
    def draft_names():
        with monkeypatch.context() as patch, workspace.store().draft() as draft:
            patch.delattr(runner, "catch_up")
            return names(draft)

    assert draft_names() == ["a"]
    with workspace.store() as writer:
        writer.append(moved("b"))
        assert draft_names() == ["a", "b"]


def test_later_writes_and_a_replaced_log_are_not_seen(workspace):
    with workspace.store() as writer, writer.draft() as draft:
        writer.append(moved("theirs"))
        draft.append(moved("ours"))
        assert names(writer) == ["a", "theirs"]
        workspace.log.unlink()
        assert names(draft) == ["a", "ours"]


def test_a_log_that_is_cut_meanwhile_is_an_error(workspace):
    workspace.index.unlink()
    with workspace.store().draft() as draft:
        workspace.log.write_bytes(b"")
        with pytest.raises(StorageError, match="it was cut"):
            names(draft)
