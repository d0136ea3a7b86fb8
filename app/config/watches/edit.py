"""Editing `[[watch]]` tables. The rest of `watchline.toml` stays as it was, byte for byte."""

import logging
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import tomlkit

from watchline.app.config.settings import load_settings, rules_path
from watchline.app.config.watches.tables import COMMON_KEYS, PASSED_ID, WatchError, key_name, watch_source
from watchline.app.config.whitelist.reader import read_whitelist, slug
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import load_rules
from watchline.events.errors import FileError, UsageError, suggest
from watchline.events.sources import WATCH_SCHEME, Source
from watchline.producers import registry
from watchline.system.files import replace_file
from watchline.system.typed_files import encoding_of, read_bytes
from watchline.text.masking import tokens_masked

logger = logging.getLogger(__name__)

_HEADER = re.compile(r"""\s*\[(\[?)\s*["']?([\w-]+)["']?\s*(\.[^\]]*)?\]\]?\s*(#.*)?\s*""")
_PAIR = re.compile(r"""(\s*["']?([\w-]+)["']?\s*=\s*)(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s#]+)""")


@contextmanager
def editing(workspace: Workspace) -> Iterator["WatchEditor"]:
    """The edits are saved together when the block ends. The settings are read afresh, under the lock."""
    with workspace.locked("settings"):
        yield (watches := WatchEditor(workspace))
        watches.save()


