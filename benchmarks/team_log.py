"""A workspace with 1,000 sources and the history of a team of 20, written directly."""

import random
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from workload import log_of

from watchline.events import times
from watchline.events.envelope import encode
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import FORMAT, LogOpened, Payload
from watchline.events.source_events import SourceChecked, SourceListed
from watchline.events.triage import ItemsMarked, NoteAdded

SOURCES = 1000
PEOPLE = [f"person-{number}" for number in range(20)]
"""The first never marks an item, the second catches up on everything now and then, and the rest read one in three."""

_CLASSES = ("spec-change", "pattern-guidance", "heuristic-update", "craft-tip", "skip")
_APART = timedelta(minutes=2)
"""Both logs grow at one pace, so the longer is only older: 4 years against 2 weeks."""
_A_DAY = 720


def feed_file(root: Path, source: int) -> Path:
    return root / "feeds" / f"{source}.xml"


def write_feed(root: Path, source: int, entries: int) -> None:
    items = "".join(f"<item><guid>{n}</guid><title>Live {source} {n}</title></item>" for n in range(entries, 0, -1))
    (draft := root / "draft.xml").write_text(f"<rss><channel>{items}</channel></rss>")
    draft.replace(feed_file(root, source))


def write_workspace(root: Path, items: int) -> None:
    for folder in (root / "feeds", root / "reference", log_of(root).parent):
        folder.mkdir(parents=True)
    lines = []
    for source in range(SOURCES):
        write_feed(root, source, 0)
        lines += [f"\n## Folder {source // 50}\n"] * (source % 50 == 0)
        lines.append(f"- **[Feed {source}](https://s.example/)** - `kind: research` | `url: ./feeds/{source}.xml`")
    (root / "reference" / "authority-feeds.md").write_text("\n".join(lines))
    with log_of(root).open("wb") as log:
        log.writelines(encode(event, at, "bench") + b"\n" for at, event in _History(items).events())


class _History:
    def __init__(self, items: int) -> None:
        self._items = items
        self._chance = random.Random(0)
        self._position = 0
        self._today: list[tuple[int, ItemSeen]] = []

    def events(self) -> Iterator[tuple[str, Payload]]:
        start = times.now() - _APART * self._items
        for number in range(self._items):
            at = times.stamp(start + _APART * number)
            for event in self._step(number, at):
                self._position += 1
                yield at, event

    def _step(self, number: int, at: str) -> Iterator[Payload]:
        if not number:
            yield LogOpened(log_id="bench", format=FORMAT)
            for source in range(SOURCES):
                place = {"url": f"./feeds/{source}.xml", "homepage": "https://s.example/"}
                yield SourceListed(source_id=f"feed-{source}", title=f"Feed {source}", kind="research", **place)
        source_id = f"feed-{number if number < SOURCES else self._chance.randrange(SOURCES)}"
        link = f"https://{source_id}.example/{number}"
        item = ItemSeen(
            source_id=source_id,
            item_id=link,
            hash=f"{number:064x}",
            title=f"Post {number} on this and that",
            summary="Some words about it. " * 15,
            link=link,
            published=times.whole_seconds(at),
            change="new",
        )
        self._today.append((self._position + 1, item))
        yield from self._classified(item)
        if number % 50 == 49:
            earlier = self._chance.choice(self._today)[1]
            yield from self._classified(earlier.model_copy(update={"change": "edited", "summary": "Other words."}))
        if number < SOURCES or number >= self._items - SOURCES:
            ending = {"cursor": {}, "check_id": str(number), "checked_at": at, "reason": ""}
            yield SourceChecked(source_id=f"feed-{number % SOURCES}", outcome="dirty", **ending)
        if number % _A_DAY == _A_DAY - 1:
            yield from self._days_work(number // _A_DAY)

    def _classified(self, item: ItemSeen) -> Iterator[Payload]:
        yield item
        shared = item.model_dump(include={"source_id", "item_id", "hash", "title", "link", "published", "change"})
        name = self._chance.choice(_CLASSES)
        yield ItemClassified(
            classification=name, rationale=f"research default → {name}", cause=self._position, **shared
        )

    def _days_work(self, day: int) -> Iterator[Payload]:
        ids, self._today = [item for item, _ in self._today], []

        def marked(person: str, mark: str, count: int, **details: object) -> ItemsMarked:
            items = tuple(sorted(self._chance.sample(ids, count)))
            return ItemsMarked(person=person, mark=mark, count=count, through=self._position, items=items, **details)

        for person in PEOPLE[2:]:
            yield marked(person, "read", len(ids) // 3)
            yield marked(person, "star", 5)
            yield marked(person, "done", 10)
            yield marked(person, "assign", 1, assignee=self._chance.choice(PEOPLE))
            yield NoteAdded(person=person, item=self._chance.choice(ids), text="Worth a look.")
        yield marked(PEOPLE[2], "classify", 2, classification="spec-change")
        if day % 7 == 0:
            yield ItemsMarked(person=PEOPLE[1], mark="read", count=1, through=self._position, view="unread")
