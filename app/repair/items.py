"""Repair rules for items: each version is kept once, with one class, and the newest version comes last."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson

from watchline.app.repair.new_log import NewLog, RepeatError
from watchline.app.repair.pieces import Body, Piece, RepairNote
from watchline.app.repair.sides import Side
from watchline.events import kfm
from watchline.events.erasures import erased_id
from watchline.events.item_events import ItemSeen
from watchline.events.positions import GoneError
from watchline.events.versions import Version, version_at

Digest = tuple[str, str]

_RECALLED = 50
_OF_THE_CHECK = {"source_id", "change", "check_id", "kind", "since", "streak", "muted", "homepage", "entry_id"}


@dataclass(slots=True)
class _Item:
    id: str
    first: int
    newest: Piece
    """The newest version by the time of its check. The last in the log may be an older one, from another side."""
    newest_digest: Digest
    last_digest: Digest
    versions: dict[str, list[tuple[Piece, str]]] = field(default_factory=dict)
    """By the version's hash, every side's lines for it, each with the hash of its content."""
    revisions: dict[Digest, Piece] = field(default_factory=dict)

    def repeated_by(self, side: Side, version: Body) -> Piece | None:
        """The earlier line that this version repeats, if any.

        A writer that had seen a version may rightly record it again, for --since or because the source went back to it.
        """
        content = version.get("content_hash", "")
        # An earlier release recorded no hash of the content. A missing hash matches any.
        lines = self.versions.get(version["hash"], [])[-_RECALLED:]
        same = [piece for piece, other in lines if other == content or not (other and content)]
        if side.is_merged_in:
            known = {piece.new for piece in same if side.sees(piece)}
            if unknown := [piece for piece in same if piece.new not in known]:
                return unknown[0]
        was_unreadable = self.newest.is_restored and self.newest in same
        return same[-1] if same and (version["change"] == "new" or was_unreadable) else None


def _digest(version: Body) -> Digest:
    return version["hash"], version.get("content_hash", "")


def _text(item: Body) -> Body:
    return {name: value for name, value in item.items() if name not in _OF_THE_CHECK}


def from_classification(classified: Body) -> ItemSeen:
    """Rebuild what can be known of an item from its classification, when the item's own line is lost."""
    known = {name: classified[name] for name in ItemSeen.model_fields if name in classified}
    return ItemSeen.model_validate(known | {"summary": classified.get("first_words", "")})


