"""Gives a page's entries their outlines, and marks what `ignore` selects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from html import escape

from lxml import etree

from watchline.events.entries import Entry
from watchline.events.outlines import IGNORED, KEPT_ATTRIBUTES, SHOWS, SUMMARY, TITLE, key_of
from watchline.producers.types.page.links import References
from watchline.producers.types.page.tree import Element, select
from watchline.system.secrets import Secrets
from watchline.text.markup import html_to_text, plain
from watchline.text.masking import without_logins

_MOST_ANCESTORS = 50
_ATTRIBUTE_CHARS = 500


class Outliner:
    def __init__(self, root: Element, selectors: Iterable[str], references: References, secrets: Secrets) -> None:
        self._references = references
        self._secrets = secrets
        self._ignored: dict[Element, list[str]] = defaultdict(list)
        for selector in selectors:
            for element in select(root, selector):
                self._ignored[element].append(key_of(selector))

    def of_row(self, entry: Entry, row: Element, title: Element | None, parts: Sequence[Element]) -> Entry:
        is_ignored = any(one in self._ignored for one in (row, *row.iterancestors()))
        return replace(self.of_blocks(entry, [row], title, parts), is_ignored=is_ignored)

    def of_blocks(
        self, entry: Entry, blocks: Sequence[Element], title: Element | None = None, parts: Sequence[Element] = ()
    ) -> Entry:
        outline = "".join(piece for block in blocks for piece in self._pieces(block, title, {*(parts or [block])}))
        outline = without_logins(self._secrets.scrub(plain(outline)))
        # Tags may split a secret, which only the joined text shows.
        if without_logins(self._secrets.scrub(text := html_to_text(outline))) == text:
            entry = replace(entry, outline=outline)
        within = (one for block in blocks for one in (*block.iterancestors(), *block.iter()))
        if self._ignored and (keys := sorted({key for one in within for key in self._ignored.get(one, ())})):
            # The recorder must see that a selector has begun or ceased to match, even if no word has changed.
            return replace(entry, content_hash=sha256(f"{entry.content_hash}{keys}".encode()).hexdigest()[:12])
        return entry

    def _pieces(self, block: Element, title: Element | None, parts: set[Element]) -> Iterator[str]:
        ancestors = list(block.iterancestors())[:_MOST_ANCESTORS]
        for one in reversed(ancestors):
            yield self._start(one, [], holds_references=one.tag == "a")
        open_parts = 0
        for event, one in etree.iterwalk(block, events=("start", "end")):
            if event == "start":
                open_parts += one in parts
                marks = [TITLE] * (one is title) + [SUMMARY] * (one in parts)
                yield self._start(one, marks, holds_references=open_parts > 0) + self._text(one.text)
            else:
                open_parts -= one in parts
                yield f"</{one.tag}>" * (one.tag != "br") + self._text(None if one is block else one.tail)
        yield from (f"</{one.tag}>" for one in ancestors if one.tag not in ("html", "body"))

    def _start(self, element: Element, marks: list[str], *, holds_references: bool) -> str:
        values = {name: self._secrets.scrub(element.get(name, ""))[:_ATTRIBUTE_CHARS] for name in KEPT_ATTRIBUTES}
        values[IGNORED] = " ".join(self._ignored.get(element, ()))
        if holds_references:
            values[SHOWS] = " ".join(key_of(plain(one)) for one in self._references.of(element))
        attributes = (f'{name}="{escape(value)}"' for name, value in values.items() if value)
        return f"<{' '.join((element.tag, *attributes, *marks))}>"

    def _text(self, text: str | None) -> str:
        return escape(self._secrets.scrub(text), quote=False) if text else ""


def with_lines(entry: Entry, text: str, secrets: Secrets) -> Entry:
    """Give the entry an outline that keeps the text's lines, so that a pattern's `.*` ends with the line."""
    lines = without_logins(secrets.scrub(text)).splitlines()
    return replace(entry, outline=f"<p {SUMMARY}>{'<br>'.join(escape(plain(line), quote=False) for line in lines)}</p>")
