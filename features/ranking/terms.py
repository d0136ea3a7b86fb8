"""Ranking by the words that a text shares with an interest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, filterfalse, pairwise, product
from math import log
from typing import NamedTuple

from watchline.features.ranking.ranker import Confidence, InterestMatch, Pair, Relevance, Text, combined
from watchline.features.ranking.titles import similar_titles
from watchline.text.plurals import joined_with_and
from watchline.text.vocabulary import COMMON, FILLER, STOP
from watchline.text.words import bare_name, stem, unspaced, words

# Some feeds carry whole articles, which sooner or later hold almost any word.
_SUMMARY_READ = 2000
_PLACES = ("title has", "tags have", "summary has")
_TITLE, _TAGS, _SUMMARY = 1.0, 0.7, 0.5
_PHRASE_BONUS = 0.5
_NEARLY_ALL = 0.8
_SUBJECT = 0.5
"""The least weight of a word that names a subject."""
_WEIGHTS = {**dict.fromkeys(map(stem, COMMON), 0.5), **dict.fromkeys(map(stem, FILLER), 0.1)}


class Interest:
    """An interest's stems with their weights, and its pairs of adjacent stems."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Stop words are dropped unless there is nothing else, as in "The Who".
        kept = [word for word in words(text) if word not in STOP] or words(text)
        stems = [stem(word) for word in kept]
        self.is_all_stop_words = all(word in STOP for word in kept)
        self.weights = {term: _WEIGHTS.get(term, 1.0) for term in stems}
        self.phrases = set(pairwise(stems))


class SharedWords(NamedTuple):
    """The words that a text shares with any interest."""

    places: tuple[dict[str, str], ...]
    """For the title, the tags and the summary: each shared stem, with the word as it is written there."""
    phrases: set[tuple[str, str]]
    stems: set[str]


class TermRanker:
    name = "terms"

    def relevance(self, interests: Sequence[str], texts: Sequence[Text]) -> list[Relevance | None]:
        asked = read_interests(interests)
        findings = find(asked, texts)
        rarity = rarity_among(asked, findings)
        # Many texts share the same few words with the interests, or none.
        keys = [(*(frozenset(place.items()) for place in found.places), frozenset(found.phrases)) for found in findings]
        results = {
            key: combined([made for interest in asked if (made := match(interest, found, rarity))])
            for key, found in dict(zip(keys, findings, strict=True)).items()
        }
        return [results[key] for key in keys]

    def similar(self, texts: Sequence[Text]) -> list[Pair]:
        return similar_titles(texts)


def rarity_among(interests: Iterable[Interest], findings: Sequence[SharedWords]) -> dict[str, float]:
    """Each term's inverse document frequency."""
    counts = Counter(term for found in findings for term in found.stems)
    return {term: log(1 + (len(findings) + 1) / (counts[term] + 1)) for one in interests for term in one.weights}


def mentions(topic: str, text: Text) -> bool:
    """Whether all the topic's words are somewhere in the text."""
    # An exclusion hides items, so "duck" must not match DuckDB.
    word_filter = _filter_for((topic,), with_endings=False)
    return bool(word_filter.wanted) and _find(word_filter, text).stems == word_filter.wanted


def phrases_in(interests: Sequence[str], text: str) -> Relevance | None:
    """Match interests in a full article. It has almost any word, so only a whole interest counts, and it ranks last."""
    word_filter = _filter_for(tuple(interests))
    found = _find(word_filter, Text("", text))
    matches = []
    for interest in word_filter.interests:
        needed = {term for term, weight in interest.weights.items() if weight >= _SUBJECT} or set(interest.weights)
        phrases = {phrase for phrase in interest.phrases if needed.issuperset(phrase)}
        if needed and needed <= found.stems and phrases <= found.phrases:
            said = " ".join(_rejoined([found.places[-1][term] for term in interest.weights if term in needed]))
            matches.append(
                InterestMatch(0, interest.text, f'its text has "{said}", for your interest "{interest.text}"', "low")
            )
    return combined(matches)


@lru_cache(maxsize=32)
def _filter_for(interests: tuple[str, ...], *, with_endings: bool = True) -> "_WordFilter":
    return _WordFilter(read_interests(interests), with_endings=with_endings)


def read_interests(interests: Iterable[str]) -> list[Interest]:
    return [Interest(text) for text in dict.fromkeys(interests) if text.strip()]


def find(interests: Iterable[Interest], texts: Iterable[Text]) -> list[SharedWords]:
    word_filter = _WordFilter(list(interests))
    return [_find(word_filter, Text(title, opening(summary), tags)) for title, summary, tags in texts]


def opening(summary: str, length: int = _SUMMARY_READ) -> str:
    if len(summary) <= length:
        return summary
    # Drop a word that is cut in two: its first half could be read as another word.
    return summary[:length].rstrip("abcdefghijklmnopqrstuvwxyz")


