"""Step 10b: which stories get a full item."""

from watchline.features.editions.context import EditionContext, EditionHeldError
from watchline.features.editions.events import Work
from watchline.features.editions.layout import item_headlines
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


def step(context: EditionContext) -> Work:
    edition, work = context.edition, context.work
    # The prep's items stay, since the editor may have worked on their text.
    kept = list(edition.prep[1].items) if edition.prep else []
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
        lines += [
            f"  {at}. {work.stories[key].title}" for at, key in enumerate([*kept, *new], 1) if key in work.stories
        ]
        answer = context.ask(EditorQuestion("items", lines, list(sizes.values()), " ".join(new)))
        count = next(size for size, one in sizes.items() if one.name == answer.choice)
        said = "; ".join(f"{name}: {words}" for name, words in answer.words.items())
        notes += [f"There are {answer.choice} items ({said})."] * bool(said)
    items = [*kept, *new][: min(count, max(_CHOICES))]
    place = {key: at for at, key in enumerate(work.ranking)}
    return Work(items=tuple(sorted(items, key=lambda key: place.get(key, -1))), notes=tuple(notes))
