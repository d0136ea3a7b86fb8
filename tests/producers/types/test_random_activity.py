"""Bursts, ties, index lag and failures between pages, at random, on every service that pages."""

import random

import pytest

from support.services import services
from support.services.bench import SECOND
from watchline.consumers.recorder.contract import STALL

ROUNDS = 12


def burst(chance, service, seconds):
    """Activity over the coming seconds, on so few moments that many rows share one."""
    now, size = service.bench.now, service.page_size
    moments = [now + chance.randint(SECOND, seconds * SECOND) for _ in range(chance.choice([1, 3, 200]))]
    count = chance.choice([0, 1, size, size + 1, 3 * size, service.per_check + 1 if len(moments) > 3 else 2])
    ats = sorted(chance.choices(moments, k=count))
    lags = [0, service.index_lag, 500 if service.index_lag else 0]
    return [service.add(at, at + chance.randint(0, chance.choice(lags) * SECOND)) for at in ats]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [kind for kind in services() if kind.page_size], ids=lambda kind: kind.__name__)
@pytest.mark.slow
def test_every_event_is_recorded_once(kind, seed, bench, start):
    """`bench.check` asserts that the watermark never moves back, past the lag, or on a failure."""
    chance, service = random.Random(f"{kind.__name__} {seed}"), start(kind)
    names, holds = [], 0
    for _ in range(ROUNDS):
        seconds = chance.choice([2, 10, 40, 300])
        names += burst(chance, service, seconds)
        bench.wait(seconds + chance.randrange(1000) / 1000)
        service.fail(chance.choice(list(service.failures)) if chance.random() < 0.4 else None, chance.randrange(4))
        result = bench.check(look_back=chance.random() < 0.5)
        assert result.succeeded or result.reason
        holds = 0 if result.succeeded else holds + (result.outcome == "hold")
        assert "stalled" in result.reason or result.outcome != "hold" or holds < STALL

    service.fail(None)
    end, was_looking_back = bench.now, True
    bench.wait(600)
    for _ in range(4 * ROUNDS):
        before = (bench.watermark, len(bench.seen))
        result = bench.check(look_back=True)
        assert result.succeeded
        if bench.watermark >= end and len(bench.seen) >= len(names):
            break
        if "looking back" not in result.reason and not was_looking_back:
            assert (bench.watermark, len(bench.seen)) > before, "it makes no progress, and names no stall"
        was_looking_back = "looking back" in result.reason
    assert names
    assert sorted(bench.seen) == sorted((name, "new") for name in names)


@pytest.mark.parametrize("kind", [kind for kind in services() if kind.page_size], ids=lambda kind: kind.__name__)
def test_a_rate_limit_that_never_lifts_is_a_named_stall(kind, bench, start):
    service = start(kind)
    service.fail(next(case for case, outcome in service.failures.items() if outcome == "ratelimited"))
    for _ in range(STALL):
        bench.wait(1800)
        result = bench.check()
    assert (result.outcome, result.reason[:7]) == ("ratelimited", "stalled")
