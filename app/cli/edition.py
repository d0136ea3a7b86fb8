"""`edition`: the newsletter."""

from watchline.cli import edition_lint
from watchline.cli.console import group

app = group("Make a newsletter edition from the week's items.")
app.command()(edition_lint.lint)
