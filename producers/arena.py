"""The producer for an Are.na channel, in version 2 or 3 of its API."""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from watchline.events.checks import Reading, Request
from watchline.events.counting import counted
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.events.payloads import Cursor
from watchline.events.text import plain
from watchline.producers.dates import parse_date
from watchline.producers.entries import make_entry
from watchline.producers.json_body import read_json
from watchline.producers.producer import Getter, cursor_after, validators_for
from watchline.producers.secrets import Secrets

Block = dict[str, Any]

_SUMMARY_CHARS = 2000


async def fetch(request: Request, getter: Getter) -> Callable[[], Reading]:
    """Reads a bounded number of pages, newest first, as Are.na's terms ask."""
    parameters = _parameters(request.source.url)
    secrets = Secrets.of(request.source)
    entries: dict[tuple[bool, str], Entry] = {}
    validators: Cursor = {}
    for page in range(1, request.policy.arena_pages + 1):
        reply = await getter.get({**parameters, "page": str(page)}, validators_for(request) if page == 1 else None)
        if reply.body is None:
            return lambda: Reading(cursor=request.cursor)
        blocks, more = _page(read_json(reply.body.take(), reply.charset))
        before = len(entries)
        if before + len(blocks) > request.limits.entries:
            raise SourceError(
                f"it has more than the limit of {counted(request.limits.entries, 'entry', 'entries', commas=True)}; "
                "raise limits.entries in watchline.toml"
            )
        for block in blocks:
            # Blocks and channels are numbered apart, and a block can slide onto the next page as we read.
            entries.setdefault((_type(block) == "Channel", str(block["id"])), _entry(block, request.limits, secrets))
        if page == 1:
            validators = reply.validators
        elif len(entries) > before:
            validators = {}  # The first page's ETag says nothing of the others.
        if not more or len(entries) == before:
            break
    return lambda: Reading(cursor=cursor_after(request, validators), entries=list(entries.values()))


def _parameters(url: str) -> dict[str, str]:
    parts = urlsplit(url)
    order = {"sort": "position", "direction": "desc"} if "/v2/" in parts.path else {"sort": "created_at_desc"}
    written = parse_qs(parts.query)
    return {name: value for name, value in {"per": "100", **order}.items() if name not in written}


def _page(document: object) -> tuple[list[Block], bool]:
    """Its blocks, and whether another page may follow. In v2 a short page is no proof of the end."""
    if isinstance(document, dict) and "contents" in document:
        blocks, paging = document["contents"] or [], document
    elif isinstance(document, dict) and "data" in document:
        blocks, paging = document["data"], _table(document.get("meta"))
    else:
        raise SourceError(
            "the reply is not an Are.na channel; use an address like https://api.are.na/v3/channels/SLUG/contents"
        )
    if not isinstance(blocks, list) or not all(isinstance(_table(block).get("id"), int | str) for block in blocks):
        raise SourceError("the reply has a block with no id")
    if "has_more_pages" in paging:
        return blocks, bool(paging["has_more_pages"])
    page, pages = paging.get("current_page"), paging.get("total_pages")
    return blocks, page < pages if isinstance(page, int) and isinstance(pages, int) else True


def _table(value: object) -> Block:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    if isinstance(value, dict):
        value = value.get("plain") or value.get("markdown")
    return plain(value) if isinstance(value, str) else ""


def _type(block: Block) -> object:
    return block.get("class") or block.get("type")


def _link(block: Block) -> str:
    if _type(block) == "Link" and (url := _text(_table(block.get("source")).get("url"))):
        return url
    if _type(block) == "Channel" and (slug := _text(block.get("slug"))):
        return f"https://are.na/channel/{quote(slug, safe='')}"
    return f"https://are.na/block/{quote(plain(str(block['id'])), safe='')}"


def _entry(block: Block, limits: Limits, secrets: Secrets) -> Entry:
    # A block may be years older than its place in this channel, and it is news from the day it joins.
    joined = block.get("connected_at") or _table(block.get("connection")).get("connected_at")
    return make_entry(
        id=str(block["id"]),
        title=_text(block.get("title")) or _text(block.get("generated_title")) or "Untitled",
        summary=secrets.scrub(_text(block.get("description")))[:_SUMMARY_CHARS].rstrip(),
        link=_link(block),
        date=parse_date(_text(joined)) or parse_date(_text(block.get("created_at"))),
        limits=limits,
        secrets=secrets,
    )
