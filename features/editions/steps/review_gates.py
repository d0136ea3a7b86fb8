"""The steps that review the draft or the post. The judge corrects the faults found, or the editor rules on them."""

from watchline.features.editions import gates, prose
from watchline.features.editions.archive import editions_in
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import NO_POST, NOT_RUN, EditionDecided, Verdict, Work
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import digest
from watchline.features.editions.questions import EDITED, EditorQuestion, choice, needed
from watchline.features.editions.revision import revised
from watchline.features.editions.steps.post import problems as post_problems

_EARLIER_EDITIONS = 8
_CONSISTENCY, _READABILITY = "consistency", "readability"
_GRADE_LEEWAY = 2


def run_gate(name: str, after: tuple[str, ...], context: EditionContext) -> Work:
    """Steps 13 to 15.35, and the post's gates. A rejection by one of the gates in `after` skips this one."""
    if skipped := _skipped_after(context, after):
        return Work(verdicts={name: skipped})
    gate, subject = gates.named(name), "post" if name.startswith("post-") else "body"
    text, number = getattr(context.work, subject), context.work.rounds.get(name, 0) + 1
    if not text:
        return Work(verdicts={name: Verdict(verdict=NOT_RUN, note=NO_POST)})
    found = prose.voice_findings(text, context.persona.author, context.persona.style) if name.endswith("voice") else []
    found += post_problems(context, text) if name == "post-voice" else []
    background = {"the-edition-that-it-announces": context.work.body} if name == "post-skeptic" else {}
    verdict = gates.review(context, gate, text, background, found).model_copy(update={"round": number})
    may_revise = verdict.verdict == gate.fails and number < gate.rounds
    if may_revise and (mended := revised(context, subject, verdict.findings)) != text:
        return Work.model_validate({subject: mended, "verdicts": {name: verdict}, "rounds": {name: number}})
    if verdict.verdict == gate.fails and gate.then == "ask":
        verdict = _editors_ruling(context, gate, subject, verdict)
    return Work(verdicts={name: verdict})


def _skipped_after(context: EditionContext, after: tuple[str, ...]) -> Verdict | None:
    rejecting = next((name for name in after if context.edition.is_rejected_by(name)), None)
    return Verdict(verdict=NOT_RUN, note=f"skipped after the {rejecting} gate's rejection") if rejecting else None


def _editors_ruling(context: EditionContext, gate: gates.Gate, subject: str, verdict: Verdict) -> Verdict:
    context.record_verdict(gate.name, verdict)
    name = f"{gate.name}-findings"
    lines = [f"The {gate.name} gate says {verdict.verdict} of {live_file(context, subject)}:"]
    choices = [EDITED, choice("override", "It stands as it is", needed("reason", "why"))]
    if gate.may_reject:
        choices.append(choice("reject", "Save it as rejected"))
    lines += [f"  {one}" for one in verdict.findings]
    answer = context.ask(EditorQuestion(name, lines, choices, verdict.digest))
    if answer.choice == EDITED.name:
        context.restart("the editor has edited the text", name)
    return gates.exhausted(verdict) if answer.choice == "reject" else gates.overridden(verdict, answer.words["reason"])


def check_consistency(context: EditionContext) -> Work:
    """Step 11.4: check that the draft does not contradict the latest editions."""
    body, before = context.work.body, context.edition.prep and context.edition.prep.work.verdicts.get(_CONSISTENCY)
    is_unchanged = before and before.digest == digest(body)
    if before and is_unchanged and not before.lacked and not gates.is_outdated(context, _CONSISTENCY, before):
        carried = before.model_copy(update={"note": f"{before.note} (carried from prep)".strip()})
        return Work(verdicts={_CONSISTENCY: carried})
    verdict = _consistency_verdict(context)
    if verdict.verdict != gates.named(_CONSISTENCY).fails:
        return Work(verdicts={_CONSISTENCY: verdict})
    context.record_verdict(_CONSISTENCY, verdict)
    choices = [
        EDITED,
        choice("override", "It is no contradiction", needed("reason", "why")),
        choice("evolution", "Our position has changed", needed("reason", "how, and why")),
    ]
    if context.judge:
        choices.insert(0, choice("rewrite", "Have the judge rewrite those passages"))
    lines = [f"{live_file(context, 'body')} contradicts an earlier edition:", *(f"  {one}" for one in verdict.findings)]

    def is_possible(answer: EditionDecided) -> None:
        if answer.choice == "rewrite" and revised(context, "body", verdict.findings) == body:
            raise ValueError("the judge found no rewrite that could be used; edit the file")

    answer = context.ask(EditorQuestion("contradiction", lines, choices, digest(body), is_possible))
    if answer.choice == EDITED.name:
        context.restart("the editor has edited the text", "contradiction")
    if answer.choice == "rewrite":
        return Work(body=revised(context, "body", verdict.findings), verdicts={_CONSISTENCY: verdict})
    return Work(verdicts={_CONSISTENCY: gates.overridden(verdict, f"{answer.choice}: {answer.words['reason']}")})


def _consistency_verdict(context: EditionContext) -> Verdict:
    gate, body = gates.named(_CONSISTENCY), context.work.body
    published = editions_in(context.persona.published)
    earlier = [one for one in published if not one.is_prep and one.date < context.edition.date]
    if not (earlier := earlier[:_EARLIER_EDITIONS]):
        lacked = "the earlier editions, which belong in the published folder" if context.edition.number > 1 else ""
        note = "" if lacked else "there is no earlier edition"
        return Verdict(verdict="NEUTRAL", digest=digest(body), by="rules", note=note, lacked=lacked)
    verdict = gates.review(context, gate, body, {f"edition-of-{one.date}": one.body for one in earlier})
    return verdict.model_copy(update={"note": verdict.note or f"earlier editions read: {len(earlier)}"})


def check_readability(context: EditionContext) -> Work:
    """Step 15.4: compare the reading grade with the persona's target. It is advisory, with at most one revision."""
    if skipped := _skipped_after(context, ("risk", "critic")):
        return Work(verdicts={_READABILITY: skipped})
    body, target = context.work.body, context.persona.grade
    grade = prose.grade(body)
    over = 0 if target is None else round(grade - target, 1)
    verdict = Verdict(
        verdict="PASS" if over <= 0 else "NEEDS_REVISION_OPTIONAL" if over <= _GRADE_LEEWAY else "NEEDS_REVISION",
        digest=digest(body),
        by="rules",
        findings=tuple(f"hard to read: {one}" for one in prose.hardest(body)) if over > 0 else (),
        note=f"Flesch-Kincaid grade {grade:g}; "
        + ("there is no target" if target is None else f"the target is {target:g}"),
    )
    may_revise = over > _GRADE_LEEWAY and not context.work.rounds.get(_READABILITY)
    if may_revise and (plainer := revised(context, "body", verdict.findings)) != body:
        return Work(body=plainer, verdicts={_READABILITY: verdict}, rounds={_READABILITY: 1})
    return Work(verdicts={_READABILITY: verdict})
