"""The rules of `--exclude`. A rule applies only if the feed states the fact that it tests."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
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
    """Gives the reason that the rule excludes an item, or None."""


def exclusion(written: str, source_ids: Collection[str]) -> Exclusion:
    rule = written.strip()
    parts = re.fullmatch(r"(\w+)\s*([:<>=]?)\s*(.*)", rule, re.DOTALL)
    name, sign, value = (parts[1].lower(), parts[2].replace("=", ":"), parts[3].lower()) if parts else ("", "", "")
    match name, sign, bool(value):
        case "repeats", "", False:
            return Exclusion(REPEATS, lambda item: None)  # `select` applies it: it needs the other items.
        case "source", ":", True:
            if value not in source_ids:
                raise UsageError(f"--exclude {rule}: there is no such source here; {suggest(value, source_ids)}")
            return Exclusion(rule, partial(_source, value))
        case "topic", ":", True:
            return Exclusion(rule, partial(_topic, value))
        case "language", ":", True:
            if not re.fullmatch("[a-z]{2,3}([-_][a-z0-9]+)*", value):
                raise UsageError(f"--exclude {rule}: give a language's code, such as de or pt-BR")
            return Exclusion(rule, partial(_language, value.replace("_", "-")))
        case "format", ":", True:
            if value not in _FORMATS:
                raise UsageError(f"--exclude {rule}: feeds state only these formats; {suggest(value, _FORMATS)}")
            return Exclusion(rule, partial(_format, value))
        case "duration", "<" | ">", True:
            return Exclusion(rule, partial(_duration, sign, _seconds(rule, value)))
    raise UsageError(f'--exclude "{rule}" is not a rule; write one of: {", ".join(_FORMS)}')


def _source(source_id: str, item: MergedItem) -> str | None:
    return f"it is from {source_id}" if all(one.source.id == source_id for one in item.sightings) else None


def _format(name: str, item: MergedItem) -> str | None:
    return f"its format is {item.details.format}" if item.details.format in _FORMATS[name] else None


def _topic(topic: str, item: MergedItem) -> str | None:
    entry = item.first.entry
    return f'it mentions "{topic}"' if mentions(topic, Text(entry.title, entry.summary, entry.tags)) else None


def _language(code: str, item: MergedItem) -> str | None:
    stated = item.details.language
    return f"its language is {stated}" if f"{stated}-".startswith(f"{code}-") else None


def _duration(sign: str, bound: float, item: MergedItem) -> str | None:
    length = item.details.duration
    return (
        f"it lasts {duration_text(length)}" if length and (length < bound if sign == "<" else length > bound) else None
    )


def _seconds(rule: str, written: str) -> float:
    if re.fullmatch(r"[0-9]{1,6}(:[0-9]{2}){0,2}", written):
        return float(sum(int(part) * 60**place for place, part in enumerate(reversed(written.split(":")))))
    with suppress(ValueError):
        return sum(map(times.seconds_in, re.split(r"(?<=[a-z])\s*(?=[0-9])", written)))
    raise UsageError(f"--exclude {rule}: write a length such as 90s, 10m, 1h30m or 10:00")


def duration_text(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
