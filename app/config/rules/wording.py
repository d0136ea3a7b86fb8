"""A rule's conditions in words."""

from collections.abc import Sequence
from typing import NamedTuple

from watchline.consumers.classifier.rules import CandidateRule, Conditions
from watchline.consumers.classifier.word_lists import words_in

_SHOWN = 8


class Phrase(NamedTuple):
    """One condition: its opening, such as "the title has", and the words of which one must match."""

    start: str
    words: Sequence[str]
    more: int = 0
    """How many more words are not shown."""
    is_pattern: bool = False
    """If true, `words` holds one regular expression, which cannot be written as a list of words."""


def conditions_in_words(rule: Conditions) -> list[Phrase]:
    """Return a phrase for each of the rule's conditions. The rule matches only if all of them hold."""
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
    """Cut a long list down to the words that contain no other, since it is mostly inflections of a few words."""
    shown = list(words)
    if len(words) > _SHOWN:
        first = words[: _SHOWN * _SHOWN]
        shown = [word for word in first if not any(other in word for other in first if other != word)][:_SHOWN]
    return Phrase(start, shown, len(words) - len(shown))
