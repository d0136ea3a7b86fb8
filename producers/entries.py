"""The one place where an entry gets its hash and its id, whatever kind of source it came from."""

import re
from collections.abc import Iterable
from hashlib import sha256

from watchline.events.entries import Entry, Limits
from watchline.producers.text import CONTROLS, plain

EXTRACTOR = 1
"""The version of text extraction. Hashes from different versions say nothing about edits."""

MAX_ID_CHARS = 2_048
MAX_LINK_CHARS = 8_192
MAX_TAGS = 50
MAX_TAG_CHARS = 200

_SURROGATES = re.compile("[\ud800-\udfff]")


def make_entry(
    *,
    id: str,
    title: str,
    summary: str,
    link: str,
    date: tuple[str, bool] | None,
    tags: Iterable[str] = (),
    limits: Limits,
) -> Entry:
    """`title` and `summary` are plain text already; the other fields may be as the source gave them."""
    try:
        digest = sha256(f"{title}\n{summary}".encode()).hexdigest()
    except UnicodeEncodeError:
        title, summary = _SURROGATES.sub("", title), _SURROGATES.sub("", summary)
        digest = sha256(f"{title}\n{summary}".encode()).hexdigest()
    link = (link if link.isprintable() else CONTROLS.sub("", link)).strip()
    published, zoned = date or (None, True)
    return Entry(
        id=_storable_id(id.strip() or link or digest),
        hash=digest,
        title=title[: limits.summary_chars],
        summary=summary[: limits.summary_chars],
        # Part of an address would lead to the wrong page.
        link=link if len(link) <= MAX_LINK_CHARS else "",
        published=published,
        zoned=zoned,
        tags=_bounded_tags(tags),
    )


def _storable_id(id: str) -> str:
    """Escapes and digests, where dropping and cutting could make two ids one."""
    if not id.isprintable():
        id = CONTROLS.sub(_escape, id)
    if len(id) > MAX_ID_CHARS:
        return f"{id[: MAX_ID_CHARS - 65]}#{sha256(id.encode()).hexdigest()}"
    return id


def _escape(control: re.Match[str]) -> str:
    return control[0] if control[0] in "\t\n\r" else f"\\u{ord(control[0]):04x}"


def _bounded_tags(tags: Iterable[str]) -> tuple[str, ...]:
    kept: dict[str, None] = {}
    for tag in tags:
        if text := plain(tag)[:MAX_TAG_CHARS].rstrip():
            kept[text] = None
            if len(kept) == MAX_TAGS:
                break
    return tuple(kept)
