"""Step 16: the dated folder, once the lint passes."""

from typing import Any

from watchline.events.editions import Work
from watchline.features.editions import folder, reviews
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.front_matter import Document, digest, with_front
from watchline.features.editions.lint import LintedText, Options, lint
from watchline.features.editions.pictures import png
from watchline.features.editions.questions import Query
from watchline.features.editions.steps.inbox import is_note, notes_in
from watchline.features.editions.steps.reviewing import EDITED
from watchline.system.typed_files import read_text

POST, REVIEWS = ".linkedin.md", ".reviews.md"


def step(desk: EditionContext) -> Work:
    work, ending = desk.work, draft_ending(desk.edition.phase)
    _lint(desk)
    draft, theirs, ours = desk.file(ending), _fields(desk, "body"), _front_matter(desk)
    cover = theirs.get("cover-image")
    if ours["cover-image"] and isinstance(cover, dict) and cover.get("alt") not in (None, "", *_alts(desk)):
        ours["cover-image"]["alt"] = cover["alt"]
    files = {
        draft: with_front(ours | theirs | ours, work.body).encode(),
        desk.file(REVIEWS): reviews.markdown(desk.edition, draft.name).encode(),
    }
    if work.post:
        files[desk.file(POST)] = with_front(
            {"post-type": "linkedin-share"} | _fields(desk, "post") | {"companion-to": draft.name}, work.post
        ).encode()
    if work.cover and work.cover.svg:
        files |= {desk.file(".cover.svg"): work.cover.svg.encode(), desk.file(".cover.png"): png(work.cover.svg)}
    desk.note("alts", {"texts": sorted({*_alts(desk), work.cover.alt if work.cover else ""})})
    folder.write(desk, files)
    folder.move_live(desk, "body", ending)
    if work.post:
        folder.move_live(desk, "post", POST)
    desk.note("saved", {"names": [path.name for path in files], "number": [desk.edition.number]})
    unread = [
        path.name for path in notes_in(desk.root / desk.settings.inbox) if path.name not in work.inbox and is_note(path)
    ]
    return Work(notes=tuple(f"{name} came after the inbox was read, and waits there." for name in unread))


def _fields(desk: EditionContext, text: str) -> dict[str, Any]:
    path = folder.live_file(desk, text)
    return Document.of(read_text(path)).fields(path)


def _alts(desk: EditionContext) -> list[str]:
    """Those that were written here. Any other is the editor's, and stays."""
    return list(desk.edition.noted.get("alts", {}).get("texts", ()))


def draft_ending(phase: str) -> str:
    return ".prep.md" if phase == "prep" else ".md"


def _lint(desk: EditionContext) -> None:
    body, post = (LintedText(folder.live_file(desk, text), getattr(desk.work, text)) for text in folder.WORKING)
    on_disk = LintedText(body.path, read_text(folder.live_file(desk, "body")))  # So that line numbers are the file's.
    options = Options(domain=desk.persona.closing_line)
    violations = list(map(str, lint(on_disk, post if post.content else None, options)))
    numbers = (desk.edition.number, desk.edition.start.number, *desk.edition.noted.get("saved", {}).get("number", ()))
    if (number := _fields(desk, "body").get("edition")) and str(number).lstrip("0") not in map(str, numbers):
        violations.append(f"{body.path}: the front matter says edition {number}; put that number in the title too")
    if violations:
        lines = ["The draft cannot be saved until its structure is sound:", *(f"  {one}" for one in violations)]
        desk.ask(Query("lint", lines, [EDITED], digest(body.content + post.content)))
        desk.again("the editor has edited the text", "lint")


def _front_matter(desk: EditionContext) -> dict[str, Any]:
    edition, work, start = desk.edition, desk.work, desk.edition.start
    if edition.prep:
        dates = {"prep-date": edition.prep[0].today, "prep-source-cutoff": edition.prep[1].cutoff}
        dates |= {"finalise-date": start.today, "finalise-source-cutoff": work.cutoff, "late-story-branch": work.branch}
    elif start.phase == "prep":
        dates = {"prep-date": start.today, "prep-source-cutoff": work.cutoff}
    else:
        dates = {"source-cutoff": work.cutoff}
    companions = {"capture-transcript": ".capture.md", "reviews": REVIEWS} | (
        {"linkedin-post": POST} if work.post else {}
    )
    has_cover = work.cover and work.cover.svg
    return {
        "phase": start.phase,
        **dates,
        "source-failures": edition.failed_sources,
        "map-mutation-status": work.map.status if work.map else "skipped: not recorded",
        "edition": edition.number,
        "persona": start.persona,
        "cover-image": {"path": desk.file(".cover.png").name, "alt": work.cover.alt}
        if work.cover and has_cover
        else None,
        "companion-files": {name: desk.file(ending).name for name, ending in companions.items()},
    }
