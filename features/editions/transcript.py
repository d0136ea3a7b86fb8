"""The capture transcript: the editor's answer on each story, word for word. Pure."""

import re

from watchline.features.editions.edition import Edition
from watchline.features.editions.events import Story, Take
from watchline.features.editions.front_matter import with_front
from watchline.text.escaping import markdown_link, markdown_prose, one_line

_OUTCOMES = {
    "agree": "Agree",
    "adjust": "Adjust",
    "drop": "Drop",
    "keep": "Keep as Also-worth-noting",
    "help": "Ask for help",
}
_LABELS = {"adjust": "Adjust text", "keep": "Adjust text", "drop": "Drop reason", "help": "Ask for help question"}


def begun(edition: Edition, publication: str, takes: dict[str, Take]) -> str:
    start = edition.start
    fields = {"persona": start.persona, "edition": start.number, "date": start.date}
    phases = {"phase-written": "prep" if edition.prep else start.phase, "phase-last-appended": start.phase}
    title = f"\n# Capture transcript: {markdown_prose(publication)}, week ending {start.week_ending}\n"
    return continued(with_front(fields | phases, title), edition, takes)


def continued(text: str, edition: Edition, takes: dict[str, Take]) -> str:
    """Only adds, and adds no section twice."""
    text = re.sub(r"(?m)^phase-last-appended:.*$", f"phase-last-appended: {edition.phase}", text, count=1)
    for key, take in takes.items():
        heading, section = markdown_prose(edition.work.stories[key].title), _section(edition.work.stories[key], take)
        if f": {heading}\n\n{section}" not in text:
            number = len(re.findall(r"(?m)^## Item \d", text)) + 1
            text = f"{text.rstrip()}\n\n## Item {number}: {heading}\n\n{section}"
    return text


def _section(story: Story, take: Take) -> str:
    lines = [
        f"- **Outcome**: {_OUTCOMES[take.outcome]}",
        f"- **Original take presented**: {markdown_prose(f'{take.why} {take.human}'.strip())}",
        f"- **Source**: {markdown_link(story.link)}",
    ]
    for name, words in take.words.items():
        label = _LABELS[take.outcome] + " (the human angle)" * (name == "human")
        # Not escaped: the transcript is the record of what was typed.
        typed = [one_line(line) for line in words.splitlines()]
        is_short = take.outcome in ("drop", "help") and len(typed) == 1
        lines += (
            [f"- **{label}**: {typed[0]}"]
            if is_short
            else [f"- **{label}**:", "", *(f"  > {one}".rstrip() for one in typed), ""]
        )
    return "\n".join(lines).rstrip() + "\n"
