"""Many quiet checks in few bytes: what a batch claims is true, and a replay claims the same."""

import random
from functools import partial

import pytest

from watchline.app.config.settings import Configuration, Settings
from watchline.app.engine.run_plan import requests_for
from watchline.consumers.recorder import unchanged
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.source_events import (
    WATERMARK,
    Batch,
    Pace,
    SetBack,
    SourceChecked,
    SourceListed,
    SourceResumed,
    SourcesUnchanged,
)
from watchline.events.sources import Source
from watchline.projections.read_model import Store
from watchline.store.log import Log

START = times.micros("2020-01-01T00:00:00Z")


def at(seconds):
    return times.from_micros(START + round(seconds * 1000) * 1000)


def listed(name):
    return SourceListed(source_id=name, title=name, kind="k", url=f"https://{name}.example/", homepage="")


def checked(name, when, outcome="clean", **cursor):
    fields = {"source_id": name, "check_id": f"{name} {when}", "checked_at": when, "outcome": outcome}
    return SourceChecked(**fields, reason="", cursor=cursor, pace=None if WATERMARK in cursor else Pace(window=1))


def result(name, when, status="unchanged", **more):
    return CheckResult(check_id="c", source_id=name, checked_at=when, status=status, outcome="clean", **more)


def record(store, encode, results):
    """The bytes of the events."""
    events = store.read(lambda state: encode(state, results))
    store.append(*events)
    return sum(len(event.model_dump_json(exclude_defaults=True)) for event in events)


def states(store):
    return {one.id: one for one in store.read(lambda state: state.sources.all())}


@pytest.fixture
def store(cleanup, tmp_path):
    return cleanup.enter_context(Store(Log(tmp_path / "events.jsonl"), None))


def test_rounding_never_dates_a_check_before_the_resume_that_it_followed(store):
    names = [f"s{n}" for n in range(12)]
    store.append(*map(listed, names), *(checked(name, at(0)) for name in names), SourceResumed(source_id="s0"))
    resumed = times.micros(states(store)["s0"].resumed_at)
    results = [result(name, times.from_micros(resumed + (1000 if name == "s0" else -500_000))) for name in names]
    record(store, unchanged.at_their_own_times, results)
    assert states(store)["s0"].checked_at == results[0].checked_at


@pytest.mark.slow
def test_thousands_of_sources_in_any_mix_take_a_few_bytes(store):
    chance, names = random.Random(1), [f"s{n}" for n in range(1500)]
    plain = set(chance.sample(names, 700))
    store.append(*map(listed, names), *(checked(n, at(0), **({} if n in plain else {"etag": "1"})) for n in names))
    live = chance.sample(names, 1100)
    assert record(store, unchanged.of_a_run, [result(name, at(0), "recorded") for name in live]) > 400
    for run in (1, 2, 3):
        moved, gone = set(chance.sample(live, 300)), live.pop()
        results = [result(n, at(run * 1800 + chance.random()), read=n in plain or n in moved) for n in live]
        assert record(store, unchanged.of_a_run, results) < 170
        found, first = states(store), min(one.checked_at for one in results)
        assert {name for name, one in found.items() if one.covered_at == first} == {*live} - {gone}
        assert {name for name, one in found.items() if one.read_at == first} == plain & {*live}

    results = [result(name, at(9000 + 3600 * chance.random()), read=name in plain) for name in live]
    assert record(store, unchanged.at_their_own_times, results) < 3.5 * len(live)
    found = states(store)
    assert all(0 <= times.unix_ms(r.checked_at) - times.unix_ms(found[r.source_id].checked_at) < 1000 for r in results)


def test_many_sources_are_read_whole_in_the_same_run(store, monkeypatch):
    sources = [Source(id=f"s{n}", title="S", kind="k", url=f"https://s{n}.example/", homepage="") for n in range(101)]
    store.append(*(checked(one.id, at(60 * n)) for n, one in enumerate(sources)))

    def whole(hours):
        monkeypatch.setattr(times, "now", lambda: times.parse(at(3600 * hours)))
        asked, _ = store.read(partial(requests_for, Configuration(Settings(), None, sources), sources, RunOptions()))
        record(store, unchanged.of_a_run, [result(one.source.id, at(3600 * hours)) for one in asked])
        return sum(one.whole for one in asked)

    assert [whole(17.9), whole(18.1)] == [0, 101]


@pytest.mark.parametrize("seed", range(3))
def test_no_claim_is_later_than_the_truth_and_a_replay_makes_the_same_index(store, seed):
    chance, names = random.Random(seed), [f"s{n}" for n in range(24)]
    lags = {name: chance.choice([0, 30, 4.321, 5000.5]) for name in names[12:]}
    covered, read, marks = dict.fromkeys(names, at(0)), dict.fromkeys(names, at(0)), {}

    def mark(name, when):
        if name in lags:
            marks[name] = max(marks.get(name, 0), moved := times.micros(when) - round(lags[name] * times.MICROS))
            return {WATERMARK: moved}
        return {}

    store.append(*map(listed, names), *(checked(name, at(0), **mark(name, at(0))) for name in names))
    for step in range(1, 40):
        some = {name: at(step * 60 + chance.uniform(0, 200)) for name in chance.sample(names, chance.randrange(1, 24))}
        name, when = next(iter(some.items()))
        if (roll := chance.random()) < 0.1:
            store.append(checked(name, when, "error"))
        elif roll < 0.2:
            back = SetBack(at=at(step * 60), to=at(0), watermark=START - 10**10 if name in lags else None)
            store.append(SourcesUnchanged(checks={}, set_back={name: back}))
        elif roll < 0.4:
            store.append(checked(name, when, **mark(name, when)))
            covered[name], read[name] = max(covered[name], when), max(read[name], when)
        else:
            whole = {name for name in some if name not in lags and chance.random() < 0.5}
            results = [result(n, when, read=n in whole, **mark(n, when)) for n, when in some.items()]
            record(store, chance.choice([unchanged.of_a_run, unchanged.at_their_own_times]), results)
            covered |= {name: max(covered[name], when) for name, when in some.items()}
            read |= {name: max(read[name], some[name]) for name in whole}
            assert states(store)[name].covered_at >= min(some.values())
        for name, past in states(store).items():
            assert past.covered_at <= covered[name]
            assert (past.read_at or "") <= read[name]
            assert (past.watermark or 0) <= marks.get(name, 0)
    with store.private_view() as replayed:
        assert replayed.read(lambda state: state.log.digest()) == store.read(lambda state: state.log.digest())


@pytest.mark.parametrize("spelled", ["1-2", "@nobody", "1-999999999", "2-1", "0-2", "z!", "zAAAA", "1,,2", "٢"])
def test_a_batch_that_does_not_fit_the_log_claims_nothing(store, cleanup, tmp_path, spelled):
    other = cleanup.enter_context(Store(Log(tmp_path / "clone.jsonl"), None))
    store.append(listed("a"), listed("b"), checked("a", at(0)), checked("b", at(0)))
    other.append(listed("a"), listed("c"))
    roster = (other if spelled == "1-2" else store).read(lambda state: state.source_sets.roster())
    store.append(SourcesUnchanged(checks={}, batches=[Batch(roster=roster, at=at(60), checked=spelled)]))
    assert {one.covered_at for one in states(store).values()} == {at(0)}
