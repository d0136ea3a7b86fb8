"""A rule's conditions in words."""

from collections.abc import Sequence
from typing import NamedTuple

from watchline.consumers.classifier.rules import CandidateRule, Conditions
from watchline.consumers.classifier.word_lists import words_in

_SHOWN = 8


class Phrase(NamedTuple):
    """Such as "the title has", and the words of which it must have one."""

    start: str
    words: Sequence[str]
    more: int = 0
    """How many further words there are."""
    is_pattern: bool = False
    """Then its one word is a regular expression that no list of words equals."""


def conditions_in_words(rule: Conditions) -> list[Phrase]:
    """All of them must hold."""
    patterns = {"the title": rule.title, "the title or summary": rule.title_or_summary, "the title or text": rule.text}
    patterns["no part of the title"] = rule.except_title if isinstance(rule, CandidateRule) else ""
    phrases = [
        _shortened(f"{part} has", words) if (words := words_in(pattern)) else Phrase(f"{part} fits", [pattern], 0, True)
        for part, pattern in patterns.items()
        if pattern
    ]
    lists = {"the title names": rule.title_nouns, "the link points to": rule.link_hosts, "it is tagged": rule.tags}
    origins = {"its version is": rule.versions, "its source is": rule.sources, "its folder is": rule.folders}
    return phrases + [_shortened(start, words) for start, words in (lists | origins).items() if words]


def _shortened(start: str, words: Sequence[str]) -> Phrase:
    """A long list is mostly forms of a few words, so the shortest forms tell most about it."""
    shown = list(words)
    if len(words) > _SHOWN:
        first = words[: _SHOWN * _SHOWN]
        shown = [word for word in first if not any(other in word for other in first if other != word)][:_SHOWN]
    return Phrase(start, shown, len(words) - len(shown))
