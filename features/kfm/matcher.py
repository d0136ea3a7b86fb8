"""Whether the catalogue already has a symptom: the cosine between word counts."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import hypot
from typing import NamedTuple

from watchline.events.kfm import PHRASES
from watchline.features.kfm.blocks import is_placeholder

THRESHOLD = 0.4

_GRAMMAR = "and are but for from how its that the them this what when why with you your"
# Many candidates' titles have a kfm phrase or one of these words, so sharing them does not show similarity.
_HEADLINE = f"{PHRASES.pattern} gotchas mortem postmortem avoid avoiding error guide issue most pitfall tips top"
_IGNORED = frozenset(re.findall(r"\w+", f"{_GRAMMAR} {_HEADLINE}"))


class CatalogueMatch(NamedTuple):
    kfm_id: str
    confidence: float


class SymptomMatcher:
    def __init__(self, entries: Iterable[Mapping[str, str]]) -> None:
        self._entries = [(entry["id"], _entry_words(entry)) for entry in entries]

    def match(self, symptom: str) -> CatalogueMatch | None:
        """The closest entry, if it is close enough. In a tie, the first one wins."""
        return max(self.matches(symptom), key=lambda match: match.confidence, default=None)

    def matches(self, symptom: str) -> list[CatalogueMatch]:
        words = _words(symptom)
        scored = (CatalogueMatch(kfm_id, _cosine(words, theirs)) for kfm_id, theirs in self._entries)
        return [match for match in scored if match.confidence >= THRESHOLD]


def _entry_words(entry: Mapping[str, str]) -> Counter[str]:
    def written(*keys: str) -> str:
        return " ".join(entry[key] for key in keys if entry.get(key) and not is_placeholder(entry[key]))

    # Older entries have only a diagnosis and a remedy.
    return _words(f"{written('symptom', 'root_cause', 'fix') or written('diagnosis', 'remedy')} {written('pattern')}")


def _words(text: str) -> Counter[str]:
    found = re.findall(r"\w{3,}", PHRASES.sub(" ", text).casefold())
    return Counter(word for word in found if word not in _IGNORED)


def _cosine(ours: Counter[str], theirs: Counter[str]) -> float:
    shared = sum(count * theirs[word] for word, count in ours.items())
    # Rounded, or a score of exactly 0.4 can fall just short.
    return round(shared / (hypot(*ours.values()) * hypot(*theirs.values())), 9) if shared else 0.0
