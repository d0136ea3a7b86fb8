"""Split a text into the words that damping compares. Counters are left out, and a time is one word. Pure."""

import re

_COUNT = r"(?<![\w.,$€£=/-])\d[\d,]{0,12}(?:\.\d[km]|[km])?"
_SEPARATOR = r"(?:[|·•\#]\s)?"
_ONE = r"(?<=\b1\s)"
_REACTION = r"(?:upvote|like|view|reaction|boost|repost|retweet)"
_LABELLED = rf"(?::\s?{_COUNT}(?![\w%]|\.\d)|\s\({_COUNT}\))"
# "The agency received 12 comments" and "only 2 views are allowed" are news.
_NOT_IN_PROSE = r"(?<![a-z]{2}ed\s)(?<!\bof\s)(?<!\bto\s)(?<!\bover\s)(?<!\bonly\s)(?<!\bthan\s)(?<!\babout\s)"
_COUNTER = re.compile(
    rf"""(?ix) {_SEPARATOR} (?:
        \b (?:comments|replies|{_REACTION}s|(?-i:Points|Votes)) {_LABELLED}
      | \( {_COUNT} \s points? \) \s?$ | ▲ \s? {_COUNT} (?![\w%]|\.\d)
      | {_NOT_IN_PROSE} (?:{_COUNT}|\bno) \s (?:
            (?:comments|replies|{_ONE}(?:comment|reply)) \b (?!:)
          | (?:{_REACTION}s|{_ONE}{_REACTION}) \b (?!:|\s(?!by\b|and\b|so\b)(?-i:[a-z]))
          | points? (?=\sby\s\S{{1,40}}\s(?:\d|\|))
          | posts? \s-\s {_COUNT} \s participants? \b
        )
    )"""
)
# By themselves these are a score, a result or a deadline. They are counters only in a text that has one of the above.
_COMPANION = re.compile(
    rf"""(?ix) {_SEPARATOR} (?:
        {_NOT_IN_PROSE} {_COUNT} \s (?:point|vote)s? \b (?=\s?[|·•,\])]|\s\s|\s?$|\sby\b)
      | (?:{_COUNT}|\ban?) \s (?:second|minute|hour|day|week|month|year)s? \s ago \b (?!\.|\s(?!by\b)(?-i:[a-z]))
    )"""
)
_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|\s?[AaPp][Mm]\b)?"
# Chinese, Japanese and Thai put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u2e80-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"{_TIME}|[^\W{_UNSPACED}]+|\S")
_DIGIT = re.compile(r"\d")
_FILLERS = frozenset(["a", "an", "the", "of", "to", "in", "on", "at", "for", "and", "with", "is", "your"])


def words_of(text: str) -> list[str]:
    text, counters = _COUNTER.subn(" ", text)
    return _WORD.findall(_COMPANION.sub(" ", text) if counters else text)


def has_counter(text: str) -> bool:
    return bool(_COUNTER.search(text))


def is_number(word: str) -> bool:
    """Whether the word has a digit, as a number, a time or a code does."""
    return bool(_DIGIT.search(word))


def are_alike_numbers(first: str, second: str) -> bool:
    """Whether both are times, or both are other numbers."""
    return is_number(first) and is_number(second) and (":" in first) == (":" in second)


def is_filler(word: str) -> bool:
    """Whether this is punctuation, or a word that two unrelated sentences may well share."""
    return word.lower() in _FILLERS or word in ".,;:!?-–—|()\"'“”‘’。，"
