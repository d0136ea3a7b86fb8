"""Step 16: saves the edition's files in its dated folder, once the lint passes."""

from typing import Any

from watchline.features.editions import folder, reviews
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.front_matter import MarkdownFile, digest, with_front_matter
from watchline.features.editions.lint import LintedText, LintOptions, lint
from watchline.features.editions.pictures import png
from watchline.features.editions.questions import EDITED, EditorQuestion
from watchline.features.editions.steps.inbox import is_note, notes_in
from watchline.system.typed_files import read_text

REVIEWS = ".reviews.md"
_ROUNDUP_RULES = "d"
"""A roundup has one layout under any persona, and of that layout the lint can check only the title."""


def step(context: EditionContext) -> Work:
    work, ending = context.work, ".prep.md" if context.edition.phase == "prep" else ".md"
    style = context.persona.style
    if not context.edition.is_roundup:
        _lint(context)
    draft, theirs, ours = context.file(ending), _fields(context, "body"), _front_matter(context)
    cover = theirs.get("cover-image")
    if ours["cover-image"] and isinstance(cover, dict) and cover.get("alt") not in (None, "", *_alts(context)):
        ours["cover-image"]["alt"] = cover["alt"]
    files = {
        draft: with_front_matter(ours | theirs | ours, work.body).encode(),
        context.file(REVIEWS): reviews.markdown(context.edition, draft.name).encode(),
    }
    if work.post:
        fields = {"post-type": f"{style.post_name}-share"} | _fields(context, "post") | {"companion-to": draft.name}
        files[context.file(style.post_ending)] = with_front_matter(fields, work.post).encode()
    if work.cover and work.cover.svg:
        files |= {context.file(".cover.svg"): work.cover.svg.encode(), context.file(".cover.png"): png(work.cover.svg)}
    context.note("alts", {"texts": sorted({*_alts(context), work.cover.alt if work.cover else ""})})
    folder.write(context, files)
    folder.move_live(context, "body", ending)
    if work.post:
        folder.move_live(context, "post", style.post_ending)
    context.note("saved", {"names": [path.name for path in files], "number": [context.edition.number]})
    if context.edition.is_roundup:
        return Work()
    unread = [path.name for path in notes_in(context.inbox) if path.name not in work.inbox and is_note(path)]
    return Work(notes=tuple(f"{name} came after the inbox was read, and waits there." for name in unread))


def _fields(context: EditionContext, text: str) -> dict[str, Any]:
    path = folder.live_file(context, text)
    return MarkdownFile.of(read_text(path)).fields(path)


def _alts(context: EditionContext) -> list[str]:
    """The alt texts that Watchline wrote. Any other is the editor's, and is kept."""
    return list(context.edition.noted.get("alts", {}).get("texts", ()))


def _lint(context: EditionContext) -> None:
    edition, path = context.edition, folder.live_file(context, "body")
    body, post = edition.work.body, edition.work.post
    draft = LintedText(path, read_text(path))  # From the file, so that the line numbers are the file's.
    companion = LintedText(folder.live_file(context, "post"), post) if post else None
    violations = list(map(str, lint(draft, companion, LintOptions.of(context.persona))))
    numbers = (edition.number, edition.start.number, *edition.noted.get("saved", {}).get("number", ()))
    if (number := _fields(context, "body").get("edition")) and str(number).lstrip("0") not in map(str, numbers):
        violations.append(f"{path}: the front matter says edition {number}; put that number in the title too")
    if violations:
        lines = ["The draft cannot be saved until its structure is sound:", *(f"  {one}" for one in violations)]
        context.ask(EditorQuestion("lint", lines, [EDITED], digest(body + post)))
        context.restart("the editor has edited the text", "lint")


def _front_matter(context: EditionContext) -> dict[str, Any]:
    edition, work, start = context.edition, context.work, context.edition.start
    if edition.prep:
        dates = {"prep-date": edition.prep.start.today, "prep-source-cutoff": edition.prep.work.cutoff}
        dates |= {"finalise-date": start.today, "finalise-source-cutoff": work.cutoff}
        dates |= {"late-story-branch": work.branch} if edition.has_map else {}
    elif start.phase == "prep":
        dates = {"prep-date": start.today, "prep-source-cutoff": work.cutoff}
    else:
        dates = {"source-cutoff": work.cutoff}
    status = work.map.status if work.map else "skipped: not recorded"
    made = {"phase": start.phase, **dates, "source-failures": edition.failed_sources}
    companions = {"capture-transcript": ".capture.md", "reviews": REVIEWS}
    if edition.is_roundup:
        made, companions = {}, {"reviews": REVIEWS}
    if work.post:
        companions[f"{context.persona.style.post_name}-post"] = context.persona.style.post_ending
    cover = {"path": context.file(".cover.png").name, "alt": work.cover.alt} if work.cover and work.cover.svg else None
    style = context.persona.style
    rules = _ROUNDUP_RULES if edition.is_roundup else style.lint_rules
    return {
        **made,
        **({"map-mutation-status": status} if edition.has_map else {}),
        "edition": edition.number,
        "persona": start.persona,
        "lint-rules": rules or "none",
        **({"mentions-heading": style.mentions_heading} if "c" in rules else {}),
        "cover-image": cover,
        "companion-files": {name: context.file(ending).name for name, ending in companions.items()},
    }
