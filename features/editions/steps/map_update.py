"""Step 6: the edits that the week's stories call for."""

import re
from typing import Any

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, parts
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import EditionDecided, MapUpdate, Movement, Work
from watchline.features.editions.front_matter import digest
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.steps.map_gate import DUE
from watchline.features.editions.wardley import diagram, edits, owm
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


def step(context: EditionContext) -> Work:
    if not context.work.map or context.work.map.status != DUE:
        return Work()
    key, text = f"map-{context.edition.phase}", read_text(context.map_file)
    # Noted before it is written, so that a run which stops in between neither loses the edits nor makes them twice.
    if (plan := context.edition.noted.get(key)) is None or digest(text) not in (plan["before"], digest(plan["text"])):
        context.note(key, plan := _plan(context, text))
    if read_text(context.map_file) != text:
        context.again("the editor changed the map")
    if not plan["movements"]:
        before = context.edition.prep and context.edition.prep[1].map
        why = "each edit was refused" if plan["notes"] else "no story called for an edit"
        return Work(map=before or MapUpdate(status=f"skipped: {why}"), notes=plan["notes"])
    replace_file(context.map_file.resolve(), plan["text"].encode())
    movements = (*context.work.map.movements, *map(Movement.model_validate, plan["movements"]))
    return Work(map=MapUpdate(status="mutated", movements=movements), notes=plan["notes"])


def _plan(context: EditionContext, before: str) -> dict[str, Any]:
    text, movements, notes = before, [], []
    for edit, why in _proposed(context, before) if context.edition.shortlist else ():
        try:
            text, changes = edits.apply(text, [edit])
        except ValueError as error:
            notes.append(f"A map edit was refused: {error}.")
        else:
            movements += [
                {"components": list(one.components), "words": one.words, "why": plain(why)} for one in changes
            ]
    text = edits.dated(text, context.edition.start.week_ending)
    diagram.render(owm.parse(text, context.map_file))  # A map that cannot be drawn must not replace one that can.
    return {"before": digest(before), "text": text, "movements": movements, "notes": notes}


def _proposed(context: EditionContext, text: str) -> list[tuple[str, str]]:
    stories, now = context.edition.shortlist, briefs.map_text(context.landscape)
    if context.judge:
        groups = {"map": now}, {"stories": "\n\n".join(map(briefs.story_text, stories.values()))}
        readings = parts.readings(context.judge.settings.context_chars, *groups)
        said = [context.consult(Question(_INSTRUCTIONS, {**shown, **news}, MapEdits)) for shown, news in readings]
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
