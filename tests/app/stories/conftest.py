import logging

import pytest

from support.stories import Wire
from watchline.events import times
from watchline.projections.read_model import Store
from watchline.store.log import Log


@pytest.fixture
def wire(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    monkeypatch.setattr(logging.getLogger("watchline"), "propagate", True)  # The command turns it off.
    with Store(Log(tmp_path / "events.jsonl"), None, lambda: times.now()) as store:
        yield Wire(store)
