"""Step 12: the cover. Without one, the edition goes out as text."""

from watchline.events.editions import Cover, Theme, Work
from watchline.features.editions import cover, layout
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.pictures import png
from watchline.features.editions.questions import Query, choice, needed


def step(desk: EditionContext) -> Work:
    theme = _theme(desk)
    words = desk.persona.publication, desk.edition.number, desk.edition.start.week_ending, theme.hook, theme.subhook
    svg = cover.draw(*words)
    if desk.work.cover and desk.work.cover.svg == svg:
        return Work(theme=theme)
    try:
        png(svg)
    except (ValueError, OSError, ImportError) as error:
        return Work(theme=theme, cover=Cover(failure=str(error) or type(error).__name__))
    return Work(theme=theme, cover=Cover(svg=svg, alt=cover.alt_text(*words)))


def _theme(desk: EditionContext) -> Theme:
    """The hook was written for a headline, which the editor may have changed since."""
    theme, headline = desk.work.theme, layout.headline_in(desk.work.body)
    assert theme
    if headline in ("", theme.headline):
        return theme
    lines = [f"The headline is now: {headline}", f"Is the cover still right? It says: {theme.hook} / {theme.subhook}"]
    blanks = needed("hook", "line 1", theme.hook), needed("subhook", "line 2", theme.subhook)
    answer = desk.ask(
        Query("cover", lines, [choice("keep", "It is"), choice("change", "Change it", *blanks)], headline)
    )
    return theme.model_copy(update={"headline": headline, **answer.words})
