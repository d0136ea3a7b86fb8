"""Why an item is where it is: its versions, and all that followed from each."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import islice, takewhile
from urllib.parse import unquote

import orjson

from watchline.consumers.ledger import Ledger
from watchline.events import kfm, times
from watchline.events.envelope import Event, decode
from watchline.events.errors import UsageError
from watchline.events.links import untracked
from watchline.events.payloads import SKIP, ItemClassified, ItemSeen, ItemsRekeyed
from watchline.events.routing import route_consumer
from watchline.events.sources import is_web, masked
from watchline.events.typed_files import composed
from watchline.events.work import DeliveryFailed, DeliveryMade, WorkParked, WorkReleased
from watchline.ops.health import Watched, source_named
from watchline.ops.queues import Row
from watchline.ops.reading import last_position
from watchline.ops.word_diff import word_diff
from watchline.projections.coverage import spans
from watchline.projections.state import SourceState, State
from watchline.workspace import Workspace

_TYPED = str.maketrans("‘’“”–—", "''\"\"--")


def find(ledger: Ledger, query: str, source_id: str | None) -> list[int]:
    """Positions of versions: by id or link, else by the whole title, else by a part of it."""

    def within(positions: list[int], state: State) -> list[int]:
        source = state.source(source_id) if source_id else None
        return positions if not source or any(key == source.key for key, _ in state.owners(positions)) else []

    def by_name(state: State) -> list[int]:
        return within(state.items_named([query]), state) or within(state.items_named(_spellings(query)), state)

    if named := ledger.read(by_name):
        return named
    wanted, page = _folded(query), is_web(query) and _bare(query)
    # Most lines are ruled out undecoded, by a word that JSON would write as it is.
    clue = max(re.findall("[a-z0-9]+", (page or query).lower()), key=len, default="").encode()
    whole, part = [], []
    for position, line in enumerate(islice(ledger.log.lines(), last_position(ledger)), 1):
        if b'"item-seen"' in line.text and clue in line.text.lower():
            event = decode(position, line.text)
            if isinstance(event, Event) and isinstance(item := event.payload, ItemSeen):
                if wanted == (title := _folded(item.title)) or query in (item.link, item.entry_id):
                    whole.append(position)
                elif wanted in title or page == _bare(item.link):
                    part.append(position)
    return ledger.read(partial(within, whole)) or part


def _folded(title: str) -> str:
    return " ".join(composed(title).casefold().translate(_TYPED).split())


def _bare(link: str) -> str:
    """Without what a browser or a newsletter does to an address."""
    link = unquote(untracked(link.partition("#")[0]))
    return re.sub(r"^https?://(www\.)?", "", link, flags=re.IGNORECASE).rstrip("/")


def _spellings(query: str) -> list[str]:
    return [
        f"{scheme}://{www}{_bare(query)}{end}"
        for scheme in ("https", "http")
        for www in ("", "www.")
        for end in ("", "/")
    ]


def stories(state: State, positions: Sequence[int], source_id: str | None, limit: int) -> tuple[list[Row], int]:
    """Of the items that these are versions of, and how many there are."""
    sources = {source.key: source for source in state.sources() if source_id in (None, source.id)}
    owners = [(sources[key], item_id) for key, item_id in state.owners(positions) if key in sources]
    return [story(state, *owner) for owner in owners[:limit]], len(owners)


def story(state: State, source: SourceState, item_id: str, shown: slice = slice(None)) -> Row:
    versions = state.versions(source, item_id)
    latest = versions[-1].payload
    moves, damped = [], []
    for event in state.item_events(source, item_id):
        if isinstance(event.payload, ItemsRekeyed):
            moves += [
                {"at": event.timestamp, **one.model_dump()} for one in event.payload.items if one.item_id == item_id
            ]
        else:
            damped.append(event.timestamp)
    keys = dict.fromkeys(kfm.item_key(version.payload) for version in versions)
    candidate = next(filter(None, map(state.candidate, keys)), None)
    return {
        "source_id": source.id or latest.source_id,
        "source": source.title,
        "item_id": item_id,
        "title": latest.title,
        "link": latest.link,
        "published": latest.published,
        "versions": [
            _version(state, version, before)
            for before, version in list(zip([None, *versions], versions, strict=False))[shown]
        ],
        "version_count": len(versions),
        "rekeyed": moves,
        "damped": {"changes": len(damped), "first": damped[0], "last": damped[-1]} if damped else None,
        "kfm_candidate": {"position": candidate, "deliveries": _deliveries(state, candidate)} if candidate else None,
    }


def _version(state: State, version: Event[ItemSeen], before: Event[ItemSeen] | None) -> Row:
    item, results = version.payload, state.results(version.position)
    row: Row = {
        "position": version.position,
        "seen_at": version.timestamp,
        **item.model_dump(include={"change", "check_id", "hash", "title", "summary"}),
        "diff": _diff(before.payload, item) if before and before.payload.hash != item.hash else None,
        **dict.fromkeys(("classification", "rationale", "report")),
        "deliveries": _deliveries(state, version.position),
        "parked": [work.error for work in state.parked() if work[:2] == ("classifier", version.position)],
    }
    for result in results:
        if isinstance(result.payload, ItemClassified):
            row |= result.payload.model_dump(include={"classification", "rationale"})
            row["deliveries"] += _deliveries(state, result.position)
            if report := state.report_holding(result.position):
                row["report"] = report[0]
                if result.payload.classification != SKIP:
                    row["deliveries"] += (one | {"digest": True} for one in _deliveries(state, report[1]))
    return row


def _deliveries(state: State, cause: int) -> list[Row]:
    """Where each route stands with this event."""
    routes: dict[str, Row] = {}
    for result in state.results(cause):
        match payload := result.payload:
            case DeliveryMade():
                routes[route_consumer(payload.route)] = {
                    "state": "delivered",
                    "at": result.timestamp,
                    "detail": payload.delivery_id,
                }
            case DeliveryFailed():
                routes[route_consumer(payload.route)] = {
                    "state": "failed",
                    "at": result.timestamp,
                    "detail": payload.error,
                }
            case WorkParked():
                routes[payload.consumer] = {"state": "parked", "at": result.timestamp, "detail": payload.error}
            case WorkReleased(action="discard"):
                routes[payload.consumer] = {"state": "discarded", "at": result.timestamp, "detail": ""}
    for name in map(route_consumer, state.routes()):
        if state.attempts(name, cause) is not None:
            routes[name] = {"at": None, "detail": ""} | routes.get(name, {}) | {"state": "waiting"}
    return [
        {"route": name.partition(":")[2], **row} for name, row in routes.items() if name.startswith(route_consumer(""))
    ]


def _diff(before: ItemSeen, after: ItemSeen) -> dict[str, str]:
    fields = {"title": (before.title, after.title), "summary": (before.summary, after.summary)}
    return {name: word_diff(*texts) for name, texts in fields.items() if texts[0] != texts[1]}


def coverage_of(state: State, row: Row, since: str = "", until: str = "") -> Row:
    """`row` is the source's, from `Watched`."""
    source, now = state.source(row["id"]) or SourceState(), times.stamp(times.now())
    until = until or now
    found = spans([event.payload for event in state.source_events(source)], row["last_success"], now)
    return {
        "source_id": row["id"],
        "state": row["state"],
        "watched_since": found[0].start if found else None,
        "last_success": row["last_success"],
        "spans": [
            {"from": max(span.start, since), "to": min(span.end, until), "state": span.state, "reason": span.reason}
            for span in found
            if span.end >= since and span.start <= until
        ],
    }


