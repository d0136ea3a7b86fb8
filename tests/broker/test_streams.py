import fakeredis
import pytest

from watchline.broker.streams import Streams


@pytest.fixture
def streams():
    streams = Streams(fakeredis.FakeRedis(protocol=2), "watchline")
    for position in (2, 4, 6):
        streams.redis.xadd(streams.events, {"event": f"line {position}"}, id=f"{position}-0")
    return streams


def test_a_group_has_passed_only_what_is_acknowledged_or_trimmed(streams):
    group = streams.group(streams.events, "g", "me")
    first, second = group.read(2)
    group.acknowledge([second])
    assert group.passed() == 1
    group.acknowledge([first])
    assert group.passed() == 4
    streams.redis.xadd(streams.events, {"event": "line 9"}, id="9-0", maxlen=1, approximate=False)
    assert group.passed() == 8


def test_the_last_entry_gives_a_position_and_its_line(streams):
    assert streams.last_entry(streams.events) == (6, b"line 6")
    assert streams.last_entry(streams.candidates) == (0, None)
