"""Step 5: whether the map may change."""

from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import MapUpdate, Work
from watchline.features.editions.questions import EditorQuestion, choice

SKIPPED = "MAP_UPDATE_SKIPPED: tier-1 source(s) failed, running against previous map."
DUE = "due"


def step(context: EditionContext) -> Work:
    if context.edition.prep:
        return _late_stories(context)
    if failed := context.edition.failed_tier_1:
        return Work(map=MapUpdate(status=f"skipped: tier-1 source(s) failed ({', '.join(failed)})"), notes=(SKIPPED,))
    if earlier := context.journal.map_updates.get(context.edition.start.week_ending):
        return Work(map=MapUpdate(status="skipped: updated already this week", movements=earlier.movements))
    return Work(map=MapUpdate(status=DUE))


def _late_stories(context: EditionContext) -> Work:
    moving = [story for key, story in context.edition.shortlist.items() if context.work.scores[key].moves]
    if context.edition.failed_tier_1:
        return Work(branch="also-worth-noting" if moving else "none", notes=(SKIPPED,))
    if not moving:
        return Work()
    choices = [
        choice("also-worth-noting", "Mention it, and leave the map as it is"),
        choice("restructure", "Update the map again, and review it again"),
    ]
    lines = ["A late story would move the map:", *(f"  {story.title} ({story.link})" for story in moving)]
    if (
        context.ask(EditorQuestion("late", lines, choices, " ".join(story.link for story in moving))).choice
        != "restructure"
    ):
        return Work(branch="also-worth-noting")
    return Work(
        branch="restructure",
        map=MapUpdate(status=DUE, movements=context.work.map.movements if context.work.map else ()),
    )
