"""What all pages share: the log, the settings and the search index, kept open between requests."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Self, TypeVar

from watchline.app.config.settings import (
    Configuration,
    Settings,
    configuration_files,
    load_configuration,
    load_settings,
)
from watchline.app.ops import health
from watchline.app.ops.queues import Row
from watchline.app.workspace import Workspace
from watchline.broker.streams import Streams
from watchline.events.errors import StorageError, UsageError
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.search.index import SearchIndex

T = TypeVar("T")

LONGEST_LAG = 100_000
"""Counting further would make a page's cost grow with the log."""

_SEARCH_SECONDS = 3


class BuildingError(Exception):
    """The search index is not ready. Its argument is how far it is, in per cent."""


class WebContext:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.streams: Streams | None = None
        self.has_had_log = workspace.log.exists()
        self._store = workspace.store_so_far()
        self._setup: tuple[object, Configuration] | None = None
        self._guard, self._building = threading.Lock(), threading.Lock()
        self._built = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.__exit__()

    @property
    def store(self) -> Store:
        """It may be started before the first run."""
        with self._guard:
            if self.has_had_log and not self.workspace.log.exists():
                raise StorageError(
                    f"the log is gone from {self.workspace.log}; put it back, or restore it from a backup"
                )
            if not self.has_had_log and self.workspace.log.is_file():
                self._store.__exit__()
                self._store, self.has_had_log = self.workspace.existing_store(), True
            return self._store

    def read(self, work: Callable[[ReadModel], T]) -> T:
        return self.store.read(work)

    def settings(self) -> Settings:
        """The defaults, while the file is broken: the pages then say so."""
        try:
            return self._setup[1].settings if self._setup else load_settings(self.workspace)
        except UsageError:
            return Settings()

    def watched(self) -> health.Watched:
        marks = configuration_files(self.workspace, self.settings())
        if not (known := self._setup) or known[0] != marks:
            self._setup = known = None
            with suppress(UsageError):
                self._setup = known = marks, load_configuration(self.workspace)
        return health.Watched(self.workspace, known[1] if known else None, may_be_empty=True)

    def status(self) -> Row:
        return health.status(self.workspace, self.store, self.streams, self.watched(), LONGEST_LAG)

    def searching(self, work: Callable[[SearchIndex], T]) -> T:
        """A first build can take minutes. It carries on when the request that began it has been answered."""
        result: Future[T] = Future()

        def run() -> None:
            try:
                result.set_result(work(self.workspace.search_index(lambda done, total: setattr(self, "_built", done))))
            except Exception as error:
                result.set_exception(error)
            finally:
                self._built = 0
                self._building.release()

        if self._building.acquire(timeout=_SEARCH_SECONDS):
            threading.Thread(target=run, daemon=True).start()
            with suppress(TimeoutError):
                return result.result(_SEARCH_SECONDS)
        raise BuildingError(self._built)
