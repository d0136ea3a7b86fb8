"""On a clock that jumps to the next timer, so that nothing waits."""

import asyncio
import selectors
import threading

import pytest

from watchline.events.errors import TransportError
from watchline.producers.host_queue import SLOW_AT_ONCE, HostQueue
from watchline.producers.http.spacing import PATIENCE


class Jumping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "it would wait for ever"
        self.now += timeout
        return []


def starts(lengths, stop_at=None):
    """When each request starts, given how long each takes. Both count in units of the patience."""
    loop, began, ended, stop = asyncio.SelectorEventLoop(clock := Jumping()), [], [], threading.Event()
    loop.time = lambda: clock.now

    async def fetch(length):
        began.append(round(clock.now / PATIENCE, 3))
        if len(began) == stop_at:
            stop.set()
        if length is None:
            raise TransportError("Redis has gone")
        await asyncio.sleep(length * PATIENCE)
        ended.append(length)

    async def take():
        await HostQueue(lengths, fetch, stop).run()

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(take())
    assert len(ended) == len(began)
    return began


def test_each_request_has_the_whole_patience():
    assert starts([0.75] * 4) == [0, 0.75, 1.5, 2.25]


def test_the_rest_pass_one_that_hangs_and_stay_in_turn_when_it_ends():
    assert starts([1.25, 0.5, 0.5, 0.5]) == [0, 1, 1.5, 2]


def test_only_so_many_hang_at_once():
    assert starts([30] * (SLOW_AT_ONCE + 2)) == [*range(SLOW_AT_ONCE), 30, 31]


def test_a_stop_finishes_what_has_begun_and_begins_no_more():
    assert starts([5, 0.5, 0.5], stop_at=2) == [0, 1]


def test_a_fault_that_is_no_sources_is_raised():
    with pytest.raises(TransportError):
        starts([0.5, None, 0.5])
