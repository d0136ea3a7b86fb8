"""Step 0.5: in finalise, what the prep left."""

from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import MarkdownFile
from watchline.system.typed_files import read_text


def step(context: EditionContext) -> Work:
    """The log holds all of the prep's work, except the front matter that the editor added to its file."""
    path = live_file(context, "body")
    MarkdownFile.of(read_text(path)).fields(path)  # Report bad YAML before the gates run, rather than after.
    assert context.edition.prep
    critic = context.edition.prep.work.verdicts.get("map-critic")
    return Work(verdicts={"map-critic": critic.with_note("carried from prep")} if critic else {})
