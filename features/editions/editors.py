"""Who answers an edition's questions: a file of answers, a person at the terminal, or nobody."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from watchline.features.editions.context import Editor
from watchline.features.editions.events import Choice, EditionAsked, EditionDecided
from watchline.features.editions.questions import answer_to, choice_named
from watchline.system.typed_files import TomlFile
from watchline.text.escaping import one_line
from watchline.text.masking import links_masked


def editor_of(answers: Path | None, *, at_terminal: bool) -> Editor:
    editors: list[Editor] = [*([AnswersFile(answers)] if answers else []), *([Terminal()] if at_terminal else [])]
    return lambda asked, before: next(filter(None, (editor(asked, before) for editor in editors)), None)


class AnswersFile:
    """Answers from a TOML file. Each entry answers a question at most once, so a refused answer cannot loop."""

    def __init__(self, path: Path) -> None:
        self._file = TomlFile(path)
        self._used: set[tuple[int, str, str]] = set()
        tables = {key.lower(): value for key, value in self._file.as_written().items()}
        entries = tables.pop("answer", [])
        if tables or not isinstance(entries, list) or not all(isinstance(one, dict) for one in entries):
            raise self._file.error([*tables, "answer"][:1], "put each answer under an [[answer]] line")
        self._entries = [{key.lower(): _text(value) for key, value in one.items()} for one in entries]
        for number, entry in enumerate(self._entries):
            for key in sorted({"question", "choice"} - entry.keys()):
                raise self._file.error(("answer", number), f'this answer has no {key}; add {key} = "…"')

    def __call__(self, asked: EditionAsked, before: EditionDecided | None) -> EditionDecided | None:
        for number, entry in enumerate(self._entries):
            name, use = entry["question"].strip().lower(), (number, asked.question, asked.about)
            fits = name in (asked.question, _kind(asked.question))
            if fits and entry.get("match", "").casefold() in " ".join(asked.lines).casefold() and use not in self._used:
                self._used.add(use)
                words = {key: text for key, text in entry.items() if key not in ("question", "match", "choice")}
                if asked.question == "theme" and self._is_useless(asked, entry, words):
                    continue
                try:
                    return answer_to(asked, entry["choice"], words)
                except ValueError as error:
                    raise self._file.error(("answer", number, "choice"), f"{asked.question}: {error}") from None
        return None

    def _is_useless(self, asked: EditionAsked, entry: Mapping[str, str], words: Mapping[str, str]) -> bool:
        """Whether the entry would leave the theme unchanged, or picks a choice that is not on offer."""
        offered = {one.name: {blank.name: blank.default for blank in one.blanks} for one in asked.choices}
        if entry["choice"].lower() == "refine":
            return all(offered["refine"].get(name) == " ".join(text.split()) for name, text in words.items())
        return entry["choice"].lower() in {"accept", "reject"} - offered.keys()


def _kind(question: str) -> str:
    kind = question.partition("-")[0]
    return kind if kind in ("score", "take", "angle", "link") else question


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


class Terminal:
    """Asks on stderr, so that stdout holds only the result."""

    def __init__(self) -> None:
        self._has_left = False

    def __call__(self, asked: EditionAsked, before: EditionDecided | None) -> EditionDecided | None:
        with suppress(EOFError):
            if not self._has_left:
                return self._answer(asked, before)
        self._has_left = True
        return None

    def _answer(self, asked: EditionAsked, before: EditionDecided | None) -> EditionDecided:
        _tell("", *asked.lines, *(f"  {one.name:<10} {one.label}" for one in asked.choices))
        chosen, words = self._choice(asked), {}
        for blank in chosen.blanks:
            default = (before.words.get(blank.name) if before else "") or blank.default
            prompt = f"  {blank.name} ({blank.label})" + (f" [{default}]" if default else "")
            while not (typed := _read(f"{prompt}: ") or default) and blank.required:
                _tell("  This one is needed.")
            words[blank.name] = "" if typed == "-" and not blank.required else typed
        return answer_to(asked, chosen.name, words)

    def _choice(self, asked: EditionAsked) -> Choice:
        prompt = f"[{asked.question}] {', '.join(one.name for one in asked.choices)} or quit? "
        while (typed := _read(prompt)).lower() not in ("q", "quit"):
            try:
                return choice_named(asked, typed)
            except ValueError as error:
                _tell(f"  {error}")
        raise EOFError


def _tell(*lines: str) -> None:
    sys.stderr.write("".join(f"{one_line(links_masked(line))}\n" for line in lines))


def _read(prompt: str) -> str:
    print(one_line(prompt), end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.buffer.readline()):
        _tell("")
        raise EOFError
    return line.decode(sys.stdin.encoding, "replace").strip()
