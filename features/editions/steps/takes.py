"""Step 10: the editor's take on each story, and the transcript that keeps it word for word."""

import re

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, content, folder
from watchline.features.editions.context import EditionContext
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import Choice, Story, Take, Work
from watchline.features.editions.front_matter import with_front_matter
from watchline.features.editions.questions import EditorQuestion, choice, needed, optional
from watchline.features.editions.rendered import without_addresses
from watchline.features.editions.style import Style
from watchline.features.llm.protocol import Question
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text
from watchline.text.escaping import markdown_link, markdown_prose, one_line
from watchline.text.markup import plain
from watchline.text.plurals import counted

_HUMAN = "human"
_INSTRUCTIONS = "You propose a newsletter's take on one story, for its editor to approve. Add no fact or figure.\n"
_DROP = choice("drop", "Leave it out", optional("reason", "why"))
_OUTCOMES = {
    "agree": "Agree",
    "adjust": "Adjust",
    "drop": "Drop",
    "keep": "Keep as a mention",
    "help": "Ask for help",
}
_LABELS = {"adjust": "Adjust text", "keep": "Adjust text", "drop": "Drop reason", "help": "Ask for help question"}


class Proposal(BaseModel):
    why: str = Field(description="Why it matters to the reader, in one or two sentences.")
    human: str = Field(description='The angle that you are asked for, in one sentence, or else "".')


def step(context: EditionContext) -> Work:
    edition, work = context.edition, context.work
    unsettled = [key for key, take in work.takes.items() if take.outcome == "help"]
    keys = [key for key in work.ranking if key in edition.fresh or key in unsettled]
    proposals = {key: _proposal(context, key) for key in keys}
    answers = context.ask_all([_query(context, key, proposals[key]) for key in keys])
    takes = {
        key: Take.model_validate({"outcome": one.choice, "words": one.words, **proposals[key].model_dump()})
        for key, one in ((key, answers[f"take-{key}"]) for key in keys)
    }
    path = context.file(".capture.md")
    if not takes and not edition.prep:
        return Work()
    if edition.prep and path.is_file():
        replace_file(path, _extended_transcript(read_text(path), edition, takes).encode())
        return Work(takes=takes)
    folder.write(context, {path: _new_transcript(edition, context.persona.publication, work.takes | takes).encode()})
    notes = ("The prep's transcript was missing, and is made again from the log.",) if edition.prep else ()
    return Work(takes=takes, notes=notes)


def _proposal(context: EditionContext, key: str) -> Proposal:
    story, actions = context.work.stories[key], context.work.scores[key].actions
    angle = context.persona.style.angle_label
    if not context.judge or context.edition.is_weak(key):
        ended = {lens: one if one.endswith(tuple(".?!")) else f"{one}." for lens, one in actions.items()}
        human = ended.pop(_HUMAN, "") if angle else ""
        why = " ".join([story.why, *(one[0].upper() + one[1:] for one in ended.values())])
        return Proposal(why=why.strip(), human=human)
    data = {
        "story": content.brief(context, story),
        "actions": "\n".join(actions.values()),
        **briefs.movements_of(context.edition),
    }
    said = context.consult(Question(_INSTRUCTIONS + briefs.voice(context.persona), data, Proposal))
    return Proposal(why=plain(without_addresses(said.why)), human=plain(without_addresses(said.human)) if angle else "")


def _query(context: EditionContext, key: str, proposal: Proposal) -> EditorQuestion:
    story, number = context.work.stories[key], context.work.ranking.index(key) + 1
    if not context.edition.is_weak(key):
        take = f"{context.persona.style.take_label}: {proposal.why} {proposal.human}".strip()
        lines = [f"Item {number}: {story.title}", *briefs.story_lines(story), take]
        return EditorQuestion(f"take-{key}", lines, _choices(context.persona.style), context.edition.phase)
    backing = context.work.backing[key]
    names = backing.failure or ", ".join(one.name for one in backing.outlets) or "none"
    found = f"{counted(backing.count, 'primary outlet')} ({names})"
    lines = [f"Weak-attribution item {number}: {story.title}", *briefs.story_lines(story)]
    least = context.persona.style.outlets_needed
    lines.append(
        f"Of your sources, only an aggregator has it. A search found {found}; it takes {least} to count as primary."
    )
    return EditorQuestion(f"take-{key}", lines, _weak_choices(context.persona.style), context.edition.phase)


def _choices(style: Style) -> list[Choice]:
    angle = [optional(_HUMAN, style.angle_label.lower())] if style.angle_label else []
    adjust = choice("adjust", "Use my words", needed("text", style.why_label.lower()), *angle)
    return [choice("agree", "Use this take"), adjust, _DROP]


def _weak_choices(style: Style) -> list[Choice]:
    return [
        choice("keep", f"Keep it under {style.mentions_heading}", optional("text", "your take")),
        _DROP,
        choice("help", "Ask for help: hold it back, with a question", needed("ask", "what is unsettled")),
    ]


def _new_transcript(edition: Edition, publication: str, takes: dict[str, Take]) -> str:
    start = edition.start
    fields = {"persona": start.persona, "edition": start.number, "date": start.date}
    phases = {"phase-written": "prep" if edition.prep else start.phase, "phase-last-appended": start.phase}
    title = f"\n# Capture transcript: {markdown_prose(publication)}, week ending {start.week_ending}\n"
    return _extended_transcript(with_front_matter(fields | phases, title), edition, takes)


def _extended_transcript(text: str, edition: Edition, takes: dict[str, Take]) -> str:
    """Appends a section for each take that the text does not have yet."""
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
        label = _LABELS[take.outcome] + (" (the angle)" if name == _HUMAN else "")
        # Not escaped: the transcript is the record of what was typed.
        typed = [one_line(line) for line in words.splitlines()]
        if take.outcome in ("drop", "help") and len(typed) == 1:
            lines.append(f"- **{label}**: {typed[0]}")
        else:
            lines += [f"- **{label}**:", "", *(f"  > {one}".rstrip() for one in typed), ""]
    return "\n".join(lines).rstrip() + "\n"
