"""Step 5: whether the map may change."""

from watchline.events.editions import MapUpdate, Work
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.questions import Query, choice

SKIPPED = "MAP_UPDATE_SKIPPED: tier-1 source(s) failed, running against previous map."
DUE = "due"


def step(desk: EditionContext) -> Work:
    if desk.edition.prep:
        return _late_stories(desk)
    if failed := desk.edition.failed_tier_1:
        return Work(map=MapUpdate(status=f"skipped: tier-1 source(s) failed ({', '.join(failed)})"), notes=(SKIPPED,))
    if earlier := desk.journal.map_updates.get(desk.edition.start.week_ending):
        return Work(map=MapUpdate(status="skipped: updated already this week", movements=earlier.movements))
    return Work(map=MapUpdate(status=DUE))


def _late_stories(desk: EditionContext) -> Work:
    moving = [story for key, story in desk.edition.shortlist.items() if desk.work.scores[key].moves]
    if desk.edition.failed_tier_1:
        return Work(branch="also-worth-noting" if moving else "none", notes=(SKIPPED,))
    if not moving:
        return Work()
    choices = [
        choice("also-worth-noting", "Mention it, and leave the map as it is"),
        choice("restructure", "Update the map again, and review it again"),
    ]
    lines = ["A late story would move the map:", *(f"  {story.title} ({story.link})" for story in moving)]
    if desk.ask(Query("late", lines, choices, " ".join(story.link for story in moving))).choice != "restructure":
        return Work(branch="also-worth-noting")
    return Work(
        branch="restructure", map=MapUpdate(status=DUE, movements=desk.work.map.movements if desk.work.map else ())
    )
