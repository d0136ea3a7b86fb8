"""What all pages share: the log, the settings and the search index, kept open between requests."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Self, TypeVar

from watchline.app.application import Watchline
from watchline.app.config.settings import (
    Configuration,
    Settings,
    configuration_files,
    load_configuration,
    load_settings,
)
from watchline.app.ops import Row, health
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
    def __init__(self, app: Watchline) -> None:
        self._app = app
        self.workspace = app.workspace
        self._has_had_log = app.workspace.has_log()
        self._loaded: tuple[object, Configuration] | None = None
        """The configuration, with the state of its files when it was read."""
        self._building = threading.Lock()
        self._built = 0
        # Not `app.streams`, which fails while the settings are broken.
        self.streams = Streams.at(app.redis_url, self.settings().namespace) if app.redis_url else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.streams:
            self.streams.__exit__()

    @property
    def store(self) -> Store:
        """The server may start before the first run, but a log that disappears later is an error."""
        if self.workspace.has_log():
            self._has_had_log = True
        elif self._has_had_log:
            raise StorageError(f"the log is gone from {self.workspace.log}; put it back, or restore it from a backup")
        return self._app.store

    def log_problem(self) -> str | None:
        """Why the log cannot be read, if it cannot."""
        try:
            self._app.store.check_readable()
        except OSError as error:
            if self._has_had_log or not isinstance(error, FileNotFoundError):
                return f"the log cannot be read: {error.strerror}"
        return None

    def read(self, work: Callable[[ReadModel], T]) -> T:
        return self.store.read(work)

    def settings(self) -> Settings:
        """The defaults, while the file is broken: the pages then say so."""
        try:
            return self._loaded[1].settings if self._loaded else load_settings(self.workspace)
        except UsageError:
            return Settings()

    def watched(self) -> health.Watched:
        marks = configuration_files(self.workspace, self.settings())
        if not (known := self._loaded) or known[0] != marks:
            self._loaded = known = None
            with suppress(UsageError):
                self._loaded = known = marks, load_configuration(self.workspace)
        return health.Watched(self.workspace, known[1] if known else None, may_be_empty=True)

    def status(self) -> Row:
        return health.status(self.store, self.streams, self.watched(), LONGEST_LAG)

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
