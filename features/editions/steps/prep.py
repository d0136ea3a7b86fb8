"""Step 0.5 of the finalise phase: takes over the prep's work."""

from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import MarkdownFile
from watchline.system.typed_files import read_text


def step(context: EditionContext) -> Work:
    """Check the front matter of the prep's file, which the log does not hold, and carry over the map's verdict."""
    path = live_file(context, "body")
    MarkdownFile.of(read_text(path)).fields(path)  # Report bad YAML before the gates run, rather than after.
    assert context.edition.prep
    critic = context.edition.prep.work.verdicts.get("map-critic")
    return Work(verdicts={"map-critic": critic.with_note("carried from prep")} if critic else {})
