"""Step 4: scores each candidate against the map and the persona's lenses."""

from functools import partial

from pydantic import BaseModel, Field

from watchline.features.editions import briefs, content
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Choice, EditionDecided, Score, Story, Work
from watchline.features.editions.persona import Persona
from watchline.features.editions.persona_values import read_key
from watchline.features.editions.questions import EditorQuestion, choice, needed, optional
from watchline.features.editions.rendered import sentences
from watchline.features.editions.wardley.owm import Map
from watchline.features.llm.protocol import Question
from watchline.text.markup import plain
from watchline.text.plurals import counted

_NEW = "new"
_INSTRUCTIONS = """You score one candidate story for a newsletter. {readers}
The lenses:
{lenses}
List a lens only if you can name, in one sentence, an action that this reader should take because of the story.
Kinds of action: {actions}"""


class _Lens(BaseModel):
    lens: str
    named_action: str


class _ScoringWithoutMap(BaseModel, title="Scoring"):
    lenses: list[_Lens]
    evidence: str = Field(description='One of the evidence labels, or "" if you were given none.')
    entity: str = Field(description="The person, company, product or policy to search the news for.")


class Scoring(BaseModel):
    lenses: list[_Lens]
    anchor: str = Field(
        description='The component that the story moves or gives evidence on, "new" for a new one, or "".'
    )
    moves: bool = Field(description="Whether it calls for an edit to the map.")
    evidence: str = Field(description='One of the evidence labels, or "" if you were given none.')
    entity: str = Field(description="The person, company, product or policy to search the news for.")


def step(context: EditionContext) -> Work:
    landscape, stories = context.landscape if context.edition.has_map else None, context.edition.fresh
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


def action_problem(persona: Persona, action: str) -> str:
    if (" " not in action and (action.isascii() or len(action) < 4)) or len(sentences(action)) > 1:
        return "name the action in one sentence"
    refusal = next((one for one in persona.style.refused_actions if one.found_in(action)), None)
    return f"{refusal.advice or 'the persona refuses that action'}; name another" if refusal else ""


def _judged(context: EditionContext, landscape: Map | None, story: Story) -> Score:
    persona = context.persona
    lenses = "\n".join(f"{name}: {meaning}".rstrip(": ") for name, meaning in persona.lenses.items())
    instructions = _INSTRUCTIONS.format(
        readers=briefs.readers(persona), lenses=lenses, actions=persona.actions or "any"
    )
    instructions += "".join(f"\n{one.advice}." for one in persona.style.refused_actions if one.advice)
    instructions += f"\nThe evidence labels: {', '.join(persona.evidence_labels)}" if persona.evidence_labels else ""
    data = {"story": content.brief(context, story)}
    if landscape:
        said = context.consult(Question(instructions, data | {"map": briefs.map_text(landscape)}, Scoring))
    else:
        partly = context.consult(Question(instructions, data, _ScoringWithoutMap))
        said = Scoring(anchor="", moves=False, **dict(partly))
    named = {one.lens.strip().lower(): plain(one.named_action) for one in said.lenses}
    anchor = found.name if (found := landscape and landscape.find(said.anchor)) else _NEW if said.moves else ""
    actions = {name: named[name] for name in persona.lenses if not action_problem(persona, named.get(name, ""))}
    return Score(
        actions=actions,
        kept=len(actions) >= persona.style.lenses_needed,
        anchor=anchor,
        moves=said.moves,
        evidence=_evidence_label(persona, said.evidence),
        entity=plain(said.entity)[:100],
    )


def _evidence_label(persona: Persona, written: str) -> str:
    return next((label for label in persona.evidence_labels if read_key(label) == read_key(written)), "")


def _choices(persona: Persona, landscape: Map | None) -> list[Choice]:
    many, least = len(persona.lenses) > 1, counted(persona.style.lenses_needed, "lens", "lenses")
    blanks = [
        optional(name, f"the {name} action, if any" if many else "what the reader should do") for name in persona.lenses
    ]
    if landscape:
        blanks += [
            optional("anchor", f'its component on the map ({", ".join(landscape.components)}) or "{_NEW}", if any'),
            optional("moves", "whether it calls for an edit to the map", "no"),
        ]
    if persona.evidence_labels:
        blanks.append(needed("evidence", ", ".join(persona.evidence_labels)))
    return [
        choice("keep", f"Name an action for {least} or more" if many else "Name an action", *blanks),
        choice("skip", "Not for this edition"),
        choice("rest", "Skip it, and all that are left", ends=True),
    ]


def _typed(persona: Persona, landscape: Map | None, answer: EditionDecided) -> Score:
    if answer.choice != "keep":
        return Score()
    actions = {name: plain(answer.words[name]) for name in persona.lenses if name in answer.words}
    for name, action in actions.items():
        if problem := action_problem(persona, action):
            raise ValueError(f"{name}: {problem}")
    if len(actions) < (least := persona.style.lenses_needed):
        raise ValueError(f"a story needs an action for {least} of: {', '.join(persona.lenses)}; or skip it")
    anchor, moves = answer.words.get("anchor", ""), answer.words.get("moves", "no").lower()
    if moves not in ("y", "yes", "true", "n", "no", "false"):
        raise ValueError("moves: write yes or no")
    evidence = _evidence_label(persona, answer.words.get("evidence", ""))
    if persona.evidence_labels and answer.words.get("evidence") and not evidence:
        raise ValueError(f"evidence: write one of {', '.join(persona.evidence_labels)}")
    anchor = _NEW if anchor.lower() == _NEW else landscape.named(anchor).name if anchor and landscape else ""
    is_moving = moves[0] in "yt" or anchor == _NEW
    anchor = anchor or (_NEW if is_moving else "")
    return Score(actions=actions, kept=True, anchor=anchor, moves=is_moving, evidence=evidence)
