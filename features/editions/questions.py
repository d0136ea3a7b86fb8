"""Questions for the editor, and the validation of their answers. Pure."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from watchline.events.errors import suggest
from watchline.features.editions.events import Blank, Choice, EditionAsked, EditionDecided
from watchline.text.escaping import without_escapes

Check = Callable[[EditionDecided], object]
"""Raises `ValueError`, with the fix, for an answer that cannot be used."""

EDITED = Choice(name="edited", label="I have edited the file: read it again")


@dataclass(frozen=True)
class EditorQuestion:
    id: str
    lines: Sequence[str]
    choices: Sequence[Choice]
    about: str = ""
    check: Check = lambda answer: None


def choice(name: str, label: str, *blanks: Blank, ends: bool = False) -> Choice:
    return Choice(name=name, label=label, blanks=blanks, ends=ends)


def needed(name: str, label: str, default: str = "") -> Blank:
    return Blank(name=name, label=label, default=default)


def optional(name: str, label: str, default: str = "") -> Blank:
    return Blank(name=name, label=label, required=False, default=default)


def choice_named(asked: EditionAsked, typed: str) -> Choice:
    """The choice with this name, or the only one whose name starts with it."""
    word = typed.strip().lower().replace("_", "-")
    found = [one for one in asked.choices if one.name == word] or [
        one for one in asked.choices if word and one.name.startswith(word)
    ]
    if len(found) != 1:
        raise ValueError(f'"{typed}" is not a choice; use one of: {", ".join(one.name for one in asked.choices)}')
    return found[0]


def answer_to(asked: EditionAsked, typed: str, words: Mapping[str, str]) -> EditionDecided:
    chosen = choice_named(asked, typed)
    names = [blank.name for blank in chosen.blanks]
    given = {
        name.strip().lower(): without_escapes(text).strip().encode(errors="replace").decode()
        for name, text in words.items()
    }
    for name in given.keys() - names:
        fix = suggest(name, names) if names else "give it no text"
        raise ValueError(f'{chosen.name} has no field "{name}"; {fix}')
    filled = {blank.name: given.get(blank.name) or blank.default for blank in chosen.blanks}
    for blank in chosen.blanks:
        if blank.required and not filled[blank.name]:
            raise ValueError(f'{chosen.name} needs {blank.name}="…" ({blank.label})')
    return EditionDecided(
        persona=asked.persona,
        date=asked.date,
        question=asked.question,
        about=asked.about,
        choice=chosen.name,
        words={name: text for name, text in filled.items() if text},
    )


def words_in(asked: EditionAsked, typed: str, fields: Sequence[str]) -> dict[str, str]:
    """Parse `FIELD=TEXT` arguments. A single argument with no name fills the choice's first field."""
    blanks = choice_named(asked, typed).blanks
    named = [re.fullmatch(r"(?s)([\w-]+)=(.*)", field) for field in fields]
    if blanks and len(fields) == 1 and not named[0]:
        return {blanks[0].name: fields[0]}
    if not all(named):
        raise ValueError('write each field as NAME="TEXT"')
    return {found[1]: found[2] for found in named if found}
