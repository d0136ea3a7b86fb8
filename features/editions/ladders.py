"""The rungs of a tiered source: a cache file, a command that writes one, and the log."""

import os
import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import orjson

from watchline import schemas
from watchline.events import times
from watchline.events.errors import FileError, SourceError
from watchline.events.payloads import CoverageGap
from watchline.features.editions.events import Story
from watchline.features.editions.parts import split
from watchline.features.editions.settings import Ladder
from watchline.producers.parsing.dates import parse_date
from watchline.projections.read_model import ReadModel
from watchline.system.processes import run_program
from watchline.system.typed_files import read_text
from watchline.text.escaping import markdown_link, without_escapes
from watchline.text.links import is_web
from watchline.text.markup import plain
from watchline.text.masking import without_password
from watchline.text.plurals import counted

_FRESH = timedelta(hours=48)
_SUMMARY_CHARS = 1500
_UNDATED_BASELINE = 10
"""Their age is unknown, so only the top of the list is taken for this week's."""


@dataclass(frozen=True)
class Week:
    since: str
    until: str


def from_cache(ladder: Ladder, folder: Path, week: Week, after: str) -> list[Story]:
    """Raises `SourceError` unless the newest file is fresh, sound and has items."""
    path = max((one for one in folder.glob("*") if re.fullmatch(r"(?i)\d{4}-\d\d-\d\d\.json", one.name)), default=None)
    if not path:
        raise SourceError("")
    try:
        document = orjson.loads(read_text(path))
        if problem := schemas.first_problem("source-cache", document):
            raise ValueError(problem)
        fetched = times.parse(document["fetched_at"])
    except (ValueError, FileError) as error:
        raise SourceError(f"cache {path.name} cannot be used ({error})") from None
    if abs(times.now() - fetched) > _FRESH:
        raise SourceError(f"cache {path.name} is not from the last 48 hours")
    if after and fetched <= times.parse(after):
        raise SourceError(f"cache {path.name} is no newer than the prep")
    if not document["items"]:
        raise SourceError(f"cache {path.name} has no items")
    stories = []
    for item in document["items"]:
        date = dated[0] if (dated := parse_date(item.get("date", ""))) else None
        if not date or week.since <= date < week.until:
            stories.append(_story(ladder, item["title"], item["url"], item.get("summary", ""), date))
    return stories


def run_command(ladder: Ladder, root: Path, cache: Path, seconds: float) -> None:
    environment = {**os.environ, "WATCHLINE_CACHE_FOLDER": str(cache.absolute())}
    try:
        fault = run_program(ladder.command, root, environment, seconds)
    except TimeoutError as error:
        fault = f"{error}; raise edition.command-seconds"
    if fault:
        raise SourceError(fault)


def from_log(ladder: Ladder, week: Week, state: ReadModel) -> tuple[list[Story], list[str]]:
    """The week's stories, and what they may lack."""
    if not (source := state.sources.get(ladder.feed)):
        return [], []
    items = [event.payload for event in state.items.dated(source, week.since, week.until)]
    items.sort(key=lambda item: item.published or "", reverse=True)
    undated = [
        (state.versions.surfaced(source, one.payload.item_id)[0], one.payload)
        for one in state.items.undated(source, 500)
    ]
    recent = [(first.payload.change, item) for first, item in undated if week.since <= first.timestamp < week.until]
    items += [item for change, item in recent if change != "baseline"]
    baseline = [item for change, item in recent if change == "baseline"]
    items += baseline[:_UNDATED_BASELINE]
    events = (event.payload for event in state.sources.events(source, 500))
    notes = ["it may have missed items this week"] * any(
        isinstance(one, CoverageGap) and one.end >= week.since for one in events
    )
    if (old := len(baseline) - _UNDATED_BASELINE) > 0:
        notes.append(f"{counted(old, 'undated item')} of its baseline {'is' if old == 1 else 'are'} left out")
    if unlinked := sum(not is_web(item.link) for item in items):
        notes.append(f"{unlinked} with no web link to cite {'is' if unlinked == 1 else 'are'} left out")
    return [_story(ladder, one.title, one.link, one.summary, one.published) for one in items if is_web(one.link)], notes


def _story(ladder: Ladder, title: str, link: str, summary: str, published: str | None) -> Story:
    return Story(
        title=plain(without_escapes(title))[:300],
        link=without_password(markdown_link(link) or link),
        source=ladder.title or ladder.id,
        source_id=ladder.id,
        tier=ladder.tier,
        summary=split(plain(without_escapes(summary)), _SUMMARY_CHARS)[0].rstrip(),  # Never inside a figure.
        published=published,
    )
