"""An edition's dates, all in the persona's time zone. Pure."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

from watchline.events import times

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def weekday_named(written: str) -> int:
    word = written.strip(" .").lower().removesuffix("s")
    for number, name in enumerate(WEEKDAYS):
        if len(word) >= 3 and name.lower().startswith(word):
            return number
    raise ValueError(f'"{written}" is not a day of the week; write one such as Monday')


def zone_named(written: str) -> ZoneInfo:
    name = written.strip().replace(" ", "_").lower()
    if known := next((zone for zone in available_timezones() if zone.lower() == name), None):
        return ZoneInfo(known)
    raise ValueError(f'"{written}" is not a time zone; write an IANA name such as Australia/Sydney or UTC')


@dataclass(frozen=True)
class Calendar:
    weekday: int
    zone: ZoneInfo
    week_ends: int | None = None
    """The week's last weekday, with Monday as 0. If None, it is the day before the usual day of publication."""

    def today(self, now: datetime) -> date:
        return now.astimezone(self.zone).date()

    def next_publication(self, now: datetime) -> date:
        today = self.today(now)
        return today + timedelta(days=(self.weekday - today.weekday()) % 7)

    def week_ending(self, publication: date) -> date:
        """The week's last day, on or before the day of publication."""
        last = self.weekday - 1 if self.week_ends is None else self.week_ends
        return publication - timedelta(days=(publication.weekday() - last) % 7)

    def span(self, publication: date) -> tuple[str, str]:
        """The timestamps of the start of the editorial week and of the end of the day of publication."""
        first, after = self.week_ending(publication) - timedelta(days=6), publication + timedelta(days=1)
        return self._midnight(first), self._midnight(after)

    def _midnight(self, day: date) -> str:
        return times.whole_seconds(times.stamp(datetime.combine(day, time(), self.zone)))
