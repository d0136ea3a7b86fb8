"""A version's texts without the elements that selectors match, and with a line for each block. Pure."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from lxml import etree

from watchline.events.entries import attachments
from watchline.events.item_events import ItemSeen
from watchline.events.outlines import FIRST_WORDS, IGNORED, SHOWS, SUMMARY, TITLE, key_of
from watchline.events.versions import Texts
from watchline.text.differences import patched
from watchline.text.markup import html_to_lines
from watchline.text.selectors import compiled_selector, outer_html

_NEEDS_THE_PAGE = re.compile(r"(?<!\\)[\[:+~]")
"""Finds selectors that use attributes, pseudo-classes or siblings. An outline keeps too little for those to work."""


def unselected(item: ItemSeen, selectors: Sequence[str]) -> Texts | None:
    """The item's texts without the elements that the selectors match. None if they match the whole item."""
    texts = Texts.of(item)
    if item.references is not None:
        if item.item_id == "text" or texts.title == texts.summary[:FIRST_WORDS].rstrip():
            texts = texts._replace(title="")  # It is the watch's title, or words that may end inside an ignored part.
        return _of_page(item, texts, selectors) if item.outline else texts
    summary = _without(patched(item.whole_summary, item.summary_html), selectors)
    content = _without(item.listed_html, selectors) if item.html or item.html_patch else ""
    return texts._replace(
        summary=html_to_lines(summary) if item.summary_html else texts.summary,
        content=html_to_lines(content) if item.html or item.html_patch else texts.content,
        attachments=texts.attachments and attachments(summary + content, item.enclosures, item.author),
    )


def _of_page(item: ItemSeen, texts: Texts, selectors: Sequence[str]) -> Texts | None:
    if (root := _parsed(patched(item.whole_summary, item.outline))) is None:
        return texts
    keys = set(map(key_of, selectors))
    matched = [one for one in root.iter() if not keys.isdisjoint(one.get(IGNORED, "").split())]
    matched += _select(root, [one for one in selectors if not _NEEDS_THE_PAGE.search(one)])
    dropped: set[etree._Element] = set()
    for element in matched:
        if element not in dropped:
            dropped.update(element.iter())
    titles, parts = _select(root, [f"[{TITLE}]"]), _select(root, [f"[{SUMMARY}]"])
    if not parts and not titles:
        return texts
    if dropped.issuperset([*titles, *parts]):
        return None
    are_dropped: dict[str, deque[bool]] = defaultdict(deque)
    for element in root.iter():
        for key in element.get(SHOWS, "").split():
            are_dropped[key].append(element in dropped)
    references = [one for one in item.references or () if not ((flags := are_dropped[key_of(one)]) and flags.popleft())]
    _remove(matched)
    title, summary = (
        "\n".join(html_to_lines(outer_html(one)) for one in some if one not in dropped) for some in (titles, parts)
    )
    return texts._replace(title=title, summary=summary, references="\n".join(references))


def _without(html: str, selectors: Sequence[str]) -> str:
    if not selectors or (root := _parsed(f"<body>{html}")) is None:
        return html
    _remove(_select(root, selectors))
    return outer_html(root)


def _parsed(html: str) -> etree._Element | None:
    """Parse the HTML. Return None if the parser would lose part of it."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(re.sub(r"(?i)</(?:body|html)\s*>|\0", "", html).encode(errors="replace"), parser)
    return None if parser.error_log.filter_from_fatals() else root


def _select(root: etree._Element, selectors: Sequence[str]) -> list[etree._Element]:
    return [one for selector in selectors for one in compiled_selector(selector)(root)]


def _remove(elements: Sequence[etree._Element]) -> None:
    """Empty the elements. Their tags stay, since a tag may be all that keeps two words apart."""
    for element in elements:
        element.clear(keep_tail=True)  # type: ignore[call-arg]
