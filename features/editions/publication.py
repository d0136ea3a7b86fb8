"""Publishes an edition: moves its dated folder, and deletes the inbox notes that it read."""

import shutil
from pathlib import Path

from watchline.events.errors import UsageError
from watchline.features.editions import folder, gates, layout, rendered, reviews
from watchline.features.editions.archive import cited_link_key
from watchline.features.editions.context import EditionContext, EditionHeldError
from watchline.features.editions.edition import REJECTED, Edition
from watchline.features.editions.events import EditionPublished, PublishedStory
from watchline.features.editions.front_matter import digest
from watchline.features.editions.steps import links, roundup, save
from watchline.system.files import file_hash, make_folder, storage, sync_path
from watchline.text.escaping import markdown_prose


def publish(context: EditionContext, override: str, run: str) -> tuple[Path, list[str]]:
    """Publish the edition. Return its new folder and the names of the deleted notes. Safe to repeat after a crash.

    `run` is the command line that resumes this edition, for use in error messages.
    """
    edition, target = context.edition, context.persona.published / context.edition.date
    if edition.phase == "prep" or context.file(".md").name not in edition.noted.get("saved", {}).get("names", ()):
        fix = " --phase finalise" if edition.phase == "prep" and edition.is_finished else ""
        raise UsageError(f"the edition of {edition.date} is not finished; run `{run}{fix}` first")
    if not context.folder.exists() and not target.exists():
        raise UsageError(f"{context.folder} is gone; `{run}` makes it again")
    if context.folder.exists():
        if target.exists():
            raise UsageError(f"{target} is there already; move it away, and publish again")
        folder.synchronise(context)
        _check_gates(context, override, run)
        with storage("move", context.folder):
            make_folder(target.parent)
            shutil.move(context.folder, target)
            sync_path(target.parent)
    inbox = context.inbox
    # A note that came or changed after the edition read the inbox is for the next one.
    cleared = [
        name for name, read in context.work.inbox.items() if Path(name).name == name and file_hash(inbox / name) == read
    ]
    for name in cleared:
        with storage("remove", inbox / name):
            (inbox / name).unlink()
    context.journal.record(
        EditionPublished(
            **context.key,
            number=edition.number,
            headline=layout.headline_in(context.work.body),
            folder=(target.relative_to(context.root) if target.is_relative_to(context.root) else target).as_posix(),
            digest=digest(context.work.body),
            override=edition.noted.get("override", {}).get("reason", ""),
            publication=context.persona.publication,
            stories=tuple(_stories(edition).values()),
            markdown=context.work.body,
        )
    )
    return target, cleared


def cut_remarks(edition: Edition) -> list[str]:
    """Name each chosen story that is not found in the text. The editor may have only reworded and relinked it."""
    work, found = edition.work, _stories(edition)
    why = "the text has neither its link nor a link with its title, so the edition's message leaves it out"
    return [
        f'"{work.stories[key].title}" counts as cut: {why}.' for key in work.items if key in work.stories.keys() - found
    ]


def _stories(edition: Edition) -> dict[str, PublishedStory]:
    """The stories in the text, by key, in order. The editor may have cut one, or cited one that was not chosen."""
    work = edition.work
    cited = {key: at for at, key in enumerate(dict.fromkeys(map(cited_link_key, rendered.links(work.body))))}
    placed = []
    for name, story in work.stories.items():
        own, title = story.link, roundup.shown_title(story) if edition.is_roundup else story.title
        if cited_link_key(own) not in cited:
            own = (name in work.items and _link_of_title(title, work.body)) or links.link_now(edition, own)
        places = [cited[key] for link in (own, *story.also) if link and (key := cited_link_key(link)) in cited]
        if places or (not own and name in work.items and layout.text(title) in work.body):
            fields = story.model_dump(include=set(PublishedStory.model_fields)) | {"link": own}
            placed.append((min(places, default=len(cited)), name, PublishedStory(**fields)))
    return {name: story for _, name, story in sorted(placed, key=lambda one: one[0])}


def _link_of_title(title: str, body: str) -> str:
    """The address of the link whose text is this whole title. The editor may have changed the address by hand."""
    _, start, rest = body.partition(f"[{layout.text(title)}](")
    return next(iter(rendered.links(start + rest.partition("\n")[0])), "")


def _check_gates(context: EditionContext, override: str, run: str) -> None:
    found = reviews.verdicts(context.edition)
    holds = [
        f"{reviews.heading_of(name)} is {one.verdict}" + (f" ({one.note})" if one.note else "")
        for name, one in found.items()
        if (one.verdict == REJECTED and name != "map-critic")
        or (name == links.GATE and one.verdict not in ("PASS", gates.INCOMPLETE))
    ]
    if context.edition.done.get("17") != digest(context.work.body + context.work.post):
        holds.insert(0, "it has been changed since it went through its gates")
    if not context.work.disclosure and layout.disclosure_in(context.work.body) in layout.STOCK_DISCLOSURES:
        holds.append("its line on the use of AI is not the editor's statement (the next run asks for one)")
    if holds and not override:
        fix = f'Mend the draft if need be, and run `{run}`. Or publish it as it is with --override "REASON".'
        raise EditionHeldError(f"Not published: {'; '.join(holds)}. {fix}")
    context.note("override", {"reason": override if holds else ""})
    if holds:
        text = reviews.markdown(context.edition, context.file(".md").name)
        objections, reason = markdown_prose("; ".join(holds)), markdown_prose(override)
        record = f"\n## Override\n\nPublished although {objections}.\n\n> {reason}\n"
        folder.write(context, {context.file(save.REVIEWS): (text + record).encode()})
