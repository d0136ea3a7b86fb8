"""Editing `[[watch]]` tables."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from watchline.app.config.catalog import read_catalog
from watchline.app.config.dependents import check_dependents
from watchline.app.config.settings import Configuration, load_settings, rules_path
from watchline.app.config.table_editor import TableEditor
from watchline.app.config.watches.tables import COMMON_KEYS, PASSED_ID, WatchError, watch_source
from watchline.app.config.whitelist.entry import IdAllocator
from watchline.app.config.whitelist.reader import parse_whitelist, slug
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import load_rules
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import WATCH_SCHEME, Source
from watchline.producers import registry
from watchline.system.typed_files import is_present, key_name, read_text
from watchline.text.masking import tokens_masked

logger = logging.getLogger(__name__)


@contextmanager
def editing(workspace: Workspace) -> Iterator["WatchEditor"]:
    """Yield an editor, with the settings locked and freshly read. Its edits are saved when the block ends."""
    with workspace.locked("settings"):
        yield (watches := WatchEditor(workspace))
        watches.save()


class WatchEditor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = load_settings(workspace)
        self._rules = load_rules(rules_path(workspace, self._settings))
        text = read_text(workspace.whitelist) if is_present(workspace.whitelist) else ""
        self._feeds = [one.source for one in parse_whitelist(workspace.whitelist, text, self._rules.kinds)]
        self._feed_ids = {feed.id for feed in self._feeds}
        self._file = TableEditor(workspace.settings, "watch")

    def sources(self) -> list[Source]:
        """Return the watches. An invalid one becomes a stub with only its id, so that it can still be removed."""
        return [self._source(table, name) for table, name in zip(self._file.tables(), self._ids(), strict=True)]

    def _source(self, table: Mapping[str, Any], name: str) -> Source:
        try:
            return watch_source(table, self._workspace.checkers, self._rules.kinds)
        except UsageError:
            return Source(id=name, title=name, kind="", url=WATCH_SCHEME, type="watch")

    def check_edit(self, changed: Mapping[str, Source | None]) -> None:
        """Refuse changes that would break a view, route or rule. `changed` maps ids to new sources; None removes."""
        sources = [*self._feeds, *self.sources()]
        with suppress(UsageError):
            sources += read_catalog(self._workspace.pins, self._settings.openrouter)
        before = Configuration(self._settings, self._rules, sources)
        after = replace(before, sources=[source for one in sources if (source := changed.get(one.id, one))])
        check_dependents(self._workspace, before, after)

    def is_taken(self, name: str) -> bool:
        return name in self._feed_ids or name in self._ids()

    def with_free_id(self, table: Mapping[str, Any], former: Mapping[str, str]) -> dict[str, Any]:
        """Return the table with an id that is free.

        `former` maps each id in the log to its URL. A different source under such an id would inherit its history.
        """
        address = watch_source(table, self._workspace.checkers, self._rules.kinds).url
        taken = {*self._feed_ids, *self._ids(), *(name for name, url in former.items() if url != address)}
        return {**table, "id": IdAllocator(taken).free(table["id"], "")}

    def add(
        self, table: Mapping[str, Any], former: Mapping[str, str] = {}, *, keep_variants: bool = False
    ) -> tuple[Source, bool]:
        """Add a watch. Return it and True, or the existing watch with the same identity and False. Raises WatchError.

        With `keep_variants`, a watch with different filters or options is not a duplicate.
        A table with no id gets a free one, as in `with_free_id`.
        """
        name = key_name(str(table.get("type", "")))
        source = watch_source({"id": "new", **table}, self._workspace.checkers, self._rules.kinds)
        found = registry.watch_type(self._workspace.checkers, name)
        assert found
        identity = [key for key in found.manifest.identity if key != "id" or "id" in table]
        for other in self._file.tables():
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
        table = {"id": source.id, **table} if "id" in table else self.with_free_id({"id": words, **table}, former)
        self._file.add(table)
        return watch_source(table, self._workspace.checkers, self._rules.kinds), True

    def remove(self, name: str) -> None:
        ids = self._ids()
        if (name := name.strip().lower()) not in ids:
            if name in self._feed_ids:
                raise UsageError(f"{name} is a feed; use `watchline sources remove {name}`")
            raise UsageError(f'there is no watch "{name}"; {suggest(name, ids) if ids else "there are none"}')
        self.check_edit({name: None})
        self._file.remove(ids.index(name))

    def set(self, name: str, key: str, value: str) -> None:
        """Set a watch's `title` or `in_folder`. Raises ValueError if its checker reads that key."""
        table = self._file.tables()[number := self._ids().index(name)]
        found = registry.watch_type(self._workspace.checkers, key_name(_values(table, ["type"])[0]))
        manifest = found.manifest if found else None
        if manifest and key in map(key_name, chain(manifest.identity, manifest.checker_example, *manifest.required)):
            raise ValueError(f"its checker reads `{key}`, so that would change what it watches; edit it by hand")
        if _values(table, [key]) != [value]:
            self._file.set(number, key, value, after="id")

    def save(self) -> None:
        self._file.save()

    def _ids(self) -> list[str]:
        return [_values(table, ["id"])[0].lower() for table in self._file.tables()]


def _values(table: Mapping[str, Any], keys: list[str]) -> list[str]:
    named = {key_name(key): value for key, value in table.items()}
    return [str(named.get(key_name(key), "")).strip() for key in keys]
