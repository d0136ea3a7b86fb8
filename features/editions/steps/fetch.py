"""Step 2: each tiered source, by the first rung of its ladder that has items."""

from functools import partial

from watchline.events import times
from watchline.events.errors import SourceError, UsageError
from watchline.features.editions import ladders
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Reading, Story, Work
from watchline.features.editions.questions import EditorQuestion, choice
from watchline.features.editions.settings import Ladder


def step(context: EditionContext) -> Work:
    wanted = [one for one in context.sources.ladders if one.tier == 1 or not context.edition.prep]
    if not context.sources.ladders and not context.work.inbox and not context.edition.prep:
        raise UsageError(
            "no source has a tier and the inbox is empty; add `tier: 1` (or 2, 3) to lines of the whitelist, "
            f"or leave a note in {context.root / context.settings.inbox}"
        )
    week = ladders.Week(context.edition.start.since, context.edition.start.until)
    found = {one.id: _from_files(context, one, week) for one in wanted}
    by_feed = [one for one in wanted if one.feed and found[one.id][0].rung == "none"]
    failures = context.sources.check(list(dict.fromkeys(one.feed for one in by_feed)))
    for ladder in by_feed:
        # What the log has of a source that has just failed is still this week's news.
        stories, lacks = context.journal.store.read(partial(ladders.from_log, ladder, week))
        tried, failure = found[ladder.id][0], failures.get(ladder.feed)
        note = "; ".join(filter(None, [tried.note, failure, *lacks]))
        found[ladder.id] = tried.model_copy(update={"rung": "none" if failure else "feed", "note": note}), stories
    readings = {name: one.model_copy(update={"items": len(stories)}) for name, (one, stories) in found.items()}
    if context.edition.prep:
        _put_failures_to_editor(context, readings)
    context.note(
        "from-sources", {"stories": [story.model_dump() for _, stories in found.values() for story in stories]}
    )
    return Work(readings=readings, cutoff=times.whole_seconds(times.stamp(times.now())))


def _from_files(context: EditionContext, ladder: Ladder, week: ladders.Week) -> tuple[Reading, list[Story]]:
    folder = context.root / context.settings.cache / ladder.id
    notes: list[str] = []
    after = context.edition.prep[1].cutoff or "" if context.edition.prep else ""
    reading = partial(Reading, title=ladder.title or ladder.id, tier=ladder.tier)
    try:
        return reading(rung="cache"), ladders.from_cache(ladder, folder, week, after)
    except SourceError as error:
        notes += filter(None, [str(error)])
    if ladder.command and context.offline:
        notes.append("its command is not run offline")
    elif ladder.command:
        try:
            ladders.run_command(ladder, context.root, folder, context.settings.command_seconds)
            return reading(rung="command", note="; ".join(notes)), ladders.from_cache(ladder, folder, week, after)
        except SourceError as error:
            notes.append(str(error) or f"its command wrote no YYYY-MM-DD.json in {context.settings.cache}/{ladder.id}")
    nothing = "" if ladder.feed else "it has no cache file, command or feed"
    return reading(rung="none", note="; ".join(dict.fromkeys(notes)) or nothing), []


def _put_failures_to_editor(context: EditionContext, readings: dict[str, Reading]) -> None:
    if not (failed := {name: one for name, one in readings.items() if one.rung == "none"}):
        return
    lines = ["Tier 1 could not be refreshed, so a late story may be missing:"]
    lines += [f"  {one.title}: {one.note}" for one in failed.values()]
    choices = [choice("continue", "Go on without it, and leave the map as it is"), choice("retry", "Try again")]
    if context.ask(EditorQuestion("tier-1", lines, choices, about=" ".join(failed))).choice == "retry":
        context.again("the editor asked for another try at tier 1", "tier-1")
