"""A host's `Retry-After`, in this process and across workers."""

import asyncio

import pytest

from watchline.broker.spacing import SharedSpacing
from watchline.broker.streams import Streams
from watchline.events.checks import Request
from watchline.events.errors import SourceError
from watchline.events.sources import Source
from watchline.producers.http.api import Api
from watchline.producers.http.spacing import PATIENCE, LocalSpacing
from watchline.system.http.client import Client
from watchline.system.secrets import NO_SECRETS


@pytest.fixture
def streams(redis_server):
    with Streams.at(redis_server.url, "test") as opened:
        yield opened


@pytest.fixture(params=["local", "shared"])
def spacing(request):
    return LocalSpacing() if request.param == "local" else SharedSpacing(request.getfixturevalue("streams"), PATIENCE)


def test_the_longer_hold_stands_until_it_has_passed(spacing, later):
    spacing.hold("a", 600)
    spacing.hold("a", 5)
    assert (spacing.held_for("a"), spacing.held_for("b")) == (pytest.approx(600, abs=60), 0)
    later(minutes=11)
    assert spacing.held_for("a") == 0


def test_a_clock_that_is_set_back_makes_no_hold_longer(spacing, later):
    later(days=1)
    spacing.hold("a", 600)
    later(days=-1)
    assert spacing.held_for("a") <= 600


def test_what_redis_noted_before_its_clock_was_set_back_holds_nothing(streams):
    spacing = SharedSpacing(streams, PATIENCE)
    spacing.hold("a", 600)
    streams.redis.expire(streams.key("held:a"), 86_400)
    streams.redis.hset(streams.key("host:a"), mapping={"at": (streams.redis.time()[0] + 3000) * 1000, "delay": 1})
    assert (spacing.held_for("a"), spacing.claim("a", 0.001)) == (0, 0)


@pytest.mark.parametrize("says", ["429", "the last that its limit allows", "its own way"])
def test_an_api_that_asks_for_a_pause_is_not_asked_by_another_watch(site, spacing, says):
    spent = {"x_ratelimit_remaining": 0, "x_ratelimit_reset": 9_999_999_999}
    status, headers = {"429": (429, {"retry_after": 60}), "its own way": (403, {})}.get(says, (200, spent))
    url = site.answer("/", status, b"{}", **headers)
    request = Request(source=Source(id="w", title="", kind="general", url="", min_delay_ms=0))

    async def run():
        async with Client() as client:
            first, second = (Api(request, client, spacing, NO_SECRETS) for _ in range(2))
            assert (await first.post(url, {"a": 1})).status == status
            if says == "its own way":
                first.hold(60)
            with pytest.raises(SourceError) as held:
                await second.get(url)
            assert held.value.outcome == "ratelimited"
            assert first.retry_after
            assert 0 < second.retry_after == held.value.retry_after <= 86_400

    asyncio.run(run())
    assert [visit.body for visit in site.visits] == [b'{"a":1}']
