"""Step 4: each candidate against the map and the three lenses."""

import re
from functools import partial

from pydantic import BaseModel, Field

from watchline.features.editions import briefs
from watchline.features.editions.context import EditionContext
from watchline.features.editions.edition import LENSES_NEEDED
from watchline.features.editions.events import Choice, EditionDecided, Score, Story, Work
from watchline.features.editions.persona import EVIDENCE, Persona
from watchline.features.editions.questions import EditorQuestion, choice, needed, optional
from watchline.features.editions.rendered import sentences
from watchline.features.editions.wardley.owm import Map
from watchline.features.llm.protocol import Question
from watchline.text.markup import plain

_MORE_REVIEW = re.compile(
    r"(?i)\b(?:more|extra|additional|increase\w*|add\w*|requir\w+|mandat\w+)\b"
    r".{0,30}\b(?:human|manual) (?:code )?reviews?\b"
)
_NEW = "new"
_INSTRUCTIONS = """You score one candidate story for a newsletter. {readers}
The lenses:
{lenses}
List a lens only if you can name, in one sentence, an action that this reader should take this quarter because of the
story. Being on topic is not enough, and most stories deserve none. More human code review is never an action.
Kinds of action: {actions}"""


class _Lens(BaseModel):
    lens: str
    named_action: str


class Scoring(BaseModel):
    lenses: list[_Lens]
    anchor: str = Field(
        description='The component that the story moves or gives evidence on, "new" for a new one, or "".'
    )
    moves: bool = Field(description="Whether it calls for an edit to the map.")
    evidence: str = Field(description=f"One of: {', '.join(EVIDENCE)}.")
    entity: str = Field(description="The person, company, product or policy to search the news for.")


def step(context: EditionContext) -> Work:
    landscape, stories = context.landscape, context.edition.fresh
    if context.judge:
        return Work(scores={key: _judged(context, landscape, story) for key, story in stories.items()})
    read = partial(_typed, context.persona, landscape)
    choices = _choices(context.persona, landscape)
    queries = {
        key: EditorQuestion(
            f"score-{key}",
            [f"Candidate {at} of {len(stories)}: {story.title}", *briefs.story_lines(story)],
            choices,
            check=read,
        )
        for at, (key, story) in enumerate(stories.items(), 1)
    }
    answers = context.ask_all(list(queries.values()))
    return Work(scores={key: read(answers[one.id]) if one.id in answers else Score() for key, one in queries.items()})


def action_problem(action: str) -> str:
    if (" " not in action and (action.isascii() or len(action) < 4)) or len(sentences(action)) > 1:
        return "name the action in one sentence"
    return "more human code review is never an action; name another" if _MORE_REVIEW.search(action) else ""


def _judged(context: EditionContext, landscape: Map, story: Story) -> Score:
    persona = context.persona
    lenses = "\n".join(f"{name}: {meaning}" for name, meaning in persona.lenses.items())
    instructions = _INSTRUCTIONS.format(
        readers=briefs.readers(persona), lenses=lenses, actions=persona.actions or "any"
    )
    data = {"story": briefs.story_text(story), "map": briefs.map_text(landscape)}
    said = context.consult(Question(instructions, data, Scoring))
    named = {one.lens.strip().lower(): plain(one.named_action) for one in said.lenses}
    anchor = found.name if (found := landscape.find(said.anchor)) else _NEW if said.moves else ""
    return Score(
        actions={name: named[name] for name in persona.lenses if not action_problem(named.get(name, ""))},
        anchor=anchor,
        moves=said.moves,
        evidence=label if (label := said.evidence.strip().lower()) in EVIDENCE else "",
        entity=plain(said.entity)[:100],
    )


def _choices(persona: Persona, landscape: Map) -> list[Choice]:
    blanks = [optional(name, f"the {name} action for this quarter, if any") for name in persona.lenses]
    blanks += [
        optional("anchor", f'its component on the map ({", ".join(landscape.components)}) or "{_NEW}", if any'),
        optional("moves", "whether it calls for an edit to the map", "no"),
    ]
    if persona.labels_evidence:
        blanks.append(needed("evidence", ", ".join(EVIDENCE)))
    return [
        choice("keep", f"Name an action for {LENSES_NEEDED} lenses or more", *blanks),
        choice("skip", "Not for this edition"),
        choice("rest", "Skip it, and all that are left", ends=True),
    ]


def _typed(persona: Persona, landscape: Map, answer: EditionDecided) -> Score:
    if answer.choice != "keep":
        return Score()
    actions = {name: plain(answer.words[name]) for name in persona.lenses if name in answer.words}
    for name, action in actions.items():
        if problem := action_problem(action):
            raise ValueError(f"{name}: {problem}")
    if len(actions) < LENSES_NEEDED:
        raise ValueError(f"a story needs an action for {LENSES_NEEDED} of: {', '.join(persona.lenses)}; or skip it")
    anchor, moves = answer.words.get("anchor", ""), answer.words.get("moves", "no").lower()
    if moves not in ("y", "yes", "true", "n", "no", "false"):
        raise ValueError("moves: write yes or no")
    if (evidence := answer.words.get("evidence", "").lower().replace("-", " ")) not in (*EVIDENCE, ""):
        raise ValueError(f"evidence: write one of {', '.join(EVIDENCE)}")
    anchor = _NEW if anchor.lower() == _NEW else landscape.named(anchor).name if anchor else ""
    is_moving = moves[0] in "yt" or anchor == _NEW
    return Score(actions=actions, anchor=anchor or (_NEW if is_moving else ""), moves=is_moving, evidence=evidence)
