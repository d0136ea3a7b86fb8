"""Step 7: the map's picture, beside it."""

from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.wardley.diagram import render
from watchline.system.files import replace_file


def step(context: EditionContext) -> Work:
    if context.edition.moved_the_map:
        replace_file(context.map_file.with_suffix(".svg"), render(context.landscape).encode())
    return Work()
