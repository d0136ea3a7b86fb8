"""A worker that fetches nothing: it takes `serve`'s jobs, and makes up what each source would have said."""

import random
import time
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any

from rq import Queue
from rq.exceptions import DequeueTimeout
from rq.serializers import JSONSerializer
from workload import ENTRIES, document

from watchline.broker.heartbeats import Heartbeat
from watchline.broker.inbox import send_checks
from watchline.broker.jobs import FetchJob, fetch_queue
from watchline.broker.streams import Streams
from watchline.events import times
from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry
from watchline.events.limits import Limits
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.feeds import read_feed
from watchline.system.secrets import NO_SECRETS

BUSY_EVERY = 40
"""One source in so many lists 50 entries, and has 2 new ones at each check. The others list one, and never change."""

Row = dict[str, Any]
_TEXTS = read_feed(document(0, ENTRIES).encode(), base_url="", charset=None, limits=Limits(), secrets=NO_SECRETS)
_RANDOM = random.Random(0)
_WORDS = ["".join(_RANDOM.choices("bcdfgklmnprstvaeiou", k=6)) for _ in range(20_000)]


def _date(seconds: float) -> str:
    return times.whole_seconds(times.from_micros(int(seconds * times.MICROS)))


def _new_entry(feed: int, number: int) -> Entry:
    """Of the size and form of the polling workload's, with words of its own."""
    link, words = f"https://site{feed}.example/posts/{number}", _RANDOM.choices(_WORDS, k=125)
    parts = [(" ".join(words[n : n + 40]), n) for n in (0, 40, 80)]
    return make_entry(
        id=link,
        title=" ".join(words[120:]),
        summary=" ".join(f"{text} more" for text, _ in parts),
        summary_html="".join(f'<p>{text} <a href="{link}#{n}">more</a></p>' for text, n in parts),
        link=link,
        date=(_date(time.time()), True),
        limits=Limits(),
        secrets=NO_SECRETS,
    )


class SyntheticWorker:
    def __init__(self, streams: Streams, heartbeat: Heartbeat, seeded_at: float) -> None:
        self._streams = streams
        self._heartbeat = heartbeat
        self._windows: dict[int, list[Entry]] = {}
        # So many to a second that `serve` checks a busy source as often as it may.
        self._dates = [_date(seeded_at - (ENTRIES - number) // 20) for number in range(ENTRIES + 1)]
        self.held: list[tuple[str, str, list[Row]]] = []
        """Each job's id, whom to answer, and its requests."""

    def take(self) -> int:
        """Hold one more job, and return the number of its requests."""
        try:
            taken = Queue.dequeue_any([fetch_queue(self._streams)], 1, self._streams.redis, FetchJob, JSONSerializer)
        except DequeueTimeout:
            return 0
        assert taken
        job, (_, reply_to, rows) = taken[0], taken[0].args
        self._heartbeat.holds.add(job.id)
        self._heartbeat.beat()
        self.held.append((job.id, reply_to, rows))
        job.delete()
        return len(rows)

    def answer(self, streams: Streams, *, has_news: bool = True) -> None:
        """Send the checks of all the jobs that it holds to this inbox."""
        for _, reply_to, rows in self.held:
            send_checks(streams, list(self._checks(rows, has_news)), reply_to)

    def release(self) -> None:
        self._heartbeat.holds.clear()
        self.held.clear()

    def _checks(self, rows: list[Row], has_news: bool) -> Iterator[Check]:
        for row in rows:
            feed, entries = int(row["source"]["id"].removeprefix("feed-")), None
            if not row.get("version"):
                # A baseline is compared by its hashes alone, and is far quicker to record without its texts.
                entries = [replace(one, summary="", summary_html="") for one in self._first_window(feed)]
            elif has_news and not feed % BUSY_EVERY:
                window = self._windows.get(feed) or self._first_window(feed)
                newest = int(window[0].id.rpartition("/")[2])
                entries = self._windows[feed] = [*(_new_entry(feed, newest + n) for n in (2, 1)), *window[:-2]]
            yield Check(
                check_id=row["check_id"],
                source_id=row["source"]["id"],
                version=row.get("version", ""),
                checked_at=times.stamp(times.now()),
                asked_at=row["asked_at"],
                covered_at=row.get("covered_at"),
                result=FetchResult(entries=entries),
            )

    def _first_window(self, feed: int) -> list[Entry]:
        window = []
        for number in range(ENTRIES, ENTRIES - 1 if feed % BUSY_EVERY else 0, -1):
            link, text = f"https://site{feed}.example/posts/{number}", _TEXTS[ENTRIES - number]
            entry = Entry(link, sha256(link.encode()).hexdigest(), text.title, text.summary, link, self._dates[number])
            entry.summary_html, entry.content_hash = text.summary_html, text.content_hash
            window.append(entry)
        return window
