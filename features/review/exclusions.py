"""`--exclude`. A rule applies only where the feed states what it needs: an unknown value excludes nothing."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from watchline.events import times
from watchline.events.errors import UsageError, suggest
from watchline.features.ranking import Text, mentions
from watchline.features.review.sightings import MergedItem

REPEATS = "repeats"
_FORMS = ("source:ID", "topic:WORDS", "language:CODE", "format:NAME", "duration<10m", "duration>2h", REPEATS)
_FORMATS = {
    "audio": ("audio",),
    "podcast": ("audio",),
    "video": ("video", "short"),
    "short": ("short",),
    "shorts": ("short",),
}


class Exclusion(NamedTuple):
    rule: str
    why: Callable[[MergedItem], str | None]


def exclusion(written: str, source_ids: Collection[str]) -> Exclusion:
    rule = written.strip()
    parts = re.fullmatch(r"(\w+)\s*([:<>=]?)\s*(.*)", rule, re.DOTALL)
    name, sign, value = (parts[1].lower(), parts[2].replace("=", ":"), parts[3].lower()) if parts else ("", "", "")
    match name, sign, bool(value):
        case "repeats", "", False:
            return Exclusion(REPEATS, lambda item: None)  # It needs the other items, so the selection applies it.
        case "source", ":", True:
            if value not in source_ids:
                raise UsageError(f"--exclude {rule}: there is no such source here; {suggest(value, source_ids)}")
            return Exclusion(
                rule,
                lambda item: f"it is from {value}" if all(one.source.id == value for one in item.sightings) else None,
            )
        case "topic", ":", True:
            return Exclusion(rule, lambda item: _topic(value, item))
        case "language", ":", True:
            if not re.fullmatch("[a-z]{2,3}([-_][a-z0-9]+)*", value):
                raise UsageError(f"--exclude {rule}: give a language's code, such as de or pt-BR")
            return Exclusion(rule, lambda item: _language(value.replace("_", "-"), item))
        case "format", ":", True:
            if value not in _FORMATS:
                raise UsageError(f"--exclude {rule}: feeds state only these formats; {suggest(value, _FORMATS)}")
            return Exclusion(
                rule, lambda item: f"its format is {form}" if (form := item.details.format) in _FORMATS[value] else None
            )
        case "duration", "<" | ">", True:
            seconds = _seconds(rule, value)
            return Exclusion(rule, lambda item: _duration(sign, seconds, item))
    raise UsageError(f'--exclude "{rule}" is not a rule; write one of: {", ".join(_FORMS)}')


def _topic(topic: str, item: MergedItem) -> str | None:

    entry = item.first.entry
    return f'it mentions "{topic}"' if mentions(topic, Text(entry.title, entry.summary, entry.tags)) else None


def _language(code: str, item: MergedItem) -> str | None:
    stated = item.details.language
    return f"its language is {stated}" if f"{stated}-".startswith(f"{code}-") else None


def _duration(sign: str, bound: float, item: MergedItem) -> str | None:
    length = item.details.duration
    return f"it lasts {clock(length)}" if length and (length < bound if sign == "<" else length > bound) else None


def _seconds(rule: str, written: str) -> float:
    if re.fullmatch(r"[0-9]{1,6}(:[0-9]{2}){0,2}", written):
        return float(sum(int(part) * 60**place for place, part in enumerate(reversed(written.split(":")))))
    with suppress(ValueError):
        return sum(map(times.seconds_in, re.split(r"(?<=[a-z])\s*(?=[0-9])", written)))
    raise UsageError(f"--exclude {rule}: write a length such as 90s, 10m, 1h30m or 10:00")


def clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
