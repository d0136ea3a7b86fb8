"""Known failure modes: from a candidate to an entry in the catalogue."""

from watchline.plugins import Command, Job

COMMANDS = (
    Command(
        "kfm",
        "watchline.features.kfm.commands",
        "Turn kfm-candidate events into entries of the catalogue of known failure modes.",
        Job.BUILD,
        ("kfm list",),
    ),
)
