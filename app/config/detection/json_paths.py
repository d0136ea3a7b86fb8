"""What to watch in a JSON document: a list of items and the paths of their parts, or one value."""

import math
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from watchline.events.errors import SourceError
from watchline.producers.source_type import title_from
from watchline.producers.types.json_api.selection import stated_error
from watchline.producers.types.json_api.values import USUAL_KEYS, date_of, status_of, text_of, usual_parts
from watchline.text.links import is_web
from watchline.text.markup import plain

_LISTS = 3
_DEPTH = 4
_MOST_OBJECTS = 2_000
_KEYS_OF_AN_OBJECT = 200
_LEAVES_OF_AN_ITEM = 400
_SAMPLE = 500
_MOST = 0.8

_NEWS = re.compile(
    r"(?i)(?:incident|release|version|vulnerabilitie|vuln|advisorie|item|result|entrie|post|article|hit|record|event"
    r"|job|row|value|edge|node|feature|doc|storie|change|update|issue)s?|data|news|children|list"
)
_DETAILS = re.compile(
    r"(?i)_?(?:asset|tag|label|keyword|categorie|maintainer|contributor|author|user|link|error|warning|url|topic|facet"
    r"|component|\w*dependencie|classifier|file|column|field|image|header|license|reference)s|included|time|meta|scripts"
)
_PEOPLE = re.compile(r"(?i)(?:author|user|owner|creator|committer|uploader|assignee|parent|project|page|repo|tree)")
_ERROR_KEYS = {"message", "msg", "detail", "errorcode", "errmsg", "errordescription", "exception", "fault", "reason"}
_BESIDE_AN_ERROR = re.compile(r"\w*(?:code|status|id|url)|title|type|instance|path|timestamp|data|name|errno")
_IS_WELL = re.compile(r"(?i)ok|up|success|healthy|operational|good|pass|none|true|0|200")
_VALUES = ("version", "tagname", "latest", "status", "state")

# Keys that end in one of these are tried after the usual ones, as "cveID" is after "id".
_ENDINGS = {
    "item_id": ("id", "pk", "cycle", "hash"),
    "item_title": ("title", "name", "summary", "message", "cycle"),
    "item_link": ("link", "permalink"),
    "item_date": ("dateadded", "publishedon", "date", "uploadtime", "time", "updated", "pushed"),
    "item_summary": ("description", "descriptions", "notes", "abstract"),
}


class _Leaf(NamedTuple):
    path: str
    name: str
    """Its key, in lower case and without punctuation."""
    depth: int
    is_foreign: bool
    """Whether it belongs to something else that the item names, such as its author."""


def study_json(document: object) -> tuple[str, list[tuple[str, dict[str, str]]]]:
    """The document's title, if any, and each proposal's label and keys, best first. Raises SourceError for an error."""
    if said := stated_error(document) or _unstated_error(document):
        raise SourceError(f"the API answers with an error: {title_from(text_of(said, plain))}")
    if document == {}:
        raise SourceError("the API answers with an empty object, so there is nothing to watch")
    rated = sorted(_lists(document), key=lambda one: -one[0])[:_LISTS]
    lists = [(score, ("a list", {"items": path, **_parts(members, is_map)})) for score, path, members, is_map in rated]
    values = [("one value", {"text": path}) for path in _telling_values(document)]
    proposals = [one for score, one in lists if score >= 1]
    proposals += [*values[:1], ("the whole document", {"text": "$"})] + [one for score, one in lists if score < 1]
    return _title(document), proposals


def _plain_key(key: str) -> str:
    return re.sub(r"[-_@]", "", key.lower())


def _last_word(key: str) -> str:
    return re.split(r"[-_:. ]|(?<=[a-z])(?=[A-Z])", key)[-1]


