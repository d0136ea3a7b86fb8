"""RSS, Atom and JSON Feed, told apart by content and read into one model."""

from watchline.events.entries import Entry, Limits
from watchline.producers.decoding import decode
from watchline.producers.feeds.json_feed import read_json_feed
from watchline.producers.feeds.prolog import find_root
from watchline.producers.feeds.xml_feed import read_xml_feed

__all__ = ["read_feed"]


def read_feed(body: bytes, *, base_url: str, charset: str | None, limits: Limits) -> list[Entry]:
    """Every entry of the document, in its order, or a `SourceError`: never some of them."""
    text = decode(body, charset)
    if root := find_root(text):
        return read_xml_feed(text, root, base_url, limits)
    return read_json_feed(text, base_url, limits)
