"""Steps 13 to 15.35, and those on the post: a gate reads the text, and what it finds is mended or put to the editor."""

from watchline.features.editions import gates
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import NOT_RUN, Verdict, Work
from watchline.features.editions.folder import live_file
from watchline.features.editions.prose import voice_findings
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.revision import revised
from watchline.features.editions.steps.post import problems as post_problems

EDITED = choice("edited", "I have edited the file: read it again")


def step(name: str, after: tuple[str, ...], context: EditionContext) -> Work:
    """A rejection by one of the gates in `after` skips this one."""
    if skipped := skipped_after(context, after):
        return Work(verdicts={name: skipped})
    gate, subject = gates.named(name), "post" if name.startswith("post-") else "body"
    text, number = getattr(context.work, subject), context.work.rounds.get(name, 0) + 1
    found = voice_findings(text, context.persona.author) if name.endswith("voice") else []
    found += post_problems(text, context.work.body) if name == "post-voice" else []
    background = {"the-edition-that-it-announces": context.work.body} if name == "post-skeptic" else {}
    verdict = gates.weigh(context, gate, text, background, found).model_copy(update={"round": number})
    if (
        verdict.verdict == gate.fails
        and number < gate.rounds
        and (mended := revised(context, subject, verdict.findings)) != text
    ):
        return Work.model_validate({subject: mended, "verdicts": {name: verdict}, "rounds": {name: number}})
    if verdict.verdict == gate.fails and gate.then == "ask":
        verdict = _settled(context, gate, subject, verdict)
    return Work(verdicts={name: verdict})


def skipped_after(context: EditionContext, after: tuple[str, ...]) -> Verdict | None:
    rejecting = next((name for name in after if context.edition.is_rejected_by(name)), None)
    return Verdict(verdict=NOT_RUN, note=f"skipped after the {rejecting} gate's rejection") if rejecting else None


def _settled(context: EditionContext, gate: gates.Gate, subject: str, verdict: Verdict) -> Verdict:
    context.show(gate.name, verdict)
    name = f"{gate.name}-findings"
    lines = [f"The {gate.name} gate says {verdict.verdict} of {live_file(context, subject)}:"]
    choices = [EDITED, choice("override", "It stands as it is", needed("reason", "why"))]
    choices += [choice("reject", "Save it as rejected")] * gate.may_reject
    answer = context.ask(
        EditorQuestion(name, [*lines, *(f"  {one}" for one in verdict.findings)], choices, verdict.digest)
    )
    if answer.choice == EDITED.name:
        context.again("the editor has edited the text", name)
    return gates.exhausted(verdict) if answer.choice == "reject" else gates.overridden(verdict, answer.words["reason"])
