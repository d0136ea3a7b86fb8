"""The order by interest against newest first: it learns from earlier marks, and is scored on later ones.

The people are simulated. Each follows a few subjects, and an item's subject is a label that the ranker never sees.
"""

import argparse
import csv
import json
import os
import random
import sys
from collections.abc import Iterator, Sequence
from math import log2
from pathlib import Path
from statistics import mean, stdev
from typing import NamedTuple

from ranking import LABELS, read_corpus

from watchline.app.inbox.interests import MOST_LIKED, USUAL
from watchline.app.inbox.ordering import MOST_RANKED
from watchline.features.ranking import Text
from watchline.features.ranking.taste import Liked, fits

TOP = 10
SUBJECTS_FOLLOWED = 4
STARS, OPENS, STRAYS = 0.3, 0.7, 5
"""Of the earlier items on their subjects, a person stars and opens these shares. They open five others too."""


class Item(NamedTuple):
    source: str
    subjects: frozenset[str]
    text: Text


Corpus = tuple[list[Item], list[str]]


def headlines(half: str) -> Corpus:
    path = Path(os.environ.get("WATCHLINE_STORY_CORPUS", "unset"), "headlines.tsv")
    if not path.is_file():
        sys.exit("set WATCHLINE_STORY_CORPUS to a folder with a headlines.tsv (see CONTRIBUTING.md)")
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    items = [Item(row["host"], frozenset([row["story"]]), Text(row["title"], "")) for row in rows]
    stories = sorted({story for item in items for story in item.subjects}, key=int)
    return items, stories[half == "tuning" :: 2]


def feeds(half: str) -> Corpus:
    cases = json.loads(LABELS.read_text(encoding="utf-8"))["interests"]
    items = [
        Item(id.partition("#")[0], frozenset(case["interest"] for case in cases if id in case["relevant"]), text)
        for id, _, text in read_corpus()
    ]
    return items, [case["interest"] for case in cases if case["half"] == half]


def ndcg(wanted: Sequence[bool]) -> float:
    gain, ideal = (
        sum(hit / log2(2 + at) for at, hit in enumerate(one[:TOP])) for one in (wanted, sorted(wanted)[::-1])
    )
    return gain / ideal


def person(corpus: Corpus, chance: random.Random) -> dict[str, float] | None:
    """None if they would mark nothing, or want none of the later items."""
    items, follows = chance.sample(corpus[0], len(corpus[0])), set(chance.sample(corpus[1], SUBJECTS_FOLLOWED))
    # No source is in both parts, so that a source's own boilerplate cannot stand in for its subject.
    sources = sorted({item.source for item in items})
    first = set(chance.sample(sources, len(sources) // 2))
    earlier = [item for item in items if item.source in first]
    later = [item for item in items if item.source not in first][:MOST_RANKED]
    marks = [(item, draw < STARS) for item in earlier if item.subjects & follows and (draw := chance.random()) < OPENS]
    wanted = [bool(item.subjects & follows) for item in later]
    if not marks or not any(wanted):
        return None
    marks = [*marks, *((item, False) for item in chance.sample(earlier, STRAYS))][-MOST_LIKED:]
    at_random = [(item, star) for item, (_, star) in zip(chance.sample(earlier, len(marks)), marks, strict=True)]

    def ordered(marked: list[tuple[Item, bool]]) -> tuple[float, list[bool]]:
        liked, texts = [Liked(-1, item.text, star) for item, star in marked], [item.text for item in later]
        found = list(fits((), liked, texts[:USUAL], list(enumerate(texts))))
        scores = [fit.score if fit else 0 for fit in found]
        order = sorted(range(len(later)), key=lambda at: -scores[at])
        return ndcg([wanted[at] for at in order]), [wanted[at] for at, fit in enumerate(found) if fit and fit.cause]

    score, explained = ordered(marks)
    return {
        "newest first": ndcg(wanted),
        "by interest": score,
        "control: random marks": ordered(at_random)[0],
        "marks": len(marks),
        "wanted items": sum(wanted),
        "rows with a reason": len(explained),
        "wanted among those": sum(explained),
    }


def people(corpus: Corpus, count: int) -> Iterator[dict[str, float]]:
    chance = random.Random(0)
    while count:
        if scores := person(corpus, chance):
            count -= 1
            yield scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=("held-back", "tuning"), default="held-back", help="whose subjects to use")
    parser.add_argument("--people", type=int, default=40)
    options = parser.parse_args()
    for read in (headlines, feeds):
        found = list(people(read(options.half), options.people))
        print(f"{read.__name__}, {options.half}: nDCG@{TOP} and counts, as means over {len(found)} people")
        for name in found[0]:
            values = [one[name] for one in found]
            print(f"  {name:<22} {mean(values):6.2f} ± {stdev(values) / len(values) ** 0.5:.2f}")
        gains = [one["by interest"] - one["newest first"] for one in found]
        print(f"  better for {sum(gain > 0 for gain in gains)}, worse for {sum(gain < 0 for gain in gains)}")


if __name__ == "__main__":
    main()
