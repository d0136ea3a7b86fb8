"""Step 0.5: in finalise, what the prep left."""

from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import MarkdownFile
from watchline.system.typed_files import read_text


def step(context: EditionContext) -> Work:
    """The log has all that the prep saw. Only the editor's own front matter must be read from the file."""
    path = live_file(context, "body")
    MarkdownFile.of(read_text(path)).fields(path)  # A slip in it is named now, rather than after all the gates.
    assert context.edition.prep
    critic = context.edition.prep[1].verdicts.get("map-critic")
    if not critic:
        return Work()
    note = "; ".join(filter(None, (critic.note, "carried from prep")))
    return Work(verdicts={"map-critic": critic.model_copy(update={"note": note})})
