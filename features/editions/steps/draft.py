"""Step 11b: the body. Finalise adds to the prep's, with whatever the editor has done to it."""

from watchline.features.editions import item_text, layout
from watchline.features.editions.archive import canonical
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.rendered import links


def step(context: EditionContext) -> Work:
    edition, work = context.edition, context.work
    assert work.theme
    cited = {canonical(link) for link in links(work.body)}
    settled = {key for key, take in edition.prep[1].takes.items() if take.outcome != "help"} if edition.prep else set()
    new = [key for key in edition.chosen if key not in settled and canonical(work.stories[key].link) not in cited]
    places = {key: at for at, key in enumerate(work.items, 1) if key in new}
    angles = _human_angles(context, list(places))
    drafted = {key: item_text.item(context, key, at, angles[key]) for key, at in places.items()}
    mentions = [item_text.mention(context, key) for key in new if key not in places]
    notes = [note for _, found in drafted.values() for note in found]
    if edition.prep:
        body, lost = layout.rethemed(work.body, edition.number, edition.prep[1].theme or work.theme, work.theme)
        notes += [f"The theme's new {name} is not in the draft, which no longer has the old one." for name in lost]
        for key, (block, _) in drafted.items():
            body = layout.with_item(body, block, places[key])
        for mention in mentions:
            body = layout.with_note(body, mention)
    else:
        body = layout.body(
            context.persona, edition.start, work.theme, [block for block, _ in drafted.values()], mentions
        )
    return Work(body=body, notes=tuple(notes))


def _human_angles(context: EditionContext, keys: list[str]) -> dict[str, str]:
    angles = {key: context.work.takes[key].words.get("human") or context.work.takes[key].human for key in keys}
    choices = [choice("write", "Write it", needed("text", "what it means for the people in the team"))]
    lacking = [key for key in keys if not angles[key]]
    queries = [
        EditorQuestion(f"angle-{key}", [f"This item needs its human angle: {context.work.stories[key].title}"], choices)
        for key in lacking
    ]
    answers = context.ask_all(queries)
    return angles | {key: answers[f"angle-{key}"].words["text"] for key in lacking}
