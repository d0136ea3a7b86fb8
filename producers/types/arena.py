"""An Are.na channel, in version 2 or 3 of its API."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from watchline.events.checks import FetchResult
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.events.source_events import Cursor
from watchline.producers.cursors import cursor_after, validators_for
from watchline.producers.http.getter import Reply
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.json_body import read_json
from watchline.producers.source_type import BY_URL, Answer, Fields, Getter, SourceQuery, SourceType, title_from
from watchline.system.secrets import Secrets
from watchline.text.markup import plain
from watchline.text.plurals import counted

Block = dict[str, Any]

_SUMMARY_CHARS = 2000
_UNTITLED = "Untitled"
_LONGEST_WAIT = 65
"""The longest rate limit to wait out, in seconds. Are.na counts requests by the minute."""


async def check(query: SourceQuery[Fields]) -> Answer:
    """Reads a bounded number of pages, newest first, as Are.na's terms ask."""
    request, getter, secrets = query.request, query.getter, query.secrets
    parameters = _parameters(query.source.url)
    entries: dict[tuple[bool, str], Entry] = {}
    validators: Cursor = {}
    for page in range(1, request.policy.arena_pages + 1):
        reply = await _get(getter, {**parameters, "page": str(page)}, validators_for(request) if page == 1 else None)
        if reply.body is None:
            return query.not_modified()
        blocks, more = _page(read_json(reply.body.take(), reply.charset))
        before = len(entries)
        if before + len(blocks) > request.limits.entries:
            raise SourceError(
                f"it has more than the limit of {counted(request.limits.entries, 'entry', 'entries', commas=True)}; "
                "raise limits.entries in watchline.toml"
            )
        for block in blocks:
            # Blocks and channels have separate ids, and a block can move to the next page between two requests.
            entries.setdefault((_type(block) == "Channel", str(block["id"])), _entry(block, request.limits, secrets))
        if page == 1:
            validators = reply.validators
        elif len(entries) > before:
            validators = {}  # The first page's ETag says nothing of the others.
        if not more or len(entries) == before:
            break
    return FetchResult(cursor=cursor_after(request, validators), entries=list(entries.values()))


async def _get(getter: Getter, parameters: Mapping[str, str], validators: Cursor | None) -> Reply:
    """Wait out the rate limit once: a few long channels use up a guest's 30 requests a minute on every run."""
    try:
        return await getter.get(parameters, validators)
    except SourceError as error:
        if error.retry_after is None or error.retry_after > _LONGEST_WAIT:
            raise
        await asyncio.sleep(error.retry_after + 1)  # The reset is given in whole seconds.
    return await getter.get(parameters, validators)


def _parameters(url: str) -> dict[str, str]:
    parts = urlsplit(url)
    order = {"sort": "position", "direction": "desc"} if "/v2/" in parts.path else {"sort": "created_at_desc"}
    written = parse_qs(parts.query)
    return {name: value for name, value in {"per": "100", **order}.items() if name not in written}


def _page(document: object) -> tuple[list[Block], bool]:
    """A page's blocks, and whether another page may follow. In v2 a short page need not be the last."""
    if isinstance(document, dict) and "contents" in document:
        blocks, paging = document["contents"] or [], document
    elif isinstance(document, dict) and "data" in document:
        blocks, paging = document["data"], _as_dict(document.get("meta"))
    else:
        raise SourceError(
            "the reply is not an Are.na channel; use an address like https://api.are.na/v3/channels/SLUG/contents"
        )
    if not isinstance(blocks, list) or not all(isinstance(_as_dict(block).get("id"), int | str) for block in blocks):
        raise SourceError("the reply has a block with no id")
    if "has_more_pages" in paging:
        return blocks, bool(paging["has_more_pages"])
    page, pages = paging.get("current_page"), paging.get("total_pages")
    return blocks, page < pages if isinstance(page, int) and isinstance(pages, int) else True


def _as_dict(value: object) -> Block:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    if isinstance(value, dict):
        value = value.get("plain") or value.get("markdown")
    return plain(value) if isinstance(value, str) else ""


def _type(block: Block) -> object:
    return block.get("class") or block.get("type")


def _link(block: Block) -> str:
    if _type(block) == "Link" and (url := _text(_as_dict(block.get("source")).get("url"))):
        return url
    if _type(block) == "Channel" and (slug := _text(block.get("slug"))):
        return f"https://are.na/channel/{quote(slug, safe='')}"
    return f"https://are.na/block/{quote(plain(str(block['id'])), safe='')}"


def _html(block: Block, name: str) -> str:
    html = _as_dict(block.get(name)).get("html") or block.get(f"{name}_html")
    return html if isinstance(html, str) else ""


def _entry(block: Block, limits: Limits, secrets: Secrets) -> Entry:
    # A block may be years older than its place in this channel, and it is news from the day it joins.
    joined = block.get("connected_at") or _as_dict(block.get("connection")).get("connected_at")
    user = _as_dict(block.get("user") or block.get("owner"))
    make = partial(
        make_entry,
        id=str(block["id"]),
        link=_link(block),
        date=parse_date(_text(joined)) or parse_date(_text(block.get("created_at"))),
        author=_text(user.get("name") or user.get("full_name") or user.get("username")),
        limits=limits,
        secrets=secrets,
    )
    title = _text(block.get("title")) or _text(block.get("generated_title")) or _UNTITLED
    # Scrubbed before any cut, which could halve a secret.
    description, text = (secrets.scrub(_text(block.get(name))) for name in ("description", "content"))
    parts = [(words, _html(block, name)) for name, words in (("description", description), ("content", text)) if words]
    html = "\n".join(html or f"<p>{escape(words)}</p>" for words, html in parts) if any(h for _, h in parts) else ""
    summary, whole = description[:_SUMMARY_CHARS].rstrip(), f"{description} {text}".strip()
    if _type(block) != "Text" or not text:
        return make(title=title, summary=summary, html=html, content=whole if html else whole[len(summary) :].lstrip())
    entry = make(title=title_from(text) if title == _UNTITLED else title, summary=whole, html=html, content="")
    # Every block's hash covers its own title and description alone. An edit of the text shows in `content_hash`.
    return replace(entry, hash=make(title=title, summary=summary).hash, content_hash=entry.hash[:12])


TYPE = SourceType(
    about="an Are.na channel",
    manifest=BY_URL,
    fields=Fields,
    check=check,
    is_window=True,
    is_watch=False,
)
