"""Seeded histories of clones, merged by git or damaged. `WATCHLINE_REPAIR_SEEDS=200` tries more of them."""

import os
from random import Random

import pytest

from support.clones import World, ids, marks, merge, numbered, of_type, repair, write_lines
from support.site import post
from watchline.store.log import Log

pytestmark = pytest.mark.slow
SEEDS = range(*map(int, os.environ.get("WATCHLINE_REPAIR_SEEDS", "1-3").split("-")))


@pytest.fixture
def without_checksums(monkeypatch):
    """The logs in this set are written as the earlier release wrote them."""
    logs, append = set(), Log.append

    def appending(log, lines):
        append(log, [line for line in lines if not (log.path in logs and line.startswith(b'{"type":"log-checksum"'))])

    monkeypatch.setattr(Log, "append", appending)
    return logs


def run(random, world, project, *, edits=True):
    for _ in range(random.randint(0, 2)):
        posts = world.posts[feed := random.choice("ab")]
        name = random.choice(list(posts)) if edits and random.random() < 0.3 else f"{feed}{len(posts)}"
        words = "".join(random.choices("abcdefgh", k=9))
        world.publish(feed, post(name, f"{random.choice(['Post', 'Pitfalls'])} {name} {words}"))
    project.run()


def act(random, world, project, person):
    item = random.choice(sorted(ids(project).values())[-4:])
    match random.randrange(9):
        case 0:
            project.call("mark", "star", item, "--alone", "--as", person)
        case 1:
            project.call("mark", "note", item, f"note {random.random()}", "--as", person)
        case 2:
            project.call("mark", "read", "--all", "--as", person)
        case 3:
            project.call("mark", "note", item, "a mistake", "--as", person)
            project.call("mark", "undo", "--as", person)
        case 4:
            project.call("routes", "send", "daily")
        case 5:
            with project.files.log.open("a") as log:
                log.write(f'{{"type":"built","timestamp":"2020-01-01T00:00:00Z","number":{random.random()}}}\n')
        case _:
            run(random, world, project)


def versions(project):
    return {(item["item_id"], item["hash"]) for item in project.events("item-seen")}


def foreign(project):
    return sorted(line.rstrip() for line in project.lines() if b'"built"' in line)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_merge_keeps_each_fact_of_each_side_once(seed, new_project, site, without_checksums):
    random, world = Random(seed), World(new_project, site)
    if is_old := seed % 3 == 2:
        without_checksums.add(world.first.files.log)
    world.first.run()
    run(random, world, world.first)
    clones = [world.first, *(world.clone(world.first) for _ in range(random.choice([1, 1, 2])))]
    without_checksums.update(clone.files.log for clone in clones if is_old and random.random() < 0.8)
    random.shuffle(clones)
    for _ in range(random.choice([1, 2])):  # The second time, the others still lack the first repair.
        turns = [*clones * random.randint(1, 4)]
        random.shuffle(turns)
        for clone in turns:
            act(random, world, clone, "me")
        for clone in random.sample(clones, len(clones)):
            run(random, world, clone)
        ours, *others = clones
        known = set().union(*map(versions, clones))
        marked = set().union(*(marks(clone, "me") for clone in clones))
        theirs = sorted({line for clone in clones for line in foreign(clone)})
        for other in others:
            merge(ours, other, random.choice(["markers", "diff3", "union", "edited"]))
        without_checksums.discard(ours.files.log)
        repair(ours)
        assert versions(ours) == known
        assert marks(ours, "me") == marked
        assert foreign(ours) == theirs
        sent = world.sent()
        assert ours.surfaced() == []
        assert world.sent() == sent
    ours.call("routes", "send", "daily")
    news = {at for at, item in of_type(ours, "item-classified").items() if item["classification"] != "skip"}
    digested = [cause for one in ours.events("digest-made") for story in one.get("stories", ()) for cause in story]
    assert sorted(digested) == sorted(news)
    for name in ("hook", "asked"):
        assert sorted(one["cause"] for one in ours.events("delivery-made", route=name)) == sorted(news)


def damaged(random, lines):
    at = random.randrange(len(lines) - 2)
    line, cut = lines[at], random.randrange(1, len(lines[at]) - 1)
    instead, count = random.choice(
        [
            ([line[:cut] + bytes([line[cut] ^ 1]) + line[cut + 1 :]], 1),
            ([line[:cut]], 1),
            ([line + lines[at + 1]], 2),
            ([line[:cut] + lines[at + 1]], 2),
            ([line[:cut] + b"\0" * 300 + lines[at + 2][20:]], 3),
            ([b"\0" * 64 + line], 1),
            ([], 1),
            ([], 2),
            ([line, line], 1),
        ]
    )
    print(at + 1, count, line[:40], [(len(one), one[:9], one[-9:]) for one in instead])
    return [*lines[:at], *instead, *lines[at + count :]]


@pytest.mark.parametrize("seed", SEEDS)
def test_damage_moves_no_line_and_loses_no_item(seed, new_project, site):
    random, world = Random(seed), World(new_project, site)
    project = world.first
    project.run()
    for _ in range(6):
        run(random, world, project, edits=False) if random.random() < 0.5 else act(random, world, project, "me")
    run(random, world, project)
    before = numbered(project)
    write_lines(project, damaged(random, project.lines()))
    if goes_on := random.random() < 0.4:
        run(random, world, project)
    result = repair(project)
    print(result, goes_on)
    after = numbered(project)
    for position, event in before.items():
        if event["type"] in ("item-seen", "item-classified", "note-added"):
            assert after[position]["type"] in (event["type"], "line-removed")
            assert after[position]["payload"].get("item_id") in (event["payload"].get("item_id"), None)
    project.run()
    assert ids(project).keys() == {name for posts in world.posts.values() for name in posts}
    assert project.surfaced() == []
    assert not repair(project)["needed"]
