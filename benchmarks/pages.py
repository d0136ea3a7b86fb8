"""What each page of the dashboard costs over a million items, against ten thousand. The logs are written directly."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import httpx
from measuring import ENVIRONMENT, Target
from parts import Bench
from workload import WATCHLINE, log_of

from watchline.events import times
from watchline.events.envelope import encode
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.report_events import KfmCandidate, ReportPublished
from watchline.events.source_events import CoverageGap, SourceChecked, SourceListed

ITEMS = int(os.environ.get("DASHBOARD_ITEMS", 1_000_000))
FEW = 10_000

_SOURCES, _A_CHECK, _A_REPORT = 20, 2, 200
_CLASSES = ("pattern-guidance", "heuristic-update", "craft-tip", "skip")
_APART = timedelta(minutes=2)
"""Both logs grow at one pace, so the longer is only older: 4 years against 2 weeks."""


def _check(number: int, position: int, at: str) -> Iterator[Payload]:
    """One in 53 fails and one in 211 follows a gap. Only the first hundred have items of the rare class."""
    source, turn = f"feed-{number % _SOURCES}", number // _SOURCES
    ending = {"source_id": source, "cursor": {}, "check_id": str(number), "checked_at": at}
    for item in range(number * _A_CHECK, (number + 1) * _A_CHECK):
        link = f"https://{source}.example/{item}"
        shared = {"source_id": source, "item_id": link, "hash": f"{item:064x}", "link": link, "change": "new"}
        shared |= {"title": f"Post {item} on this and that", "published": times.whole_seconds(at)}
        yield ItemSeen(summary="Some words about it. " * 20, **shared)
        name = "spec-change" if number < 100 else _CLASSES[(item + turn) % len(_CLASSES)]
        yield ItemClassified(classification=name, rationale="a rule", cause=position + 1, **shared)
        position += 2
    if number % 211 == 0:
        yield CoverageGap(source_id=source, start=at, end=at, reason="it turned over")
    if number % 50 == 0:
        words = dict.fromkeys(
            ("article_title", "suggested_symptom", "suggested_pattern_hint", "raw_excerpt"), "Pitfalls"
        )
        yield KfmCandidate(
            event_id=f"kfm-cand-{source}-{number:012x}-1", source="authority_watcher", article_url=link, **words
        )
    if number % 53 == 0:
        yield SourceChecked(outcome="error", reason="HTTP 503", **ending | {"check_id": f"{number}x"})
    yield SourceChecked(outcome="dirty", reason="", failures=int(number % 53 == 0), **ending)


def _write_log(path: Path, items: int) -> None:
    path.parent.mkdir(parents=True)
    start, position, reported = times.now() - _APART * items, 0, 0
    with path.open("wb") as log:
        for number in range(items // _A_CHECK):
            at = times.stamp(start + _APART * _A_CHECK * number)
            name = f"feed-{number}"
            listed = SourceListed(source_id=name, title=name, kind="research", url=f"file:{name}", homepage="")
            events = [listed] if number < _SOURCES else []
            events += _check(number, position + len(events), at)
            if (number + 1) % (_A_REPORT // _A_CHECK) == 0:
                counts = {"surfaced": _A_REPORT, "skipped": 0, "kfm_candidates": 0, "sources": [], "notes": []}
                span = {"start": reported + 1, "end": (reported := position + len(events))}
                events.append(
                    ReportPublished(report_id=f"{at[:10]}-{number:04}", mode="normal", classes=[], **span, **counts)
                )
            log.writelines(encode(event, at, "bench") + b"\n" for event in events)
            position += len(events)


def _serve(stack: ExitStack, root: Path, items: int) -> tuple[httpx.Client, dict[str, str]]:
    _write_log(log_of(root), items)
    command = [WATCHLINE, "-C", root, "web", "--port", "0"]
    server = stack.enter_context(subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    assert server.stdout
    client = stack.enter_context(
        httpx.Client(base_url=server.stdout.readline().split()[-1], timeout=None, trust_env=False)
    )
    early = f"{times.now() - _APART * (items - 2000):%Y-%m-%d}"
    return client, {
        "what is new": "/",
        "one class": "/?class=craft-tip",
        "its oldest page": "/?class=craft-tip&before=2000",
        "a rare class": "/?class=spec-change",
        "one source": "/?source=feed-7",
        "one early day": f"/?since={early}&until={early}",
        "an item": re.findall(r"/items/\d+", client.get("/").text)[0],
        "sources": "/sources",
        "a source": "/sources/feed-7",
        "reports": "/reports",
        "a report": re.findall(r"/reports/[\d-]+", client.get("/reports").text)[0],
        "claims": "/claims",
        "streams": "/streams",
        "a feed": "/feeds/craft-tip.atom",
        "kfm-candidate": "/feeds/kfm-candidate.atom",
        "metrics": "/metrics",
    }


def dashboard(bench: Bench) -> Iterator[Target]:
    with ExitStack() as stack:
        servers = [_serve(stack, bench.scratch / str(items), items) for items in (FEW, ITEMS)]
        for name in servers[0][1]:
            taken: list[list[float]] = [[], []]
            for _ in range(7 * bench.rounds):
                for (client, paths), milliseconds in zip(servers, taken, strict=True):
                    started = time.perf_counter()
                    client.get(paths[name]).raise_for_status()
                    milliseconds.append(1000 * (time.perf_counter() - started))
            few, many = map(statistics.median, taken)
            print(f"{name:<20}{few:7.1f} ms {many:7.1f} ms")
            yield Target(f"{ITEMS:,} items against {FEW:,}: {name}", many / few, 1.5)
