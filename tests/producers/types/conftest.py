import pytest

from support.services.bench import Bench


@pytest.fixture
def bench(inline, site, cleanup, monkeypatch):
    return Bench(inline, site, cleanup, monkeypatch)


@pytest.fixture
def start(bench):
    """Makes a service, and a watch on it whose watermark is the present."""

    def make(kind, **fields):
        bench.watch(service := kind(bench), **fields)
        if not service.by_time:
            assert bench.check().outcome == "clean"
            service.requests.clear()
        return service

    return make
