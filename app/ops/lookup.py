"""From a link, an id or some words to the items that they mean, or else to the sources that might have had them.

Also from a number to its report.
"""

import re
from collections.abc import Sequence
from functools import partial
from itertools import islice, takewhile
from urllib.parse import unquote

import orjson

from watchline.app.ops.log_filter import last_position
from watchline.app.ops.queues import Row
from watchline.events.envelope import Event, decode
from watchline.events.payloads import ItemSeen, ReportPublished
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.sources.state import SourceState
from watchline.system.typed_files import composed
from watchline.text.links import is_web, untracked
from watchline.text.masking import masked, without_login

_TYPED = str.maketrans("‘’“”–—", "''\"\"--")


def find(store: Store, query: str, source_id: str | None) -> list[int]:
    """Positions of versions: by id or link, else by the whole title, else by a part of it."""
    query = without_login(query)

    def within(positions: list[int], state: ReadModel) -> list[int]:
        source = state.sources.get(source_id) if source_id else None
        return positions if not source or any(key == source.key for key, _ in state.items.owners(positions)) else []

    def by_name(state: ReadModel) -> list[int]:
        return within(state.items.named([query]), state) or within(state.items.named(_spellings(query)), state)

    if named := store.read(by_name):
        return named
    wanted, page = _folded(query), is_web(query) and _bare(query)
    # Most lines are ruled out undecoded, by a word that JSON would write as it is.
    clue = max(re.findall("[a-z0-9]+", (page or query).lower()), key=len, default="").encode()
    whole, part = [], []
    for position, line in enumerate(islice(store.log.lines(), last_position(store)), 1):
        if b'"item-seen"' in line.text and clue in line.text.lower():
            event = decode(position, line.text)
            if isinstance(event, Event) and isinstance(item := event.payload, ItemSeen):
                link = masked(without_login(item.link))  # As the query is.
                if wanted == (title := _folded(item.title)) or query in (link, masked(item.entry_id)):
                    whole.append(position)
                elif wanted in title or page == _bare(link):
                    part.append(position)
    return store.read(partial(within, whole)) or part


def report_meant(state: ReadModel, typed: str | None) -> Event[ReportPublished] | None:
    """By its id, its file's name or its number; the latest if nothing was typed."""
    if typed is None:
        return next(state.log.latest(ReportPublished, 1), None)
    if named := state.reports.named(name := typed.removesuffix(".md").lstrip("0")):
        return named
    numbered = (position for report_id, position in reversed(state.reports.all()) if report_id[11:].lstrip("0") == name)
    return next(map(state.reports.at, numbered), None)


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


def likely_sources(state: ReadModel, rows: Sequence[Row], link: str) -> list[Row]:
    """Those whose address, homepage or latest item has most of this link's host and path."""

    def parts(address: str) -> list[str]:
        return _bare(address).lower().split("/") if is_web(address) else []

    def shared(row: Row) -> int:
        source = state.sources.get(row["id"]) or SourceState()
        items = (orjson.loads(event.line)["payload"]["link"] for event in state.items.latest(source, 1))
        alike = (map(str.__eq__, parts(link), parts(one)) for one in (row["url"], source.homepage, *items))
        return max(sum(takewhile(bool, same)) for same in alike)

    scores = [shared(row) for row in rows] if is_web(link) else []
    best = max(scores, default=0)
    return [row for row, score in zip(rows, scores, strict=False) if best and score == best]
