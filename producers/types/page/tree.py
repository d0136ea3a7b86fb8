"""Parses a web page's text into the tree that selectors are matched against."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from lxml import etree

from watchline.events.errors import SourceError
from watchline.producers.parsing.html_bounds import check_parsable
from watchline.text.markup import html_to_text, plain
from watchline.text.selectors import compiled_selector, outer_html

Element: TypeAlias = etree._Element

# An end tag in a comment or a script ends nothing.
_ENDS = re.compile(r"<!--.*?(?:-->|\Z)|<script[\s>].*?(?:</script|\Z)|(</(?:body|html)\s*+>)", re.I | re.S)
_DOCUMENT = re.compile(r"(?:<[?!][^<>]*+>\s*+){0,20}<(?:html|head|body)[\s>]|<!doctype\s+html", re.I)
_TAGS_IN_A_NUMBER = re.compile(r"(?<=\d)(?=(?:<[^<>]*+>)++\d)")
_RANKS = ("h1", "h2", "h3", "h4", "h5", "h6")
_SEAM = "\ue000"
_GLUED = re.compile(rf"(?<![\d.,])[\d.,]++(?:{_SEAM}[\d.,]++)++")


def is_document(text: str) -> bool:
    """Whether the text begins as a whole HTML page does."""
    return bool(_DOCUMENT.match(text))


def parse_page(text: str) -> tuple[Element, bool]:
    """The tree, and whether the page has an end tag."""
    root, has_end, problem = parse_start(text)
    if problem:
        raise problem
    return root, has_end


def parse_start(text: str) -> tuple[Element, bool, SourceError | None]:
    """Like `parse_page`, but parse as much as can be read, and also return the error that stopped the rest."""
    # A browser shows what follows the end tags, where libxml2 would drop it.
    unended = _ENDS.sub(lambda found: "" if found[1] else found[0], text)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    check_parsable(page := unended.replace("\0", "").encode(errors="replace"))
    root = etree.fromstring(page, parser)
    problem = None
    if fatal := parser.error_log.filter_from_fatals():
        problem = SourceError(f"the page cannot be read to its end ({fatal[0].message.partition(',')[0].strip()})")
    if root is None:
        raise problem or SourceError("the page is empty")
    etree.strip_elements(root, "script", "style", "template", with_tail=False)
    _add_table_bodies(root)
    return root, len(unended) < len(text), problem


def page_around(text: str, links: Iterable[str] = ()) -> Element:
    """A page that shows this text as it is, in `body`, `p` and `pre`."""
    root = etree.Element("html")
    block = etree.SubElement(etree.SubElement(etree.SubElement(root, "body"), "p"), "pre")
    block.text = plain(text)
    for link in links:
        etree.SubElement(block, "a", href=plain(link))
    return root


def select(element: Element, selector: str) -> list[Element]:
    """The matches within an element, which may include the element itself."""
    return compiled_selector(selector)(element)


def as_sections(starts: list[Element]) -> list[Element]:
    """Wrap each element, in place, with what follows it: up to the next of them, or a heading of a higher rank."""
    sections, others = [], set(starts)
    for start in starts:
        if start.getparent() is None:
            raise SourceError("sections needs items that are headings within the page; correct items")
        rank = start.tag if start.tag in _RANKS else ""
        run = [start]
        for sibling in start.itersiblings():
            if not others.isdisjoint(sibling.iter()) or (sibling.tag in _RANKS and sibling.tag < rank):
                break
            run.append(sibling)
        start.addprevious(section := etree.Element("watchline-section"))
        section.extend(run)
        sections.append(section)
    return sections


def text_of(element: Element | None) -> str:
    return "" if element is None else html_to_text(outer_html(element))


def glued_numbers(element: Element) -> list[str]:
    """The numbers that only tags keep apart, with spaces between them: "20 100" for `<b>20</b><i>100</i>`.

    The page's text has "20100", in which a damped count would hide a change of the price beside it.
    """
    marked, seams = _TAGS_IN_A_NUMBER.subn(_SEAM, outer_html(element))
    return [found.replace(_SEAM, " ") for found in _GLUED.findall(html_to_text(marked))] if seams else []


def _add_table_bodies(root: Element) -> None:
    """Add each table's missing `tbody`, as a browser does, since a selector copied from a browser names it."""
    for table in list(root.iter("table")):
        if rows := table.findall("tr"):
            rows[0].addprevious(body := etree.Element("tbody"))
            body.extend(rows)
