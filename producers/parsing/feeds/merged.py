"""Detects two entries that have merged into one because the tags between them were lost."""

from collections.abc import Mapping, Sequence

from lxml import etree

from watchline.events.errors import SourceError
from watchline.producers.parsing.feeds.names import attribute

_FIELDS = {
    **dict.fromkeys(("guid", "id"), "ids"),
    "title": "titles",
    "link": "links",
    **dict.fromkeys(("pubdate", "published", "updated", "dc:date"), "dates"),
    **dict.fromkeys(("description", "summary", "content", "content:encoded"), "texts"),
}


def check_is_one_entry(fields: Mapping[str, Sequence[etree._Element]]) -> None:
    """Fail if two fields have conflicting values, and one is the id or title. Valid feeds may repeat any one field."""
    repeated = [name for name, found in fields.items() if len(found) > 1 and name in _FIELDS]
    if len(repeated) < 2:
        return
    doubled = {_FIELDS[name] for name in repeated if _disagree(fields[name])}
    if len(doubled) > 1 and doubled & {"ids", "titles"}:
        first, second, *_ = (what for what in dict.fromkeys(_FIELDS.values()) if what in doubled)
        raise SourceError(
            f"the feed's XML is broken: one entry has two {first} and two {second}, so two entries have run together"
        )


def _disagree(elements: Sequence[etree._Element]) -> bool:
    """Whether the elements have conflicting values. A translation, or a link with another purpose, is no conflict."""
    values: dict[tuple[str, ...], str] = {}
    for element in elements:
        role = (element.tag, *(attribute(element, name) for name in ("lang", "hreflang", "rel", "type")))
        value = "".join(map(str, element.itertext())).strip() or attribute(element, "href")
        if value and values.setdefault(role, value) != value:
            return True
    return False
