"""JSON values as the parts of an entry. Pure."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from watchline.events import times
from watchline.producers.parsing.dates import parse_date

USUAL_KEYS = {
    "item_id": "id uuid guid uid objectid sha key slug number",
    "item_title": "title headline subject name displayname tagname version label",
    "item_link": "htmlurl weburl permalink link url href",
    "item_date": "publishedat published datepublished pubdate publisheddate releasedat releasedate date createdat "
    "created createdtime createdutc timestamp time updatedat updated modified",
    "item_summary": "summary description body content contenthtml contenttext text message details excerpt",
}
"""Where a part is looked for if its path is left out, best first. Letter case, `_`, `-` and `@` do not count."""

_PUNCTUATION = str.maketrans("", "", "_-@")
_EPOCH = re.compile(r"(?:[0-9]{9}|[0-9]{10}(?:[0-9]{3}){0,3})(?:\.[0-9]+)?")


def usual_parts(item: object) -> dict[str, list[object]]:
    """For each part, the value of the first usual key that has one."""
    if not isinstance(item, dict):
        return {part: [] for part in USUAL_KEYS}
    named = {key.lower().translate(_PUNCTUATION): _unwrapped(value) for key, value in reversed(item.items())}
    scalars = {key: value for key, value in named.items() if type(value) in (str, int, float) and value != ""}
    return {part: [scalars[key] for key in keys.split() if key in scalars][:1] for part, keys in USUAL_KEYS.items()}


def status_of(item: object) -> dict[str, str]:
    """The item's `status` or `state`, which often changes while its description does not."""
    fields = item if isinstance(item, dict) else {}
    return {key: value for key in ("status", "state") if isinstance(value := fields.get(key), str) and value}


def text_of(value: object, read: Callable[[str], str]) -> str:
    """A JSON value as text. An object reads `key: value; key: value`, sorted by key, since servers shuffle keys."""
    pieces: list[str] = []

    def write(value: object, *, is_inner: bool = True) -> None:
        if isinstance(value, dict):
            pieces.append("{" * is_inner)
            for number, key in enumerate(sorted(value)):
                pieces.append(f"{'; ' * bool(number)}{read(key)}: ")
                write(value[key])
            pieces.append("}" * is_inner)
        elif isinstance(value, list):
            pieces.append("[" * is_inner)
            for number, one in enumerate(value):
                pieces.append(", " * bool(number))
                write(one)
            pieces.append("]" * is_inner)
        elif isinstance(value, str):
            pieces.append(read(value))
        else:
            pieces.append("null" if value is None else str(value).lower().removesuffix(".0"))

    write(_unwrapped(value), is_inner=False)
    return "".join(pieces)


def date_of(value: object) -> tuple[str, bool] | None:
    """Parse a date. A number is seconds since the epoch, or milli-, micro- or nanoseconds, by its length."""
    if type(value) not in (str, int, float):
        return None
    if _EPOCH.fullmatch(written := str(value).strip()):
        seconds = int(written.partition(".")[0][:10])
        return times.whole_seconds(times.stamp(datetime.fromtimestamp(seconds, UTC))), True
    return parse_date(written)


def _unwrapped(value: object) -> object:
    """WordPress gives each text as `{"rendered": …}`."""
    return value["rendered"] if isinstance(value, dict) and isinstance(value.get("rendered"), str) else value
