"""JSON Feed 1 and 1.1."""

from typing import Any, cast

from watchline.events.entries import Enclosure, Entry
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.feeds import bounds
from watchline.producers.parsing.feeds.details import described, json_creator, json_details, tables, whole_number
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.parsing.json_body import has_more_values, parse_json
from watchline.system.secrets import Secrets
from watchline.text.links import is_web
from watchline.text.markup import entities_decoded, html_to_text, plain

_Object = dict[str, Any]

_FEED_KEYS = frozenset({"feed_url", "home_page_url"})
_ENTRY_KEYS = frozenset({"content_html", "content_text", "date_published"})


def parse_json_feed(text: str, limits: Limits) -> _Object:
    if has_more_values(text, bounds.max_nodes(limits)):
        raise bounds.too_many_nodes(limits)
    document = parse_json(text, "a feed")
    if len(items := _items(document)) > limits.entries:
        raise bounds.too_many_entries(limits)
    return cast(_Object, document) | {"items": items}


def read_json_feed(
    feed: _Object, base_url: str, limits: Limits, secrets: Secrets, watch_body: bool, details: bool
) -> list[Entry]:
    entries = [_entry(item, feed, base_url, limits, secrets, watch_body) for item in feed["items"]]
    if not details:
        return entries
    return [
        described(entry, json_details(item, feed, entry.link), secrets)
        for entry, item in zip(entries, feed["items"], strict=True)
    ]


def _items(document: object) -> list[_Object]:
    if not isinstance(document, dict) or not _is_feed(document):
        raise SourceError("the response is JSON but not a feed")
    # Some generators write null, or nothing, for an empty list.
    items = [] if document.get("items") is None else document["items"]
    if not isinstance(items, list) or not all(item is None or isinstance(item, dict) for item in items):
        raise SourceError("the feed's items are not a list of objects")
    return [item for item in items if item is not None]


def _is_feed(document: _Object) -> bool:
    if "jsonfeed.org" in _string(document, "version"):
        return True
    # Many APIs answer with "items", so a feed with no version must show itself in some other way.
    items = document.get("items")
    if not isinstance(items, list):
        return False
    # A title alone is no sign: error replies have one too.
    signs = _ENTRY_KEYS | {"id", "url", "title"} if _string(document, "title") else _ENTRY_KEYS
    return not _FEED_KEYS.isdisjoint(document) or any(isinstance(item, dict) and signs & item.keys() for item in items)


def _entry(item: _Object, feed: _Object, base_url: str, limits: Limits, secrets: Secrets, watch_body: bool) -> Entry:
    id = _string(item, "id")
    link = _link(item, id)
    tags = item.get("tags")
    content = html_to_text(html := _string(item, "content_html"))
    if not content and (content := plain(_string(item, "content_text"))):
        html = ""
    return make_entry(
        id=id or link,
        title=entities_decoded(written := plain(_string(item, "title"))),
        earlier_title=written,
        summary=plain(_string(item, "summary")) or content,
        body=content if watch_body else "",
        content=content,
        html=html,
        author=json_creator(item, feed),
        enclosures=[
            Enclosure(
                resolve(base_url, _string(file, "url")),
                _string(file, "mime_type"),
                whole_number(_string(file, "size_in_bytes")),
            )
            for file in tables(item.get("attachments"))
        ],
        link=resolve(base_url, link),
        date=parse_date(_string(item, "date_published")) or parse_date(_string(item, "date_modified")),
        tags=(tag for tag in tags if isinstance(tag, str)) if isinstance(tags, list) else (),
        limits=limits,
        secrets=secrets,
    )


def _link(item: _Object, id: str) -> str:
    if link := _string(item, "url") or _string(item, "external_url"):
        return link
    if is_web(id):
        return id
    match item.get("attachments"):
        case [dict() as attachment, *_]:
            return _string(attachment, "url")
    return ""


def _string(holder: _Object, key: str) -> str:
    value = holder.get(key)
    return str(value).strip() if type(value) in (str, int, float) else ""
