"""Known failure modes: from a candidate to an entry in the catalogue."""

from watchline.plugins import Command, Job

COMMANDS = (
    Command(
        "kfm",
        "watchline.features.kfm.commands",
        "Collect known failure modes, and look errors up in them.",
        Job.BUILD,
        ("kfm list", 'kfm match "EACCES: permission denied"'),
    ),
)
