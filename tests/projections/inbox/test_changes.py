"""An app that asks only for what has changed must miss nothing."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.triage import ActionUndone, ItemsMarked
from watchline.projections.inbox.sets import bitmap


def seen(name, change):
    texts = {"title": "", "summary": "", "link": "", "published": None}
    return ItemSeen(source_id="s", item_id=str(name), hash="0" * 64, change=change, **texts)


@pytest.mark.parametrize("seed", range(3))
def test_every_change_of_status_star_or_text_is_among_the_later_changes(tmp_path, seed):
    chance, now = random.Random(seed), datetime(2030, 1, 1, tzinfo=UTC)
    history, marks, ids = {}, [], range(1, 41)

    def look(state):
        views = state.inbox.views("ada", times.stamp(now))
        unread, entries = views.select("unread"), state.inbox.entries(list(views.current))
        return {one.id: (one.position, one.position in unread, one.position in views.starred) for one in entries}

    def step(last):
        item = seen(chance.choice(ids), "edited")
        mark = chance.choice(["read", "unread", "star", "unstar", "snooze", "wake", "done", "reopen", "classify"])
        if (roll := chance.random()) < 0.15:
            shared = item.model_dump(include={"source_id", "item_id", "hash", "title", "link", "published", "change"})
            return ItemClassified(classification="skip", rationale="", cause=int(item.item_id), **shared)
        if roll < 0.3:
            return item
        if roll < 0.45 and marks:
            return ActionUndone(person="ada", cause=marks.pop(chance.randrange(len(marks))))
        marks.append(last + 1)
        return ItemsMarked(
            person=chance.choice(["ada", "ada", "bo"]),
            mark=mark,
            count=1,
            through=last,
            items=tuple(chance.sample(ids, chance.choice([1, 3, 30]))),
            until=times.stamp(now + timedelta(hours=12)) if mark == "snooze" else None,
            classification=chance.choice(["skip", None]) if mark == "classify" else None,
        )

    def check(state):
        present, views = look(state), state.inbox.views("ada", stamp := times.stamp(now))
        marked = state.changes.times(views, bitmap(range(1, state.log.position + 1)), "", stamp)
        entries = state.inbox.entries(list(views.current))
        changed_at = {one.id: max(one.seen_at, marked.get(one.id, ""), marked.get(one.position, "")) for one in entries}
        for then, past in history.items():
            told = set(views.ids_of(state.changes.after(views, views.current, then, stamp)))
            assert told >= {item for item in present if present[item] != past[item]}
            assert told == {item for item, at in changed_at.items() if at > then}

    with Workspace(tmp_path).store() as store:
        store.clock = lambda: now
        store.append(*(seen(name, "new") for name in ids))
        for _ in range(40):
            history[times.stamp(now)] = store.read(look)
            now += timedelta(hours=5)
            store.append(step(store.read(lambda state: state.log.position)))
            store.read(check)
        with Workspace(tmp_path).private_store() as replayed:
            assert replayed.read(lambda state: state.log.digest()) == store.read(lambda state: state.log.digest())
