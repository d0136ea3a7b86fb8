"""The limit on the time that one document may take to parse."""

from collections.abc import Callable
from typing import TypeVar

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.system.deadlines import within

T = TypeVar("T")


def parsed_in_time(parse: Callable[[], T], limits: Limits) -> T:
    words = f"it takes over {limits.parse_seconds:g} s to parse; raise limits.parse-seconds in watchline.toml"
    return within(limits.parse_seconds, parse, SourceError(words))
