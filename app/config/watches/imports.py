"""Converting `watch.json` files to `[[watch]]` tables that keep their watermarks."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from watchline.app.config.watches.tables import COMMON_KEYS, PASSED_ID, WatchError
from watchline.events import times
from watchline.events.errors import FileError
from watchline.producers import registry
from watchline.system.typed_files import read_text

logger = logging.getLogger(__name__)

_CREDENTIALS = {"github": "GITHUB_TOKEN", "slack": "SLACK_TOKEN", "jira": "JIRA_API_TOKEN", "imap": "IMAP_PASSWORD"}
_ENDED = {"completed", "archived"}


class ImportedWatch(NamedTuple):
    place: str
    watch_id: str
    entry: dict[str, Any]


def read_watch_files(paths: Sequence[Path]) -> list[ImportedWatch]:
    """Return the entries, oldest watermark first. Of duplicates the first is kept, so that nothing is skipped."""

    def watermark(found: ImportedWatch) -> int:
        with suppress(ValueError):
            return times.epoch_micros(found.entry.get("last_checked_ts"))
        return 2**63

    return sorted((found for path in paths for file in _files(path) for found in _read(file)), key=watermark)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (
        files := [file for file in sorted(path.rglob("watch.json")) if _ENDED.isdisjoint(file.relative_to(path).parts)]
    ):
        raise FileError(path, None, "it holds no watch.json, completed and archived ones aside")
    return files


def _read(path: Path) -> Iterator[ImportedWatch]:
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise FileError(path, getattr(error, "lineno", None), "not valid JSON; check its commas and quotes") from None
    entries = document.get("watches") if isinstance(document, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise FileError(path, None, 'it is not a watch.json; that has the form {"watches": [{"type": …}]}')
    for index, entry in enumerate(entries):
        stable = {key: value for key, value in entry.items() if key not in ("last_checked_ts", "watch_id")}
        parts = (path.resolve().parent.name, str(index), json.dumps(stable, sort_keys=True, separators=(",", ":")))
        made = "watch-" + sha256("\0".join(parts).encode()).hexdigest()[:16]
        yield ImportedWatch(f"{path}, watch {index + 1}", str(entry.get("watch_id") or made), entry)


def as_table(found: ImportedWatch, folder: Path, settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Convert an entry to a `[[watch]]` table. `settings` has, by type, extra keys that `watch.json` does not hold."""
    entry = {key: value for key, value in found.entry.items() if value is not None}
    kind = registry.watch_type(folder, name := str(entry.get("type", "")))
    own_id = entry.pop("id", None)
    table: dict[str, Any] = {"id": found.watch_id, **entry, "watch_id": found.watch_id}
    table.setdefault(
        "last_checked_ts", entry.get("thread_ts") or times.epoch_text(times.micros(times.stamp(times.now())))
    )
    if isinstance(reason := entry.get("reason"), str):
        table.setdefault("title", " ".join(reason.split())[:80])
    if kind and kind.is_built_in:
        if credential := _CREDENTIALS.get(kind.manifest.upstream or ""):
            table["credential"] = credential
        for key in sorted(table.keys() - {*COMMON_KEYS, *kind.fields.model_fields}):
            logger.warning("%s: a %s watch has no key %s, so that is left out", found.place, name, key)
            del table[key]
    elif own_id is not None:
        table[PASSED_ID] = own_id
    if re.search("[\ud800-\udfff]", json.dumps(table, ensure_ascii=False)) or _has_null(table):
        raise WatchError("", "it holds a null or a broken character, which TOML cannot")
    return table | dict(settings.get(name, {}))


def _has_null(value: object) -> bool:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_has_null, members))
