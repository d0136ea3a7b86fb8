"""`schedule`: fires at the times of a cron expression, or once."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import field_validator, model_validator

from watchline.events import times
from watchline.events.errors import suggest
from watchline.producers.source_type import Fields, Increment, Manifest, SourceQuery, SourceType

CATCH_UP = 20
"""After an outage, up to this many missed occurrences fire one by one. If there are more, only the latest fires."""
_COUNTED = 1000

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class ScheduleFields(Fields, frozen=True):
    cron: str = ""
    tz: str = ""
    next_fire_ts: str = ""
    reason: str = ""

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, written: str) -> str:
        if cron := _NICKNAMES.get(written.strip().lower(), written.strip()):
            try:
                if len(cron.split()) != 5:
                    raise CronSimError("not five fields")
                CronSim(cron, _moment(0))
            except CronSimError as error:
                fix = 'write minute, hour, day, month and weekday, such as "0 9 * * MON"'
                raise ValueError(f"{str(error).lower()}; {fix}") from None
        return cron

    @field_validator("tz")
    @classmethod
    def _is_a_zone(cls, written: str) -> str:
        if not (name := written.strip()):
            return ""
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name).key
        zones = {zone.lower(): zone for zone in sorted(available_timezones())}
        if name.lower() not in zones:
            near = suggest(name, zones)
            fix = near if near.endswith("?") else 'write one such as "Europe/Berlin" or "UTC"'
            raise ValueError(f'unknown time zone "{name}"; {fix}')
        return zones[name.lower()]

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if not (self.tz if self.cron else self.once() is not None):
            raise ValueError("a schedule watch needs cron and tz, or next_fire_ts; add it")
        self.once()
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.tz or "UTC")

    def once(self) -> int | None:
        if not self.next_fire_ts:
            return None
        with suppress(ValueError):
            return times.epoch_micros(self.next_fire_ts)
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(self.next_fire_ts.strip().upper())
            return times.micros(moment.replace(tzinfo=moment.tzinfo or self.zone).isoformat())
        raise ValueError('next_fire_ts: write epoch seconds, or a time such as "2026-08-05T09:00:00Z"')


async def check(query: SourceQuery[ScheduleFields]) -> Increment:
    fields = query.fields
    watermark = max(query.since, query.request.watermark or 0)
    due, gap, note = occurrences(fields, watermark, query.now), "", ""
    if len(due) > CATCH_UP:
        missed = f"{_COUNTED:,} or more" if len(due) > _COUNTED else str(len(due) - 1)
        due, gap = due[-1:], f"{missed} occurrences passed while it was not checked; only the one after them fired"
    if query.since < watermark:
        asked = occurrences(fields, query.since, watermark)
        due[:0] = asked[-CATCH_UP:]
        note = f"--since gave only the latest {CATCH_UP} past occurrences" if len(asked) > CATCH_UP else ""
    source = query.source
    name = fields.reason if fields.reason and source.title == source.id else source.title
    entries = [
        query.entry(
            times.whole_seconds(times.from_micros(at)),
            f"{name} ({_moment(at).astimezone(fields.zone):%Y-%m-%d %H:%M %Z})",
            at,
            summary=fields.reason,
        )
        for at in due
    ]
    return Increment(entries, gap=gap, note=note)


def occurrences(fields: ScheduleFields, after: int, until: int) -> list[int]:
    """The times at which it fires, oldest first. Only the latest are returned if there are over `_COUNTED`."""
    once, zone = fields.once(), fields.zone
    found = {once} if once is not None and after < once <= until else set()
    if fields.cron:
        # CronSim is given local times with no zone. With a zone, its results around a daylight saving change
        # depend on where it starts, which here is whenever the last check happened to be.
        is_fixed = not any(field.startswith("*") for field in fields.cron.split()[:2])
        earliest, latest = min(_local_times(after, zone)), max(_local_times(until, zone))
        for local_time in CronSim(fields.cron, latest + timedelta(seconds=1), reverse=True):
            if local_time < earliest or len(found) > _COUNTED:
                break
            found.update(at for at in _instants(local_time, zone, is_fixed) if after < at <= until)
    return sorted(found)


def _local_times(at: int, zone: ZoneInfo) -> list[datetime]:
    """What a clock would show at that moment, under each offset that the zone has within a day of it."""
    moment = _moment(at)
    offsets = ((moment + timedelta(days=days)).astimezone(zone).utcoffset() for days in (-1, 0, 1))
    return [moment.replace(tzinfo=None) + (offset or timedelta()) for offset in offsets]


def _instants(local_time: datetime, zone: ZoneInfo, is_fixed: bool) -> list[int]:
    """When the clock shows a local time. As in Debian's cron, a fixed time fires once even if the clocks change."""
    while True:
        first, second = (times.micros(local_time.replace(tzinfo=zone, fold=fold).isoformat()) for fold in (0, 1))
        if first <= second:
            return [first] if is_fixed else [first, second]
        if not is_fixed:
            return []
        local_time += timedelta(minutes=1)  # The clocks skipped it.


def _moment(at: int) -> datetime:
    return times.parse(times.from_micros(at))


TYPE = SourceType(
    about="the times of a cron expression, or one time",
    manifest=Manifest(
        required=[["cron", "tz"], ["next_fire_ts"]],
        identity=["id", "cron", "next_fire_ts"],
        checker_example={"cron": "0 9 * * MON", "tz": "Europe/Berlin"},
    ),
    fields=ScheduleFields,
    check=check,
)
