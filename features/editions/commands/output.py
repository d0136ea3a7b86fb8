"""Prints an edition's summary, its waiting questions, and the command to type next."""

import shlex
from pathlib import Path
from typing import Any

from watchline.cli.context import command_for
from watchline.features.editions import reviews
from watchline.features.editions.edition import REJECTED, Edition
from watchline.features.editions.events import NO_POST, NOT_RUN, EditionAsked, Picks
from watchline.features.editions.steps.picks import in_words
from watchline.text.escaping import one_line
from watchline.text.masking import masked
from watchline.text.plurals import counted


def print_summary(root: Path, edition: Edition, found: dict[str, Any], usual: str = "leader") -> None:
    lines, command = _summary_lines(found), f"{command_for(root)} edition"
    whose, which = _whose(edition, usual), options_naming(edition, usual)
    for asked in edition.pending.values():
        lines += ["", *_question_lines(asked, f"{command} decide{whose}")]
    if found["state"] == "saved" and is_held(found):
        lines += ["", f"Next: mend the draft, then {command} run{which}"]
        lines += [f"Or let it stand: {command} publish{which} --override REASON"]
    elif found["state"] == "saved" and edition.phase != "prep" and found["verdicts"]["links"]["verdict"] == NOT_RUN:
        lines += ["", f"Next: check its links with {command} run{which}"]
        lines += [f"Or leave them unchecked: {command} publish{which} --override REASON"]
    elif found["state"] == "saved":
        lines += ["", f"Next: {command} {'run --phase finalise' if edition.phase == 'prep' else 'publish'}{which}"]
    elif found["state"] == "waiting":
        count = len(edition.pending)
        lines += ["", f"Questions waiting: {count}. Answer them as shown and run again, or run in a terminal."]
    print("\n".join(one_line(masked(line)) for line in lines))


def options_naming(edition: Edition, usual: str) -> str:
    """The options that make `run` or `publish` select this edition. Only a roundup never needs `--date`."""
    return _whose(edition, usual) + (f" --date {edition.date}" if edition.date and not edition.is_roundup else "")


def _whose(edition: Edition, usual: str) -> str:
    return "" if edition.persona == usual else f" --persona {edition.persona}"


def is_held(found: dict[str, Any]) -> bool:
    return bool(set(found["rejected"]) - {"map-critic"}) or found["verdicts"]["links"]["verdict"] == "HELD"


def _summary_lines(found: dict[str, Any]) -> list[str]:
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
    if found["picks"]:
        lines.append(f"{counted(found['items'], 'item')} {in_words(Picks(**found['picks']))}.")
    if found["sources"] or found["candidates"]:
        lines.append(f"Candidates: {tiers}. Kept: {found['kept']}. Items: {found['items']}.")
    for name, one in found["sources"].items():
        if one["rung"] == "none" or one["note"]:
            outcome = "FAILED" if one["rung"] == "none" else f"read from its {one['rung']}"
            lines.append(f"Source {name} (tier {one['tier']}) {outcome}: {one['note']}")
    if found["map"]:
        lines += [f"Map: {found['map']['status']}", *(f"  {one['words']}" for one in found["map"]["movements"])]
    if found["late_story_branch"]:
        lines.append(f"Late stories: {found['late_story_branch']}")
    for one in found["corroboration"]:
        outcome = f"the search failed: {one['failure']}" if one["failure"] else f"primary outlets: {one['count']}"
        lines.append(f"{one['tag']}: {one['title']} ({outcome})")
    if any(one["by"] or one["note"] for one in found["verdicts"].values()):
        lines += ["", *_verdict_lines(found["verdicts"])]
    for listed in filter(None, (found["notes"], found["files"])):
        lines += ["", *listed]
    return lines


def _question_lines(asked: EditionAsked, command: str) -> list[str]:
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
        if name.startswith("post-") and not one["by"] and one["note"] in ("", NO_POST):
            continue  # There is no post, or none yet.
        remark = f"{_ratings(one)}{one['note']}".strip()
        lines.append(f"{reviews.heading_of(name):<34}{one['verdict']}" + (f" ({remark})" if remark else ""))
        lines += [f"  - {finding}" for finding in one["findings"] if one["verdict"] not in (REJECTED, "PASS")]
    return lines
