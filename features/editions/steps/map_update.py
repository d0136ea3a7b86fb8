"""Step 6: the edits that the week's stories call for."""

import re
from typing import Any

from pydantic import BaseModel, Field

from watchline.events.editions import EditionDecided, MapUpdate, Movement, Work
from watchline.features.editions import briefing, parts
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.front_matter import digest
from watchline.features.editions.questions import Query, choice, needed
from watchline.features.editions.steps.map_gate import DUE
from watchline.features.editions.wardley import drawing, edits, owm
from watchline.features.llm.protocol import Question
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text
from watchline.text.markup import plain

_INSTRUCTIONS = f"""You keep a Wardley map. A position is [visibility, evolution], each from 0 to 1.
Propose only the edits that this week's stories are evidence for; often there are none. A step of 0.02 to 0.05 is usual.
Remove a component only if it is gone from the field, never because it went unmentioned.
The forms of an edit: {"; ".join(edits.FORMS)}"""


class _Edit(BaseModel):
    edit: str
    why: str = Field(description="The evidence, in one sentence.")


class MapEdits(BaseModel):
    edits: list[_Edit]


def step(desk: EditionContext) -> Work:
    if not desk.work.map or desk.work.map.status != DUE:
        return Work()
    key, text = f"map-{desk.edition.phase}", read_text(desk.map_file)
    # Noted before it is written, so that a run which stops in between neither loses the edits nor makes them twice.
    if (plan := desk.edition.noted.get(key)) is None or digest(text) not in (plan["before"], digest(plan["text"])):
        desk.note(key, plan := _plan(desk, text))
    if read_text(desk.map_file) != text:
        desk.again("the editor changed the map")
    if not plan["movements"]:
        before = desk.edition.prep and desk.edition.prep[1].map
        why = "each edit was refused" if plan["notes"] else "no story called for an edit"
        return Work(map=before or MapUpdate(status=f"skipped: {why}"), notes=plan["notes"])
    replace_file(desk.map_file.resolve(), plan["text"].encode())
    movements = (*desk.work.map.movements, *map(Movement.model_validate, plan["movements"]))
    return Work(map=MapUpdate(status="mutated", movements=movements), notes=plan["notes"])


def _plan(desk: EditionContext, before: str) -> dict[str, Any]:
    text, movements, notes = before, [], []
    for edit, why in _proposed(desk, before) if desk.edition.shortlist else ():
        try:
            text, changes = edits.apply(text, [edit])
        except ValueError as error:
            notes.append(f"A map edit was refused: {error}.")
        else:
            movements += [
                {"components": list(one.components), "words": one.words, "why": plain(why)} for one in changes
            ]
    text = edits.dated(text, desk.edition.start.week_ending)
    drawing.render(owm.parse(text, desk.map_file))  # A map that cannot be drawn must not replace one that can.
    return {"before": digest(before), "text": text, "movements": movements, "notes": notes}


def _proposed(desk: EditionContext, text: str) -> list[tuple[str, str]]:
    stories, now = desk.edition.shortlist, briefing.map_text(desk.landscape)
    if desk.judge:
        groups = {"map": now}, {"stories": "\n\n".join(map(briefing.story_text, stories.values()))}
        readings = parts.readings(desk.judge.settings.context_chars, *groups)
        said = [desk.consult(Question(_INSTRUCTIONS, {**shown, **news}, MapEdits)) for shown, news in readings]
        return list({one.edit: one.why for answer in said for one in answer.edits}.items())

    def lines_of(answer: EditionDecided) -> list[str]:
        return [line for line in re.split("[;\n]", answer.words.get("edits", "")) if line.strip()]

    lines = ["Do these stories change the map?"]
    lines += [f"  {story.title} [{desk.work.scores[key].anchor or 'no anchor'}]" for key, story in stories.items()]
    lines += ["The map has:", *(f"  {line}" for line in now.split("\n") if "->" not in line)]
    blanks = needed("edits", f"with ; between them: {' | '.join(edits.FORMS)}"), needed("why", "the evidence")
    choices = [choice("edit", "Change it", *blanks), choice("leave", "Leave it as it is")]
    answer = desk.ask(Query("map", lines, choices, desk.edition.phase, lambda one: edits.apply(text, lines_of(one))))
    return [(line, answer.words["why"]) for line in lines_of(answer)]