class ItemRepair:
    def __init__(self, log: NewLog, notes: list[RepairNote]) -> None:
        self._notes = notes
        self._log = log
        self._by_source: defaultdict[str, dict[str, _Item]] = defaultdict(dict)
        """Each source's items, keyed by the id that the item has, or would have, once it is erased."""
        self._first: dict[int, int] = {}
        self._later: defaultdict[int, list[Piece]] = defaultdict(list)
        """By stable id, every side's lines for the item but the first."""
        self._classified: dict[int, int] = {}
        self._candidates: dict[str, tuple[int, str]] = {}
        self._other_texts: set[Piece] = set()
        """Repeats whose text differs from the kept version's, so that a patch based on them would not apply."""
        self.event_ids: dict[str, str] = {}
        """For each candidate that is left out or renamed, the id of the one in the new log."""
        self.last_classified = 0

    def stable_id(self, position: int) -> int:
        if position not in self._first:
            raise GoneError
        return self._first[position]

    def rename(self, former: str, source_id: str) -> None:
        self._by_source[source_id] = self._by_source.pop(former, {})

    def seen(self, side: Side, piece: Piece, body: Body) -> Body:
        items, digest, position = self._by_source[body["source_id"]], _digest(body), len(self._log) + 1
        if not (item := items.get(key := erased_id(body["item_id"]))):
            item = items[key] = _Item(body["item_id"], position, piece, digest, digest)
        elif item.id != body["item_id"] and side.is_merged_in:
            advice = f"to be sure that none of its text is left, run `watchline log erase --item {item.first}`"
            self._notes.append(RepairNote(0, f"item {item.first} was erased on one side only; {advice}"))
            self._candidates.setdefault(kfm.item_key(ItemSeen.model_validate(body)), (0, ""))
            raise RepeatError(item.first)
        else:
            self._later[item.first].append(piece)
        same = item.repeated_by(side, body)
        item.versions.setdefault(digest[0], []).append((piece, digest[1]))
        if same:
            kept = self._body_at(same.new)
            if kept["change"] != "baseline" or body["change"] == "baseline":
                if _text(kept) != _text(body):
                    self._other_texts.add(piece)
                self._note(side, item, piece, _digest(kept))
                raise RepeatError(same.new)
            body = body | {"change": "backlog"}  # One side had it as baseline, and the other as news.
        if body["change"] == "new" and item.first != position:
            body = body | {"change": "edited"}
        self._first[position] = item.first
        item.last_digest = digest
        self._note(side, item, piece, digest)
        return body

    def revised(self, side: Side, piece: Piece, body: Body) -> Body:
        """Drop the revisions that repeat another, or whose base is gone.

        A revision holds only noise or content, which the next check that sees it records again.
        """
        written, kept, first = {one["item_id"]: one.get("base") for one in piece.body["items"]}, [], 0
        for revision in body["items"]:
            item = self._by_source[body["source_id"]].get(erased_id(item_id := revision["item_id"]))
            if item and revision.get("base"):
                same = item.revisions.get(digest := _digest(revision))
                if same and not side.sees(same):
                    first = same.new
                    continue
                if item.id != item_id or side.at(written[item_id]) in self._other_texts or not self._holds(revision):
                    continue
                item.revisions[digest], item.last_digest = piece, digest
                self._note(side, item, piece, digest)
            kept.append(revision)
        if not kept:
            raise RepeatError(first)
        return body | {"items": kept}

    def classified(self, side: Side, piece: Piece, body: Body) -> Body:
        if (cause := body["cause"]) not in self._first:
            raise GoneError
        if cause in self._classified or (item := self._body_at(cause))["item_id"] != body["item_id"]:
            raise RepeatError(self._classified.get(cause, 0))
        self._classified[cause] = self.last_classified = len(self._log) + 1
        return body | {"change": item["change"]}

    def marked(self, side: Side, piece: Piece, body: Body) -> Body:
        """Lower a mark's `through` where possible, so that it does not cover an edit that only the other side had."""
        if body.get("view") or body == piece.body:
            return body
        if not (items := sorted(set(body.get("items", ())))):
            raise RepeatError if piece.body.get("view") else GoneError
        later = [one for item in items for one in self._later.get(item, ()) if one.new]
        seen = {one.new for one in later if side.sees(one)}
        is_any_unseen = any(one.new not in seen for one in later)
        through = min(body["through"], max([*items, *seen])) if is_any_unseen else body["through"]
        return body | {"items": items, "through": through}

    def candidate(self, side: Side, piece: Piece, body: Body) -> Body:
        position = len(self._log) + 1
        first, event_id = self._candidates.setdefault(kfm.event_key(body["event_id"]), (position, body["event_id"]))
        self.event_ids[piece.body["event_id"]] = event_id
        if first != position:
            raise RepeatError(first)
        return body

    def newest_again(self) -> Iterator[ItemSeen]:
        """Repeat each item's newest version if an older one now comes last, or the next check would see an edit."""
        for source_id, items in self._by_source.items():
            for item in items.values():
                if item.newest_digest != item.last_digest and item.newest.new:
                    version = self._version(item.newest.new, item.id)
                    change = "edited" if version.reason == "restless" else "baseline"  # Restless: not yet told.
                    again = {"source_id": source_id, "change": change, "check_id": "", "since": None, "streak": 1}
                    yield version.item.model_copy(update=again)

    def _version(self, position: int, item_id: str) -> Version:
        return self._log.read(lambda state: version_at(state.log.event_at, position, item_id))

    @staticmethod
    def _note(side: Side, item: _Item, piece: Piece, digest: Digest) -> None:
        if piece.timestamp >= item.newest.timestamp or side.sees(item.newest):
            item.newest, item.newest_digest = piece, digest

    def _holds(self, revision: Body) -> bool:
        base = self._body_at(revision["base"])
        return any(one.get("item_id") == revision["item_id"] for one in base.get("items", [base]))

    def _body_at(self, position: int) -> Body:
        body: Body = orjson.loads(self._log.lines[position - 1])["payload"]
        return body
