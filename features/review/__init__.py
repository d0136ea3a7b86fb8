"""The watchlist review: the few new things worth attention, and how far each source was covered."""

from watchline.plugins import Command, Job

COMMANDS = (
    Command(
        "review",
        "watchline.features.review.commands",
        "The few new things worth attention.",
        Job.READ,
        ("review --checkpoint 2026-01-05 --interests 'accessibility, CSS' --limit 10",),
    ),
)
