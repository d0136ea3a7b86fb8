"""An edition's dated folder. The editor's changes there are read back, and never overwritten without asking.

The body and the post each have one *live* file, the one that the editor edits.
Until the edition is saved, that is a working copy.
"""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from watchline.features.editions.context import EditionContext, EditionHeldError, RestartError
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import Work
from watchline.features.editions.front_matter import MarkdownFile, digest
from watchline.features.editions.questions import EditorQuestion, choice
from watchline.system.files import file_hash, replace_file, storage
from watchline.system.typed_files import read_text

WORKING = {"body": ".working.md", "post": ".working.post.md"}


def write(context: EditionContext, files: Mapping[Path, bytes]) -> None:
    """Write the files. Ask before overwriting one that this edition did not write, or that has changed since."""
    live = [live_file(context, text) for text in WORKING if f"live-{text}" in context.edition.noted]
    hashes = {path: sha256(content).hexdigest() for path, content in files.items()}
    ours = context.edition.noted.get("written", {})
    found = {path: file_hash(path) for path in files if path not in live}
    if theirs := {path: one for path, one in found.items() if one not in ("", hashes[path], *ours.get(path.name, ()))}:
        names = [f"  {path}" for path in theirs]
        choices = [choice("overwrite", "Replace them"), choice("stop", "Leave them, and stop here")]
        about = digest(str([(path.name, one) for path, one in theirs.items()]))
        answer = context.ask(EditorQuestion("overwrite", ["These files are there already:", *names], choices, about))
        if answer.choice == "stop":
            context.reopen("the editor kept the files that were there", questions=["overwrite"])
            raise EditionHeldError("Nothing was overwritten. Move those files away, then run again.")
    if edits(context.edition, context.folder):
        raise RestartError  # The editor changed a live file while the question waited.
    context.note("written", ours | {path.name: sorted({found[path], hashes[path]}) for path in found})
    for path, content in files.items():
        replace_file(path, content)


def live_file(context: EditionContext, text: str) -> Path:
    return context.file(context.edition.noted.get(f"live-{text}", {}).get("ending", WORKING[text]))


def edits(edition: Edition, folder: Path) -> dict[str, str]:
    """The texts that the editor has changed since the edition last read or wrote them."""
    found = {}
    for text in WORKING:
        live = edition.noted.get(f"live-{text}")
        if live and (path := folder / f"{edition.date}{live['ending']}").is_file():
            now = MarkdownFile.of(read_text(path)).body
            if now.strip() and digest(now) != live["digest"] and now != getattr(edition.work, text):
                found[text] = now
    return found


def synchronise(context: EditionContext) -> None:
    """Make the edition's texts and its live files agree. If both have changed, the editor's file wins."""
    if changed := edits(context.edition, context.folder):
        work = Work.model_validate(changed | {"rounds": dict.fromkeys(context.work.rounds, 0)})
        context.reopen(f"the editor changed the {' and the '.join(changed)}", work=work)
    for text in (text for text in WORKING if getattr(context.work, text)):
        path, words = live_file(context, text), getattr(context.work, text)
        is_live = f"live-{text}" in context.edition.noted
        there = MarkdownFile.of(read_text(path) if is_live and path.is_file() else "")
        if there.body != words and is_live:
            replace_file(path, (there.head + words).encode())
        elif there.body != words:
            write(context, {path: words.encode()})
        _mark(context, text, path.name.removeprefix(context.edition.date))


def move_live(context: EditionContext, text: str, ending: str) -> None:
    """Make the file with this ending the live one. The caller has just written the same text to it."""
    if (old := live_file(context, text)) != context.file(ending):
        with storage("remove", old):
            old.unlink(missing_ok=True)
    _mark(context, text, ending)


def _mark(context: EditionContext, text: str, ending: str) -> None:
    context.note(f"live-{text}", {"ending": ending, "digest": digest(getattr(context.work, text))})
