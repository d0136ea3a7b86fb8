"""Reads the editions that are already on disk: their numbers, their links and their companion posts."""

import re
from dataclasses import dataclass
from pathlib import Path

from watchline.events.errors import FileError
from watchline.features.editions.front_matter import MarkdownFile
from watchline.features.editions.rendered import links
from watchline.system.typed_files import read_text
from watchline.text.escaping import markdown_link
from watchline.text.links import link_key

_NAME = re.compile(r"(\d{4}-\d\d-\d\d)((?:\.[\w-]+)?\.md)", re.ASCII | re.IGNORECASE)
# Not parsed as YAML, so that a mistake in another field of an old edition does not hide its number.
_FIELD = re.compile(r"""(?im)^["']?edition["']?[ \t]*:[ \t]*["']?#?(\d{1,9})["']?[ \t]*(?:#.*)?$""")
_TITLE = re.compile(r"(?im)^#[ \t]+Issue[ \t]+(\d{1,9})\b")


@dataclass(frozen=True)
class PastEdition:
    date: str
    path: Path
    number: int | None
    """The number in the front matter, or else the one in the title."""
    body: str
    is_prep: bool
    warning: str = ""


def editions_in(folder: Path) -> list[PastEdition]:
    """The editions in a folder, newest first, and a day's edition before its prep. The folder need not exist."""
    return [_past(day, path, ending != ".md") for day, ending, path in _dated_files(folder, ".md", ".prep.md")]


def next_number(day: str, drafts: Path, published: Path) -> tuple[int, list[str]]:
    """The number for the edition of this day, and warnings. A day that already has a number keeps it."""
    editions = [*editions_in(published), *editions_in(drafts)]
    others = [one for one in editions if one.date != day]
    kept = next((one.number for one in editions if one.date == day and one.number is not None), None)
    number = max((one.number or 0 for one in others), default=0) + 1 if kept is None else kept
    twins = [f"{one.path} is edition {number} too; renumber one of them" for one in others if one.number == number]
    return number, [one.warning for one in others if one.warning] + twins


def cited_link_key(url: str) -> str:
    """A key that is the same for a link in a feed, and for that link as an edition's Markdown escapes it."""
    return link_key(markdown_link(url.strip()) or url)


def published_urls(published: Path) -> set[str]:
    cited = (link for one in editions_in(published) if not one.is_prep for link in links(one.body))
    return {cited_link_key(link) for link in cited if markdown_link(link)}


def other_posts(folder: Path, post: Path, ending: str) -> list[str]:
    """The bodies of the two newest companion posts, leaving out any file with the name of `post`."""
    posts = {day: path for day, _, path in _dated_files(folder, ending) if path.name.lower() != post.name.lower()}
    return [MarkdownFile.of(read_text(path)).body for path in list(posts.values())[:2]]


def _dated_files(folder: Path, *endings: str) -> list[tuple[str, str, Path]]:
    paths = [path for child in _children(folder) for path in (_children(child) if child.is_dir() else [child])]
    named = [(name[1], name[2].lower(), path) for path in paths if (name := _NAME.fullmatch(path.name))]
    found = (one for one in named if one[1] in endings and one[2].is_file())
    return sorted(found, key=lambda one: (one[0], one[1] == ".md"), reverse=True)


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise FileError(folder, None, f"cannot be read as a folder of editions: {error.strerror}") from error


def _past(day: str, path: Path, is_prep: bool) -> PastEdition:
    document = MarkdownFile.of(read_text(path))
    if field := _FIELD.search(document.head):
        return PastEdition(day, path, int(field[1]), document.body, is_prep)
    number = int(title[1]) if (title := _TITLE.search(document.body)) else None
    outcome = "is not counted" if number is None else f"counts as {number}, from its title"
    warning = f"{path} has no edition number and {outcome}; add `edition: {number or 'N'}` to its front matter"
    return PastEdition(day, path, number, document.body, is_prep, warning)