def likely_sources(state: State, rows: Sequence[Row], link: str) -> list[Row]:
    """Those whose address, homepage or latest item has most of this link's host and path."""

    def parts(address: str) -> list[str]:
        return _bare(address).lower().split("/") if is_web(address) else []

    def shared(row: Row) -> int:
        source = state.source(row["id"]) or SourceState()
        items = (orjson.loads(event.line)["payload"]["link"] for event in state.latest_items(source, 1))
        alike = (map(str.__eq__, parts(link), parts(one)) for one in (row["url"], source.homepage, *items))
        return max(sum(takewhile(bool, same)) for same in alike)

    scores = [shared(row) for row in rows] if is_web(link) else []
    best = max(scores, default=0)
    return [row for row, score in zip(rows, scores, strict=False) if best and score == best]


def explanation(workspace: Workspace, ledger: Ledger, typed: str, source: str | None, limit: int) -> Row:
    """The items that match. If none does, how well the sources that might have had it are covered."""
    if not (query := masked(typed.encode(errors="replace").decode().strip())):
        raise UsageError("give a link, an id or some words of a title")
    rows = ledger.read(partial(Watched(workspace).rows, removed=True))
    named = [source_named(rows, source)] if source else []
    source_id = named[0]["id"] if named else None
    positions = find(ledger, query, source_id)

    def read(state: State) -> Row:
        items, matches = stories(state, positions, source_id, limit)
        likely = [] if items else named or likely_sources(state, rows, query)
        covers = [coverage_of(state, row) for row in ([] if items else likely or rows)]
        return {
            "query": query,
            "matches": matches,
            "items": items,
            "source_known": bool(items or likely),
            "coverage": covers,
        }

    return ledger.read(read)
