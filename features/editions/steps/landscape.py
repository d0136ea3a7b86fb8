"""Steps 5 to 9: the week's changes to the Wardley map, its picture and its analysis."""

import re
from datetime import date
from typing import Any

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, content, gates, parts
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import EditionDecided, MapUpdate, Movement, Work
from watchline.features.editions.front_matter import digest
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.revision import replaced, replacements
from watchline.features.editions.wardley import diagram, edits, owm
from watchline.features.editions.wardley.analysis import gaps, updated, without_earlier_weeks
from watchline.features.llm.protocol import Question
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text
from watchline.text.markup import plain

_SKIPPED = "MAP_UPDATE_SKIPPED: tier-1 source(s) failed, running against previous map."
_DUE = "due"
_INSTRUCTIONS = f"""You keep a Wardley map. A position is [visibility, evolution], each from 0 to 1.
Propose only the edits that this week's stories are evidence for; often there are none.
Remove a component only if it is gone from the field, never because it went unmentioned.
The forms of an edit: {"; ".join(edits.FORMS)}"""


class _Edit(BaseModel):
    edit: str
    why: str = Field(description="The evidence, in one sentence.")


class MapEdits(BaseModel):
    edits: list[_Edit]


def look_for_map(context: EditionContext) -> None:
    """Note whether the edition has a map; once stories are scored that is fixed. A map in the settings must exist."""
    edition = context.edition
    if "4" not in edition.done and not (edition.prep and edition.prep.work.scores):
        has_map = context.map_file.exists() or "map" in context.settings.model_fields_set
        if has_map != edition.has_map:
            context.note("has-map", {"value": has_map})


def decide(context: EditionContext) -> Work:
    """Step 5: whether the map may change."""
    if context.edition.prep:
        return _late_stories(context)
    if failed := context.edition.failed_tier_1:
        return Work(map=MapUpdate(status=f"skipped: tier-1 source(s) failed ({', '.join(failed)})"), notes=(_SKIPPED,))
    week = date.fromisoformat(context.edition.start.week_ending)
    for day, earlier in reversed(context.journal.map_updates.items()):
        if abs(week - date.fromisoformat(day)).days < 7:  # Another persona's week may end on another day.
            return Work(map=MapUpdate(status="skipped: updated already this week", movements=earlier.movements))
    return Work(map=MapUpdate(status=_DUE))


def _late_stories(context: EditionContext) -> Work:
    moving = [story for key, story in context.edition.shortlist.items() if context.work.scores[key].moves]
    if context.edition.failed_tier_1:
        return Work(branch="also-worth-noting" if moving else "none", notes=(_SKIPPED,))
    if not moving:
        return Work()
    choices = [
        choice("also-worth-noting", "Mention it, and leave the map as it is"),
        choice("restructure", "Update the map again, and review it again"),
    ]
    lines = ["A late story would move the map:", *(f"  {story.title} ({story.link})" for story in moving)]
    answer = context.ask(EditorQuestion("late", lines, choices, " ".join(story.link for story in moving)))
    if answer.choice != "restructure":
        return Work(branch="also-worth-noting")
    return Work(branch="restructure", map=MapUpdate(status=_DUE, movements=context.edition.movements))


def update(context: EditionContext) -> Work:
    """Step 6: the edits that the week's stories call for."""
    if not context.work.map or context.work.map.status != _DUE:
        return Work()
    key, text = f"map-{context.edition.phase}", read_text(context.map_file)
    # The plan is logged before the map is written, so that a crash in between neither loses nor repeats the edits.
    if (plan := context.edition.noted.get(key)) is None or digest(text) not in (plan["before"], digest(plan["text"])):
        context.note(key, plan := _plan(context, text))
    if read_text(context.map_file) != text:
        context.restart("the editor changed the map")
    if not plan["movements"]:
        before = context.edition.prep and context.edition.prep.work.map
        why = "each edit was refused" if plan["notes"] else "no story called for an edit"
        return Work(map=before or MapUpdate(status=f"skipped: {why}"), notes=plan["notes"])
    replace_file(context.map_file.resolve(), plan["text"].encode())
    movements = (*context.edition.movements, *map(Movement.model_validate, plan["movements"]))
    return Work(map=MapUpdate(status="mutated", movements=movements), notes=plan["notes"])


