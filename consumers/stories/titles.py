"""A title as it is compared: the stems of its words, and the numbers that tell it from its look-alikes. Pure."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import chain
from string import punctuation

from watchline.consumers.stories.vocabulary import FOREIGN, IGNORED
from watchline.events.item_events import ItemSeen
from watchline.projections.inbox.queries import InboxEntry
from watchline.text.words import SITE_NAME, stem, words

_LONGEST = 300
_LEAD = 400
_WORDS_SHOWN = 4
_FEWEST_BEFORE_SITE_NAME = 5
_NO_PUNCTUATION = str.maketrans(punctuation, " " * len(punctuation))
_DIGIT = re.compile(r"\d")
_MONTHS = "january february march april may june july august september october november december"
_MONTH = re.compile(rf"\b({'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS.split())})\b")
_NUMBER = re.compile(
    r"""(?: (?P<before>[^\W\d_]++) [\s\#:_-]{0,3} | (?<![\w$€£¥.,]) )
    (?P<number> \d++ (?:[.,/:-]\d++)*+ (?:[ .-]?(?:alpha|beta|rc)[ .]?\d*+)? )
    (?! \s?(?:%|percent|[mb]illion|[kmb]n?\b) )""",
    re.VERBOSE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")

Marks = Mapping[str, frozenset[str]]


@dataclass(slots=True, eq=False)
class Title:
    item: int
    source: int
    day: int | None
    """The day on which it was published, as an ordinal."""
    arrived: int
    text: str
    lead: str
    """The start of its summary."""
    stems: frozenset[str]


def title_of(entry: InboxEntry, item: ItemSeen) -> Title:
    text, lead = bare(item.title), item.summary[:_LEAD]
    day, arrived = _ordinal(item.published[:10]) if item.published else None, _ordinal(entry.seen_at[:10])
    return Title(entry.id, entry.source, day, arrived, text, lead, frozenset(stems_of(text.split())))


def sequence_of(title: Title) -> list[str]:
    """The stems of its words, in order."""
    return list(stems_of(title.text.split()))


def plain_stems(titles: Iterable[Title]) -> set[str]:
    """The stems of the words that some title has in lower case, and that are therefore not names."""
    tokens = set(" ".join([title.text for title in titles]).split())
    return set(stems_of(filter(str.islower, tokens)))


def lead_words(title: Title) -> set[str]:
    lead = title.lead.lower()
    return set(lead.translate(_NO_PUNCTUATION).split() if lead.isascii() else words(lead))


def stems_of(tokens: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(_stems, tokens))


@lru_cache(maxsize=1 << 12)
def is_english(title: str) -> bool:
    """Guess whether a title is in English. When in doubt, the answer is no."""
    found = words(title)
    return sum(word in FOREIGN or not word.isascii() for word in found) <= len(found) // 6


@lru_cache(maxsize=1 << 8)
def _ordinal(day: str) -> int:
    return date.fromisoformat(day).toordinal()


@lru_cache(maxsize=1 << 16)
def _stems(token: str) -> tuple[str, ...]:
    if token.isascii() and token.isalpha():
        return (found,) if (found := _stem(token.lower())) else ()
    return tuple(filter(None, map(_stem, words(token))))


def bare(title: str) -> str:
    """The title without its site's name, which would make all of that site's titles look alike."""
    title = title[:_LONGEST]
    if not (name := SITE_NAME.search(title)):
        return title
    is_name = title.count(" ", 0, name.start()) + 1 >= _FEWEST_BEFORE_SITE_NAME and not _DIGIT.search(name[0])
    return title[: name.start()] if is_name else title


def _stem(word: str) -> str:
    if word in IGNORED or (len(word) == 1 and word.isascii()):
        return ""
    return stem(word[1:] if word[0] == "v" and word[1:2].isdigit() else word)


@lru_cache(maxsize=1 << 12)
def marks_of(title: str) -> Marks:
    """A title's versions, years and months, and its other numbers keyed by the word before, as in "Firefox 121"."""
    found: dict[str, set[str]] = {}
    title, has_digit = title.lower(), _DIGIT.search(title)
    for before, number in _NUMBER.findall(title) if has_digit else ():
        number = number.replace(",", "")
        value = re.sub(r"(?:\.0)+$| ", "", number)
        kinds = ["year"] if _YEAR.fullmatch(number) else ["version"] if not number.isdigit() else []
        for kind in (*kinds, *filter(None, [_stem(before) if before and kinds != ["year"] else ""])):
            found.setdefault(kind, set()).add(value)
    for month in _MONTH.findall(title):
        if month != "may" or has_digit:
            found.setdefault("month", set()).add(month[:3])
    return {kind: frozenset(values) for kind, values in found.items()}


def contradict(one: Marks, other: Marks, *, look_alike: bool = False) -> bool:
    """Whether two titles' numbers conflict.

    Reports of one event often name different years, so years count only if the titles otherwise `look_alike`.
    """
    kinds = (kind for kind in one if kind in other and (look_alike or kind != "year"))
    return any(one[kind].isdisjoint(other[kind]) for kind in kinds)


def words_for(title: Title, stems: Sequence[str]) -> str:
    """The title's own words for the first few of these stems."""
    wanted = set(stems[:_WORDS_SHOWN])
    found = (text for text in title.text.split() if not wanted.isdisjoint(_stems(text)))
    return ", ".join(dict.fromkeys(text.strip("\"'‘’“”()[].,:;!?")[:40] for text in found))
