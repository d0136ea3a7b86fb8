"""Step 9.5: the shortlist in the persona's order."""

from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Score, Story, Work
from watchline.features.editions.persona import Persona


def step(context: EditionContext) -> Work:
    work, edition = context.work, context.edition
    moved = {name for one in (work.map.movements if work.map else ()) for name in one.components}

    def order(key: str) -> tuple[object, ...]:
        return edition.is_weak(key), *standing(context.persona, work.stories[key], work.scores[key], moved)

    return Work(ranking=tuple(sorted(filter(edition.is_kept, work.stories), key=order)))


def standing(persona: Persona, story: Story, score: Score, moved: set[str]) -> tuple[object, ...]:
    """Lower is better: the band, the lenses by weight, a component that moved, the source, the tier."""
    band = 2 * (not score.anchor) + (len(score.actions) < len(persona.lenses))
    names = f"{story.source} {story.source_id}".casefold()
    ranks = (at for at, equals in enumerate(persona.sources) if any(one.casefold() in names for one in equals))
    lacks = [lens not in score.actions for lens in persona.lenses]
    has_moved = score.anchor in moved or (score.moves and score.anchor == "new" and bool(moved))
    return band, lacks, not has_moved, next(ranks, len(persona.sources)), story.tier
