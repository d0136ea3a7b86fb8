"""Step 7: the map's picture, beside it."""

from watchline.events.editions import Work
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.wardley.drawing import render
from watchline.system.files import replace_file


def step(desk: EditionContext) -> Work:
    if desk.edition.moved_the_map:
        replace_file(desk.map_file.with_suffix(".svg"), render(desk.landscape).encode())
    return Work()
