"""Step 10: the editor's take on each story."""

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, folder, transcript
from watchline.features.editions.context import EditionContext
from watchline.features.editions.corroboration import NEEDED
from watchline.features.editions.events import Take, Work
from watchline.features.editions.questions import EditorQuestion, choice, needed, optional
from watchline.features.editions.rendered import without_addresses
from watchline.features.llm.protocol import Question
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text
from watchline.text.markup import plain
from watchline.text.plurals import counted

_HUMAN = "human"
_INSTRUCTIONS = "You propose a newsletter's take on one story, for its editor to approve. Add no fact or figure.\n"
_DROP = choice("drop", "Leave it out", optional("reason", "why"))
_CHOICES = [
    choice("agree", "Use this take"),
    choice("adjust", "Use my words", needed("text", "why it matters"), optional(_HUMAN, "the human angle")),
    _DROP,
]
_WEAK_CHOICES = [
    choice("keep", "Keep as Also-worth-noting", optional("text", "your take")),
    _DROP,
    choice("help", "Ask for help: hold it back, with a question", needed("ask", "what is unsettled")),
]


class Proposal(BaseModel):
    why: str = Field(description="Why it matters to the reader's team, in one or two sentences.")
    human: str = Field(description="What it means for the people in that team, in one sentence.")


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
        replace_file(path, transcript.continued(read_text(path), edition, takes).encode())
        return Work(takes=takes)
    folder.write(context, {path: transcript.begun(edition, context.persona.publication, work.takes | takes).encode()})
    return Work(
        takes=takes, notes=("The prep's transcript was missing, and is made again from the log.",) * bool(edition.prep)
    )


def _proposal(context: EditionContext, key: str) -> Proposal:
    story, actions = context.work.stories[key], context.work.scores[key].actions
    if not context.judge or context.edition.is_weak(key):
        ended = {lens: one if one.endswith(tuple(".?!")) else f"{one}." for lens, one in actions.items()}
        why = " ".join([story.why, *(one[0].upper() + one[1:] for lens, one in ended.items() if lens != _HUMAN)])
        return Proposal(why=why.strip(), human=ended.get(_HUMAN, ""))
    data = {
        "story": briefs.story_text(story),
        "actions": "\n".join(actions.values()),
        "map-movements": briefs.movements_text(context.work),
    }
    said = context.consult(Question(_INSTRUCTIONS + briefs.voice(context.persona), data, Proposal))
    return Proposal(why=plain(without_addresses(said.why)), human=plain(without_addresses(said.human)))


def _query(context: EditionContext, key: str, proposal: Proposal) -> EditorQuestion:
    story, number = context.work.stories[key], context.work.ranking.index(key) + 1
    if not context.edition.is_weak(key):
        lines = [
            f"Item {number}: {story.title}",
            *briefs.story_lines(story),
            f"Our take: {proposal.why} {proposal.human}".strip(),
        ]
        return EditorQuestion(f"take-{key}", lines, _CHOICES, context.edition.phase)
    backing = context.work.backing[key]
    names = backing.failure or ", ".join(one.name for one in backing.outlets) or "none"
    found = f"{counted(backing.count, 'primary outlet')} ({names})"
    lines = [f"Weak-attribution item {number}: {story.title}", *briefs.story_lines(story)]
    lines.append(
        f"Of your sources, only an aggregator has it. A search found {found}; it takes {NEEDED} to count as primary."
    )
    return EditorQuestion(f"take-{key}", lines, _WEAK_CHOICES, context.edition.phase)
