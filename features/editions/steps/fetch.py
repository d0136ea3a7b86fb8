"""Step 2: gets each tiered source's stories from its cache file, or else its command, or else its feed."""

import os
import re
from datetime import timedelta
from functools import partial
from pathlib import Path

import orjson

from watchline import schemas
from watchline.events import times
from watchline.events.errors import FileError, SourceError, UsageError
from watchline.features.editions import content
from watchline.features.editions.context import EditionContext
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import EditionStarted, Reading, Story, Work
from watchline.features.editions.questions import EditorQuestion, choice
from watchline.features.editions.settings import TieredSource
from watchline.producers.parsing.dates import parse_date
from watchline.projections.read_model import ReadModel
from watchline.system.processes import run_program
from watchline.system.typed_files import read_text
from watchline.text.links import is_web
from watchline.text.plurals import counted

_FRESH = timedelta(hours=48)
_UNDATED_BASELINE = 10
"""How many undated items of a source's first check count as this week's. Their age is unknown."""


def step(context: EditionContext) -> Work:
    wanted = [one for one in context.sources if one.tier == 1 or not context.edition.prep]
    if not context.sources and not context.work.inbox and not context.edition.prep:
        context.reopen("a note may be left in the inbox", steps=["1"])
        raise UsageError(
            "no source has a tier and there are no notes; add `tier: 1` (or 2, 3) to lines of the whitelist, "
            f"leave a note in {context.inbox}, or use --starred or --view"
        )
    found = {one.id: _from_files(context, one) for one in wanted}
    by_feed = [one for one in wanted if one.feed and found[one.id][0].rung == "none"]
    failures = context.check_feeds(list(dict.fromkeys(one.feed for one in by_feed)))
    for tiered in by_feed:
        # Even if the check failed, the items that the log already has are this week's news.
        stories, lacks = context.journal.store.read(partial(_from_log, tiered, context.edition.start))
        tried, failure = found[tiered.id][0], failures.get(tiered.feed)
        note = "; ".join(filter(None, [tried.note, failure, *lacks]))
        found[tiered.id] = tried.model_copy(update={"rung": "none" if failure else "feed", "note": note}), stories
    readings = {name: one.model_copy(update={"items": len(stories)}) for name, (one, stories) in found.items()}
    if context.edition.prep:
        _put_failures_to_editor(context, readings)
    collected = [story.model_dump() for _, stories in found.values() for story in stories]
    context.note("from-sources", {"stories": collected})
    return Work(readings=readings, cutoff=times.whole_seconds(times.stamp(times.now())))


def _from_files(context: EditionContext, tiered: TieredSource) -> tuple[Reading, list[Story]]:
    folder = context.root / context.settings.cache / tiered.id
    notes: list[str] = []
    reading = partial(Reading, title=tiered.title or tiered.id, tier=tiered.tier)
    try:
        return reading(rung="cache"), _from_cache(tiered, folder, context.edition)
    except SourceError as error:
        notes += filter(None, [str(error)])
    if tiered.command and context.offline:
        notes.append("its command is not run offline")
    elif tiered.command:
        try:
            _run_command(context, tiered, folder)
            return reading(rung="command", note="; ".join(notes)), _from_cache(tiered, folder, context.edition)
        except SourceError as error:
            notes.append(str(error) or f"its command wrote no YYYY-MM-DD.json in {context.settings.cache}/{tiered.id}")
    nothing = "" if tiered.feed else "it has no cache file, command or feed"
    return reading(rung="none", note="; ".join(dict.fromkeys(notes)) or nothing), []


def _put_failures_to_editor(context: EditionContext, readings: dict[str, Reading]) -> None:
    if not (failed := {name: one for name, one in readings.items() if one.rung == "none"}):
        return
    lines = ["Tier 1 could not be refreshed, so a late story may be missing:"]
    lines += [f"  {one.title}: {one.note}" for one in failed.values()]
    go_on = "Go on without it" + (", and leave the map as it is" if context.edition.has_map else "")
    choices = [choice("continue", go_on), choice("retry", "Try again")]
    if context.ask(EditorQuestion("tier-1", lines, choices, about=" ".join(failed))).choice == "retry":
        context.restart("the editor asked for another try at tier 1", "tier-1")


def _from_cache(tiered: TieredSource, folder: Path, edition: Edition) -> list[Story]:
    """This week's stories in the newest cache file. Raises `SourceError` unless it is fresh, valid and has items."""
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
    if edition.prep and edition.prep.work.cutoff and fetched <= times.parse(edition.prep.work.cutoff):
        raise SourceError(f"cache {path.name} is no newer than the prep")
    if not document["items"]:
        raise SourceError(f"cache {path.name} has no items")
    stories = []
    for item in document["items"]:
        date = dated[0] if (dated := parse_date(item.get("date", ""))) else None
        if not date or edition.start.since <= date < edition.start.until:
            stories.append(_story(tiered, item["title"], item["url"], item.get("summary", ""), date))
    return stories


def _run_command(context: EditionContext, tiered: TieredSource, cache: Path) -> None:
    environment = {**os.environ, "WATCHLINE_CACHE_FOLDER": str(cache.absolute())}
    try:
        fault = run_program(tiered.command, context.root, environment, context.settings.command_seconds)
    except TimeoutError as error:
        fault = f"{error}; raise edition.command-seconds"
    if fault:
        raise SourceError(fault)


def _from_log(tiered: TieredSource, week: EditionStarted, state: ReadModel) -> tuple[list[Story], list[str]]:
    """The week's stories, and notes on any that may be missing."""
    if not (source := state.sources.get(tiered.feed)):
        return [], []
    events = state.items.dated(source, week.since, week.until)
    events.sort(key=lambda event: event.payload.published or "", reverse=True)
    undated = [
        (state.versions.surfaced(source, one.payload.item_id)[0], one) for one in state.items.undated(source, 500)
    ]
    recent = [(first.payload.change, item) for first, item in undated if week.since <= first.timestamp < week.until]
    events += [item for change, item in recent if change != "baseline"]
    baseline = [item for change, item in recent if change == "baseline"]
    events += baseline[:_UNDATED_BASELINE]
    numbers = (state.items.stable_id(event.position) for event in events)
    items = {number: item for number in numbers if (item := content.latest(state, number))}
    has_gap = any(hole.state == "gap" for hole in state.holes.since(tiered.feed, week.since))
    notes = ["it may have missed items this week"] if has_gap else []
    if (old := len(baseline) - _UNDATED_BASELINE) > 0:
        notes.append(f"{counted(old, 'undated item')} of its baseline {'is' if old == 1 else 'are'} left out")
    if unlinked := sum(not is_web(item.link) for item in items.values()):
        notes.append(f"{unlinked} with no web link to cite {'is' if unlinked == 1 else 'are'} left out")
    return [
        _story(tiered, one.title, one.link, content.opening(one), one.published, number)
        for number, one in items.items()
        if is_web(one.link)
    ], notes


def _story(
    tiered: TieredSource, title: str, link: str, summary: str, published: str | None, item: int | None = None
) -> Story:
    origin = {"source": tiered.title or tiered.id, "source_id": tiered.id, "tier": tiered.tier, "item": item}
    return Story.model_validate(content.story_fields(title, link, summary) | origin | {"published": published})
