"""The steps of an edition in order, and the loop that runs the first unfinished one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from watchline.features.editions import folder, gates, reviews
from watchline.features.editions.context import EditionContext, RestartError
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import NOT_RUN, EditionStepDone, Work
from watchline.features.editions.front_matter import digest
from watchline.features.editions.steps import (
    candidates,
    corroboration,
    cover,
    disclosure,
    draft,
    fetch,
    inbox,
    landscape,
    links,
    picks,
    post,
    prep,
    review_gates,
    roundup,
    save,
    scores,
    selection,
    takes,
    theme,
)


@dataclass(frozen=True)
class EditionStep:
    id: str
    title: str
    run: Callable[[EditionContext], Work] = lambda context: Work()
    reads: tuple[str, ...] = ()
    """The fields of `Work` that the step reads. The step runs again if one of them changes."""
    gate: str = ""
    not_in: tuple[str, ...] = ()
    needs_map: bool = False

    def read(self, work: Work) -> str:
        return digest("".join(getattr(work, text) for text in self.reads)) if self.reads else ""


_BODY, _BOTH = ("body",), ("body", "post")


def _gate(step: str, title: str, name: str, *after: str) -> EditionStep:
    run = partial(review_gates.run_gate, name, after)
    if name.startswith("post-"):
        return EditionStep(step, title, run, _BOTH, name, not_in=("prep",))
    return EditionStep(step, title, run, _BODY, name)


STEPS = (
    EditionStep("0", "Persona, phase and dates"),
    EditionStep("0.5", "The prep's work", prep.step, not_in=("prep", "full")),
    EditionStep("1", "Inbox", inbox.step),
    EditionStep("2", "Sources", fetch.step),
    EditionStep("3", "Candidates", candidates.step),
    EditionStep("4", "Scores", scores.step),
    EditionStep("4b", "Corroboration", corroboration.step),
    EditionStep("5", "Map gate", landscape.decide, needs_map=True),
    EditionStep("6", "Map edits", landscape.update, needs_map=True),
    EditionStep("7", "Map picture", landscape.draw, needs_map=True),
    EditionStep("8", "Map analysis", landscape.explain, needs_map=True),
    EditionStep("9", "Map critic", landscape.criticise, gate="map-critic", needs_map=True),
    EditionStep("9.5", "Ranking", selection.rank),
    EditionStep("10", "Takes", takes.step),
    EditionStep("10b", "Items", selection.choose_items),
    EditionStep("11a", "Theme", theme.step),
    EditionStep("11b", "Draft", draft.step),
    EditionStep("11c", "AI disclosure", disclosure.step, _BODY),
    EditionStep("11.4", "Cross-edition consistency", review_gates.check_consistency, _BODY, "consistency"),
    EditionStep("11.5", "Links and figures", links.step, _BODY, links.GATE),
    EditionStep("12", "Cover", cover.step, _BODY),
    _gate("13", "Voice", "voice"),
    _gate("14", "Content risk", "risk"),
    _gate("15", "Critic", "critic", "risk"),
    _gate("15.25", "Editor", "editor", "risk", "critic"),
    _gate("15.35", "Skeptic", "skeptic", "risk", "critic"),
    EditionStep("15.4", "Readability", review_gates.check_readability, _BODY, "readability"),
    EditionStep("15.5", "Companion post", post.step, _BODY, not_in=("prep",)),
    _gate("15.5b", "The post's voice", "post-voice", "risk"),
    _gate("15.55", "The post's skeptic", "post-skeptic", "risk", "critic"),
    EditionStep("16", "Lint and save", save.step, _BOTH),
    EditionStep("17", "Summary", reads=_BOTH),
)

_ROUNDUP = (
    EditionStep("2", "Items", picks.step),
    EditionStep("11b", "Draft", roundup.step),
    *(step for step in STEPS if step.id in ("11.5", "12", "16", "17")),
)


def next_step(edition: Edition) -> EditionStep | None:
    steps = (step for step in STEPS if edition.phase not in step.not_in and (edition.has_map or not step.needs_map))
    if edition.is_roundup:
        steps = (step for step in _ROUNDUP)
    return next((step for step in steps if edition.done.get(step.id) != step.read(edition.work)), None)


def advance(
    context: EditionContext, stop_after: str | None = None, begins: Callable[[EditionStep], None] = lambda step: None
) -> None:
    """Run the steps up to `stop_after`, or all. Raises `EditionHeldError` when the editor is needed."""
    order = [step.id for step in STEPS]
    if context.edition.is_roundup:
        context.judge = None  # A roundup has only the words of its sources and of the team.
        folder.synchronise(context)
        picks.follow(context)
    else:
        landscape.look_for_map(context)
    _reopen_what_can_now_be_done(context)
    while True:
        folder.synchronise(context)
        step = next_step(context.edition)
        if not step or (stop_after and order.index(step.id) > order.index(stop_after)):
            return
        begins(step)
        read = step.read(context.work)
        with suppress(RestartError):
            context.journal.record(EditionStepDone(**context.key, step=step.id, read=read, work=step.run(context)))


def _reopen_what_can_now_be_done(context: EditionContext) -> None:
    """Reopen the gates that can now run, and the save step if a saved file is missing.

    A gate may have lacked a judge, a guide or the network, or have been held by a link.
    """
    edition = context.edition
    found = reviews.verdicts(edition)
    due = {name for name, one in found.items() if name != links.GATE and gates.is_outdated(context, name, one)}
    stated = edition.work.disclosure
    if context.judge and stated and not stated.with_judge and "11c" in edition.done:
        context.reopen("the judge joins in after the AI disclosure was stated", steps=["11c"])
    if not edition.is_finished:
        if steps := [step.id for step in STEPS if step.gate in due and step.id in edition.done]:
            context.reopen("a gate can now run", steps=[*steps, "16"])
        return
    unread = context.judge and found[links.GATE].by == "rules"
    if not context.offline and (unread or found[links.GATE].verdict in (NOT_RUN, links.HELD)):
        due.add(links.GATE)
    steps = [step.id for step in STEPS if step.gate in due]
    if steps or not all((context.folder / name).exists() for name in edition.noted["saved"]["names"]):
        later = [name for name, answer in edition.answers.items() if answer.choice == "later"]
        context.reopen("a gate can now run, or a file is missing", steps=[*steps, "16", "17"], questions=later)
