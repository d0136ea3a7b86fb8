"""The one place where an entry gets its hash and its id, whatever kind of source it came from."""

import re
from collections.abc import Iterable
from hashlib import sha256
from itertools import chain

from watchline.events.blocks import BLOCK_CHARS, slices
from watchline.events.entries import Bounds, Entry
from watchline.events.text import CONTROLS, plain
from watchline.producers.secrets import Secrets

MAX_ID_CHARS = 2_048
MAX_TITLE_CHARS = 2_000
MAX_LINK_CHARS = 8_192
MAX_TAGS = 50
MAX_TAG_CHARS = 200


def make_entry(
    *,
    id: str,
    title: str,
    summary: str,
    link: str,
    date: tuple[str, bool] | None,
    tags: Iterable[str] = (),
    body: str = "",
    html: str = "",
    author: str = "",
    references: Iterable[str] | None = None,
    limits: Bounds,
    secrets: Secrets,
) -> Entry:
    """`title` and `summary` are plain text already; the other fields may be as the source gave them.

    `body` is more text for the hash to cover. An id made from the hash does not cover it.
    """
    # Before the hash, or a new token would edit every entry; and before any cut, which could halve a secret.
    id, title, summary = secrets.scrub(id), secrets.scrub(title), secrets.scrub(summary)
    link = secrets.scrub(link if link.isprintable() else CONTROLS.sub("", link)).strip()
    digest = _digest(title, summary)
    published, zoned = date or (None, True)
    return Entry(
        id=_storable_id(id.strip() or link or digest),
        hash=_digest(digest, secrets.scrub(body)) if body else digest,
        title=_encodable(title[:MAX_TITLE_CHARS]),
        summary=_encodable(summary[: limits.summary_chars]),
        # Part of an address would lead to the wrong page.
        link=link if len(link) <= MAX_LINK_CHARS else "",
        published=published,
        zoned=zoned,
        tags=_bounded_tags(secrets.scrub(plain(tag)) for tag in tags),
        references=None if references is None else tuple(secrets.scrub(plain(one)) for one in references),
    )


def _digest(title: str, summary: str) -> str:
    if len(title) + len(summary) <= BLOCK_CHARS:
        return sha256(f"{title}\n{summary}".encode(errors="ignore")).hexdigest()
    digest = sha256()
    for piece in chain(slices(title), "\n", slices(summary)):
        digest.update(piece.encode(errors="ignore"))
    return digest.hexdigest()


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="ignore").decode()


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
        if text := tag[:MAX_TAG_CHARS].rstrip():
            kept[text] = None
            if len(kept) == MAX_TAGS:
                break
    return tuple(kept)
