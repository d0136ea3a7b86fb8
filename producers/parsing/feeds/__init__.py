"""RSS, Atom and JSON Feed, told apart by content and read into one model."""

from typing import Any

from watchline.events.entries import Entry
from watchline.events.limits import Limits
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.feeds.json_feed import parse_json_feed, read_json_feed
from watchline.producers.parsing.feeds.older import Older, older_in
from watchline.producers.parsing.feeds.prolog import find_root
from watchline.producers.parsing.feeds.tree import parse_tree
from watchline.producers.parsing.feeds.xml_feed import read_xml_feed
from watchline.system.secrets import NO_SECRETS, Secrets

__all__ = ["read_feed", "read_page"]


def read_feed(body: bytes, **options: Any) -> list[Entry]:
    """Like `read_page`, but return only the entries."""
    return read_page(body, **options)[0]


def read_page(
    body: bytes,
    *,
    base_url: str,
    charset: str | None,
    limits: Limits,
    secrets: Secrets = NO_SECRETS,
    watch_body: bool = False,
    details: bool = False,
) -> tuple[list[Entry], Older]:
    """Return every entry in document order, and the links to older pages. Raise `SourceError` rather than omit any."""
    text = decode(body, charset, is_feed=True)
    # Free each form of a huge document as soon as the next form exists.
    del body
    root = find_root(text)
    parsed = parse_tree(text, root, limits) if root else parse_json_feed(text, limits)
    del text
    if isinstance(parsed, dict):
        entries = read_json_feed(parsed, base_url, limits, secrets, watch_body, details)
    else:
        entries = read_xml_feed(parsed, base_url, limits, secrets, watch_body, details)
    return entries, older_in(parsed, entries)
