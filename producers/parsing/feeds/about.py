"""Reads a feed's own title and homepage. A check does not use them, since the whitelist names each source."""

from watchline.events.limits import Limits
from watchline.producers.parsing.feeds.content import read_text
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.parsing.feeds.names import ElementNames
from watchline.producers.parsing.feeds.prolog import find_root
from watchline.producers.parsing.feeds.tree import parse_tree
from watchline.producers.parsing.json_body import parse_json
from watchline.text.markup import entities_decoded, title_to_text


def about_feed(text: str, base_url: str, limits: Limits) -> tuple[str, str]:
    """The title and homepage of a document that `read_feed` accepts. Either may be empty."""
    if not (root := find_root(text)):
        document = parse_json(text, "a feed")
        stated = (document.get(key) if isinstance(document, dict) else None for key in ("title", "home_page_url"))
        title, homepage = (value if isinstance(value, str) else "" for value in stated)
        return entities_decoded(title), resolve(base_url, homepage)
    tree = parse_tree(text, root, limits)
    names = ElementNames(tree)
    channel = next((child for child in tree if names(child) == "channel"), tree)
    fields = [(names(child).removeprefix("atom:"), child) for child in channel]
    titles = (read_text(field, title_to_text) for name, field in fields if name in ("title", "dc:title"))
    links = (
        (field.text or "").strip() or field.get("href", "")
        for name, field in fields
        if name == "link" and field.get("rel", "alternate") == "alternate"
    )
    return next(filter(None, titles), ""), resolve(base_url, next(filter(None, links), ""))
