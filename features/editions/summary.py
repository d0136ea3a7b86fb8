"""Step 17, and `edition status`: where an edition stands."""

import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from watchline.features.editions import folder, reviews
from watchline.features.editions.edition import REJECTED, Edition
from watchline.features.editions.events import INBOX, EditionAsked
from watchline.features.editions.layout import item_headlines
from watchline.features.editions.pipeline import next_step
from watchline.features.editions.steps.items import AIM


def summary(edition: Edition, place: Path) -> dict[str, Any]:
    """`place` is its dated folder. An edit there voids verdicts at once, before any run has taken it up."""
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
        "candidates": dict(sorted(tiers.items())),
        "kept": sum(map(edition.is_kept, work.stories)),
        "items": len(item_headlines(work.body) or work.items),
        "sources": {name: one.model_dump() for name, one in work.readings.items()},
        "source_failures": edition.failed_sources,
        "map": work.map and work.map.model_dump(mode="json"),
        "late_story_branch": work.branch if edition.prep and "5" in edition.done else None,
        "corroboration": [
            {"title": work.stories[key].title, **one.model_dump(mode="json")} for key, one in work.backing.items()
        ],
        "verdicts": {name: one.model_dump(mode="json", exclude={"table"}) for name, one in verdicts.items()},
        "notes": [*work.notes, *_remarks(edition)],
        "files": [str(path) for path in sorted(place.glob("[!.]*"))],
    }


def lines_of(found: dict[str, Any]) -> list[str]:
    if not found["date"]:
        return [f"The next {found['persona']} edition has not begun."]
    lines = []
    for name in found["rejected"]:
        verdict = found["verdicts"][name]
        lines += [f"REJECTED by {reviews.heading_of(name)}. {_ratings(verdict)}{verdict['note']}".rstrip()]
        lines += [*(f"  - {finding}" for finding in verdict["findings"]), ""]
    at = f" at step {step['id']} ({step['title']})" if (step := found["next_step"]) else ""
    lines.append(
        f"Issue {found['number']:02} of {found['date']}, {found['persona']}, {found['phase']}: {found['state']}{at}"
    )
    tiers = ", ".join(f"{name}: {count}" for name, count in found["candidates"].items()) or "none"
    lines += [f"Candidates: {tiers}. Kept: {found['kept']}. Items: {found['items']}."] * bool(
        found["sources"] or found["candidates"]
    )
    for name, one in found["sources"].items():
        if one["rung"] == "none" or one["note"]:
            outcome = "FAILED" if one["rung"] == "none" else f"read from its {one['rung']}"
            lines.append(f"Source {name} (tier {one['tier']}) {outcome}: {one['note']}")
    if found["map"]:
        lines += [f"Map: {found['map']['status']}", *(f"  {one['words']}" for one in found["map"]["movements"])]
    lines += [f"Late stories: {found['late_story_branch']}"] * bool(found["late_story_branch"])
    for one in found["corroboration"]:
        outcome = f"the search failed: {one['failure']}" if one["failure"] else f"primary outlets: {one['count']}"
        lines.append(f"{one['tag']}: {one['title']} ({outcome})")
    if any(one["by"] or one["note"] for one in found["verdicts"].values()):
        lines += ["", *_verdict_lines(found["verdicts"])]
    for listed in filter(None, (found["notes"], found["files"])):
        lines += ["", *listed]
    return lines


def question_lines(asked: EditionAsked, command: str) -> list[str]:
    lines = [f"[{asked.question}] {asked.lines[0]}", *(f"    {line}" for line in asked.lines[1:])]
    for one in asked.choices:
        blanks = (
            f'{blank.name}="…"' if blank.required and not blank.default else f'[{blank.name}="…"]'
            for blank in one.blanks
        )
        lines.append(f"  {' '.join([command, shlex.quote(asked.question), one.name, *blanks])}  # {one.label}")
        lines += [f"        {blank.name}: {blank.label}" for blank in one.blanks if blank.name != blank.label]
    return lines


def _ratings(verdict: dict[str, Any]) -> str:
    return "".join(f"{scale}={value} " for scale, value in verdict["scales"].items())


def _verdict_lines(verdicts: dict[str, dict[str, Any]]) -> list[str]:
    lines = []
    for name, one in verdicts.items():
        remark = f"{_ratings(one)}{one['note']}".strip()
        lines.append(f"{reviews.heading_of(name):<34}{one['verdict']}" + f" ({remark})" * bool(remark))
        lines += [f"  - {finding}" for finding in one["findings"] if one["verdict"] not in (REJECTED, "PASS")]
    return lines


def _remarks(edition: Edition) -> list[str]:
    work, remarks = edition.work, []
    if 0 < len(item_headlines(work.body) or work.items) < AIM:
        remarks.append(f"Short of the aim of {AIM} items, and not padded.")
    if work.items and work.takes and not any(take.outcome == "adjust" for take in work.takes.values()):
        remarks.append("No take was adjusted: each stands as it was proposed.")
    if work.cover and work.cover.failure:
        remarks.append(f"There is no cover, so the edition is text only: {work.cover.failure}")
    unsettled = {key: take for key, take in work.takes.items() if take.outcome == "help"}
    return remarks + [
        f"Held back for help: {work.stories[key].title}: {one.words['ask']}" for key, one in unsettled.items()
    ]
