"""From a JSON document to a watch's entries, or to a failure that names the path. Pure."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from html import escape
from typing import NamedTuple

from jsonpath_rfc9535 import JSONPathNode, JSONPathRecursionError
from jsonpath_rfc9535.selectors import NameSelector

from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.feeds.bounds import max_nodes
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.parsing.json_body import has_more_values, parse_json
from watchline.producers.source_type import title_from
from watchline.producers.types.json_api.fields import PARTS, JsonFields
from watchline.producers.types.json_api.paths import Paths
from watchline.producers.types.json_api.selection import (
    NoMatchError,
    array_in,
    described,
    found_by,
    items_in,
    stated_error,
)
from watchline.producers.types.json_api.values import date_of, status_of, text_of, usual_parts
from watchline.system.secrets import Secrets
from watchline.text.links import is_web
from watchline.text.markup import description_to_text, is_html, plain, title_to_text
from watchline.text.patterns import GIVEN_UP
from watchline.text.plurals import counted

_Parts = dict[str, list[object]]

SECONDS = 5.0
_CHARACTERS_A_SECOND = 500_000
"""The paths may take `SECONDS`, and more for a long document."""


class JsonItems(NamedTuple):
    entries: list[Entry]
    is_array: bool
    """Whether the items are the members of an array."""


class JsonReader:
    """Reads one document. `url` is where it came from."""

    def __init__(self, text: str, fields: JsonFields, url: str, limits: Limits, secrets: Secrets) -> None:
        if has_more_values(text, room := max_nodes(limits)):
            raise SourceError(f"the document has over {room:,} values; raise limits.entries in watchline.toml")
        self._document = parse_json(text, "JSON")
        self._fields, self._url, self._limits, self._secrets = fields, url, limits, secrets
        self._paths = Paths(SECONDS + len(text) / _CHARACTERS_A_SECOND)
        self._part_paths = {part: self._paths.read(path) for part in PARTS if (path := getattr(fields, part))}
        self._path = self._paths.read(fields.text or fields.items or "$")
        last = self._path.segments[-1].selectors if self._path.segments else ()
        self._names = {one.name for one in last if isinstance(one, NameSelector)}
        """The keys that the path spells out. Any other key of an item can be its id."""
        self._entry = partial(make_entry, limits=limits, secrets=secrets)
        self._room = 1_000_000 + 10 * len(text)

    def value(self, title: str) -> Entry:
        """The one entry of a watch with `text`."""
        document = self._document
        with self._naming("text", document):
            values = [node.value for node in found_by(self._path, document)]
            if stated_error(document) and all(one in (None, [], {}) for one in values):
                raise NoMatchError
            text = self._text(values, plain)
        return self._entry(id="text", title=plain(title), summary=text, link=self._url, date=None)

    def items(self) -> JsonItems:
        document = self._document
        if not self._fields.items and isinstance(document, dict) and not stated_error(document):
            example = f'items = "{array_in(document)}"'
            raise SourceError(f"it is {described(document)}, which needs items, or text; add one, such as {example}")
        with self._naming("items", document):
            nodes = items_in(self._path, document, self._is_item)
            if stated_error(document) and all(len(node.location) == 1 for node in nodes):
                raise NoMatchError
        if len(nodes) > self._limits.entries:
            allowed = counted(self._limits.entries, "item", commas=True)
            raise SourceError(f"it has over {allowed}; narrow items, or raise limits.entries in watchline.toml")
        parts = [usual_parts(node.value) for node in nodes]
        for part, path in self._part_paths.items():
            with self._naming(part):
                for node, own in zip(nodes, parts, strict=True):
                    own[part] = [one.value for one in path.finditer(node.value)]  # type: ignore[arg-type]
                if nodes:
                    self._refuse_misfit(part, [one for own in parts for one in own[part]], nodes[0].value)
        with self._naming("items"):
            entries = list(map(self._item, nodes, parts))
        return JsonItems(entries, any(isinstance(step, int) for node in nodes[:1] for step in node.location[-1:]))

    def next_address(self) -> str:
        """As the document spells it. Empty on the last page."""
        with self._naming("next"):
            found = self._paths.read(self._fields.next).find_one(self._document)  # type: ignore[arg-type]
        return str(found.value).strip() if found and found.value else ""

    def _is_item(self, value: object) -> bool:
        usual = usual_parts(value)
        if path := self._part_paths.get("item_id"):
            return path.find_one(value) is not None  # type: ignore[arg-type]
        return bool(usual["item_id"] or usual["item_title"])

    def _refuse_misfit(self, part: str, values: Sequence[object], first: object) -> None:
        given = [one for one in values if one not in (None, "")]
        if not (given if part == "item_id" else values):
            raise NoMatchError(f"fits no item: the first is {described(first)}")
        if part == "item_date" and given and not any(map(date_of, given)):
            raise NoMatchError(f'gives no date: the first is "{title_from(self._text(given[:1], plain))}"')

    def _item(self, node: JSONPathNode, parts: _Parts) -> Entry:
        value, key = node.value, next(iter(node.location[-1:]), None)
        is_member = isinstance(key, str) and key not in self._names
        given = {part: [one for one in values if one is not None] for part, values in parts.items()}
        name = self._text(given["item_id"], str) or self._text([key] * is_member, str)
        written = self._text(given["item_link"][:1], str) or (value if isinstance(value, str) and is_web(value) else "")
        link = link if is_web(link := resolve(self._url, written)) else ""
        shown = given["item_summary"] if self._fields.item_summary else given["item_summary"] or [value]
        summary = self._text(shown, description_to_text)
        title = self._text(given["item_title"], title_to_text)
        if not title:
            title = title_from(summary if given["item_summary"] or not name else plain(name))
        markup = shown[0] if len(shown) == 1 and isinstance(shown[0], str) and is_html(shown[0]) else ""
        if given["item_summary"] and not self._fields.item_summary and (status := status_of(value)):
            summary += f" ({(said := self._text([status], plain))})"
            markup += f"<p>({escape(said)})</p>" * bool(markup)
        return self._entry(
            id=name or link or title * bool(given["item_title"]),
            title=title,
            summary=summary,
            summary_html=markup,
            link=link,
            date=next(filter(None, map(date_of, given["item_date"])), None),
        )

    def _text(self, values: Sequence[object], read: Callable[[str], str]) -> str:
        """Secrets go first: reading a string as HTML could change one past recognition."""
        texts = []
        for value in values:
            text = text_of(value, lambda string: read(self._secrets.scrub(string)))
            texts.append(text if isinstance(value, str) else self._secrets.scrub(text))
            self._room -= len(text)
            if self._room < 0:
                raise TimeoutError  # Matches that lie within each other repeat the document many times.
        return ", ".join(filter(None, texts))

    @contextmanager
    def _naming(self, key: str, document: object = None) -> Iterator[None]:
        """Turn what goes wrong with a key's path into the check's failure."""
        path = f'{key} = "{getattr(self._fields, key) or "$"}"'
        try:
            yield
        except NoMatchError as error:
            if said := stated_error(document):
                raise SourceError(f"the API answers with an error: {title_from(self._text([said], plain))}") from None
            raise SourceError(f"{path} {error}; correct it if the API has changed") from None
        except GIVEN_UP:
            raise SourceError(f"{path} takes too long or matches too much; write a more exact path") from None
        except (JSONPathRecursionError, RecursionError):
            raise SourceError(f"the document is nested too deeply for {path}") from None
