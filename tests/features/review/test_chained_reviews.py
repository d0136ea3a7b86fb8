"""Reviews chained through outages, late arrivals, cross-posts and small limits."""

import random
from collections import Counter
from datetime import timedelta

import pytest

from watchline.events import times
from watchline.events.entries import Entry
from watchline.events.sources import Source
from watchline.features.ranking import open_ranker
from watchline.features.review.checkpoints import Checkpoint
from watchline.features.review.comparison import GAPS
from watchline.features.review.options import ReviewOptions
from watchline.features.review.review import review_of
from watchline.features.review.sightings import Observation
from watchline.features.review.state import read_state, state_json

SOURCES = [Source(id=name, title=name, kind="general", url=f"https://{name}.example/feed") for name in "abc"]


def play(seed):
    chance, clock, homes = random.Random(seed), [times.parse("2030-01-01")], {}
    feeds, windows = {one.id: [] for one in SOURCES}, {one.id: chance.randint(3, 8) for one in SOURCES}

    def tick():
        clock[0] += timedelta(hours=1)
        return times.whole_seconds(times.stamp(clock[0]))

    def publish(names, date):
        homes[link := f"https://posts.example/{len(homes)}"] = names
        for name in names:
            feeds[name].append(
                Entry(f"{name}{len(homes)}", f"{len(homes):016}", link, "", f"{link}?utm_source={name}", date)
            )

    for name in feeds:
        publish([name], tick())
    baseline, queued, gaps, checkpoint = set(homes), Counter(), set(), Checkpoint()
    for number in range(14):
        is_calm = number in (0, 12, 13)
        for _ in range(0 if is_calm else chance.choice([0, 1, 3, 7])):
            names = chance.sample(sorted(feeds), chance.choice([1, 1, 2]))
            publish(names, chance.choice([tick()] * 6 + [None]))
        shown = {name: entries[-windows[name] :] for name, entries in feeds.items()}
        down = set() if is_calm else {name for name in feeds if chance.random() < 0.25}
        # A late arrival comes in a window that has not overflowed: its old date would hide a gap from any reader.
        name = chance.choice(sorted(feeds))
        if (
            not is_calm
            and name not in down
            and name not in gaps
            and all(queued[one.title] or one.title in baseline for one in feeds[name])
        ):
            publish([name], "2029-06-01T00:00:00Z")
            shown[name] = [*shown[name], feeds[name].pop()]
        observations = [
            Observation(one, None, "down") if one.id in down else Observation(one, shown[one.id]) for one in SOURCES
        ]
        limit, now = None if is_calm else chance.choice([1, 2, None]), tick()
        done = review_of(observations, ReviewOptions(checkpoint, now, now, limit=limit), open_ranker("terms"))
        queued.update(row["link"].partition("?")[0] for row in done["queue"])
        assert not down or done["outcome"] != "no-material-change"
        gaps = {row["id"] for row in done["coverage"] if row["coverage"] in GAPS}
        checkpoint = Checkpoint("state", state=read_state(state_json(done["state"])))
    return {link: names for link, names in homes.items() if link not in baseline}, queued, gaps


@pytest.mark.slow
def test_each_item_is_queued_exactly_once_or_its_source_still_shows_a_gap():
    missed = whole = 0
    for seed in range(150):
        homes, queued, gaps = play(seed)
        assert (set(queued.values()) <= {1}, queued.keys() <= homes.keys()) == (True, True), seed
        for link in homes.keys() - queued.keys():
            missed += 1
            assert gaps >= set(homes[link]), (seed, link)
        whole += not gaps
    assert (missed > 0, whole > 0) == (True, True)
