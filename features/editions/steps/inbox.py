"""Step 1: reads the notes that the editor left in the inbox folder."""

import re
from pathlib import Path

from watchline.events.errors import FileError
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import INBOX, Story, Work
from watchline.features.editions.front_matter import MarkdownFile
from watchline.features.editions.rendered import links, without_addresses
from watchline.system.files import file_hash
from watchline.system.typed_files import composed, read_text
from watchline.text.escaping import markdown_link, without_escapes
from watchline.text.markup import plain

_WHY = re.compile(r"(?is)[*_]*why\s+it\s+matters[\s*_]*[:：–—-][\s*_]*(.*)")


def step(context: EditionContext) -> Work:
    notes = notes_in(context.inbox)
    others = [path for path in notes if not is_note(path)]
    hashes = {path: file_hash(path) for path in notes if path not in others}
    new = {path: found for path, found in hashes.items() if context.work.inbox.get(path.name) != found}
    context.note("from-inbox", {"stories": [story_in(path).model_dump() for path in new]})
    passed_over = tuple(f"The inbox's {path.name} was not read: a note's name ends in .md." for path in others)
    return Work(inbox={path.name: found for path, found in new.items()}, notes=passed_over)


def notes_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("[!.]*")) if path.is_file() and path.stem.lower() != "readme"]


def is_note(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown", ".txt")


def story_in(path: Path) -> Story:
    text = composed(MarkdownFile.of(without_escapes(read_text(path))).body)
    # A line that is one address is taken as typed: as Markdown, its underscores and asterisks could be lost.
    typed = re.findall(r"(?im)^\s*(https?://\S+)\s*$", text)
    if not (found := list(dict.fromkeys(filter(None, map(markdown_link, typed or links(text)))))):
        raise FileError(path, 1, "this note has no link; put the story's http(s) address on its first line")
    words = re.sub(r"^\d{4}[-_.]\d\d?[-_.]\d\d?[-_ ]*", "", composed(path.stem))
    title = plain(re.sub("[-_]+", " ", words)) or found[0]
    why = said[1] if (said := _WHY.search(text)) else without_addresses(text).strip("<> \n")
    return Story(
        title=title[0].upper() + title[1:],
        link=found[0],
        source="inbox",
        source_id="inbox",
        tier=INBOX,
        also=tuple(found[1:]),
        why=plain(why),
    )
