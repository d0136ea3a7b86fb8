"""A text as the words that damping compares. An aggregator's counters are left out, and a time is one word. Pure."""

import re

_COUNT = r"(?<![\w.,$€£])\d[\d,]{0,12}(?:\.\d[km]|[km])?"
_SEPARATOR = r"(?:[|·•\#]\s)?"
_NOUN = r"(?:comment|upvote|like|view|reaction|boost|repost|retweet)"
_ONE = r"(?<=\b1\s)"
_DISCUSSION = rf"(?:replies|{_ONE}reply|{_NOUN}s|{_ONE}{_NOUN})"
_RATING = rf"(?:points|votes|{_ONE}(?:point|vote))"
_NO_MORE_PROSE = r"\b(?!\s(?!by\b|and\b|so\b)(?-i:[a-z]))"
# "The Dow fell 300 points" and "The agency received 12 comments." are news.
_COUNTER = re.compile(
    rf"""(?ix) {_SEPARATOR} (?:
        (?<!\w) (?<!(?-i:[a-z])\s(?=(?-i:[a-z]))) (?:{_DISCUSSION}|{_RATING}) :\s? {_COUNT} (?![\w%]|\.\d)
      | (?<!(?-i:[a-z])\s) (?:{_COUNT}|\bno) \s (?:{_DISCUSSION}|{_RATING}) {_NO_MORE_PROSE}
      | {_COUNT} \s (?:{_DISCUSSION}|{_RATING}(?=\sby\b|\s?[|·•,]\s{_COUNT}\s{_DISCUSSION})) (?!\.) {_NO_MORE_PROSE}
      | (?:{_COUNT}|\ban?) \s (?:second|minute|hour|day)s? \s ago \b
    )"""
)
_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|\s?[AaPp][Mm]\b)?"
# Chinese, Japanese and Thai put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u2e80-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"{_TIME}|[^\W{_UNSPACED}]+(?:[.,]\d+)*|\S")
_DIGIT = re.compile(r"\d")
_FILLERS = frozenset(["a", "an", "the", "of", "to", "in", "on", "at", "for", "and", "with", "is", "your"])


def words_of(text: str) -> list[str]:
    return _WORD.findall(_COUNTER.sub(" ", text))


def has_counter(text: str) -> bool:
    return bool(_COUNTER.search(text))


def is_number(word: str) -> bool:
    """Also a time, or a code with a digit in it."""
    return bool(_DIGIT.search(word))


def are_alike_numbers(first: str, second: str) -> bool:
    """Two times, or two numbers that are no times."""
    return is_number(first) and is_number(second) and (":" in first) == (":" in second)


def is_filler(word: str) -> bool:
    """Punctuation, or a word that two unrelated sentences may well share."""
    return word.lower() in _FILLERS or word in ".,;:!?-–—|()\"'“”‘’。，"
