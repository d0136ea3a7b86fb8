"""Step 17, and `edition status`: where an edition stands."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from watchline.features.editions import folder, reviews
from watchline.features.editions.edition import REJECTED, Edition
from watchline.features.editions.events import INBOX
from watchline.features.editions.layout import item_headlines
from watchline.features.editions.pipeline import next_step
from watchline.features.editions.publication import cut_remarks
from watchline.features.editions.steps.picks import PICKED


def summary(edition: Edition, place: Path) -> dict[str, Any]:
    """Summarise the edition. An edit in `place`, its dated folder, voids the verdicts even before the next run."""
    pending = [one.model_dump(mode="json", exclude={"about", "persona", "date"}) for one in edition.pending.values()]
    head = {"persona": edition.persona, "date": edition.date or None, "pending": pending}
    if not edition.started:
        return head | {"state": "waiting"}
    edition = replace(edition, work=edition.work.model_copy(update=folder.edits(edition, place)))
    work, step, verdicts = edition.work, next_step(edition), reviews.verdicts(edition)
    rejected = [name for name, one in verdicts.items() if one.verdict == REJECTED]
    tiers = Counter("inbox" if story.tier == INBOX else f"tier {story.tier}" for story in work.stories.values())
    state = "published" if edition.published else "waiting" if pending else "unfinished" if step else "saved"
    return head | {
        "state": state,
        "phase": edition.phase,
        "number": edition.number,
        "week_ending": edition.start.week_ending,
        "next_step": {"id": step.id, "title": step.title} if step and not edition.published else None,
        "rejected": rejected,
        "picks": edition.start.picks and edition.start.picks.model_dump(),
        "candidates": {} if edition.is_roundup else dict(sorted(tiers.items())),
        "kept": len(work.items) if edition.is_roundup else sum(map(edition.is_kept, work.stories)),
        "items": len(item_headlines(work.body) or work.items),
        "sources": {name: one.model_dump() for name, one in work.readings.items()},
        "source_failures": edition.failed_sources,
        "map": work.map and work.map.model_dump(mode="json"),
        "late_story_branch": work.branch if edition.prep and "5" in edition.done else None,
        "corroboration": [
            {"title": work.stories[key].title, **one.model_dump(mode="json")} for key, one in work.backing.items()
        ],
        "verdicts": {name: one.model_dump(mode="json", exclude={"table"}) for name, one in verdicts.items()},
        "notes": [*work.notes, *_remarks(edition), *([] if step else cut_remarks(edition))],
        "files": [str(path) for path in sorted(place.glob("[!.]*"))],
    }


def _remarks(edition: Edition) -> list[str]:
    work = edition.work
    remarks = [one for key in (PICKED, "late") for one in edition.noted.get(key, {}).get("remarks", ())]
    if work.items and work.takes and not any(take.outcome == "adjust" for take in work.takes.values()):
        remarks.append("No take was adjusted: each stands as it was proposed.")
    if work.cover and work.cover.failure:
        remarks.append(f"There is no cover, so the edition is text only: {work.cover.failure}")
    for key, take in work.takes.items():
        if take.outcome == "help":
            remarks.append(f"Held back for help: {work.stories[key].title}: {take.words['ask']}")
    return remarks
