"""The event of an erasure, and what stands in the log in place of an erased item's text."""

import re
from hashlib import sha256

from pydantic import Field

from watchline.events.payloads import Payload, Position, Text
from watchline.text.links import link_key

ERASED = "[erased]"
PREFIX = "erased:"

_ERASED_ID = re.compile(rf"{PREFIX}[0-9a-f]{{32}}")


class ItemsErased(Payload):
    """A person had the text of these items removed from the lines before this one. A long list takes several events."""

    type = "items-erased"
    gist = "by {by}; items: {count}"
    source_id: Text
    by: Text
    items: tuple[str, ...] = Field(default=(), description="The ids that they go by from now on.")
    lines: tuple[Position, ...] = Field(default=(), description="The lines that were changed, checksums included.")
    allows_edits: bool = Field(default=False, description="A later edit of these items is recorded with its text.")


def fingerprint(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def link_fingerprint(link: str) -> str:
    return link and fingerprint(link_key(link))


def is_erased(item_id: str) -> bool:
    return bool(_ERASED_ID.match(item_id))


def erased_id(item_id: str) -> str:
    """The id that an erased item gets. The original id is hashed, since it is often a link or a headline."""
    return item_id if is_erased(item_id) else PREFIX + fingerprint(item_id)


def erased_entry_id(entry_id: str, link: str) -> str:
    """The entry id that an erased item gets: hashes of its id and link, by which its entry is recognised later."""
    return entry_id if is_erased(entry_id) else f"{erased_id(entry_id)}:{link_fingerprint(link)}"
