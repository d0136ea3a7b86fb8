"""Claims: what an agent says it did, checked against the evidence."""

from watchline.plugins import Command, Job

COMMANDS = (
    Command(
        "claims",
        "watchline.features.claims.commands",
        "Check what an agent says it did against the evidence.",
        Job.BUILD,
        (
            "claims from origin/main..HEAD --report junit.xml",
            "claims submit claims.jsonl",
            "claims review",
            "claims record c1 --verdict FAIL --reasoning 'No test ran.'",
            "claims list --strict",
        ),
    ),
)
