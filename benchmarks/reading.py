"""`explain` and `status` as the log grows, and `status` on a read-only copy. The logs are written directly."""

import os
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import orjson
from measuring import Target, measure
from parts import Bench
from workload import WATCHLINE, WORDS, log_of, workspace

from watchline.events import times
from watchline.events.envelope import encode
from watchline.events.item_events import ItemSeen
from watchline.events.source_events import SourceListed
from watchline.store.checksums import id_of, seal

ITEMS = int(os.environ.get("READING_ITEMS", 500_000))

_FEEDS, _NEEDLES, _APPENDED_AT_ONCE = 200, 20, 500
_VOCABULARY = [first + second for first, second in product(WORDS, repeat=2)]
_QUERIES = {"a word": "zeppelin", "no match": "aardvark", "a link": "https://site7.example/posts/7"}
# Root may write anywhere, unless it gives that right up.
_UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def _write(folder: Path, items: int) -> None:
    urls = [f"https://site{feed}.example/feed" for feed in range(_FEEDS)]
    chance, at = random.Random(1), times.stamp(times.now())
    log_of(workspace(folder, urls)).parent.mkdir(parents=True)
    unsealed, after = [], ""
    with log_of(folder).open("wb") as log:
        for feed, url in enumerate(urls):
            listed = SourceListed(source_id=f"feed-{feed}", title=f"Feed {feed}", kind="research", url=url, homepage="")
            unsealed.append(encode(listed, at, "bench"))
        for number in range(items):
            words = chance.choices(_VOCABULARY, k=40)
            title = " ".join(words[:5] + ["Zeppelins"] * (number % (items // _NEEDLES) == 0))
            link = f"https://site{number % _FEEDS}.example/posts/{number}"
            names = {"source_id": f"feed-{number % _FEEDS}", "item_id": link, "link": link, "hash": f"{number:064x}"}
            seen = ItemSeen(title=title, summary=" ".join(words), change="baseline", published=None, **names)
            unsealed.append(encode(seen, at, "bench"))
            if len(unsealed) >= _APPENDED_AT_ONCE or number == items - 1:
                after = id_of(checksum := seal(unsealed, after, at, "bench"))
                log.write(b"\n".join([*unsealed, checksum, b""]))
                unsealed.clear()


def _read_only_copy(folder: Path, copy: Path, more: bytes = b"") -> Path:
    shutil.copytree(folder, copy)
    with log_of(copy).open("ab") as log:
        log.write(more)
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o555)
    return copy


def reading(bench: Bench) -> Iterator[Target]:
    short, long = (f"{items:,} items" for items in (ITEMS // 10, ITEMS))
    for who, items in ((short, ITEMS // 10), (long, ITEMS)):
        _write(folder := bench.scratch / who, items)
        bench.costs.add(who, "index", measure([WATCHLINE, "-C", folder, "status"]))
        bench.costs.add(who, "lookup", measure(command := [WATCHLINE, "-C", folder, "explain", "zeppelin", "--json"]))
        if orjson.loads(subprocess.check_output(command))["matches"] != _NEEDLES:
            sys.exit("explain did not find every item")
    copies = {
        "read-only": _read_only_copy(folder, bench.scratch / "copy"),
        "read-only, index behind": _read_only_copy(folder, bench.scratch / "behind", b'{"type":"note"}\n'),
    }
    for _ in range(bench.rounds):
        for who, (what, query) in product((short, long), _QUERIES.items()):
            bench.costs.add(who, what, measure([WATCHLINE, "-C", bench.scratch / who, "explain", query]))
        bench.costs.add(long, "status", measure([WATCHLINE, "-C", folder, "status"]))
        for who, copy in copies.items():
            bench.costs.add(who, "status", measure([*_UNPRIVILEGED, WATCHLINE, "-C", copy, "status"]))
    for what in _QUERIES:
        yield Target(f"ten times the log, times the time: explain, {what}", bench.ratio(long, short, what), 1.5)
    for who, most in zip(copies, (1.5, 4), strict=True):
        yield Target(f"status, times the writable one's: {who}", bench.ratio(who, long, "status"), most)
