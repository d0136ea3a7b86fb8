"""A workspace: where each file is."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from watchline import plugins
from watchline.events.errors import UsageError
from watchline.projections.lookup import LookupIndex
from watchline.projections.read_model import Store
from watchline.store.log import Log
from watchline.system.files import make_folder, storage

if TYPE_CHECKING:
    from watchline.projections.search.index import Progress, SearchIndex


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def whitelist(self) -> Path:
        return self.root / "reference" / "authority-feeds.md"

    @property
    def settings(self) -> Path:
        return self.root / "watchline.toml"

    @property
    def checkers(self) -> Path:
        return self.root / "checkers"

    @property
    def output(self) -> Path:
        return self.root / ".design"

    @property
    def private(self) -> Path:
        """The folder for files that only the workspace's owner may read."""
        return self.output / "private"

    @property
    def pins(self) -> Path:
        return self.output / "config.json"

    @property
    def log(self) -> Path:
        return self.output / "telemetry" / "events.jsonl"

    @property
    def index(self) -> Path:
        return self.output / "index.sqlite3"

    @property
    def snapshot(self) -> Path:
        return self.output / "authority-snapshot.json"

    @property
    def report(self) -> Path:
        return self.output / "authority-report.md"

    def kept_report(self, report_id: str) -> Path:
        return self.output / "reports" / f"{report_id}.md"

    def lock(self, name: str) -> Path:
        return self.output / "locks" / f"{name}.lock"

    def locked(self, name: str) -> AbstractContextManager[object]:
        """Wait for the lock of this name, and hold it until the block ends."""
        with storage("lock", path := self.lock(name)):
            make_folder(path.parent)
            return FileLock(path).acquire()

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def store(self) -> Store:
        return Store(Log(self.log), self.index)

    def private_store(self) -> Store:
        """A store that indexes the log for itself, and writes nothing in the workspace."""
        return Store(Log(self.log), None)

    def has_log(self) -> bool:
        return self.log.exists()

    def has_writable_log(self) -> bool:
        return self.log.is_file() and all(os.access(path, os.W_OK) for path in (self.output, self.log.parent, self.log))

    def require_log(self) -> None:
        if not self.log.is_file():
            raise UsageError(f"there is no log at {self.log}; run `watchline run` first, or name a workspace with -C")

    def search_index(self, progress: "Progress" = lambda done, total: None) -> "SearchIndex":
        from watchline.projections.search.index import SearchIndex  # Only searching needs it, so a run never loads it.

        self.require_log()
        return SearchIndex(Log(self.log), self.output / "search.sqlite3", progress)

    def lookup_index(self, progress: "Progress" = lambda done, total: None) -> LookupIndex:
        return LookupIndex(Log(self.log), self.output / "lookup.sqlite3", progress)

    def discard_on_demand_indexes(self) -> None:
        """Delete the search and lookup indexes, and the features' disposable files. Each is rebuilt when needed."""
        self.search_index().discard()
        self.lookup_index().discard()
        for name in plugins.declared("background", "DISPOSABLE"):
            with storage("remove", path := self.output / name):
                path.unlink(missing_ok=True)
