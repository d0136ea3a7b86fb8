"""Step 12: the cover. Without one, the edition goes out as text."""

from watchline.features.editions import cover, layout
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Cover, Theme, Work
from watchline.features.editions.pictures import png
from watchline.features.editions.questions import EditorQuestion, choice, needed


def step(context: EditionContext) -> Work:
    theme = _theme(context)
    words = (
        context.persona.publication,
        context.edition.number,
        context.edition.start.week_ending,
        theme.hook,
        theme.subhook,
    )
    svg = cover.draw(*words)
    if context.work.cover and context.work.cover.svg == svg:
        return Work(theme=theme)
    try:
        png(svg)
    except (ValueError, OSError, ImportError) as error:
        return Work(theme=theme, cover=Cover(failure=str(error) or type(error).__name__))
    return Work(theme=theme, cover=Cover(svg=svg, alt=cover.alt_text(*words)))


def _theme(context: EditionContext) -> Theme:
    """The hook was written for a headline, which the editor may have changed since."""
    theme, headline = context.work.theme, layout.headline_in(context.work.body)
    assert theme
    if headline in ("", theme.headline):
        return theme
    lines = [f"The headline is now: {headline}", f"Is the cover still right? It says: {theme.hook} / {theme.subhook}"]
    blanks = needed("hook", "line 1", theme.hook), needed("subhook", "line 2", theme.subhook)
    answer = context.ask(
        EditorQuestion("cover", lines, [choice("keep", "It is"), choice("change", "Change it", *blanks)], headline)
    )
    return theme.model_copy(update={"headline": headline, **answer.words})
