"""Steps 9.5 and 10b: the order of the stories, and which of them become items."""

from watchline.features.editions.context import EditionContext, EditionHeldError
from watchline.features.editions.events import Score, Story, Work
from watchline.features.editions.layout import item_headlines
from watchline.features.editions.persona import Persona
from watchline.features.editions.questions import EditorQuestion, choice, needed

AIM = 3
_CHOICES = {
    3: choice("three", "Three items, and the rest under Also worth noting"),
    4: choice("four", "Four items", needed("reason", "why three will not do")),
    5: choice(
        "five",
        "Five items",
        needed("reason", "why four will not do"),
        needed("reviewer", "who outside has reviewed it"),
    ),
}


def rank(context: EditionContext) -> Work:
    """Step 9.5: the shortlist in the persona's order."""
    work, edition = context.work, context.edition
    moved = {name for one in edition.movements for name in one.components}

    def order(key: str) -> tuple[object, ...]:
        return edition.is_weak(key), *sort_key(context.persona, work.stories[key], work.scores[key], moved)

    return Work(ranking=tuple(sorted(filter(edition.is_kept, work.stories), key=order)))


def sort_key(persona: Persona, story: Story, score: Score, moved: set[str]) -> tuple[object, ...]:
    """Anchored stories first, then by the number and weight of lenses, a component that moved, source and tier."""
    band = 2 * (not score.anchor) + (len(score.actions) < len(persona.lenses))
    names = f"{story.source} {story.source_id}".casefold()
    ranks = (at for at, equals in enumerate(persona.sources) if any(one.casefold() in names for one in equals))
    lacks = [lens not in score.actions for lens in persona.lenses]
    has_moved = score.anchor in moved or (score.moves and score.anchor == "new" and bool(moved))
    return band, lacks, not has_moved, next(ranks, len(persona.sources)), story.tier


def choose_items(context: EditionContext) -> Work:
    """Step 10b: which stories get a full item."""
    edition, work = context.edition, context.work
    # The prep's items stay, since the editor may have worked on their text.
    kept = list(edition.prep.work.items) if edition.prep else []
    kept += [f"drafted-{at}" for at in range(len(kept), len(item_headlines(work.body)))] if edition.prep else []
    mentioned = [key for key in edition.fresh if work.branch == "also-worth-noting" and work.scores[key].moves]
    new = [key for key in edition.chosen if key in edition.shortlist and key not in mentioned]
    if not edition.prep and not new:
        raise EditionHeldError(
            "No story is left to carry an item, and an edition is never padded. "
            "Add notes to the inbox or wait for news, then run with --again."
        )
    count, notes = len(kept) + len(new), []
    sizes = {size: one for size, one in _CHOICES.items() if len(kept) <= size <= count}
    if len(sizes) > 1 and new:
        lines = [f"{count} stories could carry an item. How many should?"]
        numbered = enumerate([*kept, *new], 1)
        lines += [f"  {at}. {work.stories[key].title}" for at, key in numbered if key in work.stories]
        answer = context.ask(EditorQuestion("items", lines, list(sizes.values()), " ".join(new)))
        count = next(size for size, one in sizes.items() if one.name == answer.choice)
        said = "; ".join(f"{name}: {words}" for name, words in answer.words.items())
        if said:
            notes.append(f"There are {answer.choice} items ({said}).")
    items = [*kept, *new][: min(count, max(_CHOICES))]
    place = {key: at for at, key in enumerate(work.ranking)}
    return Work(items=tuple(sorted(items, key=lambda key: place.get(key, -1))), notes=tuple(notes))
