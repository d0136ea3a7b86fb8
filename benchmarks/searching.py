"""Search over a million items. The log is written directly, in words that are as unevenly common as real ones."""

import os
import random
import statistics
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path

from measuring import Target, measure
from parts import FEEDS, Bench
from workload import WATCHLINE, log_of

from watchline.app.application import Watchline
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import ME
from watchline.app.queries.search import Filters
from watchline.events import times
from watchline.events.envelope import encode
from watchline.events.item_events import ItemClassified, ItemSeen

ITEMS = int(os.environ.get("SEARCH_ITEMS", 1_000_000))

_SYLLABLES = [first + second for first, second in product("bdfgklmnprstvz", "aiou")]
_WORDS = ["".join(parts) + "k" for parts in product(_SYLLABLES, repeat=3)][:100_000]
random.Random(0).shuffle(_WORDS)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_CLASSES = {"pattern-guidance": 60, "heuristic-update": 30, "skip": 9, "spec-change": 1}
_START, _SPAN = datetime(2020, 1, 1, tzinfo=UTC), timedelta(days=5 * 365)

_EVERYWHERE, _COMMON, _OTHER, _RARE = _WORDS[0], _WORDS[99], _WORDS[120], _WORDS[-1]
_QUERIES = {
    "a rare word": (_RARE, Filters()),
    "a common word": (_COMMON, Filters()),
    "two common words": (f"{_COMMON} {_OTHER}", Filters()),
    "a phrase of common words": (f'"{_COMMON} {_OTHER}"', Filters()),
    "a prefix": (f"{_COMMON[:5]}*", Filters()),
    "common, one source": (_COMMON, Filters(sources=["feed-7"])),
    "common, a rare class": (_COMMON, Filters(classes=["spec-change"])),
    "common, one early month": (_COMMON, Filters(since=_START, until=_START + timedelta(days=30))),
    "a word in every item": (_EVERYWHERE, Filters()),
    "that word, one source": (_EVERYWHERE, Filters(sources=["feed-7"])),
    "a phrase of the two commonest": (f'"{_EVERYWHERE} {_WORDS[1]}"', Filters()),
    "a phrase of the three commonest": (f'"{_EVERYWHERE} {_WORDS[1]} {_WORDS[2]}"', Filters()),
    "either of two common words": (f"{_COMMON} OR {_OTHER}", Filters()),
    "a class, or a word in the title": (f"class:spec-change OR title:{_COMMON}", Filters()),
    "a class and no words": ("class:spec-change is:new", Filters()),
}


def _write_log(path: Path) -> None:
    """Each item has a title of 8 words and a summary of 120, and is classified."""
    chance = random.Random(1)
    path.parent.mkdir(parents=True)
    with path.open("wb") as log:
        for number in range(ITEMS):
            words = chance.choices(_WORDS, cum_weights=_ZIPF, k=128)
            at, link = times.stamp(_START + _SPAN / ITEMS * number), f"https://site{number % FEEDS}.example/{number}"
            shared = {"source_id": f"feed-{number % FEEDS}", "item_id": link, "hash": f"{number:064x}", "link": link}
            shared |= {"title": " ".join(words[:8]), "published": times.whole_seconds(at), "change": "new"}
            [name] = chance.choices(list(_CLASSES), list(_CLASSES.values()))
            seen = ItemSeen(summary=" ".join(words[8:]), **shared)
            classified = ItemClassified(classification=name, rationale="", cause=2 * number + 1, **shared)
            log.writelines(encode(payload, at, "bench") + b"\n" for payload in (seen, classified))
    os.sync()


def search(bench: Bench) -> Iterator[Target]:
    _write_log(log := log_of(bench.scratch))
    command, who = [WATCHLINE, "-C", bench.scratch, "search", _COMMON], f"{ITEMS:,} items"
    bench.costs.add(who, "build", measure(command))
    for _ in range(bench.rounds):
        bench.costs.add(who, "search", measure(command))
    with Watchline.open(bench.scratch) as app:
        index = app.workspace.search_index()
        print(f"log {log.stat().st_size / 1e6:,.0f} MB, search index {index.path.stat().st_size / 1e6:,.0f} MB")
        yield from _timed(Inbox(app, ME), 3 * bench.rounds)


def _timed(inbox: Inbox, calls: int) -> Iterator[Target]:
    for name, (text, filters) in _QUERIES.items():
        walls, cpus = [], []
        for _ in range(calls):
            wall, cpu = time.perf_counter(), time.process_time()
            page = inbox.search(Selection(query=text), filters)
            walls.append(1000 * (time.perf_counter() - wall))
            cpus.append(1000 * (time.process_time() - cpu))
        if not page.hits:
            sys.exit(f"the search for {name} found nothing")
        wall, cpu, more = statistics.median(walls), statistics.median(cpus), "" if page.total_is_exact else "+"
        print(f"{name:<32}{wall:7.1f} ms {cpu:7.1f} ms of CPU {page.total:6}{more} matches")
        yield Target(f"search, ms: {name}", wall, 100)
