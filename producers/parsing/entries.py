"""The one place where an entry gets its hash and its id, whatever kind of source it came from."""

import re
from collections.abc import Iterable
from hashlib import sha256
from itertools import chain, islice

from watchline.events.entries import Enclosure, Entry, attachments
from watchline.events.limits import Limits
from watchline.system.secrets import Secrets
from watchline.text.blocks import BLOCK_CHARS, slices
from watchline.text.markup import CONTROLS, html_to_text, plain
from watchline.text.masking import without_login, without_logins

MAX_ID_CHARS = 2_048
MAX_TITLE_CHARS = 2_000
MAX_LINK_CHARS = 8_192
MAX_AUTHOR_CHARS = 200
MAX_ENCLOSURES = 50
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
    summary_html: str = "",
    content: str | None = None,
    enclosures: Iterable[Enclosure] = (),
    author: str = "",
    references: Iterable[str] | None = None,
    earlier_title: str = "",
    limits: Limits,
    secrets: Secrets,
) -> Entry:
    """Make an entry. `title` and `summary` must be plain text; the other fields may be as the source gave them.

    `body` is extra text for the hash to cover. An id that is made from the hash leaves it out.
    `content` is the text of `html`, if the caller already has it, or else plain text beyond the summary.
    `earlier_title` is the title as an earlier release read it. An id made from the hash stays as it was then.
    """
    is_reread = earlier_title not in ("", title)
    # Scrub before hashing, or a new token would edit every entry, and before any cut, which could halve a secret.
    id, title, summary = secrets.scrub(id), secrets.scrub(title), secrets.scrub(summary)
    content = secrets.scrub(html_to_text(html) if content is None else content) if html or content else ""
    link, digest = _address(link, secrets), _digest(title, summary)
    earlier = _digest(secrets.scrub(earlier_title), summary) if is_reread else ""
    body = body and secrets.scrub(body)
    has_content = content not in ("", summary)
    html = _storable(secrets.scrub(html))
    summary_html = summary_html and _storable(secrets.scrub(summary_html))
    if not has_content:
        html, summary_html = "", html or summary_html
    author = author and _storable(secrets.scrub(plain(author)))[:MAX_AUTHOR_CHARS]
    enclosures = _bounded_enclosures(enclosures, secrets) if enclosures else ()
    title, summary, content = _storable(title), _storable(summary), _storable(content) if has_content else ""
    if references is not None:
        references = tuple(filter(None, (_storable(secrets.scrub(plain(one))) for one in references)))
    published, zoned = date or (None, True)
    return Entry(
        id=_storable_id(without_login(id.strip()) or link or earlier or digest),
        hash=_digest(digest, body) if body else digest,
        earlier_hash=_digest(earlier, body) if body and earlier else earlier,
        title=title[:MAX_TITLE_CHARS],
        summary=summary[: limits.summary_chars],
        summary_rest=summary[limits.summary_chars :],
        # Part of an address would lead to the wrong page.
        link=link if len(link) <= MAX_LINK_CHARS else "",
        published=published,
        zoned=zoned,
        tags=_bounded_tags(secrets.scrub(plain(tag)) for tag in tags),
        html=html,
        summary_html=summary_html if "<" in summary_html else "",
        content="" if html else content,
        content_hash=_digest(
            content, "\n".join((*(references or ()), attachments(summary_html + html, enclosures, author)))
        )[:12],
        watches_content=bool(body),
        references=references,
        author=author,
        enclosures=enclosures,
    )


def _address(link: str, secrets: Secrets) -> str:
    return without_login(secrets.scrub(link if link.isprintable() else CONTROLS.sub("", link)).strip())


def _bounded_enclosures(enclosures: Iterable[Enclosure], secrets: Secrets) -> tuple[Enclosure, ...]:
    kept: dict[str, Enclosure] = {}
    for one in islice(enclosures, MAX_ENCLOSURES):
        if 0 < len(url := _address(one.url, secrets)) <= MAX_LINK_CHARS:
            kept.setdefault(url, Enclosure(url, secrets.scrub(plain(one.type))[:MAX_TAG_CHARS], one.length))
    return tuple(kept.values())


def _digest(title: str, summary: str) -> str:
    if len(title) + len(summary) <= BLOCK_CHARS:
        return sha256(f"{title}\n{summary}".encode(errors="ignore")).hexdigest()
    digest = sha256()
    for piece in chain(slices(title), "\n", slices(summary)):
        digest.update(piece.encode(errors="ignore"))
    return digest.hexdigest()


def _storable(text: str) -> str:
    return without_logins(text if text.isascii() else text.encode(errors="ignore").decode())


def _storable_id(id: str) -> str:
    """Escape control characters and hash an overlong id. Dropping or cutting them could make two ids equal."""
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