def _plan(context: EditionContext, before: str) -> dict[str, Any]:
    text, movements, notes = before, [], []
    for edit, why in _proposed(context, before) if context.edition.shortlist else ():
        try:
            text, changes = edits.apply(text, [edit])
        except ValueError as error:
            notes.append(f"A map edit was refused: {error}.")
        else:
            movements += [one.model_dump(mode="json") | {"why": plain(why)} for one in changes]
    text = edits.dated(text, context.edition.start.week_ending)
    diagram.render(owm.parse(text, context.map_file))  # A map that cannot be drawn must not replace one that can.
    return {"before": digest(before), "text": text, "movements": movements, "notes": notes}


def _proposed(context: EditionContext, text: str) -> list[tuple[str, str]]:
    stories, now = context.edition.shortlist, briefs.map_text(context.landscape)
    if context.judge:
        told = (content.brief(context, story, len(stories)) for story in stories.values())
        groups = {"map": now}, {"stories": "\n\n".join(told)}
        readings = parts.readings(context.judge.settings.context_chars, *groups)
        instructions = f"{_INSTRUCTIONS}\n{context.persona.map_advice}"
        said = [context.consult(Question(instructions, {**shown, **news}, MapEdits)) for shown, news in readings]
        return list({one.edit: one.why for answer in said for one in answer.edits}.items())

    def lines_of(answer: EditionDecided) -> list[str]:
        return [line for line in re.split("[;\n]", answer.words.get("edits", "")) if line.strip()]

    lines = ["Do these stories change the map?"]
    lines += [f"  {story.title} [{context.work.scores[key].anchor or 'no anchor'}]" for key, story in stories.items()]
    lines += ["The map has:", *(f"  {line}" for line in now.split("\n") if "->" not in line)]
    blanks = needed("edits", f"with ; between them: {' | '.join(edits.FORMS)}"), needed("why", "the evidence")
    choices = [choice("edit", "Change it", *blanks), choice("leave", "Leave it as it is")]
    answer = context.ask(
        EditorQuestion("map", lines, choices, context.edition.phase, lambda one: edits.apply(text, lines_of(one)))
    )
    return [(line, answer.words["why"]) for line in lines_of(answer)]


def draw(context: EditionContext) -> Work:
    """Step 7: the map's picture, beside it."""
    if context.edition.moved_the_map:
        replace_file(context.map_file.with_suffix(".svg"), diagram.render(context.landscape).encode())
    return Work()


def explain(context: EditionContext) -> Work:
    """Step 8: the week's movements and their reasons, written into the map's analysis."""
    if context.edition.moved_the_map:
        path, landscape = context.analysis_file, context.landscape
        text = read_text(path) if path.exists() else f"# {landscape.title or 'Analysis'}\n"
        week = context.edition.start.week_ending
        replace_file(path.resolve(), updated(text, landscape, week, context.edition.movements).encode())
    return Work()


def criticise(context: EditionContext) -> Work:
    """Step 9: the critic reads the map and its analysis. A weak map does not stop the edition."""
    is_outdated = gates.is_outdated(context, "map-critic", context.edition.verdict("map-critic"))
    if context.edition.prep and context.work.branch != "restructure" and not is_outdated:
        return Work()
    if not context.edition.prep and not context.edition.shortlist:
        return Work()  # Step 10b will stop this edition, so nobody is asked or paid to review it.
    gate, landscape, path = gates.named("map-critic"), context.landscape, context.analysis_file
    first = text = read_text(path) if path.exists() else ""
    # The file is written only after the last round, so a resumed run finds each round's answer in the log.
    for number in range(1, gate.rounds + 1):
        shown, background = without_earlier_weeks(text), {"map": briefs.map_text(landscape)}
        found = [problem for _, problem in gaps(landscape, text)]
        verdict = gates.review(context, gate, shown, background, found).model_copy(update={"round": number})
        if verdict.verdict != gate.fails or not context.judge:
            break
        changes = replacements(context, shown, verdict.findings, background) if number < gate.rounds else []
        revised = replaced(text, changes)
        if revised == text:
            verdict = gates.exhausted(verdict)
            break
        text = revised
    if text != first:
        if path.exists() and read_text(path) != first:
            context.restart("the editor changed the analysis")
        replace_file(path.resolve(), text.encode())
    if verdict.digest and not text.strip():
        verdict = verdict.model_copy(update={"lacked": f"the map's analysis, {path.name}"})
    elif verdict.digest and shown != text:
        verdict = verdict.with_note("the notes of earlier weeks were left out")
    return Work(verdicts={gate.name: verdict})
