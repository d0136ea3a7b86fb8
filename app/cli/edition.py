"""`edition`: the newsletter."""

from watchline.cli.console import group

app = group("Make a newsletter edition from the week's items.")
