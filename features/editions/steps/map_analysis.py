"""Step 8: the week's movements and their reasons, written into the map's analysis."""

from watchline.events.editions import Work
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.wardley.analysis import updated
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text


def step(desk: EditionContext) -> Work:
    if desk.edition.moved_the_map and desk.work.map:
        path, landscape = desk.map_file.with_suffix(".md"), desk.landscape
        text = read_text(path) if path.exists() else f"# {landscape.title or 'Analysis'}\n"
        week = desk.edition.start.week_ending
        replace_file(path.resolve(), updated(text, landscape, week, desk.work.map.movements).encode())
    return Work()