def _children(path: str, value: dict[str, object]) -> Iterator[tuple[str, str, object]]:
    """Each member's path, key and value. A key that would need escapes, or could be read as `${NAME}`, is skipped."""
    for key, child in islice(value.items(), _KEYS_OF_AN_OBJECT):
        if re.fullmatch(r"[A-Za-z_]\w{0,80}", key, re.ASCII):
            yield f"{path}.{key}", key, child
        elif re.fullmatch(r"[\w@$#:/. -]{1,80}", key):
            yield f"{path}['{key}']", key, child


def _unstated_error(document: object) -> object:
    """The document, if it is an error with no "error" key, such as `{"message": "Not Found"}`."""
    if not isinstance(document, dict) or len(document) > 10:
        return None
    named = {_plain_key(key): value for key, value in document.items() if value not in (None, "")}
    is_bare = all(key in _ERROR_KEYS or _BESIDE_AN_ERROR.fullmatch(key) for key in named)
    has_more = any(isinstance(value, dict | list) for key, value in named.items() if key not in _ERROR_KEYS)
    states = [str(named[key]) for key in ("status", "statuscode", "code") if key in named]
    has_failed = bool(_ERROR_KEYS & {*named}) or any(re.fullmatch(r"[45]\d\d", state) for state in states)
    return is_bare and has_failed and not has_more and not any(map(_IS_WELL.fullmatch, states)) and document


def _lists(document: object) -> Iterator[tuple[float, str, list[object], bool]]:
    """Each array, and each object that maps keys to records, with a score. 1 or more means the API's main content."""
    pending: deque[tuple[str, str, object, int]] = deque([("$", "items", document, 0)])
    is_record = isinstance(document, dict) and all(usual_parts(document)[part] for part in ("item_id", "item_link"))
    size = len(repr(document))
    for _ in range(_MOST_OBJECTS):
        if not pending:
            return
        path, key, value, depth = pending.popleft()
        is_map = isinstance(value, dict) and _is_map(value)
        if isinstance(value, dict) and not is_map:
            pending += [(*child, depth + 1) for child in _children(path, value) if depth < _DEPTH]
        elif isinstance(value, dict | list):
            members = [*(value.values() if isinstance(value, dict) else value)]
            is_news, are_records = (
                _NEWS.fullmatch(_last_word(key)),
                any(isinstance(one, dict | list) for one in members[:_SAMPLE]),
            )
            score = math.log10(10 + len(members)) * (3 if is_news else 1.2 if are_records else 0.5) * 0.95**depth
            if members or is_news:
                # Watching a small part of a document would miss the changes to the rest.
                is_central = (is_news and depth <= 1) or (
                    not is_record and len(repr(value)) > (0.5 if is_news else _MOST) * size
                )
                is_detail = _DETAILS.fullmatch(key) or not is_central
                yield score * (0.25 if is_detail else 1 if members else 0.4), path, members, is_map


def _is_map(value: dict[str, object]) -> bool:
    """Whether its keys are data, such as versions, and not the names of fields."""
    members = [*islice(value.items(), _SAMPLE)]
    if not members or not all(isinstance(member, dict | list) for _, member in members):
        return False
    if sum(bool(re.search(r"\d\D*\d|^\d", key)) for key, _ in members) > _MOST * len(members):
        return True
    shapes = Counter(frozenset(islice(member, 50)) for _, member in members if isinstance(member, dict) and member)
    return len(members) > 2 and max(shapes.values(), default=0) > _MOST * len(members)


def _leaves(path: str, name: str, value: object, depth: int, is_foreign: bool) -> Iterator[tuple[_Leaf, object]]:
    if isinstance(value, dict) and depth < _DEPTH:
        if name and (own := next((key for key in ("rendered", "value") if isinstance(value.get(key), str)), "")):
            yield _Leaf(f"{path}.{own}", name, depth, is_foreign), value[own]
            return
        is_foreign = is_foreign or bool(_PEOPLE.match(name) or _DETAILS.fullmatch(name))
        for child_path, key, child in _children(path, value):
            yield from _leaves(child_path, _plain_key(key), child, depth + 1, is_foreign)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        english = next((one for one in value[:20] if isinstance(one, dict) and one.get("lang") == "en"), None)
        yield from _leaves(
            path + ("[?@.lang=='en']" if english else "[0]"), name, english or value[0], depth, is_foreign
        )
    elif type(value) in (str, int, float) and value != "":
        yield _Leaf(path, name, depth, is_foreign), value


