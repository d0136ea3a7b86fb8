"""A large load is parsed in a child process, and gives the same checks whatever becomes of the child."""

import os
import subprocess
import sys

import pytest

from support.site import post, rss
from support.waiting import until
from watchline.events.checks import Failed, Request
from watchline.events.sources import Source
from watchline.producers import batches as parsing
from watchline.producers import fetcher
from watchline.producers.http.spacing import LocalSpacing
from watchline.producers.parsing import feeds
from watchline.producers.second_core import Portable, SecondCore

WORK = [Portable(dict)]


def source(number):
    return Source(id=f"{number}", title="S", kind="research", url=f"{number}.rss")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


@pytest.fixture
def second(monkeypatch):
    """Up before the load comes, so that it is given all of it."""
    started = SecondCore()
    started.start()
    until(lambda: started.begin(WORK), "the child to start")
    started.finish(WORK)
    monkeypatch.setattr(started, "start", lambda: None)
    monkeypatch.setattr(parsing, "SecondCore", lambda: started)
    yield started
    started.close()


@pytest.fixture
def requests(tmp_path):
    for number in range(200):
        document = rss(post(f"{number}", "Café <b>☕</b>", category="tag"), post("undated", pubDate=None))
        (tmp_path / f"{number}.rss").write_bytes(document[:-40] if number == 7 else document)
    return [Request(source=source(n)) for n in range(200)]


@pytest.fixture
def check(tmp_path, requests):
    def results(at_once):
        loads = (requests[first : first + at_once] for first in range(0, 200, at_once))
        made = [one for load in loads for batch in fetcher.check_all(load, LocalSpacing(), tmp_path) for one in batch]
        return [one.result for one in sorted(made, key=lambda one: int(one.source_id))]

    return results


@pytest.fixture
def parsed_here(monkeypatch):
    read_feed, bodies = feeds.read_feed, []
    monkeypatch.setattr(feeds, "read_feed", lambda body, **how: bodies.append(body) or read_feed(body, **how))
    return bodies


def test_the_child_parses_all_but_the_faulty_document_and_the_last_few(second, check, parsed_here, monkeypatch):
    monkeypatch.setattr(second, "is_busy", lambda: False)
    results = check(at_once=200)
    assert 2 <= len(parsed_here) <= 7
    assert [number for number, result in enumerate(results) if isinstance(result, Failed)] == [7]
    assert results == check(at_once=100)


@pytest.mark.parametrize("is_up", [False, True])
def test_a_slow_child_holds_up_nothing_and_little_is_parsed_ahead(
    second, requests, tmp_path, parsed_here, monkeypatch, is_up
):
    monkeypatch.setattr(second, "is_busy", lambda: True)
    monkeypatch.setattr(second, "_is_up", is_up)
    monkeypatch.setattr(parsing, "_BATCH_ENTRIES", 10)
    given = 0
    for batch in fetcher.check_all(requests, LocalSpacing(), tmp_path):
        given += len(batch)
        assert len(batch) <= 6
        assert len(parsed_here) <= given
    assert given == 200


@pytest.mark.parametrize("step", ["begin", "finish"])
def test_a_child_that_dies_loses_nothing(second, check, monkeypatch, step):
    child, real = second._child, getattr(second, step)

    def after_its_death(work):
        child.kill()
        child.wait()
        return real(work)

    monkeypatch.setattr(second, step, after_its_death)
    assert check(at_once=200) == check(at_once=100)
    assert child.returncode


def test_a_child_that_cannot_start_takes_no_work(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    (second := SecondCore()).start()
    assert not second.begin(WORK)


def test_only_a_large_load_starts_a_child(check, monkeypatch):
    starts = []
    monkeypatch.setattr(SecondCore, "start", lambda second: starts.append(second))
    check(at_once=100)
    assert not starts
    check(at_once=200)
    assert starts


@pytest.mark.parametrize(("changed", "is_worth_it"), [(10, False), (120, True)])
def test_a_child_starts_when_many_of_the_replies_are_documents(site, monkeypatch, changed, is_worth_it):
    starts = []
    monkeypatch.setattr(SecondCore, "start", lambda second: starts.append(second))
    one = Request(source=source(0).model_copy(update={"url": site.feed("/", post("1")), "min_delay_ms": 0}))
    [[first]] = fetcher.check_all([one], LocalSpacing())
    requests = [one] * changed + [one.model_copy(update={"cursor": first.result.cursor})] * (200 - changed)
    assert sum(map(len, fetcher.check_all(requests[::-1], LocalSpacing()))) == 200
    assert bool(starts) == is_worth_it


def test_the_child_ends_when_its_parent_has_gone(second):
    second._child.stdin.close()
    until(lambda: second._child.poll() is not None, "the child to end")


def test_the_child_starts_without_the_slow_libraries():
    program = "import sys, watchline.producers.parsing.feeds.reading; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split())
    assert "lxml" in loaded
    assert not loaded & {"pydantic", "httpx", "asyncio"}
