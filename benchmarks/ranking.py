"""Ranking: precision at 5 over the corpus in WATCHLINE_FEED_CORPUS, against the labels in ranking_labels.json."""

import argparse
import json
import os
import sys
import time
from hashlib import sha256
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.features.ranking import Ranker, Text, open_ranker
from watchline.producers.parsing.feeds import read_feed

LABELS = Path(__file__).with_name("ranking_labels.json")
TOP = 5
TIMED_TEXTS = 10_000


class Item(NamedTuple):
    id: str
    published: str
    text: Text


def read_corpus() -> list[Item]:
    """Newest first. Some feeds are there in several formats, so a title counts once."""
    folder = Path(os.environ.get("WATCHLINE_FEED_CORPUS", "unset"))
    if not (folder / "expected.json").is_file():
        sys.exit("set WATCHLINE_FEED_CORPUS to a corpus of captured public feeds (see CONTRIBUTING.md)")
    items: dict[str, Item] = {}
    for name in sorted(json.loads((folder / "expected.json").read_text(encoding="utf-8"))):
        try:
            body = (folder / name).read_bytes()
            entries = read_feed(body, base_url="https://example.org/", charset=None, limits=Limits())
        except SourceError:
            continue
        for entry in entries:
            id = f"{name}#{sha256(entry.id.encode()).hexdigest()[:10]}"
            item = Item(id, entry.published or "", Text(entry.title, entry.summary, entry.tags))
            items.setdefault((entry.title or entry.summary).casefold(), item)
    return sorted({item.id: item for item in items.values()}.values(), reverse=True, key=lambda item: item.published)


def ranked(ranker: Ranker, interest: str, items: list[Item]) -> list[Item]:
    results = ranker.relevance([interest], [item.text for item in items])
    matched = [(result.score, item) for result, item in zip(results, items, strict=True) if result]
    return [item for _, item in sorted(matched, key=lambda pair: -pair[0])]


def tops(items: list[Item], cases: list[dict]) -> dict[str, list[list[Item]]]:
    systems = {"newest-first": [items[:TOP] for _ in cases]}
    for ranker in (open_ranker("terms"), open_ranker("semantic")):
        systems[ranker.name] = [ranked(ranker, case["interest"], items)[:TOP] for case in cases]
    return systems


def unlabelled(case: dict, items: list[Item]) -> list[Item]:
    return [item for item in items if item.id not in case["relevant"] + case["irrelevant"]]


def report(items: list[Item], cases: list[dict]) -> int:
    """Gives the number of unlabelled results, which count as misses, as do empty places."""
    systems, unknown = tops(items, cases), 0
    print(f"{len(items):,} items from {len({item.id.partition('#')[0] for item in items})} feeds")
    for half in ("held-back", "tuning"):
        chosen = [at for at, case in enumerate(cases) if case["half"] == half]
        print(f"\n{half}, {len(chosen)} interests")
        for name, lists in systems.items():
            hits = [sum(item.id in cases[at]["relevant"] for item in lists[at]) for at in chosen]
            lacking = sum(len(unlabelled(cases[at], lists[at])) for at in chosen)
            empty = sum(TOP - len(lists[at]) for at in chosen)
            unknown += lacking
            print(
                f"  {name:<13} precision at {TOP}: {mean(hits) / TOP:.2f}   unlabelled: {lacking}   "
                f"empty places: {empty:<2}   hits: {' '.join(map(str, hits))}"
            )
    return unknown


def show_pool(items: list[Item], cases: list[dict]) -> None:
    """In order of hash, so that nothing tells which system chose an item, or how highly."""
    systems = tops(items, cases)
    for at, case in enumerate(cases):
        pool = {item for lists in systems.values() for item in unlabelled(case, lists[at])}
        for item in sorted(pool, key=lambda item: item.id.partition("#")[2]):
            print(json.dumps([case["interest"], item.id, item.text.title, item.text.summary[:300]]))


def show_speed(items: list[Item], cases: list[dict]) -> None:
    interests = [case["interest"] for case in cases[:10]]
    # Numbered, or the model would answer each repeat from memory.
    repeated = (items[at % len(items)].text for at in range(TIMED_TEXTS))
    texts = [text._replace(title=f"{text.title} {at}") for at, text in enumerate(repeated)]
    for ranker in (open_ranker("terms"), open_ranker("semantic")):
        start = time.perf_counter()
        ranker.relevance(interests, texts)
        middle = time.perf_counter()
        ranker.similar(texts)
        print(f"{ranker.name:<9} relevance {middle - start:.1f} s, then similar {time.perf_counter() - middle:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pool", action="store_true", help="print the results that still need a label")
    parser.add_argument("--speed", action="store_true", help=f"time {TIMED_TEXTS:,} texts against ten interests")
    options = parser.parse_args()
    items, cases = read_corpus(), json.loads(LABELS.read_text(encoding="utf-8"))["interests"]
    if options.pool:
        show_pool(items, cases)
    elif options.speed:
        show_speed(items, cases)
    elif report(items, cases):
        sys.exit("\nSome results have no label; --pool prints them.")


if __name__ == "__main__":
    main()
