"""Reading and writing OPML, the subscription list that feed readers exchange. No I/O."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from lxml import etree

from watchline.app.config.whitelist.edit import LeftOutFeed, Whitelist
from watchline.app.config.whitelist.entry import DEFAULT_KIND, NewFeed, foreign_address
from watchline.app.config.whitelist.fields import OPTIONS
from watchline.events.errors import FileError, SourceError
from watchline.events.limits import Limits
from watchline.events.sources import Source
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.feeds.prolog import Root
from watchline.producers.parsing.feeds.tree import parse_tree
from watchline.text.links import is_web
from watchline.text.markup import plain
from watchline.text.plurals import counted

_PREFIX = "watchline-"
_PRIVATE = f"{_PREFIX}private"
_EXPORTED_OPTIONS = [
    name for name in OPTIONS if name not in ("kind", "url", "id", "auth-header", "basic-auth", "allow-http")
]
"""Options that are exported and imported unchanged. Logins are not, so an imported file cannot name a secret."""
_MAX_FOLDER_DEPTH = 10
"""The most folder levels that a whitelist heading gets. Feeds are still found at any depth."""
_COMMENT_OR_CDATA = r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)"
_ROOT = re.compile(rf"{_COMMENT_OR_CDATA}|<(opml)(?=[\s/>])", re.I | re.S)
_OUTLINE = re.compile(rf"{_COMMENT_OR_CDATA}|<(outline)(?=[\s/>])", re.I | re.S)
_EXPORT_AGAIN = "export it from your reader again"


def read_opml(path: Path, data: bytes) -> tuple[list[NewFeed], list[LeftOutFeed]]:
    """Return the feeds to add, and the outlines that are left out, each with a reason. Other outlines are folders."""
    feeds, left_out = [], []
    for attributes, folders, is_folder in _outlines(_tree(path, data)):
        is_feed = attributes.get("type", "").lower() not in ("link", "include")
        url = attributes.get("xmlurl") or (attributes.get("url", "") if is_feed else "")
        try:
            if url or not is_folder:
                feeds.append(_wanted(attributes, url, folders))
        except ValueError as error:
            address = url or attributes.get("url") or attributes.get("htmlurl", "")
            left_out.append(LeftOutFeed(_title(attributes), address, str(error)))
    return feeds, left_out


def write_opml(whitelist: Whitelist) -> tuple[bytes, list[Source]]:
    """Return the OPML document and the sources in it. Local files are left out: their paths mean nothing elsewhere."""
    opml = etree.Element("opml", version="2.0")
    etree.SubElement(etree.SubElement(opml, "head"), "title").text = "Watchline sources"
    body = etree.SubElement(opml, "body")
    exported = [listed for listed in whitelist.listed if is_web(listed.source.url)]
    for listed in exported:
        parent, source, fields = body, listed.source, listed.fields
        for name in map(plain, whitelist.folders_of(listed)[:_MAX_FOLDER_DEPTH]):
            if not (len(parent) and parent[-1].get("xmlUrl") is None and parent[-1].get("text") == name):
                etree.SubElement(parent, "outline", text=name, title=name)
            parent = parent[-1]
        ours = {"kind": source.kind, "id": source.id, **{name: fields.get(name, "") for name in _EXPORTED_OPTIONS}}
        attributes = {
            "type": "rss",
            "text": source.title,
            "title": source.title,
            "xmlUrl": source.address,
            "htmlUrl": source.homepage,
            "description": listed.rationale,
            **{_PREFIX + name: value for name, value in ours.items()},
            _PRIVATE: "true" if is_private(source) else "",
        }
        outline = etree.SubElement(parent, "outline", {key: plain(value) for key, value in attributes.items() if value})
        if source.ignore:
            outline.set(f"{_PREFIX}ignore", "\n".join(source.ignore))
    document = etree.tostring(opml, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    return document, [listed.source for listed in exported]


def is_private(source: Source) -> bool:
    return bool(source.auth_headers or source.basic_auth or "${" in source.url or source.url != source.address)


def with_kind(feeds: Iterable[NewFeed], kind: str) -> list[NewFeed]:
    """Give the feeds this kind. An Are.na channel keeps its own kind, which decides how it is read."""
    return [wanted if wanted.kind == "arena" else replace(wanted, kind=kind) for wanted in feeds]


def _tree(path: Path, data: bytes) -> etree._Element:
    try:
        text = decode(data, None)
    except SourceError:
        raise FileError(path, None, f"it is empty; {_EXPORT_AGAIN}") from None
    if not (root := next((found for found in _ROOT.finditer(text) if found[1]), None)):
        fix = "unpack it first" if data.startswith((b"PK\3\4", b"\x1f\x8b")) else "for one feed, use `sources add URL`"
        raise FileError(path, None, f"it is not OPML, having no <opml> element; {fix}")
    try:
        tree = parse_tree(text, Root(root[1], root.start(), {}), Limits())
    except SourceError as error:
        problem = str(error).partition(";")[0].replace("the feed", "the document")
        raise FileError(path, None, f"{problem}; {_EXPORT_AGAIN}") from None
    written = sum(bool(found[1]) for found in _OUTLINE.finditer(text, root.start()))
    if (read := sum(_name(element.tag) == "outline" for element in tree.iter("*"))) < written:
        hidden = f"{written - read} of {counted(written, 'outline')}"
        raise FileError(path, None, f"its XML is broken, and hides {hidden}; {_EXPORT_AGAIN}")
    return tree


def _outlines(tree: etree._Element) -> Iterator[tuple[dict[str, str], tuple[str, ...], bool]]:
    """Yield each outline in order: its attributes, its enclosing folders, and whether it has children."""
    pending: list[tuple[etree._Element, tuple[str, ...], bool]] = [(tree, (), False)]
    while pending:
        element, folders, is_comment = pending.pop()
        if _name(element.tag) == "outline":
            attributes = {_name(name): str(value).strip() for name, value in element.items()}
            is_comment = is_comment or attributes.get("iscomment", "").lower() == "true"
            yield attributes | {"iscomment": "true" * is_comment}, folders, bool(len(element))
            if not attributes.get("xmlurl"):
                folders = (*folders, _title(attributes))[:_MAX_FOLDER_DEPTH]
        pending += [(child, folders, is_comment) for child in element.iterchildren("*", reversed=True)]


def _wanted(attributes: dict[str, str], url: str, folders: tuple[str, ...]) -> NewFeed:
    if attributes["iscomment"]:
        raise ValueError("it is marked as a comment")
    if attributes.get("type", "").lower() == "include" and not url:
        raise ValueError("it names another OPML file, which is not fetched; download and import that")
    if not url:
        is_page = attributes.get("url") or attributes.get("htmlurl")
        raise ValueError("it has no feed address (xmlUrl)" + ("; try `sources add` with its page" if is_page else ""))
    if attributes.get(_PRIVATE):
        raise ValueError("it is private, and no secret is imported; give it to `sources add`, or copy its line")
    return NewFeed(
        url=foreign_address(url),
        title=_title(attributes),
        homepage=attributes.get("htmlurl", ""),
        kind=attributes.get(f"{_PREFIX}kind") or DEFAULT_KIND,
        id=attributes.get(f"{_PREFIX}id", ""),
        options=tuple(
            (name, value)
            for name in _EXPORTED_OPTIONS
            for value in attributes.get(_PREFIX + name, "").split("\n")
            if value
        ),
        rationale=attributes.get("description", ""),
        folders=folders,
    )


def _title(attributes: dict[str, str]) -> str:
    return plain(attributes.get("title") or attributes.get("text", ""))


def _name(qualified: object) -> str:
    return str(qualified).rpartition("}")[2].lower()
