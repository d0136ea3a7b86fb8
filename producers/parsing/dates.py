"""Parses dates as publishers write them. A date that could mean two different days is treated as missing."""

import re
import unicodedata
from datetime import datetime, timedelta
from functools import lru_cache

from watchline.producers.parsing.date_names import MONTHS, ZONES

# The two standard spellings, which nearly every entry uses, skip the general reader.
_IN_UTC = re.compile(r"([1-9]\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(?:Z|\+00:00)", re.ASCII)
_RFC_822 = re.compile(r"(?:\w{3}, )?(\d\d?) (\w{3}) (\d{4}) (\d\d):(\d\d):(\d\d) ([+-]\d{4}|[a-z]{1,5})")
_RFC_3339 = re.compile(r"(\d{4})-(\d\d)-(\d\d)t(\d\d):(\d\d):(\d\d)(?:\.\d+)?(z|[+-]\d\d:\d\d)")

_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)(?:t?(\d\d):?(\d\d):?(\d\d)?)?(?!\d)")
_CLOCK = re.compile(
    r"""(?<![\d:+])(?P<hour>\d\d?)
    (?: [:h](?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,:]\d+)?)?(?!\d) | (?=\ ?[ap]\.?m\b) )
    (?:\ ?(?P<half>[ap])\.?m\b\.?)?""",
    re.X,
)
_OFFSET = re.compile(r"([+-]) ?(\d\d?):?(\d\d)?(?::00)?(?![\d:])")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?!\d)")
_WORDS = re.compile(r"[^\W\d_]+")
_NUMBERS = re.compile(r"\d+")

_Day = tuple[int, int, int]
_Time = tuple[int, int, int]


def parse_date(text: str) -> tuple[str, bool] | None:
    """The moment as `YYYY-MM-DDTHH:MM:SSZ`, and whether its zone was known. If not, it is read as UTC."""
    try:
        if match := _IN_UTC.fullmatch(text):
            datetime.fromisoformat(match[1])  # There may be no such day.
            return f"{match[1]}Z", True
        text = " ".join(text.lower().split()) if len(text) < 1_000 else ""
        if match := _RFC_3339.fullmatch(text):
            year, month, day, hour, minute, second = map(int, match.groups()[:6])
            return _stamp((year, month, day), (hour, minute, second), _offset(match[7]))
        if (match := _RFC_822.fullmatch(text)) and match[2] in MONTHS:
            date = int(match[3]), MONTHS[match[2]], int(match[1])
            return _stamp(date, (int(match[4]), int(match[5]), int(match[6])), _offset(match[7]))
        return _read_loosely(text)
    except (ValueError, OverflowError):
        return None


def _read_loosely(text: str) -> tuple[str, bool] | None:
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = _COMPACT.sub(_spell_out, unicodedata.normalize("NFC", text).replace("\u2212", "-"))
    clock = _CLOCK.search(text)
    if not clock:
        day = _day(text)
        return day and _stamp(day, (0, 0, 0), ZONES.get(text.rpartition(" ")[2]))
    before, after = text[: clock.start()], text[clock.end() :]
    if day := _day(before):
        return _stamp(day, _time(clock, before), _offset(after))
    # The year, or the whole day, follows the clock: "Mon Jan 2 15:04:05 -0700 2006".
    zone = _OFFSET.search(after) if re.match(r" ?[a-z]{0,3}[+-]\d", after) else None
    day = _day(f"{before} {after[zone.end() :] if zone else after}")
    return day and _stamp(day, _time(clock, before), _offset(zone[0] if zone else _letters(after)))


def _spell_out(compact: re.Match[str]) -> str:
    year, month, day, hour, minute, second = compact.groups()
    return f"{year}-{month}-{day}" + (f" {hour}:{minute}:{second or 0}" if hour else "")


def _letters(text: str) -> str:
    return " ".join(_WORDS.findall(text))


def _day(text: str) -> _Day | None:
    if match := _YEAR_FIRST.search(text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := _YEAR_LAST.search(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        # Dots always put the day first. Slashes and dashes differ from country to country.
        if match[2] == "." or first > 12 or first == second:
            return year, second, first
        return (year, first, second) if second > 12 else None
    months = [MONTHS[word] for word in _WORDS.findall(text) if word in MONTHS]
    numbers = _NUMBERS.findall(text)
    if not months or len(numbers) != 2:
        return None
    day, written_year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    year = int(written_year)
    if len(written_year) == 2:
        year += 2000 if year < 69 else 1900
    # The last name wins because a weekday comes first, and "mar" is also Tuesday in three languages.
    return year, months[-1], int(day)


def _time(clock: re.Match[str], before: str) -> _Time:
    hour = int(clock["hour"])
    afternoon = clock["half"] == "p" or before.rstrip().endswith(("下午", "午後", "오후"))
    if hour <= 12 and (afternoon or clock["half"]):
        hour = hour % 12 + (12 if afternoon else 0)
    return hour, int(clock["minute"] or 0), int(clock["second"] or 0)


@lru_cache(256)
def _offset(zone: str) -> int | None:
    """The zone's offset in minutes east of UTC. A numeric offset wins over a name, as in "GMT+0100 (CET)"."""
    if zone in ZONES:
        return ZONES[zone]
    if match := _OFFSET.search(zone):
        hours, minutes = int(match[2]), int(match[3] or 0)
        if hours > 14 or minutes > 59:
            return None
        return (hours * 60 + minutes) * (-1 if match[1] == "-" else 1)
    if zone.strip() in ("0000", "00:00"):
        return 0
    return next((ZONES[word] for word in _WORDS.findall(zone) if word in ZONES), None)


def _stamp(day: _Day, time: _Time, offset: int | None) -> tuple[str, bool] | None:
    # "0001-01-01" is how several languages print a date that was never set.
    if day[0] < 1000:
        return None
    hour, minute, second = time
    shift = -(offset or 0)
    if hour == 24:
        hour, shift = 0, shift + (24 * 60 if minute == second == 0 else 0)
    moment = datetime(*day, hour, minute, 59 if second == 60 else second)  # noqa: DTZ001 - twice as quick to print
    if shift:
        moment += timedelta(minutes=shift)
    return f"{moment.isoformat()}Z", offset is not None
