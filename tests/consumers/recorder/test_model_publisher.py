"""A publisher that posts, edits, reorders, reissues ids, fails and overflows its window, against the real recorder."""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

import pytest

from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Check, Failed, FetchResult
from watchline.events.item_events import ItemSeen
from watchline.events.limits import Limits
from watchline.events.source_events import CoverageGap
from watchline.events.sources import Source
from watchline.producers.parsing.entries import make_entry
from watchline.projections.read_model import Store
from watchline.store.log import Log
from watchline.system.secrets import NO_SECRETS


@dataclass
class Post:
    number: int
    at: str
    revision: int = 0


class Publisher:
    def __init__(self, chance):
        self.chance, self.posts, self.now = chance, [], times.parse("2030-01-01")
        self.window, self.dated = chance.randint(2, 6), chance.random() < 0.7
        self.ids, self.host, self.scheme = 0, 0, "http"
        self.style = chance.choice(["guid", "guid", "link", "one guid", "headline"])

    def tick(self):
        self.now += timedelta(minutes=1)
        return times.stamp(self.now)

    def post(self):
        self.posts.append(Post(len(self.posts), self.tick()))

    def entry(self, post):
        link = f"{self.scheme}://site{self.host}.example/{post.number}"
        title = f"Post {post.number} {'very ' * post.revision}good"
        guid = {"guid": f"{self.ids}-{post.number}", "link": "", "one guid": "x", "headline": title}[self.style]
        date = (times.whole_seconds(post.at), True) if self.dated else None
        return make_entry(id=guid, title=title, summary="", link=link, date=date, limits=Limits(), secrets=NO_SECRETS)

    def document(self):
        shown = [self.entry(post) for post in reversed(self.posts[-self.window :])]
        return self.chance.sample(shown, len(shown)) if self.chance.random() < 0.3 else shown

    def live(self):
        """Up to the next good check. An entry whose id, link and text all change at once is another entry."""
        chance = self.chance
        for _ in range(chance.choice([0, 0, 1, 1, 2, 3, 8])):
            self.post()
        if self.dated and chance.random() < 0.1:
            self.host, self.ids = self.host + 1, self.ids + 1
            return
        if chance.random() < 0.4:
            chance.choice(self.posts[-self.window :]).revision += 1
        self.ids += chance.random() < 0.2
        self.scheme = chance.choice(["http", "https"])


def play(seed, folder):
    publisher = Publisher(random.Random(seed))
    with Store(Log(folder / f"{seed}.jsonl"), None) as store:
        recorder = Recorder(store)
        recorder.list_sources([Source(id="a", title="A", kind="research", url="https://a.example/")])

        def check(result):
            at, version = publisher.tick(), store.read(lambda state: state.sources.get("a").version)
            one = Check(check_id=at, source_id="a", version=version, checked_at=at, result=result)
            recorder.record_checks([one] * publisher.chance.choice([1, 1, 2]))

        for _ in range(publisher.window):
            publisher.post()
        for _ in range(15):
            check(FetchResult(entries=publisher.document()))
            publisher.live()
            while publisher.chance.random() < 0.25:
                check(
                    publisher.chance.choice(
                        [Failed(outcome="error", reason="down"), FetchResult(entries=[]), FetchResult()]
                    )
                )
                publisher.post()
        check(FetchResult(entries=publisher.document()))
        return publisher, *(
            store.read(lambda s, kind=kind: [e.payload for e in s.log.events(kind)]) for kind in (ItemSeen, CoverageGap)
        )


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, pytest.param(100, marks=pytest.mark.slow)])
def test_each_post_is_new_exactly_once_or_a_gap_covers_it(tmp_path, first):
    missed = 0
    for seed in range(first, first + 100):
        publisher, items, gaps = play(seed, tmp_path)
        recorded = Counter(int(item.title.split()[1]) for item in items if item.change in ("new", "baseline"))
        assert set(recorded.values()) == {1}, seed
        assert len({(item.item_id, item.title.split()[1]) for item in items}) == len(recorded), seed
        for post in publisher.posts:
            if post.number not in recorded:
                missed += 1
                assert any(gap.start <= post.at <= gap.end for gap in gaps), (seed, post)
        # A gap is only ever possible, but it needs a whole window of posts to be so.
        assert all(
            sum(gap.start <= post.at <= gap.end for post in publisher.posts) >= publisher.window for gap in gaps
        ), seed
    assert missed
