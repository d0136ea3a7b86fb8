"""Which lines of the whitelist are meant as entries, and which are prose or comments."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from pathlib import Path

from watchline.app.config.whitelist.fields import options_in
from watchline.events.errors import FileError

_BULLET = r"[\s>]*+(?:[-*+•–—|]|\d+[.)])(?:\s*\[[ xX]\](?!\())?+"
LINE_START = rf"(?:{_BULLET}|[\s>]*+)"

_KIND_OR_URL = r"\b(?:kind|url)\s*[:=]\s*`?[\w.~/$]"
_LOOKS_LIKE_ENTRY = re.compile(
    rf"""{_BULLET}\s*[*_]*\s*(?:\[[^\]]|<?https?://)
    | [\s>]*+(?:\*\*|__)\s*\[.+\]\(
    | {_BULLET}.*\b(?:kind\s*[:=].*\burl\s*[:=]|url\s*[:=]\s*\S*[/.]\w)
    | .*\burl\s*[:=]\s*`?(?:https?|file):/
    # Both fields; one after a title link; one set off from a title; one that ends the line.
    | (?=.*\bkind\s*[:=]\s*`?\w)(?=.*\burl\s*[:=]\s*`?[\w.~/$])
    | [\s>*_]*+\[.+\]\(.*{_KIND_OR_URL}
    | \W*+\w.*(?:[—–·•|]|\s-)\s*`?\s*{_KIND_OR_URL}
    | .*`\s*{_KIND_OR_URL}[^`]*`$
    | {_BULLET}.*{_KIND_OR_URL}\S*(?:$|.*https?://)
    # A table row with an address for a cell.
    | .*\|\s*[`<]?(?:https?://[^\s|]+|[^\s|]+\.(?:xml|rss|atom|json))[`>]?\s*(?:\||$)""",
    re.I | re.X,
)
_END = re.compile(r"\s*#{1,6}\s*[*_]*rejected\s+kinds\b", re.I)
_HEADING = re.compile(r"\s*#{1,6}\s")
_CODE_OR_COMMENT = re.compile(r"(?<!`)(`++)[^\n]*?(?<!`)\1(?!`)|<!--(?P<inside>.*?)(?P<end>-->|\Z)", re.S)
_INVISIBLE = re.compile("[\u200b\u2060]")
_FENCE = re.compile(r"^\s*(?:```|~~~)", re.M)


def entry_lines(path: Path, text: str) -> Iterator[tuple[int, str]]:
    text, problems = _without_comments(_INVISIBLE.sub("", text))
    entry, in_paragraph = 0, False
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        if _END.match(line):
            return
        if number in problems:
            raise FileError(path, number, problems[number])
        if _LOOKS_LIKE_ENTRY.match(line):
            entry, in_paragraph = number, True
            yield number, line
        elif _HEADING.match(line):
            entry = 0
        elif not line:
            in_paragraph = False
        elif entry and (in_paragraph or line[0].isspace()) and any(options_in(line)):
            raise FileError(path, number, f"an option is read only on its entry's line; move it to line {entry}")
        elif _is_only_options(line):
            raise FileError(path, number, "this option belongs to no entry; move it to the end of its entry's line")


def visible_lines(text: str) -> list[str]:
    """The lines above `## Rejected kinds`, with comments blanked."""
    lines = _without_comments(_INVISIBLE.sub("", text))[0].split("\n")
    return list(takewhile(lambda line: not _END.match(line), lines))


def rejected_lines(text: str) -> list[str]:
    """The lines under `## Rejected kinds`, up to the next section, with comments blanked."""
    if "rejected" not in text.lower():
        return []
    lines = dropwhile(lambda line: not _END.match(line), _without_comments(_INVISIBLE.sub("", text))[0].split("\n"))
    level = next(lines, "").count("#")
    return list(takewhile(lambda line: not (_HEADING.match(line) and line.split()[0].count("#") <= level), lines))


def unread_entries(text: str) -> list[int]:
    """The numbers of the entries that stand anywhere below `## Rejected kinds`, where none is read."""
    if "rejected" not in text.lower():
        return []
    lines = enumerate(_without_comments(_INVISIBLE.sub("", text))[0].split("\n"), 1)
    below = dropwhile(lambda numbered: not _END.match(numbered[1]), lines)
    # A bullet with only an address or a link also looks like an entry, but there it names a rejected source.
    return [number for number, line in below if re.search(_KIND_OR_URL, line, re.I) and _LOOKS_LIKE_ENTRY.match(line)]


def commented_breaks(text: str) -> set[int]:
    """The numbers of the lines that end inside a comment."""
    text = _INVISIBLE.sub("", text)
    numbers: set[int] = set()
    number, position = 1, 0
    for found in _CODE_OR_COMMENT.finditer(text):
        number, position = number + text.count("\n", position, found.start()), found.start()
        numbers.update(range(number, number + found[0].count("\n")))
    return numbers


def _is_only_options(line: str) -> bool:
    rest = line
    for option in options_in(line):
        rest = rest.replace(option[0], "")
    return rest != line and not re.search(r"\w", rest)


def _without_comments(text: str) -> tuple[str, dict[int, str]]:
    """Blank the comments, keeping line numbers. Also return problems by line, to raise only if reading gets there."""
    problems: dict[int, str] = {}

    def blank(comment: re.Match[str]) -> str:
        if comment[1]:
            return comment[0]
        number = text.count("\n", 0, comment.start()) + 1
        if not comment["end"]:
            problems[number] = "this comment never ends, and hides all below it; close it with -->"
        elif _is_stray(comment):
            last = number + comment[0].count("\n")
            problems[number] = (
                f"this <!-- hides entries or options, up to the --> on line {last}; close it sooner with -->, "
                "write it as `<!--` if it is only text, or give each mark a line of its own to hide them"
            )
        return "\n" * comment[0].count("\n")

    return _CODE_OR_COMMENT.sub(blank, text) if "<!--" in text else text, problems


def _is_stray(comment: re.Match[str]) -> bool:
    """Whether the comment seems to hide entries by accident. A deliberate one takes whole lines, and has one `<!--`."""
    inside, text = comment["inside"], comment.string
    if not any(_LOOKS_LIKE_ENTRY.match(line) or any(options_in(line)) for line in inside.split("\n")):
        return False
    before = text[text.rfind("\n", 0, comment.start()) + 1 : comment.start()]
    after = text[comment.end() :].partition("\n")[0]
    is_amid_text = "\n" in inside and not (re.fullmatch(rf"{LINE_START}\s*", before) and not after.strip())
    return is_amid_text or "<!--" in inside or len(_FENCE.findall(inside)) % 2 == 1
