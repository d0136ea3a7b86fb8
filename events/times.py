"""Times as the log spells them: UTC and of fixed width, so that text order is time order."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    """`YYYY-MM-DDTHH:MM:SS.mmmZ`, for the times that Watchline takes itself."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def whole_seconds(stamped: str) -> str:
    """`YYYY-MM-DDTHH:MM:SSZ`, the spelling of an entry's date."""
    return stamped[:19] + "Z"


def parse(text: str) -> datetime:
    """An ISO 8601 date or time; UTC unless it says otherwise."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def unix_ms(stamped: str) -> int:
    return (parse(stamped) - _EPOCH) // timedelta(milliseconds=1)
