"""Mechanical checks of an edition's prose: how hard it is to read, and where it breaks the persona's style rules."""

import re
from collections.abc import Iterator

from readability import KincaidGradeLevel
from readability.langdata import countsyllables_en

from watchline.features.editions.rendered import HIDDEN, TextBlock, blocks, sentences, without_addresses
from watchline.features.editions.style import Style
from watchline.system.typed_files import composed
from watchline.text.plurals import counted

_WORD = re.compile(r"[^\W_]+(?:[-'’.,][^\W_]+)*")
_SILENT_ENDING = re.compile(r"(?<=[^aeiouytdl])ed$|(?<=[aeiouyl]l)ed$|(?<=[^aeiouyscgxzhl]e)s$|(?<=[aeiouy]le)s$")
_QUOTED = re.compile(
    r'"[^"]*"|“[^“”]*”|„[^„“]*“|«[^«»]*»'
    # Single quotes. An apostrophe inside a word neither opens nor closes a quotation, and '90s opens none.
    r"|(?<!\w)['‘](?=[^\W\d])(?:[^'‘’]|(?<=\w)['’](?=\w))*+['’](?!\w)"
)
_FIRST_PERSON = re.compile(r"(?<![\w./&-])I(?![\w/&-]|\.\w|\. [A-Z]\.)")
_NUMBERED = re.compile(r"(?i)\b(?:act|annex|article|chapter|class|level|part|phase|stage|tier|title|type|war) $")


def as_text(markdown: str) -> str:
    """The text without its markup, with a blank line between blocks."""
    return "\n\n".join(block.text.strip() for block in blocks(markdown) if block.text.strip())


def grade(markdown: str) -> float:
    """The Flesch-Kincaid grade, to one decimal and never under 0. It means little outside English."""
    return round(max(0.0, _kincaid(_sentences(markdown))), 1)


def hardest(markdown: str) -> list[str]:
    """The three sentences that raise the grade most. Length counts too, or one long word would head the list."""
    found = list(dict.fromkeys(_sentences(markdown)))
    return sorted(found, key=lambda one: _kincaid([one]) * len(_WORD.findall(one)), reverse=True)[:3]


def voice_findings(markdown: str, author: str, style: Style) -> list[str]:
    """List the breaches of the style. Quotations, link text, block quotes and code are others' words, so exempt."""
    found, in_opener, opener = [], False, f"From {composed(author).strip()}"
    for block in (parsed := blocks(markdown)):
        if block.tag.startswith("h"):
            in_opener = False
        elif block.lead.rstrip(":.").casefold() == opener.casefold():
            in_opener = True
        found += [
            f'{what} in "{_around(block.text, at)}": {fix}'
            for at, what, fix in _voice_faults(block, style, "" if in_opener else opener)
        ]
    return list(dict.fromkeys([*found, *(_colon_headings(parsed) if style.limits_colon_headings else ())]))


def _sentences(markdown: str) -> list[str]:
    """The sentences to grade. Headings, table cells and labels are left out, since they would lower the grade."""
    parsed = [block for block in blocks(markdown) if block.tag != "code"]
    found = []
    for block in [block for block in parsed if block.tag == "p"] or parsed:
        is_label = block.lead.endswith(":") or block.lead.startswith("From ")
        found += sentences(without_addresses(block.text.removeprefix(block.lead if is_label else "")))
    return [one for one in found if _WORD.search(one) and not re.fullmatch(r"[\w-]+(?:\.[\w-]+)+", one)]


def _kincaid(found: list[str]) -> float:
    words = [word for sentence in found for word in _WORD.findall(sentence)]
    return float(KincaidGradeLevel(sum(map(_syllables, words)), len(words), len(found))) if words else 0.0


def _syllables(word: str) -> int:
    """Count syllables, correcting the library: it finds none in "the" or "2026", and two in "shipped" and "makes"."""
    parts = re.sub("['’]", "", word.lower()).split("-")
    return sum(max(1, countsyllables_en(_SILENT_ENDING.sub("", part))) for part in parts)


def _own_words(block: TextBlock) -> str:
    return _QUOTED.sub(lambda quoted: HIDDEN * len(quoted[0]), block.own)


def _voice_faults(block: TextBlock, style: Style, opener: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Yield each fault's match, name and fix. `opener` is the opener's label, or empty if the block is inside it."""
    own = _own_words(block)
    for banned in style.banned:
        for found in banned.found_in(own):
            yield found, f'"{found[0]}"', banned.advice or "the persona bans it; reword it"
    for found in _FIRST_PERSON.finditer(own) if opener and style.first_person_in_opener_only else ():
        if not _NUMBERED.search(own[max(0, found.start() - 10) : found.start()]):
            yield found, '"I"', f'write "we", quote it, or move it to the **{opener}** opener'


def _around(text: str, found: re.Match[str]) -> str:
    """The match, with a few whole words on each side."""
    start, end = max(0, found.start() - 30), found.end() + 30
    before, after = text[start : found.start()], text[found.end() : end]
    before = f"…{before.split(' ', 1)[-1]}" if start else before
    after = f"{after.rsplit(' ', 1)[0]}…" if end < len(text) else after
    return f"{before}{found[0]}{after}".strip()


def _colon_headings(parsed: list[TextBlock]) -> Iterator[str]:
    items = [
        (block, item.end())
        for block in parsed
        if block.tag == "h3" and (item := re.match(r"Item \d+\W? *", block.text))
    ]
    split = [f'"{block.text[start:]}"' for block, start in items if ": " in _own_words(block)[start:]]
    if (too_many := len(split) - len(items) // 2) > 0:
        have = "has" if len(split) == 1 else "have"
        shape = f'{len(split)} of {counted(len(items), "item heading")} {have} the shape "X: Y"'
        yield f"{shape} ({', '.join(split)}): rewrite {too_many} without the colon"
