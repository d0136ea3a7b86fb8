"""Step 15.4: the reading grade against the persona's target. Advisory, with one round of mending."""

from watchline.features.editions import prose
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Verdict, Work
from watchline.features.editions.front_matter import digest
from watchline.features.editions.revision import revised
from watchline.features.editions.steps.review_gates import skipped_after

GATE = "readability"
_LEEWAY = 2


def step(context: EditionContext) -> Work:
    if skipped := skipped_after(context, ("risk", "critic")):
        return Work(verdicts={GATE: skipped})
    body, target = context.work.body, context.persona.grade
    over = round((grade := prose.grade(body)) - target, 1)
    verdict = Verdict(
        verdict="PASS" if over <= 0 else "NEEDS_REVISION_OPTIONAL" if over <= _LEEWAY else "NEEDS_REVISION",
        digest=digest(body),
        by="rules",
        findings=tuple(f"hard to read: {one}" for one in prose.hardest(body)) if over > 0 else (),
        note=f"Flesch-Kincaid grade {grade:g}; the target is {target:g}",
    )
    if (
        over > _LEEWAY
        and not context.work.rounds.get(GATE)
        and (plainer := revised(context, "body", verdict.findings)) != body
    ):
        return Work(body=plainer, verdicts={GATE: verdict}, rounds={GATE: 1})
    return Work(verdicts={GATE: verdict})