class _WordFilter(dict[str, str]):
    """A cache from each run of non-space characters to the wanted words in it, each followed by a space.

    An unwanted word leaves only its space, so that its neighbours are no phrase. An unwanted stop word leaves nothing.
    """

    def __init__(self, interests: Sequence[Interest], *, with_endings: bool = True) -> None:
        self.interests = interests
        self.wanted = {term for interest in interests for term in interest.weights}
        self.names = self.wanted - _WEIGHTS.keys() if with_endings else set()
        self.terms: dict[str, set[str]] = {}
        """For each word seen so far, the wanted terms that it matches."""
        self.phrases = {phrase for interest in interests for phrase in interest.phrases}
        self.characters = [term for term in self.wanted if len(term) == 1 and unspaced(term)]

    def __missing__(self, run: str) -> str:
        found = words(run)
        for word in found:
            self.terms[word] = ({stem(word)} & self.wanted) | ({stem(bare_name(word))} & self.names)
        sifted = (f"{word} " if self.terms[word] else "" if word in STOP else " " for word in found)
        self[run] = kept = "".join(sifted)
        return kept


def _find(word_filter: _WordFilter, text: Text) -> SharedWords:
    found = SharedWords(({}, {}, {}), set(), set())
    for place, parts in zip(found.places, ([text.title], text.tags, [text.summary]), strict=True):
        for part in parts:
            line = "".join(map(word_filter.__getitem__, part.split()))
            spellings: dict[str, list[str]] = {}
            for word in dict.fromkeys(line.split()):
                for term in word_filter.terms[word]:
                    spellings.setdefault(term, []).append(word)
                    place.setdefault(term, word)
            if len(spellings) > 1:
                found.phrases.update(_phrases(word_filter, line, spellings))
            for character in filter(part.__contains__, word_filter.characters):
                place[character] = character
        found.stems.update(place)
    return found


def _phrases(word_filter: _WordFilter, line: str, spellings: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """The wanted phrases whose words stand side by side in the line, or with only stop words between them."""
    line = f" {line}"
    if not STOP.isdisjoint(chain.from_iterable(spellings.values())):
        line += "\n" + " ".join(filterfalse(STOP.__contains__, line.split(" ")))
    for first, second in word_filter.phrases:
        if first in spellings and second in spellings:
            for one, other in product(spellings[first], spellings[second]):
                if f" {one} {other} " in line:
                    yield first, second


def strength(interest: Interest, found: SharedWords, rarity: Mapping[str, float] | None = None) -> float:
    """The match's strength: from 0, for no shared word, to 1, for the whole phrase in the title."""
    if found.stems.isdisjoint(interest.weights):
        return 0.0
    title, tags, _ = found.places
    total = shared = placed = 0.0
    for term, weight in interest.weights.items():
        weight *= rarity[term] if rarity else 1
        total += weight
        if term in found.stems:
            shared += weight
            placed += weight * (_TITLE if term in title else _TAGS if term in tags else _SUMMARY)
    together = len(interest.phrases & found.phrases) / len(interest.phrases) if interest.phrases else 1
    # The share counts twice, so that all the words in a summary outrank half of them in a title.
    return (placed / total) * (shared / total) * (1 + _PHRASE_BONUS * together) / (1 + _PHRASE_BONUS)


def match(interest: Interest, found: SharedWords, rarity: Mapping[str, float] | None = None) -> InterestMatch | None:
    """Match a text to one interest. Rarity affects only the score, so other texts never decide whether it matches."""
    shared = [term for term in interest.weights if term in found.stems]
    if not shared or not (confidence := _confidence(interest, found, shared)):
        return None
    reason = f'{_evidence(interest, found)}, for your interest "{interest.text}"'
    return InterestMatch(strength(interest, found, rarity), interest.text, reason, confidence)


def has_all_words(interest: Interest, found: SharedWords) -> bool:
    """Whether the text has all the interest's words, or lacks only one of little weight."""
    weights = interest.weights
    return sum(weights[term] for term in weights if term in found.stems) / sum(weights.values()) > _NEARLY_ALL


def _confidence(interest: Interest, found: SharedWords, shared: list[str]) -> Confidence | None:
    title, tags, _ = found.places
    weight = sum(interest.weights[term] for term in shared)
    share = weight / sum(interest.weights.values())
    prominent = [term for term in shared if term in title or term in tags]
    phrase = not interest.phrases.isdisjoint(found.phrases)
    if interest.is_all_stop_words and not interest.phrases <= found.phrases:
        return None  # Unless they form the phrase, stop words are in almost any text.
    if share > _NEARLY_ALL:
        subject = {term for term in shared if interest.weights[term] >= _SUBJECT}
        return "high" if prominent and subject <= set(prominent) else "medium" if prominent or phrase else "low"
    if weight < 1 or share < 0.5:
        return None
    if len(shared) > 1 and (prominent or phrase):
        return "medium" if len(prominent) > 1 else "low"
    return "low" if prominent or share > 0.6 else None


def _evidence(interest: Interest, found: SharedWords) -> str:
    """Say where each shared word is first found, spelled as the text spells it."""
    left, clauses = list(interest.weights), []
    for verb, place in zip(_PLACES, found.places, strict=True):
        if left and place and (here := [place[term] for term in left if term in place]):
            quoted = [f'"{word}"' for word in _rejoined(here)]
            clauses.append(f"its {verb} {joined_with_and(quoted)}")
            left = [term for term in left if term not in place]
    return joined_with_and(clauses)


def _rejoined(written: list[str]) -> list[str]:
    """Join overlapping character pairs, from scripts without spaces, back into the word that they came from."""
    joined: list[str] = []
    for word in written:
        if joined and unspaced(word) and joined[-1][-1] == word[0]:
            joined[-1] += word[1:]
        else:
            joined.append(word)
    return joined
