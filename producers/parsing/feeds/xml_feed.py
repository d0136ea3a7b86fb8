"""RSS and Atom. They share one reader because real feeds borrow each other's elements."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from lxml import etree

from watchline.events.entries import Enclosure, Entry
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.feeds import bounds
from watchline.producers.parsing.feeds.content import read_html, read_text
from watchline.producers.parsing.feeds.details import XmlDetails, described, whole_number
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.parsing.feeds.merged import check_is_one_entry
from watchline.producers.parsing.feeds.names import XML_BASE, ElementNames, attribute
from watchline.system.secrets import Secrets
from watchline.text.links import is_web
from watchline.text.markup import description_to_text, html_to_text, plain, title_to_text

_Fields = dict[str, list[etree._Element]]
"""An entry's direct children by name. Deeper elements describe something else: a source, an author."""
_Readers = dict[str, Callable[[str], str]]

_MAX_BASE_CHARS = 1_000
_ENTRY_NAMES = frozenset({"item", "entry", "atom:entry"})
_SIGNS_OF_AN_ENTRY = frozenset({"title", "link", "guid", "id", "description"})

# Each table is in order of preference, and says how to read a field that states no type.
_RSS_TITLES: _Readers = dict.fromkeys(("title", "dc:title", "atom:title", "media:title", "itunes:title"), title_to_text)
_ATOM_TITLES: _Readers = _RSS_TITLES | {"title": plain}
_RSS_SUMMARIES: _Readers = {
    "description": description_to_text,
    "summary": description_to_text,
    "atom:summary": plain,
    "dc:description": description_to_text,
    "content:encoded": html_to_text,
    "content": description_to_text,
    "atom:content": plain,
    "xhtml:body": html_to_text,
    "body": description_to_text,
    "itunes:summary": description_to_text,
    "media:description": plain,
    "itunes:subtitle": description_to_text,
}
_ATOM_SUMMARIES: _Readers = _RSS_SUMMARIES | {"summary": plain, "content": plain}
_BODIES = ("content:encoded", "content", "atom:content", "xhtml:body", "body")
_IDS = ("guid", "id", "atom:id")
_DATES = (
    *(
        "pubdate",
        "published",
        "issued",
        "atom:published",
        "atom:issued",
        "dc:date",
        "dcterms:issued",
        "dcterms:created",
    ),
    *("created", "date", "updated", "modified", "atom:updated", "atom:modified", "dcterms:modified"),
)
_TAGS = ("category", "atom:category", "dc:subject")


class _Text(NamedTuple):
    text: str
    name: str
    element: etree._Element


def read_xml_feed(
    tree: etree._Element, base_url: str, limits: Limits, secrets: Secrets, watch_body: bool, details: bool
) -> list[Entry]:
    names = ElementNames(tree)
    found = list(islice(_find_entries(tree, base_url, names), limits.entries + 1))
    if len(found) > limits.entries:
        raise bounds.too_many_entries(limits)
    if not found and not _is_empty_feed(tree, names):
        raise SourceError("the response is XML but not a feed")
    stated = XmlDetails(names)
    entries = [_entry(*one, names, stated, limits, secrets, watch_body) for one in found]
    if not details:
        return entries
    return [
        described(entry, stated.of(one[0], entry.id, entry.link), secrets)
        for entry, one in zip(entries, found, strict=True)
    ]


def _is_empty_feed(tree: etree._Element, names: ElementNames) -> bool:
    """Whether a document with no entries is a feed. Other XML uses these root names, and is not "nothing new"."""
    children = {names(child) for child in tree}
    if names(tree) == "feed":
        return "atom" in tree.tag.lower() or not children.isdisjoint({"title", "id", "updated"})
    return "channel" in children or (names(tree) == "channel" and {"title", "link"} <= children)


def _find_entries(
    tree: etree._Element, base_url: str, names: ElementNames
) -> Iterator[tuple[etree._Element, _Fields, str]]:
    """Entries wherever they are: in the channel, beside it, in a wrapper, or in an unclosed entry."""
    levels: list[tuple[Iterator[etree._Element], str, bool]] = [(iter([tree]), base_url, False)]
    while levels:
        siblings, base, is_nested = levels[-1]
        element = next(siblings, None)
        if element is None:
            levels.pop()
            continue
        name = names(element)
        if name.rpartition(":")[2] in _ENTRY_NAMES:
            fields = _fields(element, name, names)
            base = _base(element, base)
            if (name in _ENTRY_NAMES and not is_nested) or not _SIGNS_OF_AN_ENTRY.isdisjoint(fields):
                yield element, fields, base
            if not _ENTRY_NAMES.isdisjoint(fields):
                levels.append((iter([c for c in element if names(c) in _ENTRY_NAMES]), base, True))
        elif len(element):
            levels.append((iter(element), _base(element, base), False))


def _fields(entry: etree._Element, name: str, names: ElementNames) -> _Fields:
    own_prefix = name[: name.find(":") + 1]
    fields: _Fields = {}
    for child in entry:
        fields.setdefault(names(child).removeprefix(own_prefix), []).append(child)
    return fields


