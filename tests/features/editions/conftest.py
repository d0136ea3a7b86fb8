from datetime import datetime, timedelta
from functools import cache

import pytest
import resvg_py

from support.newsroom import Newsroom
from watchline.events import times

_draw = resvg_py.svg_to_bytes


@cache
def _drawn(svg, font_files, **options):
    return _draw(svg, font_files=list(font_files), **options)


@pytest.fixture(autouse=True)
def _each_picture_is_drawn_once(monkeypatch):
    """Hundreds of editions have the same map and cover."""
    monkeypatch.setattr(resvg_py, "svg_to_bytes", lambda svg, font_files, **more: _drawn(svg, (*font_files,), **more))


@pytest.fixture
def clock(monkeypatch):
    """Sets this process's clock. It then runs on, unless it is frozen."""
    real = times.now

    def set_to(moment, frozen=False):
        target = datetime.fromisoformat(moment)
        ahead = timedelta() if frozen else target - real()
        monkeypatch.setattr(times, "now", lambda: target if frozen else real() + ahead)

    return set_to


@pytest.fixture
def room(inline, site, clock):
    """On the Saturday before the edition of Monday 2026-05-25."""
    clock("2026-05-23T02:00:00Z")
    return Newsroom(inline, site)


@pytest.fixture
def judge(room, new_site):
    return room.hire_judge(new_site())
