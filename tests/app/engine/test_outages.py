"""A receiver that is down gets its messages when it is back, under default settings."""

from datetime import timedelta

import pytest

from support.routes import bodies, posted, publish, route, start
from support.site import post
from watchline.app.config.settings import load_settings
from watchline.app.ops.queues import route_problems
from watchline.broker.groups import StreamEntry
from watchline.broker.inbox import read_message, send_results
from watchline.broker.streams import Streams
from watchline.consumers.delivery.messages import due_batch
from watchline.consumers.delivery.sending import send_batch
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Result
from watchline.events.source_events import CoverageGap
from watchline.events.work import DeliveryFailed
from watchline.projections.read_model import Store


class Queue:
    """One route's real queue and sender, on a clock that the test moves."""

    def __init__(self, project, cleanup, monkeypatch):
        self.now, self.taken, self.tried = times.parse("2030-01-04T17:00"), [], 0
        self.refuses = lambda name: False
        self._project = project
        monkeypatch.setattr(times, "now", lambda: self.now)
        monkeypatch.setattr("watchline.consumers.delivery.receivers.command.run_program", self._receive)
        self.store = cleanup.enter_context(project.files.store())
        self.store.clock = times.now
        self.configure()

    def configure(self, **fields):
        self._project.settings(route(command="receiver", events="coverage-gap", retry_seconds=1, **fields))
        [self.route] = load_settings(self._project.files).route
        Recorder(self.store).list_routes([self.route])

    def _receive(self, command, folder, environment, seconds, given):
        self.tried += 1
        if self.refuses(name := given.partition(b'"reason":"')[2].partition(b'"')[0].decode()):
            return "it is down"
        return self.taken.append(name)

    def add(self, *names):
        at = times.stamp(self.now)
        self.store.append(*(CoverageGap(source_id="a", start=at, end=at, reason=str(name)) for name in names))

    def serve(self, steps=1, **step):
        for _ in range(steps):
            self.now += timedelta(**step)
            while batch := self.store.read(lambda state: due_batch(self.route, times.stamp(self.now), state)):
                for result in send_batch(batch, self._project.root):
                    Recorder(self.store).record_results([result])

    @property
    def problems(self):
        return self.store.read(lambda state: list(route_problems(state).values()))


@pytest.fixture
def queue(inline, cleanup, monkeypatch):
    return Queue(inline, cleanup, monkeypatch)


@pytest.mark.slow
def test_a_weekend_costs_two_attempts_a_message_and_two_an_hour_and_all_arrive_in_order(queue):
    queue.refuses = lambda name: True
    queue.add(*range(30))
    queue.serve(64 * 6, minutes=10)
    assert queue.tried <= 2 * 30 + 2 * 64
    assert "30 events are pending: it is down" in queue.problems[0]
    queue.refuses = lambda name: False
    queue.serve(hours=1)
    assert (queue.taken, queue.problems) == (list(map(str, range(30))), [])


def test_a_new_message_finds_the_receiver_back_and_goes_after_the_older_ones(queue):
    queue.refuses = lambda name: True
    queue.add("broke", "gap")
    queue.serve(20, hours=1)
    queue.refuses = lambda name: False
    queue.add("recovered")
    queue.serve(seconds=16)
    assert queue.taken == ["broke", "gap", "recovered"]


def test_a_short_outage_is_followed_by_a_short_wait(queue):
    queue.refuses = lambda name: True
    queue.add(*range(8))
    queue.serve(30, seconds=10)
    queue.refuses = lambda name: False
    queue.serve(minutes=5)
    assert len(queue.taken) == 8


def test_messages_that_always_fail_hold_up_no_other_and_are_told_of(queue):
    queue.refuses = lambda name: name.startswith("bad")
    queue.add(*(f"bad{number}" for number in range(8)), "first")
    queue.serve(9, seconds=16)
    assert queue.taken == ["first"]
    queue.serve(24, hours=1)
    queue.add("second")
    queue.serve(seconds=16)
    assert queue.taken == ["first", "second"]
    assert "it is down" in queue.problems[0]


def test_a_route_that_may_make_one_attempt_an_hour_gets_past_a_message_that_always_fails(queue):
    queue.configure(per_hour=1)
    queue.refuses = lambda name: name == "bad"
    queue.add("bad", "good")
    queue.serve(2, minutes=61)
    assert queue.taken == ["good"]


def test_attempts_parks_each_message_after_so_many_and_tries_none_before_its_time(queue, inline):
    queue.configure(attempts=10)
    queue.refuses = lambda name: True
    queue.add(*range(4))
    queue.serve(40, seconds=16)
    assert not inline.events("work-parked")
    queue.serve(60, minutes=30)
    assert (queue.tried, len(inline.events("work-parked"))) == (40, 4)


@pytest.mark.parametrize("fields", [{}, {"per_hour": 3}, {"attempts": 10}])
def test_waits_that_began_on_a_clock_a_day_ahead_hold_nothing_back(queue, fields):
    queue.configure(**fields)
    queue.refuses = lambda name: True
    queue.add("first", "second")
    queue.serve(days=1)
    queue.serve(6, minutes=10)
    queue.refuses = lambda name: False
    queue.serve(days=-1)
    assert queue.taken == ["first", "second"]


def test_a_deliverers_wrong_clock_does_not_lengthen_a_wait(redis_server, later):
    later(days=1)
    until = times.stamp(times.now() + timedelta(minutes=10))
    failed = DeliveryFailed(route="r", cause=1, attempt=1, error="", retry_at=until, paused_until=until)
    with Streams.at(redis_server.url, "watchline") as streams:
        send_results(streams, [Result("route:r", 1, "", failed)])
        later(days=-1)
        [result] = read_message(StreamEntry(*streams.redis.xrange(streams.inbox)[0])).results
    for moment in (result.payload.retry_at, result.payload.paused_until):
        assert timedelta(minutes=9) < times.parse(moment) - times.now() < timedelta(minutes=11)


def test_a_webhook_that_is_down_for_days_gets_everything_with_nobodys_help(project, site, later, monkeypatch):
    # The log's timestamps must move too, since a retry that lies days after its event is taken for damage.
    monkeypatch.setattr(Store.__init__, "__defaults__", (lambda: times.now(),))
    start(project, site, route(webhook=site.answer("/hook", 503), retry_seconds=5))
    publish(project, site, post("2", day=3), post("1", day=2))
    for _ in range(11):
        later(hours=6)
        project.run()
    assert "2 events are pending" in project.call("status", "--check", expect=3).out
    refused = len(posted(site))
    site.answer("/hook")
    later(hours=6)
    project.run()
    assert [body["payload"]["item_id"] for body in bodies(site)[refused:]] == ["1", "2"]
    project.call("status", "--check")


def test_a_message_that_keeps_failing_can_be_discarded_by_its_id(inline, site):
    start(inline, site, route(webhook=site.answer("/hook", 503), retry_seconds=60))
    publish(inline, site, post("1"))
    [waiting] = inline.call("streams", "pending", "--json").json
    assert inline.call("streams", "retry", "--discard", "--all").out == "Nothing is parked.\n"
    inline.call("streams", "retry", "--discard", waiting["id"])
    assert inline.call("streams", "pending", "--json").json == []
