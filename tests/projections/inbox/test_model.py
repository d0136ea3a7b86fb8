"""The inbox against a plain model of it, and against its own replay."""

import random
from datetime import UTC, datetime

import pytest

from watchline.app.workspace import Workspace
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.triage import ActionUndone, ItemsMarked
from watchline.projections.inbox.sets import as_bytes, bitmap

NOW = "2030-01-01T00:00:00.000Z"
PEOPLE = ("ada", "bo")


def seen(name, change):
    texts = {"title": "", "summary": "", "link": "", "published": None}
    return ItemSeen(source_id=f"s{name % 2}", item_id=str(name), hash="0" * 64, change=change, **texts)


def classified(item, cause, name):
    shared = item.model_dump(include={"source_id", "item_id", "hash", "title", "link", "published", "change"})
    return ItemClassified(classification=name, rationale="", cause=cause, **shared)


def views(store, person):
    def read(state):
        found = state.inbox.views(person, NOW)
        return {view: set(found.ids_of(found.select(view))) for view in ("unread", "starred", "done", "all")}

    return store.read(read)


@pytest.mark.parametrize("seed", range(3))
def test_any_history_gives_the_models_inbox_and_replays_row_for_row(tmp_path, seed):
    chance, ids = random.Random(seed), {}
    read, starred = ({person: set() for person in PEOPLE} for _ in range(2))
    done, skipped, sources = set(), set(), {}

    def unread(person):
        return set(ids.values()) - read[person] - done - skipped

    with Workspace(tmp_path).store() as store:
        store.clock = lambda: datetime(2030, 1, 1, tzinfo=UTC)

        def append(event):
            store.append(event)
            return store.read(lambda state: state.log.position) - 1

        for _ in range(60):
            person = chance.choice(PEOPLE)
            if not ids or chance.random() < 0.45:
                name = chance.randrange(12)
                is_known = name in ids
                item = seen(name, chance.choice(["edited" if is_known else "new"] * 3 + ["baseline"]))
                position = append(item)
                sources[number := ids.setdefault(name, position)] = item.source_id
                if item.change != "baseline":
                    for marked in (*read.values(), done, skipped):
                        marked.discard(number)
                    append(classified(item, position, ruled := chance.choice(["tip", "tip", "skip"])))
                    skipped |= {number} if ruled == "skip" else set()
                elif not is_known:
                    for marked in read.values():
                        marked.add(number)
            else:
                mark = chance.choice(["read", "unread", "star", "unstar", "done", "reopen"])
                if chance.random() < 0.3:
                    target = {"view": "unread", "source_ids": (sources[chance.choice([*sources])],)}
                    chosen = {one for one in unread(person) if sources[one] in target["source_ids"]}
                else:
                    target = {"items": tuple(chosen := set(chance.choices([*ids.values()], k=3)))}
                position = append(ItemsMarked(person=person, mark=mark, count=1, through=10**9, **target))
                marked = {"read": read[person], "star": starred[person]}.get(mark.removeprefix("un"), done)
                if chance.random() < 0.2:
                    append(ActionUndone(person=person, cause=position))
                else:
                    marked.update(chosen) if mark in ("read", "star", "done") else marked.difference_update(chosen)
            wanted = {"unread": unread(person), "starred": starred[person], "done": done, "all": set(ids.values())}
            assert views(store, person) == wanted
        with store.private_view() as replayed:
            assert replayed.read(lambda state: state.log.digest()) == store.read(lambda state: state.log.digest())


def test_equal_sets_are_stored_as_equal_bytes():
    whole, halves = bitmap(list(range(1 << 16))), bitmap(list(range(0, 1 << 16, 2)))
    halves |= bitmap(list(range(1, 1 << 16, 2)))
    assert as_bytes(halves) == as_bytes(whole)
