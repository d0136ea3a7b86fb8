"""A whole feature, for `test_plugins.py`: bookmarks."""

from watchline.plugins import Command, Job

COMMANDS = (Command("bookmark", f"{__name__}.commands", "Keep a link.", Job.BUILD, ("bookmark https://example.com",)),)
