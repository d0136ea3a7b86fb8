import gc
import os
from contextlib import ExitStack
from datetime import timedelta
from email.utils import format_datetime
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

from support.project import Project
from support.redis_server import RedisServer
from support.site import Site
from watchline.events import times

pytest_plugins = ["support.people", "support.moves"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Each full collection of garbage would otherwise go through every module and test."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("WATCHLINE_REDIS", "WATCHLINE_LOG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_OFFLINE", os.environ.get("HF_HUB_OFFLINE", "0"))  # `review --offline` sets it.
    monkeypatch.setenv("WATCHLINE_STORY_MODEL", "none")  # It takes a second to load. Its own tests ask for it.


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_site(cleanup):
    def make(**options):
        cleanup.callback((made := Site(**options)).close)
        return made

    return make


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def new_redis(tmp_path, cleanup):
    def make(**options):
        cleanup.callback((made := RedisServer(tmp_path, **options)).stop)
        return made

    return make


@pytest.fixture
def redis_server(new_redis):
    return new_redis()


@pytest.fixture
def new_project(tmp_path, cleanup):
    numbers = count()

    def make(redis=None):
        cleanup.callback((made := Project(tmp_path / f"workspace{next(numbers)}", redis)).close)
        return made

    return make


@pytest.fixture
def inline(new_project):
    return new_project()


@pytest.fixture
def on_redis(new_project, redis_server):
    return new_project(redis_server)


@pytest.fixture(params=["inline", pytest.param("on_redis", marks=pytest.mark.slow)])
def project(request):
    """A test that takes this runs once with each runner; on Redis, among the slow tests."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def corpus():
    folder = Path(os.environ.get("WATCHLINE_FEED_CORPUS", "unset"))
    if not (folder / "expected.json").is_file():
        pytest.skip("set WATCHLINE_FEED_CORPUS to a corpus of captured public feeds (see CONTRIBUTING.md)")
    return folder


@pytest.fixture
def later(monkeypatch):
    """Moves this process's clock on, and gives the new time as a feed would date it."""
    real, ahead = times.now, [timedelta()]
    monkeypatch.setattr(times, "now", lambda: real() + ahead[0])

    def move(**length):
        ahead[0] += timedelta(**length)
        return format_datetime(times.now())

    return move
