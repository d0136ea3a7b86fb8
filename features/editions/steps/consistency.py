"""Step 11.4: the draft against the last editions."""

from watchline.features.editions import gates
from watchline.features.editions.archive import editions_in
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import EditionDecided, Verdict, Work
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import digest
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.revision import revised
from watchline.features.editions.steps.review_gates import EDITED

_WINDOW = 8
_NAME, _QUESTION = "consistency", "contradiction"


def step(context: EditionContext) -> Work:
    body, before = context.work.body, context.edition.prep and context.edition.prep[1].verdicts.get(_NAME)
    if before and before.digest == digest(body) and not before.lacked and not gates.is_outdated(context, _NAME, before):
        return Work(verdicts={_NAME: before.model_copy(update={"note": f"{before.note} (carried from prep)".strip()})})
    verdict = _weighed(context)
    if verdict.verdict != gates.named(_NAME).fails:
        return Work(verdicts={_NAME: verdict})
    context.show(_NAME, verdict)
    choices = [
        *[choice("rewrite", "Have the judge rewrite those passages")] * bool(context.judge),
        EDITED,
        choice("override", "It is no contradiction", needed("reason", "why")),
        choice("evolution", "Our position has changed", needed("reason", "how, and why")),
    ]
    lines = [f"{live_file(context, 'body')} contradicts an earlier edition:", *(f"  {one}" for one in verdict.findings)]

    def is_possible(answer: EditionDecided) -> None:
        if answer.choice == "rewrite" and revised(context, "body", verdict.findings) == body:
            raise ValueError("the judge found no rewrite that could be used; edit the file")

    answer = context.ask(EditorQuestion(_QUESTION, lines, choices, digest(body), is_possible))
    if answer.choice == EDITED.name:
        context.again("the editor has edited the text", _QUESTION)
    if answer.choice == "rewrite":
        return Work(body=revised(context, "body", verdict.findings), verdicts={_NAME: verdict})
    return Work(verdicts={_NAME: gates.overridden(verdict, f"{answer.choice}: {answer.words['reason']}")})


def _weighed(context: EditionContext) -> Verdict:
    gate, body = gates.named(_NAME), context.work.body
    earlier = [
        one for one in editions_in(context.persona.published) if not one.is_prep and one.date < context.edition.date
    ]
    if not (earlier := earlier[:_WINDOW]):
        lacked = "the earlier editions, which belong in the published folder" * (context.edition.number > 1)
        note = "" if lacked else "there is no earlier edition"
        return Verdict(verdict="NEUTRAL", digest=digest(body), by="rules", note=note, lacked=lacked)
    verdict = gates.weigh(context, gate, body, {f"edition-of-{one.date}": one.body for one in earlier})
    return verdict.model_copy(update={"note": verdict.note or f"earlier editions read: {len(earlier)}"})