class WatchEditor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = load_settings(workspace)
        self._rules = load_rules(rules_path(workspace, self._settings))
        feeds = read_whitelist(workspace.whitelist, self._rules.kinds) if workspace.whitelist.exists() else []
        self._feed_ids = {feed.id for feed in feeds}
        self._data = read_bytes(workspace.settings) if workspace.settings.exists() else b""
        self._encoding = encoding_of(self._data)
        self._text = self._data.decode(self._encoding)

    def sources(self) -> list[Source]:
        """A watch that cannot be read is given by its id alone, so that it can still be removed."""
        return [self._source(table, name) for table, name in zip(self._tables(), self._ids(), strict=True)]

    def _source(self, table: Mapping[str, Any], name: str) -> Source:
        try:
            return watch_source(table, self._workspace.checkers, self._rules.kinds)
        except UsageError:
            return Source(id=name, title=name, kind="", url=WATCH_SCHEME, type="watch")

    def is_taken(self, name: str) -> bool:
        return name in self._feed_ids or name in self._ids()

    def add(self, table: Mapping[str, Any], *, keep_variants: bool = False) -> tuple[Source, bool]:
        """Returns the watch, and False if one with the same identity was there already. Raises WatchError.

        With `keep_variants`, a watch that has other filters or options is no duplicate.
        """
        name = key_name(str(table.get("type", "")))
        source = watch_source({"id": "new", **table}, self._workspace.checkers, self._rules.kinds)
        found = registry.watch_type(self._workspace.checkers, name)
        assert found
        identity = [key for key in found.manifest.identity if key != "id" or "id" in table]
        for other in self._tables():
            if key_name(str(other.get("type"))) == name and _values(other, identity) == _values(table, identity):
                keys = sorted({*map(key_name, (*other, *table))} - {*COMMON_KEYS, PASSED_ID})
                differing = [key for key in keys if _values(other, [key]) != _values(table, [key])]
                if differing and keep_variants:
                    continue
                existing = watch_source(other, self._workspace.checkers, self._rules.kinds)
                if differing:
                    logger.warning(
                        "%s is kept as it is, though its %s differs; edit it there", existing.id, ", ".join(differing)
                    )
                return existing, False
        if "id" in table and self.is_taken(source.id):
            raise WatchError("id", f'the id "{source.id}" is taken by another watch or a feed; choose another')
        words = slug(tokens_masked(" ".join([name, *_values(table, identity)])))[:48].rstrip("-")
        names = (f"{words}-{number}" if number > 1 else words for number in range(1, 10**6))
        table = {"id": source.id if "id" in table else next(one for one in names if not self.is_taken(one)), **table}
        newline = "\r\n" if "\r\n" in self._text else "\n"
        gap = "" if not self._text.strip("\ufeff") else newline if self._text.endswith("\n") else 2 * newline
        written = tomlkit.dumps({"watch": [table]}).replace("\n", newline)
        self._change(self._text + gap + written, [*self._tables(), table])
        return watch_source(table, self._workspace.checkers, self._rules.kinds), True

    def remove(self, name: str) -> None:
        """The table's comments stay, since they may be about its neighbours."""
        ids = self._ids()
        if (name := name.strip().lower()) not in ids:
            if name in self._feed_ids:
                raise UsageError(f"{name} is a feed; use `watchline sources remove {name}`")
            raise UsageError(f'there is no watch "{name}"; {suggest(name, ids) if ids else "there are none"}')
        if route := next((route for route in self._settings.route if name in route.sources), None):
            raise UsageError(f'the route "{route.name}" names {name}; take it out of that route\'s sources first')
        kept = [line for line, inside in self._lines(name) if not inside or line.lstrip().startswith("#")]
        mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        remaining = [table for table, its_id in zip(self._tables(), ids, strict=True) if its_id != name]
        self._change(mark + "".join(kept).lstrip("\ufeff"), remaining)

    def set(self, name: str, key: str, value: str) -> None:
        """Give a watch's `title` or `in_folder` this value. Raises ValueError."""
        tables = self._tables()
        table = tables[self._ids().index(name)]
        found = registry.watch_type(self._workspace.checkers, key_name(_values(table, ["type"])[0]))
        manifest = found.manifest if found else None
        if manifest and key in map(key_name, chain(manifest.identity, manifest.checker_example, *manifest.required)):
            raise ValueError(f"its checker reads `{key}`, so that would change what it watches; edit it by hand")
        if _values(table, [key]) == [value]:
            return
        marked = self._lines(name)
        lines, quoted = [line for line, _ in marked], tomlkit.string(value).as_string()
        pairs: dict[str, tuple[int, re.Match[str]]] = {}
        for number, (line, inside) in enumerate(marked):
            if inside and (pair := _PAIR.match(line)):
                pairs.setdefault(key_name(pair[2]), (number, pair))
        if written := next((one for one in table if key_name(one) == key), None):
            if key in pairs:
                number, pair = pairs[key]
                lines[number] = pair[1] + quoted + lines[number][pair.end() :]
        elif "id" in pairs:
            number, newline = pairs["id"][0], "\r\n" if "\r\n" in self._text else "\n"
            pair_line = f"{key} = {quoted}"
            lines[number] += pair_line + newline if lines[number].endswith("\n") else newline + pair_line
        table[written or key] = value
        self._change("".join(lines), tables)

    def save(self) -> None:
        try:
            data = self._text.encode(self._encoding)
        except UnicodeEncodeError:
            raise FileError(
                self._workspace.settings, None, "its encoding cannot hold this watch; save it as UTF-8"
            ) from None
        if data != self._data:
            replace_file(self._workspace.settings.resolve(), data)

    def _lines(self, name: str) -> list[tuple[str, bool]]:
        """Each line of the file, and whether it is in this watch's table."""
        wanted, number, inside, lines = self._ids().index(name), -1, False, []
        for line in re.findall("[^\n]*\n|[^\n]+", self._text):
            if header := _HEADER.fullmatch(line.lstrip("\ufeff")):
                ours = key_name(header[2]) == "watch"
                number += bool(ours and header[1] and not header[3])
                inside = ours and number == wanted
            lines.append((line, inside))
        return lines

    def _tables(self) -> list[dict[str, Any]]:
        return _parsed(self._text)[0]

    def _ids(self) -> list[str]:
        return [_values(table, ["id"])[0].lower() for table in self._tables()]

    def _change(self, text: str, expected: list[Any]) -> None:
        with suppress(tomllib.TOMLDecodeError):
            if _parsed(text) == (expected, _parsed(self._text)[1]):
                self._text = text
                return
        problem = "its watches cannot be edited safely as they are written; make each a [[watch]] table"
        raise FileError(self._workspace.settings, None, problem)


def _parsed(text: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The `[[watch]]` tables, and the rest of the file."""
    tables = {key_name(key): value for key, value in tomllib.loads(text.replace("\ufeff", "")).items()}
    return tables.pop("watch", []), tables


def _values(table: Mapping[str, Any], keys: list[str]) -> list[str]:
    named = {key_name(key): value for key, value in table.items()}
    return [str(named.get(key_name(key), "")).strip() for key in keys]
