"""Step 12: the cover. Without one, the edition goes out as text."""

from watchline.curation.editions import cover
from watchline.curation.editions.desk import Desk
from watchline.curation.editions.pictures import png
from watchline.events.editions import Cover, Work


def step(desk: Desk) -> Work:
    start, theme = desk.edition.start, desk.work.theme
    assert theme
    words = desk.persona.publication, start.number, start.week_ending, theme.hook, theme.subhook
    svg = cover.draw(*words)
    if desk.work.cover and desk.work.cover.svg == svg:
        return Work()
    try:
        png(svg)
    except (ValueError, OSError, ImportError) as error:
        return Work(cover=Cover(failure=str(error) or type(error).__name__))
    return Work(cover=Cover(svg=svg, alt=cover.alt_text(*words)))
