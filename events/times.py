"""Times as the log spells them: UTC and of fixed width, so that text order is time order."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from decimal import ROUND_FLOOR, Decimal

from watchline.events.errors import UsageError

Clock = Callable[[], datetime]

MINUTE, HOUR, DAY = 60, 3600, 86_400

MICROS = 1_000_000

_UNITS = {"ms": 0.001, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_LENGTH = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)(?:ec(?:ond)?|in(?:ute)?|our|r|ay|eek)?s?")
_YEAR_9000 = 221_845_392_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_behind: ContextVar[timedelta] = ContextVar("behind", default=timedelta())


def now() -> datetime:
    return datetime.now(UTC) - _behind.get()


@contextmanager
def set_back(length: timedelta) -> Iterator[None]:
    """Run this thread's clock behind until the block ends. The demo records its past weeks this way."""
    token = _behind.set(length)
    try:
        yield
    finally:
        _behind.reset(token)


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


def micros(stamped: str) -> int:
    return (parse(stamped) - _EPOCH) // timedelta(microseconds=1)


def from_micros(moment: int) -> str:
    return stamp(_EPOCH + timedelta(microseconds=moment))


def epoch_micros(written: object) -> int:
    """Convert epoch seconds to microseconds, rounding down. No float is used, since that would round some values up."""
    with suppress(ArithmeticError):
        if 0 <= (seconds := Decimal(str(written).strip())) < _YEAR_9000:
            return int(seconds.scaleb(6).to_integral_value(ROUND_FLOOR))
    raise ValueError("it is not a number of epoch seconds")


def epoch_text(moment: int) -> str:
    """Epoch seconds with exactly six decimals."""
    return f"{moment // MICROS}.{moment % MICROS:06}"


def seconds_in(written: object) -> float:
    found = _LENGTH.fullmatch(str(written).strip().lower())
    if not found or not 0 < (seconds := float(found[1]) * _UNITS[found[2]]) <= 3660 * DAY:
        raise ValueError(f'"{written}" is not a length of time; write one such as 30s, 5m, 2h or 1d')
    return seconds


def typed_date(written: str) -> datetime:
    """A date, with or without a time, as a person typed it. Raises ValueError or OverflowError for anything else."""
    if not re.match(r"\d{4}-\d\d-\d\d($|[T ])", text := written.strip().upper()):
        raise ValueError(written)
    return parse(text).astimezone(UTC)


def typed_moment(option: str, written: str, *, ahead: bool = False) -> datetime:
    """A date, a time, or a length of time ago (or `ahead`), as a person gave it to an option."""
    with suppress(ValueError):
        return now() + timedelta(seconds=seconds_in(written)) * (1 if ahead else -1)
    with suppress(ValueError, OverflowError):
        return typed_date(written)
    example = f"2h for two hours {'from now' if ahead else 'ago'}"
    raise UsageError(f'{option} "{written}" is not a time; write YYYY-MM-DD, YYYY-MM-DDTHH:MM:SSZ, or {example}')


def from_now(stamped: str | None) -> str:
    """The time relative to now, such as `5m ago` or `in 2h`."""
    if not stamped:
        return ""
    seconds = (parse(stamped) - now()).total_seconds()
    unit = next((unit for unit in "dhm" if abs(seconds) >= 2 * _UNITS[unit]), "s")
    length = f"{abs(seconds) / _UNITS[unit]:.0f}{unit}"
    return f"in {length}" if seconds > 0 else f"{length} ago"
