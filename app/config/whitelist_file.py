"""Editing a workspace's whitelist file: atomically, under a lock, and only if the result can be parsed."""

import logging
from collections.abc import Callable, Sequence

from watchline.app.config.settings import NoWhitelistError, Settings, rules_path
from watchline.app.config.whitelist.edit import EMPTY, AddedFeeds, Whitelist
from watchline.app.config.whitelist.entry import NewFeed
from watchline.app.config.whitelist.reader import kind_named, secret_advice, slug, warn_of_passwords
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import load_rules
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import WATCH_SCHEME
from watchline.projections.sources.state import SourceState
from watchline.system.files import replace_typed_file
from watchline.system.typed_files import is_present, read_bytes

logger = logging.getLogger(__name__)


class WhitelistEditor:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._workspace = workspace
        self.path = workspace.whitelist
        self.settings = settings
        self.kinds = load_rules(rules_path(workspace, self.settings)).kinds

    @property
    def watch_ids(self) -> set[str]:
        """Feeds and watches share one set of ids."""
        pairs = (pair for table in self.settings.watch for pair in table.items())
        return {str(value).strip().lower() for key, value in pairs if key.lower() == "id"}

    def kind(self, written: str) -> str:
        if (kind := kind_named(written.strip())) not in self.kinds:
            raise UsageError(f'--kind: the rules have no kind "{written}"; {suggest(kind, self.kinds)}')
        return kind

    def read(self, *, must_exist: bool = False) -> Whitelist:
        if must_exist and not is_present(self.path):
            raise NoWhitelistError(self.path, None, "there is no whitelist; name a workspace with -C")
        return Whitelist(self.path, read_bytes(self.path) if is_present(self.path) else EMPTY, self.kinds)

    def add(
        self, feeds: Sequence[NewFeed], known: Sequence[SourceState], *, dry_run: bool, reclaims: str = ""
    ) -> AddedFeeds:
        """`known` are the log's sources. `reclaims` is an id that the user chose, so it may inherit an old history."""
        former = {one.id: one.url for one in known if one.id and one.id != slug(reclaims)}
        former |= dict.fromkeys(self.watch_ids, WATCH_SCHEME)
        if dry_run:
            added = self.read().adding(feeds, former)
            for source in (one for one in added.sources if one.url != one.address):
                logger.warning("%s: %s", source.id, secret_advice(source))
            return added
        with self._workspace.locked("whitelist"):
            added = self.read().adding(feeds, former)
            if added.sources:
                replace_typed_file(self.path, added.data, "run again")
        new = set(added.sources)
        warn_of_passwords(self.path, (one for one in self.read().listed if one.source in new))
        return added

    def change(self, edit: Callable[[Whitelist], bytes]) -> None:
        with self._workspace.locked("whitelist"):
            replace_typed_file(self.path, edit(self.read()), "run again")
