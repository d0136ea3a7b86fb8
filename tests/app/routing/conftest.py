from datetime import UTC, datetime, timedelta

import pytest

from support.routing import Team
from watchline.events import times
from watchline.projections.read_model import Store


@pytest.fixture
def team(inline, site):
    return Team(inline, site)


@pytest.fixture
def any_team(project, site):
    """With each runner."""
    return Team(project, site)


@pytest.fixture
def later(later, monkeypatch):
    """It dates the log's events too."""
    monkeypatch.setattr(Store.__init__, "__defaults__", (times.now,))
    return later


@pytest.fixture
def at(later):
    """Sets the clock to a day counted from 1 March 2031, so that 3 is a Monday, and a time in UTC."""

    def move(day, hour, minute=0):
        moment = datetime(2031, 3, 1, hour, minute, tzinfo=UTC) + timedelta(days=day - 1)
        later(seconds=(moment - times.now()).total_seconds())

    move(3, 9)
    return move
