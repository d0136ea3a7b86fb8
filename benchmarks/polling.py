"""The publishing times of a corpus of captured feeds, replayed on a fake clock against each way of polling.

Each feed with at least 20 dated entries publishes them again, showing only the latest few. Its first full window is the
baseline. The learnt pace is the product's own `learn` and `next_check`. Against publishers that page, the whole engine
runs: it fetches from a loopback server, and what was missed is counted from its log.
"""

import os
from bisect import bisect_right
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from paging_publisher import STYLES, publisher
from workload import workspace

from watchline.app.application import Watchline
from watchline.app.config.schedule import Schedule, next_check
from watchline.app.run import check_sources
from watchline.consumers.recorder.pace import learn
from watchline.events import times
from watchline.events.errors import SourceError
from watchline.events.item_events import ItemSeen
from watchline.events.limits import Limits
from watchline.events.source_events import CoverageGap
from watchline.events.sources import Source
from watchline.producers.parsing.feeds import read_feed
from watchline.projections.sources.state import SourceState

LONGEST = timedelta(days=365)
POLICIES = {
    "daily": Schedule(interval="1d"),
    "hourly": Schedule(interval="1h"),
    "learnt": Schedule(),
    "learnt, slowest 1d": Schedule(slowest="1d"),
}


def publishing_times(corpus: Path) -> dict[str, list[str]]:
    feeds = {}
    for path in sorted(corpus.iterdir()):
        with suppress(SourceError):
            entries = read_feed(path.read_bytes(), base_url="", charset=None, limits=Limits())
            dates = sorted(entry.published for entry in entries if entry.published)
            recent = [date for date in dates if times.parse(dates[-1]) - times.parse(date) <= LONGEST]
            if len(recent) >= 20:
                feeds[path.name] = recent
    return feeds


def poll(name: str, dates: list[str], window: int, schedule: Schedule) -> Counter[str]:
    source, tally = Source(id=name, title=name, kind="general", url=""), Counter[str]()
    now, last, pace, seen = times.stamp(times.parse(dates[window - 1])), None, None, 0
    while True:
        published = bisect_right(dates, times.whole_seconds(now))
        if published > seen:
            fresh = published - seen if last else 0
            tally.update(posts=fresh, missed=max(0, fresh - window))
            shown = dates[published - window : published]
            pace = learn(pace, shown, min(fresh, window), last, now, overflowed=fresh >= window)
        if (seen := published) == len(dates):
            return tally
        due = next_check(source, SourceState(checked_at=now, pace_json=pace.model_dump_json()), None, schedule)
        assert due
        last, now = now, times.stamp(due)
        tally["requests"] += 1


def poll_daily_with_paging(dates: list[str], window: int, style: str) -> Counter[str]:
    start, requests = times.parse(dates[window - 1]), list[str]()
    baseline = bisect_right(dates, dates[window - 1])
    with (
        TemporaryDirectory() as folder,
        patch.object(times, "now") as clock,
        publisher(dates, window, style, requests) as url,
        Watchline.open(workspace(Path(folder, "w"), [url]), redis="") as app,
    ):
        app.writable_store.clock = clock
        for day in range((times.parse(dates[-1]) - start).days + 2):
            clock.return_value = start + timedelta(days=day)
            check_sources(app, app.configuration, app.configuration.sources)
        seen, gaps = app.read(lambda state: (list(state.log.events(ItemSeen)), list(state.log.events(CoverageGap))))
    told = Counter(int(event.payload.item_id) for event in seen if event.payload.change != "baseline")
    posts = set(range(baseline, len(dates)))
    return Counter(
        posts=len(posts),
        missed=len(posts - told.keys()),
        extra=told.total() - len(posts & told.keys()),
        gaps=len(gaps),
        requests=len(requests) - 1,
    )


if __name__ == "__main__":
    if not (folder := os.environ.get("WATCHLINE_FEED_CORPUS")):
        raise SystemExit("set WATCHLINE_FEED_CORPUS to a corpus of captured public feeds")
    corpus = publishing_times(Path(folder))
    failures = 0
    for size in (10, 5):
        # Those that share one timestamp and exceed the window are lost to any poller.
        hopeless = sum(
            max(0, count - size)
            for dates in corpus.values()
            for count in Counter(d for d in dates if d > dates[size - 1]).values()
        )
        print(f"{len(corpus)} feeds, each showing its latest {size}; {hopeless} entries never show on a first page")
        for policy, schedule in POLICIES.items():
            total = sum((poll(name, dates, size, schedule) for name, dates in corpus.items()), Counter[str]())
            print(f"  {policy:<20}{total['missed']:>5} of {total['posts']} missed{total['requests']:>9} requests")
        feeds = zip(corpus.values(), cycle(STYLES))
        total = sum((poll_daily_with_paging(dates, size, style) for dates, style in feeds), Counter[str]())
        print(
            f"  {'daily, with paging':<20}{total['missed']:>5} of {total['posts']} missed"
            f"{total['requests']:>9} requests; {total['extra']} told that were not new, {total['gaps']} possible gaps"
        )
        failures += total["missed"]
    raise SystemExit(bool(failures))
