"""Steps 9.5 and 10b: the order of the stories, and which of them become items."""

from watchline.features.editions.context import EditionContext, EditionHeldError
from watchline.features.editions.events import Choice, Score, Story, Work
from watchline.features.editions.layout import item_headlines
from watchline.features.editions.persona import Persona
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.style import Style

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def rank(context: EditionContext) -> Work:
    """Step 9.5: rank the kept stories by the persona's preferences, with the weakly attributed ones last."""
    work, edition = context.work, context.edition
    moved = {name for one in edition.movements for name in one.components}

    def order(key: str) -> tuple[object, ...]:
        return edition.is_weak(key), *sort_key(context.persona, work.stories[key], work.scores[key], moved)

    return Work(ranking=tuple(sorted(filter(edition.is_kept, work.stories), key=order)))


def sort_key(persona: Persona, story: Story, score: Score, moved: set[str]) -> tuple[object, ...]:
    """Sort stories that are on the map first, then by their lenses, whether their component moved, source and tier."""
    band = 2 * (not score.anchor) + (len(score.actions) < len(persona.lenses))
    names = f"{story.source} {story.source_id}".casefold()
    ranks = (at for at, equals in enumerate(persona.sources) if any(one.casefold() in names for one in equals))
    lacks = [lens not in score.actions for lens in persona.lenses]
    has_moved = score.anchor in moved or (score.moves and score.anchor == "new" and bool(moved))
    return band, lacks, not has_moved, next(ranks, len(persona.sources)), story.tier


def in_words(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else str(count)


def _sizes(style: Style) -> dict[int, Choice]:
    """The item counts to offer. One more than usual needs a reason, and two more need a reviewer as well."""
    if not (size := style.usual_items):
        return {}
    usual, more, most = map(in_words, range(size, size + 3))
    reviewer = needed("reviewer", "who outside has reviewed it")
    return {
        size: choice(usual, f"{usual.capitalize()}, and the rest under {style.mentions_heading}"),
        size + 1: choice(more, f"{more.capitalize()} items", needed("reason", f"why {usual} will not do")),
        size + 2: choice(most, f"{most.capitalize()} items", needed("reason", f"why {more} will not do"), reviewer),
    }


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
            f"Leave a note in {context.inbox} or wait for news, then run with --again."
        )
    count, notes = len(kept) + len(new), []
    offered = _sizes(context.persona.style)
    sizes = {size: one for size, one in offered.items() if len(kept) <= size <= count}
    if len(sizes) > 1 and new:
        lines = [f"{count} stories could carry an item. How many should?"]
        numbered = enumerate([*kept, *new], 1)
        lines += [f"  {at}. {work.stories[key].title}" for at, key in numbered if key in work.stories]
        answer = context.ask(EditorQuestion("items", lines, list(sizes.values()), " ".join(new)))
        count = next(size for size, one in sizes.items() if one.name == answer.choice)
        said = "; ".join(f"{name}: {words}" for name, words in answer.words.items())
        if said:
            notes.append(f"There are {answer.choice} items ({said}).")
    if edition.phase != "prep" and len(kept) + len(new) < context.persona.style.usual_items:
        notes.append(f"Short of the aim of {context.persona.style.usual_items} items, and not padded.")
    items = [*kept, *new][: min(count, max(offered, default=count))]
    place = {key: at for at, key in enumerate(work.ranking)}
    return Work(items=tuple(sorted(items, key=lambda key: place.get(key, -1))), notes=tuple(notes))
