"""A flood is joined into stories by a child process, which the run can do without."""

import os
import signal
from threading import Event

import pytest

from support.stories import Wire
from watchline.app.config.stories import StorySettings
from watchline.app.stories import child
from watchline.app.workspace import Workspace
from watchline.system import processes

SETTINGS = StorySettings(evidence="words")


@pytest.fixture
def flood(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(processes, "_POOL_ALLOWED", Event())
    processes.allow_process_pool()
    monkeypatch.setattr(child, "_MANY_ITEMS", 2)
    with Workspace(tmp_path).store() as store:
        wire = Wire(store)
        wire.add("a1", "CVE-2031-4242")
        wire.add("b1", "CVE-2031-4242")
        yield wire, lambda: child.stories_in_a_child(Workspace(tmp_path), store, SETTINGS)


@pytest.fixture
def children(monkeypatch):
    """The futures of their process ids."""
    started = []

    def start():
        pool, process_id = processes.start_process_pool()
        started.append(process_id)
        return pool, process_id

    monkeypatch.setattr(child, "start_process_pool", start)
    return started


def test_the_child_judges_a_flood_and_none_starts_for_less(flood, children):
    wire, in_a_child = flood
    with in_a_child():
        pass
    assert wire.finder.backlog() == 0
    assert wire.stories() == ["a1 b1"]
    wire.add("c1", "CVE-2031-4242")
    with in_a_child():
        pass
    assert (len(children), wire.finder.backlog()) == (1, 1)


def test_a_child_that_dies_costs_no_story(flood, children):
    wire, in_a_child = flood
    with in_a_child():
        os.kill(children[0].result(), signal.SIGKILL)
    assert wire.stories() == ["a1 b1"]


def test_an_interrupted_run_does_not_wait_for_the_child(flood, children):
    wire, in_a_child = flood

    def interrupted():
        with in_a_child():
            os.kill(children[0].result(), signal.SIGSTOP)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert wire.stories() == ["a1 b1"]
