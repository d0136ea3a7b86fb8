"""Cron expressions and time zones: reading them, and the times at which they fire. Times are epoch microseconds."""

from contextlib import suppress
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from watchline.events import times

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def _checked_cron(written: str) -> str:
    if cron := _NICKNAMES.get(written.strip().lower(), written.strip()):
        try:
            if len(cron.split()) != 5:
                raise CronSimError("not five fields")
            CronSim(cron, moment(0))
        except CronSimError as error:
            fix = 'write minute, hour, day, month and weekday, such as "0 9 * * MON"'
            raise ValueError(f"{str(error).lower()}; {fix}") from None
    return cron


def _checked_zone(written: str) -> str:
    if not (name := written.strip()):
        return ""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    zones = {zone.lower(): zone for zone in sorted(available_timezones())}
    if name.lower() not in zones:
        near = get_close_matches(name.lower(), zones, n=1)
        fix = f'did you mean "{zones[near[0]]}"?' if near else 'write one such as "Europe/Berlin" or "UTC"'
        raise ValueError(f'unknown time zone "{name}"; {fix}')
    return zones[name.lower()]


Cron = Annotated[str, AfterValidator(_checked_cron)]
Zone = Annotated[str, AfterValidator(_checked_zone)]
"""Empty for UTC."""


def zone_named(name: str) -> ZoneInfo:
    return ZoneInfo(name or "UTC")


def fire_times(cron: str, zone: ZoneInfo, after: int, until: int, most: int) -> set[int]:
    """The times in (after, until] at which `cron` fires. It searches back from `until`, and stops past `most` times."""
    found: set[int] = set()
    # CronSim is given local times with no zone. With a zone, its results around a daylight saving change
    # depend on where it starts, which here is whenever the caller last looked.
    is_fixed = not any(field.startswith("*") for field in cron.split()[:2])
    earliest, latest = min(_local_times(after, zone)), max(_local_times(until, zone))
    for local_time in CronSim(cron, latest + timedelta(seconds=1), reverse=True):
        if local_time < earliest or len(found) > most:
            break
        found.update(at for at in _instants(local_time, zone, is_fixed) if after < at <= until)
    return found


def _local_times(at: int, zone: ZoneInfo) -> list[datetime]:
    """What a clock would show at that moment, under each offset that the zone has within a day of it."""
    utc = moment(at)
    offsets = ((utc + timedelta(days=days)).astimezone(zone).utcoffset() for days in (-1, 0, 1))
    return [utc.replace(tzinfo=None) + (offset or timedelta()) for offset in offsets]


def _instants(local_time: datetime, zone: ZoneInfo, is_fixed: bool) -> list[int]:
    """The moments at which the zone's clocks show `local_time`.

    As in Debian's cron, a fixed time fires once even if the clocks change.
    """
    while True:
        first, second = (times.micros(local_time.replace(tzinfo=zone, fold=fold).isoformat()) for fold in (0, 1))
        if first <= second:
            return [first] if is_fixed else [first, second]
        if not is_fixed:
            return []
        local_time += timedelta(minutes=1)  # The clocks skipped this minute.


def moment(at: int) -> datetime:
    return times.parse(times.from_micros(at))