def _base(element: etree._Element, inherited: str) -> str:
    stated = element.get(XML_BASE)
    base = resolve(inherited, stated) if stated else ""
    return base if 0 < len(base) <= _MAX_BASE_CHARS else inherited


def _entry(
    element: etree._Element,
    fields: _Fields,
    base: str,
    names: ElementNames,
    stated: XmlDetails,
    limits: Limits,
    secrets: Secrets,
    watch_body: bool,
) -> Entry:
    check_is_one_entry(fields)
    is_atom = element.tag[-5:].lower() == "entry"
    titles, summaries = (_ATOM_TITLES, _ATOM_SUMMARIES) if is_atom else (_RSS_TITLES, _RSS_SUMMARIES)
    id = next(_values(fields, _IDS), "") or attribute(element, "about")
    link_base, link = _link(fields, id, base)
    texts = list(_texts(fields, summaries, names))
    body = next((text for text in texts if text.name in _BODIES), None)
    summary = texts[0].text if texts else ""
    # With no content, a podcast's notes or a video's description may still say more than the summary.
    fullest = body or max(texts, key=lambda text: text.text.count(" "), default=None)
    return make_entry(
        # Use the link as written. A resolved link would change with the feed's address.
        id=id or link,
        title=next((title.text for title in _texts(fields, titles, names)), ""),
        summary=summary,
        body=body.text if body and watch_body else "",
        content=fullest.text if fullest else "",
        html=read_html(fullest.element, summaries[fullest.name]) if fullest else _wordless_html(fields, summaries),
        summary_html=read_html(texts[0].element, summaries[texts[0].name]) if texts and texts[0] is not fullest else "",
        author=stated.creator(element, fields),
        enclosures=list(_enclosures(fields, base, names)),
        link=resolve(link_base, link),
        date=next(filter(None, map(parse_date, _values(fields, _DATES))), None),
        tags=[_tag(category) for name in _TAGS for category in fields.get(name, ())],
        limits=limits,
        secrets=secrets,
    )


def _values(fields: _Fields, wanted: tuple[str, ...]) -> Iterator[str]:
    for name in wanted:
        for field in fields.get(name, ()):
            if value := (field.text or "").strip():
                yield value


def _texts(fields: _Fields, readers: _Readers, names: ElementNames) -> Iterator[_Text]:
    """The fields that have any text, in order of preference."""
    for name, untyped in readers.items():
        for field in fields.get(name, ()):
            if text := read_text(field, untyped):
                yield _Text(text, name, field)
    for group in fields.get("media:group", ()):
        members = _fields(group, "", names)
        members.pop("media:group", None)
        yield from _texts(members, readers, names)


def _wordless_html(fields: _Fields, readers: _Readers) -> str:
    """The longest HTML of an entry that has no text, such as a comic that is just an image."""
    markups = (read_html(field, untyped) for name, untyped in readers.items() for field in fields.get(name, ()))
    return max(markups, key=len, default="")


def _enclosures(fields: _Fields, base: str, names: ElementNames) -> Iterator[Enclosure]:
    links = (link for name in ("link", "atom:link") for link in fields.get(name, ()) if link.get("rel") == "enclosure")
    grouped = (one for group in fields.get("media:group", ()) for one in group if names(one) == "media:content")
    for one in (*fields.get("enclosure", ()), *links, *fields.get("media:content", ()), *grouped):
        address = resolve(_base(one, base), attribute(one, "url") or attribute(one, "href"))
        length = whole_number(attribute(one, "length") or attribute(one, "filesize"))
        yield Enclosure(address, attribute(one, "type"), length)


def _tag(category: etree._Element) -> str:
    return category.get("term") or title_to_text(category.text or "") or category.get("label") or ""


def _link(fields: _Fields, id: str, base: str) -> tuple[str, str]:
    """The base URL and the link: the entry's page, else its id if that is a permalink, else any other address."""
    ranked = [
        (_rank(link), address, link)
        for name in ("link", "atom:link")
        for link in fields.get(name, ())
        if (address := (link.text or "").strip() or attribute(link, "href") or attribute(link, "resource"))
    ]
    best = min(ranked, key=lambda candidate: candidate[0], default=None)
    if not best or best[0] > 1:
        stated = attribute(fields["guid"][0], "ispermalink").lower() if "guid" in fields else ""
        if (is_web(id) and stated != "false") or (id.startswith("/") and stated == "true"):
            return base, id
    if best and best[0] < 4:
        return _base(best[2], base), best[1]
    for name in ("enclosure", "media:content"):
        for enclosure in fields.get(name, ()):
            if address := attribute(enclosure, "url"):
                return _base(enclosure, base), address
    for content in fields.get("content", ()):
        return _base(content, base), attribute(content, "src")
    return base, ""


def _rank(link: etree._Element) -> int:
    relation = (link.get("rel") or "").strip().lower().rpartition("/")[2] or "alternate"
    if relation == "alternate":
        return 0 if "html" in (link.get("type") or "html") else 1
    return {"related": 2, "via": 2, "enclosure": 3, "self": 3}.get(relation, 4)
