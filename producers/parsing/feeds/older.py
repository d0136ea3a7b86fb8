"""Finds where a feed's older entries are: by RFC 5005 links, JSON Feed's `next_url`, or WordPress's page numbers."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from lxml import etree

from watchline.events.entries import Entry
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.parsing.feeds.names import XML_BASE, ElementNames, attribute

_WORDPRESS_ID = re.compile(r"/\?(?:post_type=[\w-]+&(?:#038;)?)?p=\d+$")
"""The form of WordPress's entry ids. Many sites hide their generator, but keep these ids."""


class Older(NamedTuple):
    """A feed's links to older entries, as written except that `xml:base` is applied."""

    archive: str = ""
    next: str = ""
    is_wordpress: bool = False


def older_in(document: etree._Element | dict[str, Any], entries: Sequence[Entry]) -> Older:
    if isinstance(document, dict):
        return Older(next=link if isinstance(link := document.get("next_url"), str) else "")
    names, generator = ElementNames(document), ""
    links: dict[str, str] = {}
    channel = next((child for child in document if names(child) == "channel"), document)
    for child in channel:
        if (name := names(child).removeprefix("atom:")) == "link":
            bases = (one.get(XML_BASE) for one in (child, channel, document))
            relation, href = attribute(child, "rel").lower().rpartition("/")[2], attribute(child, "href")
            links.setdefault(relation, resolve(next(filter(None, bases), ""), href))
        elif name == "generator":
            generator += f"{child.text} {attribute(child, 'uri')}".lower()
    is_wordpress = "wordpress" in generator or bool(entries and _WORDPRESS_ID.search(entries[0].id))
    return Older(links.get("prev-archive", ""), links.get("next", ""), is_wordpress)