def _parts(members: list[object], is_map: bool) -> dict[str, str]:
    sample = members[:_SAMPLE]
    columns: dict[_Leaf, list[object]] = {}
    for member in sample:
        for leaf, value in islice(_leaves("$", "", member, 0, False), _LEAVES_OF_AN_ITEM):
            columns.setdefault(leaf, []).append(value)
    keys: dict[str, str] = {}

    def choose(part: str, fits: Callable[[_Leaf, list[object]], bool], share: float = _MOST) -> None:
        usual, endings = USUAL_KEYS[part].split(), _ENDINGS[part]
        ranked = [
            (leaf.depth, rank, leaf.path)
            for leaf, values in columns.items()
            for rank, key in enumerate((*usual, *endings))
            if leaf.name == key or (rank >= len(usual) and leaf.name.endswith(key) and not _PEOPLE.match(leaf.name))
            if len(values) >= share * len(sample)
            and (part == "item_date" or not leaf.is_foreign)
            and fits(leaf, values)
        ]
        if ranked:
            keys[part] = min(ranked)[2]

    def is_own(leaf: _Leaf) -> bool:
        return "[0]" not in leaf.path

    def is_an_id(leaf: _Leaf, values: list[object]) -> bool:
        """Whether the values could be ids. A tag's commit cannot: another tag may soon point to it too."""
        return is_own(leaf) and len({*values}) == len(values) and not leaf.path.startswith(("$.commit.", "$.target."))

    if not is_map:
        choose("item_id", is_an_id, 1)
    choose("item_title", lambda leaf, values: is_own(leaf) and 2 * len({*values}) > len(values), 0.95)
    choose("item_link", lambda leaf, values: is_own(leaf) and all(_is_link(one) for one in values))
    choose("item_date", lambda _, values: all(map(date_of, values)), 0.5)
    choose("item_summary", lambda leaf, values: leaf.path != keys.get("item_title") and isinstance(values[0], str), 0.3)
    if (
        any(map(status_of, sample))
        and _plain_key(keys.get("item_summary", "")[2:]) in USUAL_KEYS["item_summary"].split()
    ):
        del keys["item_summary"]  # The default is the same text, with the status after it.
    if "item_id" in keys:
        if any(leaf.path == keys["item_id"] and isinstance(values[0], str) for leaf, values in columns.items()):
            keys.setdefault("item_title", keys["item_id"])
    elif not is_map and any(isinstance(one, dict) for one in sample):
        unique = {leaf.path for leaf, values in columns.items() if len({*values}) == len(sample)}
        keys["item_id"] = next((keys[part] for part in ("item_link", "item_title") if keys.get(part) in unique), "$")
    return {part: keys[part] for part in USUAL_KEYS if part in keys}


def _is_link(value: object) -> bool:
    return isinstance(value, str) and (is_web(value) or value.startswith("/"))


def _telling_values(document: object) -> list[str]:
    """The paths of a version or a status, which say more than a document whose counters change all the time."""
    found = [*_children("$", document)] if isinstance(document, dict) else []
    found += [
        inner
        for path, key, one in found
        if key in ("info", "data") and isinstance(one, dict)
        for inner in _children(path, one)
    ]
    is_envelope = any(key in ("data", "result") for _, key, _ in found)
    return [
        path
        for name in _VALUES
        for path, key, value in found
        if _plain_key(key) == name and value and not (is_envelope and path.count(".") == 1)
    ]


def _title(document: object) -> str:
    if not isinstance(document, dict) or "tag_name" in document:  # A release is named for its version.
        return ""
    holders = [one for one in (document, *map(document.get, ("page", "info", "crate"))) if isinstance(one, dict)]
    names = (holder.get(key) for holder in holders for key in ("title", "full_name", "name"))
    return next((name for name in names if isinstance(name, str)), "")
