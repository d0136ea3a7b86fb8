"""A publication's house style, as its persona states it. `Style()` is the neutral default. Pure."""

import re
from dataclasses import dataclass
from pathlib import Path

from watchline.events.errors import FileError
from watchline.text.patterns import GIVEN_UP, compiled

_SECONDS = 1.0


@dataclass(frozen=True)
class Phrases:
    """One line of a persona's list of things not to say."""

    patterns: tuple[str, ...]
    advice: str
    place: tuple[Path, int]
    """The persona file and the line number, for error messages."""

    def found_in(self, text: str) -> list[re.Match[str]]:
        try:
            found = [match for one in self.patterns for match in compiled(one).finditer(text, timeout=_SECONDS)]
        except GIVEN_UP:
            raise FileError(*self.place, f"this pattern took over {_SECONDS:g} s on one passage; simplify it") from None
        return [match for match in found if match[0]]


@dataclass(frozen=True)
class CoverDesign:
    """Each value has been checked, and is safe in an attribute of the SVG."""

    background: str = "#ffffff"
    text: str = "#1a1a1a"
    accent: str = "#444444"
    muted: str = "#666666"
    shape_colour: str = "#eeeeee"
    shape: str = ""
    """SVG path data."""
    logo: str = ""
    """A `data:` address."""


@dataclass(frozen=True)
class Style:
    lenses_needed: int = 1
    refused_actions: tuple[Phrases, ...] = ()
    outlets_needed: int = 1
    corroboration_days: int = 30
    usual_items: int = 0
    headline_words: tuple[int, int] | None = None
    what_label: str = "What happened"
    why_label: str = "Why it matters"
    angle_label: str = ""
    """If empty, items have no angle."""
    mentions_heading: str = "In brief"
    take_label: str = "Our take"
    opener: str = ""
    """The opener's text when there is no judge to write one. If empty, no opener is proposed."""
    closes_with_question: bool = False
    banned: tuple[Phrases, ...] = ()
    first_person_in_opener_only: bool = False
    limits_colon_headings: bool = False
    lint_rules: str = "d"
    has_post: bool = False
    post_name: str = "linkedin"
    """Part of the post's file name. Programs rely on the default."""
    post_chars: int = 0
    cover: CoverDesign = CoverDesign()

    @property
    def post_ending(self) -> str:
        return f".{self.post_name}.md"

    def bans(self, text: str) -> bool:
        return any(one.found_in(text) for one in self.banned)


def phrases(line: str, place: tuple[Path, int]) -> Phrases:
    """Reads "`words`, `/pattern/`: advice", or "words, words: advice". Raises `ValueError` with the fix."""
    if quoted := re.fullmatch(r"((?:`[^`]+`[\s,]*)++)(?::(.*))?", line):
        terms, advice = re.findall(r"`([^`]+)`", quoted[1]), quoted[2] or ""
    elif "`" in line.partition(": ")[0] or line.startswith("/"):
        raise ValueError("write each phrase or /pattern/ between backticks, then a colon and your advice")
    else:
        listed, _, advice = line.partition(": ")
        terms = [term.strip(' "“”') for term in listed.split(",")]
    patterns = tuple(_pattern(term.strip()) for term in terms if term.strip())
    for pattern in patterns:
        compiled(pattern)
    return Phrases(patterns, advice.strip().rstrip("."), place)


def _pattern(term: str) -> str:
    if len(term) > 2 and term[0] == term[-1] == "/":
        return term[1:-1]
    words = r"\s+".join(re.sub("['’]", "['’]", re.escape(word)) for word in term.split())
    # Chinese, Japanese and Korean terms get no word boundary, since such text need not have spaces between words.
    start, end = (r"\b" if one.isalnum() and ord(one) < 0x2E80 else "" for one in (term[0], term[-1]))
    return start + words + end
