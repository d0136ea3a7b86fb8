"""Real processes and a real Redis, with one of them killed about every second."""

import json
import random
import time
from collections import Counter

import pytest

from support.project import source
from support.site import post
from support.waiting import until

FEEDS, ROUNDS, WIPES = 20, 40, (13, 27)
ROLES = [
    "serve --interval 1s",
    "worker",
    "worker",
    "consume classifier",
    "consume kfm",
    "subscribe kfm-candidate --group g",
]


@pytest.mark.slow
def test_kills_and_wipes_lose_and_double_nothing(on_redis, site):
    chance, posts = random.Random(1), {f"/{feed}": [post(f"first{feed}")] for feed in range(FEEDS)}
    on_redis.watch(*(source(f"Feed {path}", site.feed(path, *posts[path])) for path in posts))

    def start(role):
        return (on_redis.launch if role.startswith("serve") else on_redis.elsewhere)(*role.split())

    running, expected = list(map(start, ROLES)), []
    until(lambda: len(on_redis.events("source-checked")) == FEEDS, "the baseline")
    for number in range(ROUNDS):
        ends = time.monotonic() + chance.uniform(0.5, 1.5)
        for path in chance.sample(sorted(posts), 8):
            expected.append(name := f"{path[1:]}-{number}")
            posts[path].insert(0, post(name, f"Pitfalls {name}"))
            site.feed(path, *posts[path])
        until(lambda ends=ends: time.monotonic() > ends)
        victim = chance.randrange(len(ROLES))
        assert running[victim].poll() is None, running[victim].err()
        running[victim].kill()
        running[victim].wait()
        running[victim] = start(ROLES[victim])
        if number in WIPES:
            on_redis.redis.client.flushall()
    recorded_under_fire = len(on_redis.seen(change="new"))

    def subscribed():
        lines = (line for process in on_redis.processes for line in process.out().splitlines(True) if line[-1] == "\n")
        return {json.loads(line)["payload"]["article_title"].split()[1] for line in lines}

    until(
        lambda: subscribed() == set(expected) and len(on_redis.events("item-classified")) >= len(expected), seconds=60
    )
    on_redis.stop(*(process for process in running if process.err()))
    once = Counter(expected)
    assert Counter(item_id for item_id, _ in on_redis.seen(change="new")) == once
    assert Counter(item["item_id"] for item in on_redis.events("item-classified")) == once
    assert Counter(one["article_title"].split()[1] for one in on_redis.events("kfm-candidate")) == once
    assert recorded_under_fire, "nothing ran between the faults, so they tested nothing"
    assert not [process.err() for process in on_redis.processes if "Traceback" in process.err()]
