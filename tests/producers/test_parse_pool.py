"""A large load is parsed in a child process, and gives the same checks whatever becomes of the child."""

import os
import signal
import subprocess
import sys
from concurrent.futures import BrokenExecutor, Future
from threading import Event

import pytest

from support.site import post, rss
from watchline.events.checks import Failed, Request
from watchline.events.sources import Source
from watchline.producers import fetcher, parse_pool
from watchline.producers.http.spacing import LocalSpacing
from watchline.producers.parsing import feeds
from watchline.system import processes


def source(number):
    return Source(id=f"{number}", title="S", kind="research", url=f"{number}.rss")


@pytest.fixture
def allowed(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(processes, "_POOL_ALLOWED", Event())
    processes.allow_process_pool()


@pytest.fixture
def child(allowed, monkeypatch):
    """The pool and its child's id. It is up before the load comes."""
    pool, started = processes.start_process_pool()
    monkeypatch.setattr(parse_pool, "start_process_pool", lambda: (pool, started))
    with pool:
        yield pool, started.result()


@pytest.fixture
def starts(monkeypatch):
    asked = []
    monkeypatch.setattr(parse_pool, "start_process_pool", lambda: asked.append(True))
    return asked


@pytest.fixture
def requests(tmp_path):
    for number in range(200):
        document = rss(post(f"{number}", "Café <b>☕</b>", category="tag"), post("undated", pubDate=None))
        (tmp_path / f"{number}.rss").write_bytes(document[:-40] if number == 107 else document)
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
    read_page, bodies = feeds.read_page, []
    monkeypatch.setattr(feeds, "read_page", lambda body, **how: bodies.append(body) or read_page(body, **how))
    return bodies


@pytest.mark.slow
def test_the_child_parses_all_but_the_faulty_document(child, check, parsed_here, monkeypatch):
    monkeypatch.setattr(parse_pool, "_SHARES_AT_ONCE", 200)
    with monkeypatch.context() as patched:
        patched.setattr(parse_pool, "_MANY_DOCUMENTS", 0)
        results = check(at_once=200)
    assert len(parsed_here) == 1
    assert [number for number, result in enumerate(results) if isinstance(result, Failed)] == [107]
    assert results == check(at_once=100)


def test_a_child_that_is_slow_to_start_holds_up_nothing_and_little_is_parsed_ahead(
    child, requests, tmp_path, parsed_here, monkeypatch
):
    monkeypatch.setattr(parse_pool, "start_process_pool", lambda: (child[0], Future()))
    monkeypatch.setattr(parse_pool, "_BATCH_ENTRIES", 10)
    given = 0
    for batch in fetcher.check_all(requests, LocalSpacing(), tmp_path):
        given += len(batch)
        assert len(batch) <= 6
        assert len(parsed_here) <= given
    assert given == 200


@pytest.mark.parametrize("dies", ["before any work", "with work in hand"])
def test_a_child_that_dies_costs_no_check(child, check, monkeypatch, dies):
    pool, pid = child
    submit = pool.submit

    def submit_and_kill(*task):
        os.kill(pid, signal.SIGSTOP)
        future = submit(*task)
        os.kill(pid, signal.SIGKILL)
        monkeypatch.setattr(pool, "submit", submit)
        assert isinstance(future.exception(), BrokenExecutor)
        return future

    if dies == "before any work":
        submit_and_kill(int)
    else:
        monkeypatch.setattr(pool, "submit", submit_and_kill)
    assert check(at_once=200) == check(at_once=100)


def test_a_child_that_dies_halfway_through_an_answer_is_noticed(child):
    pool, _ = child
    half_an_answer = """
import inspect, os
[answers] = (one.frame.f_locals["result_queue"] for one in inspect.stack() if one.function == "_process_worker")
os.write(answers._writer.fileno(), (1000).to_bytes(4) + b"half")
os._exit(1)
"""
    assert isinstance(pool.submit(exec, half_an_answer, {}).exception(timeout=60), BrokenExecutor)


def test_only_a_large_load_starts_a_child(check, starts):
    check(at_once=100)
    assert not starts
    check(at_once=200)
    assert starts == [True]


@pytest.mark.parametrize(("changed", "is_worth_it"), [(10, False), (190, True)])
def test_a_child_starts_when_many_of_the_replies_are_documents(site, starts, changed, is_worth_it):
    one = Request(source=source(0).model_copy(update={"url": site.feed("/", post("1")), "min_delay_ms": 0}))
    [[first]] = fetcher.check_all([one], LocalSpacing())
    requests = [one] * changed + [one.model_copy(update={"cursor": first.result.cursor})] * (200 - changed)
    assert sum(map(len, fetcher.check_all(requests[::-1], LocalSpacing()))) == 200
    assert bool(starts) == is_worth_it


def test_the_child_ends_when_its_parent_is_killed_and_imports_nothing_from_the_current_folder(tmp_path):
    (tmp_path / "signal.py").write_text("print('imported')")
    program = """
import os
from watchline.system import processes
os.cpu_count = lambda: 2
processes.allow_process_pool()
pool, started = processes.start_process_pool()
print(started.result() != os.getpid(), flush=True)
os.kill(os.getpid(), 9)
"""
    # The output ends only once the child, which shares it, has ended too.
    ran = subprocess.run([sys.executable, "-P", "-c", program], cwd=tmp_path, capture_output=True, timeout=60)
    assert ran.stdout == b"True\n"


@pytest.mark.slow
def test_a_program_that_calls_run_is_not_run_again(tmp_path, requests):
    lines = (f"- **[Feed {n}](https://a.example)** — `kind: general` · `url: {n}.rss`\n" for n in range(200))
    (tmp_path / "reference").mkdir()
    (tmp_path / "reference" / "authority-feeds.md").write_text("".join(lines))
    (tmp_path / "program.py").write_text("import watchline\nprint('started', flush=True)\nwatchline.run('.')\n")
    ran = subprocess.run([sys.executable, "program.py"], cwd=tmp_path, capture_output=True, timeout=120)
    assert (ran.returncode, ran.stdout) == (0, b"started\n"), ran.stderr
