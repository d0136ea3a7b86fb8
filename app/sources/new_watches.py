"""The `[[watch]]` table for an address that has no feed. Pure."""

from collections.abc import Collection, Iterable
from typing import Any

from watchline.app.config.discovery import Candidate
from watchline.app.config.whitelist.entry import DEFAULT_KIND, IdAllocator, NewFeed, entry_for, feed_key
from watchline.app.config.whitelist.reader import BETWEEN_FOLDERS
from watchline.events.sources import Source

_SWITCHES = ("allow-http", "public-hosts-only", "versions")
_LISTS = ("auth-header", "redirect-host", "ignore")
_ONLY_FOR_FEEDS = ("full-text", "backfill")
_BY_ADDRESS = ("page", "json", "sitemap")
_ID_CHARS = 40


def watch_table(wanted: NewFeed, candidate: Candidate, kinds: Collection[str]) -> dict[str, Any]:
    """The `[[watch]]` table for a candidate. Its id may already be in use. Raises ValueError for a feed-only option."""
    # Clean the title and make an id from it just as a feed's line does.
    _, named = entry_for(
        NewFeed(wanted.url, wanted.title, kind=wanted.kind, id=wanted.id), IdAllocator(), kinds, "utf-8"
    )
    name = named.id if wanted.id or len(named.id) <= _ID_CHARS else named.id[: _ID_CHARS + 1].rsplit("-", 1)[0]
    picking = dict(candidate.watch)
    table: dict[str, Any] = {
        "id": name,
        "type": picking.pop("type"),
        "title": named.title,
        "url": wanted.url,
        **picking,
    }
    if wanted.kind != DEFAULT_KIND:
        table["kind"] = wanted.kind
    if wanted.folders:
        table["in_folder"] = BETWEEN_FOLDERS.join(wanted.folders)
    for option, value in wanted.options:
        if option in _ONLY_FOR_FEEDS:
            raise ValueError(f"--{option} is only for feeds; leave it out")
        key = option.replace("-", "_")
        table[key] = True if option in _SWITCHES else [*table.get(key, ()), value] if option in _LISTS else value
    return table


def watches_at(url: str, sources: Iterable[Source]) -> list[Source]:
    return [
        source
        for source in sources
        if (watch := source.watch) and watch.type in _BY_ADDRESS
        if feed_key(str(watch.fields.get("url"))) == feed_key(url)
    ]


def picks_the_same(source: Source, candidate: Candidate) -> bool:
    picking = dict(candidate.watch)
    has = {"type": source.watch.type, **source.watch.fields} if source.watch else {}
    return all((has.get(key) or "") == picking.get(key, "") for key in ("type", "items", "text"))
