"""Step 8: the week's movements and their reasons, written into the map's analysis."""

from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.wardley.analysis import updated
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text


def step(context: EditionContext) -> Work:
    if context.edition.moved_the_map and context.work.map:
        path, landscape = context.map_file.with_suffix(".md"), context.landscape
        text = read_text(path) if path.exists() else f"# {landscape.title or 'Analysis'}\n"
        week = context.edition.start.week_ending
        replace_file(path.resolve(), updated(text, landscape, week, context.work.map.movements).encode())
    return Work()
