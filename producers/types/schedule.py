"""`schedule`: fires at the times of a cron expression, or once."""

from contextlib import suppress
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from watchline.events import times
from watchline.producers.source_type import Fields, Increment, Manifest, SourceQuery, SourceType
from watchline.system.cron import Cron, Zone, fire_times, moment, zone_named

CATCH_UP = 20
"""After an outage, up to this many missed occurrences fire one by one. If there are more, only the latest fires."""
_COUNTED = 1000


class ScheduleFields(Fields, frozen=True):
    cron: Cron = ""
    tz: Zone = ""
    next_fire_ts: str = ""
    reason: str = ""

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if not (self.tz if self.cron else self.once() is not None):
            raise ValueError("a schedule watch needs cron and tz, or next_fire_ts; add it")
        self.once()
        return self

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.tz)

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
            f"{name} ({moment(at).astimezone(fields.zone):%Y-%m-%d %H:%M %Z})",
            at,
            summary=fields.reason,
        )
        for at in due
    ]
    return Increment(entries, gap=gap, note=note)


def occurrences(fields: ScheduleFields, after: int, until: int) -> list[int]:
    """The times at which the schedule fires, oldest first. Only the latest are given if there are over `_COUNTED`."""
    once = fields.once()
    found = {once} if once is not None and after < once <= until else set()
    return sorted(found | fire_times(fields.cron, fields.zone, after, until, _COUNTED) if fields.cron else found)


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
