"""`edition`: the newsletter."""

from watchline.cli import edition_lint, edition_map, edition_verify
from watchline.cli.console import group

app = group("Make a newsletter edition from the week's items.")
app.command()(edition_lint.lint)
app.command()(edition_verify.verify)
app.add_typer(edition_map.app, name="map")
