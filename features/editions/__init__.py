"""Editions: a week of items made into a checked newsletter."""

from watchline.plugins import Command, Demo, Job

COMMANDS = (
    Command(
        "edition",
        "watchline.features.editions.commands",
        "Make a newsletter edition from the week's items.",
        Job.BUILD,
        ("edition init", "edition run --phase prep", "edition lint draft.md", "edition map render map.owm -o map.png"),
    ),
)
DEMOS = (Demo("edition", "watchline.features.editions.commands.demo", "Make a newsletter edition instead."),)
