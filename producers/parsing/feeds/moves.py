"""A feed's own notice that it has moved."""

from watchline.events.limits import Limits
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.parsing.feeds.names import ElementNames
from watchline.producers.parsing.feeds.prolog import find_root
from watchline.producers.parsing.feeds.tree import parse_tree


def new_feed_url(text: str, base_url: str, limits: Limits) -> str:
    """The `itunes:new-feed-url` of a document that `read_feed` accepts. Empty if it has none."""
    if "new-feed-url" not in text or not (root := find_root(text)):
        return ""
    tree = parse_tree(text, root, limits)
    names = ElementNames(tree)
    channel = next((child for child in tree if names(child) == "channel"), tree)
    return next((resolve(base_url, one.text or "") for one in channel if names(one) == "itunes:new-feed-url"), "")
