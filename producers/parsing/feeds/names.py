"""One name for each element, however a publisher spelt, prefixed or declared it."""

from lxml import etree

XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"

# Matched as parts of the lower-cased address, since schemes, versions and last slashes all vary.
_PREFIXES = (
    ("purl.org/rss/1.0/modules/content", "content:"),
    ("purl.org/dc/elements", "dc:"),
    ("purl.org/dc/terms", "dcterms:"),
    ("search.yahoo.com/mrss", "media:"),
    ("itunes.com/dtds/podcast", "itunes:"),
    ("w3.org/2005/atom", "atom:"),
    ("purl.org/atom/ns", "atom:"),
    ("w3.org/1999/xhtml", "xhtml:"),
)
_RSS = ("purl.org/rss/1.0", "my.netscape.com/rdf/simple/0.9", "backend.userland.com/rss2")


class ElementNames:
    """Gives "title" for an element of the feed's own vocabulary, and "dc:title" for an extension's."""

    def __init__(self, root: etree._Element) -> None:
        self._known: dict[str, str] = {}
        self._own = _split(root.tag)[0]
        self._is_atom = _split(root.tag)[1] == "feed"

    def __call__(self, element: etree._Element) -> str:
        tag = element.tag
        name = self._known.get(tag)
        if name is None:
            namespace, local = _split(tag)
            name = self._known[tag] = self._prefix(namespace, element.prefix) + local
        return name

    def _prefix(self, namespace: str, written: str | None) -> str:
        if namespace in ("", self._own) or namespace.rstrip("/").endswith(_RSS):
            return ""
        for part, prefix in _PREFIXES:
            if part in namespace:
                return "" if prefix == "atom:" and self._is_atom else prefix
        return f"{written.lower()}:" if written else ""


def _split(tag: str) -> tuple[str, str]:
    namespace, _, local = tag.lower().rpartition("}")
    return namespace[1:], local


def attribute(element: etree._Element, name: str) -> str:
    """The trimmed value of the attribute with this lower-case name, in any case and namespace."""
    value = element.get(name)
    if value is None:
        found = (key for key in element.keys() if _split(str(key))[1] == name)  # noqa: SIM118
        key = next(found, None)
        value = element.get(key) if key else None
    return value.strip() if value else ""
