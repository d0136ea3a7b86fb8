"""What all pages share: the log, the settings and the search index, kept open between requests."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self, TypeVar

from starlette.requests import HTTPConnection

from watchline.app.application import Watchline
from watchline.app.config.settings import (
    Settings,
)
from watchline.app.inbox.service import Inbox
from watchline.app.ops import Row, health
from watchline.app.ops.log_damage import log_damage
from watchline.app.people.authenticator import Authenticator
from watchline.app.people.roles import VISITOR, Person
from watchline.broker.streams import Streams
from watchline.events.errors import StorageError, WatchlineError
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.search.index import SearchIndex
from watchline.system.deadlines import on_daemon_thread
from watchline.web.cookies import Cookie

logger = logging.getLogger(__name__)

T = TypeVar("T")

LONGEST_LAG = 100_000
"""Lag is counted only up to this many events, or a page's cost would grow with the log."""

_SEARCH_SECONDS = 3
_COUNTING_SECONDS = 0.5


class BuildingError(WatchlineError):
    """The search index is not ready."""

    def __init__(self, per_cent: int) -> None:
        super().__init__(f"The search index is being built: {per_cent}% so far. Try again in a moment.")
        self.per_cent = per_cent
        self.headers = {"retry-after": "5"}


def person_of(request: HTTPConnection) -> Person:
    """Return the person who is asking, as `Guard` identified them."""
    return getattr(request.state, "person", VISITOR)


class WebContext:
    def __init__(self, app: Watchline) -> None:
        self.app = app
        self.workspace = app.workspace
        self.authenticator = Authenticator(app.workspace)
        self.session_cookie, self.form_cookie = Cookie(app.workspace, "session"), Cookie(app.workspace, "form")
        self._has_had_log = app.workspace.has_log()
        self._notifier = ThreadPoolExecutor(1, "notifier")
        self._is_notification_queued = False
        app.run_notification = self._notify_later
        self._building = threading.Lock()
        self._built = 0
        self._overdue: Future[Any] | None = None
        # Not `app.streams`, which fails while the settings are broken.
        self.streams = Streams.at(app.redis_url, self.settings().namespace) if app.redis_url else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._notifier.shutdown()
        if self.streams:
            self.streams.__exit__()

    @property
    def store(self) -> Store:
        """The event store. The server may start before the first run, but a log that disappears later is an error."""
        if self.workspace.has_log():
            self._has_had_log = True
        elif self._has_had_log:
            raise StorageError(f"the log is gone from {self.workspace.log}; put it back, or restore it from a backup")
        return self.app.store

    def log_problem(self) -> str | None:
        """Why the log cannot be read, if it cannot."""
        try:
            self.app.store.check_readable()
        except OSError as error:
            if self._has_had_log or not isinstance(error, FileNotFoundError):
                return f"the log cannot be read: {error.strerror}"
        return None

    def read(self, work: Callable[[ReadModel], T]) -> T:
        return self.store.read(work)

    def settings(self) -> Settings:
        """Return the settings, or the defaults while the file is broken. The pages then report the mistake."""
        return self.app.settings_or_defaults()

    def watched(self) -> health.Watched:
        return self.app.watched()

    def inbox(self, person: Person) -> Inbox:
        self.store  # noqa: B018 - it raises if the log is gone.
        return Inbox(self.app, person, self.searching)

    def hurried_inbox(self, person: Person) -> Inbox:
        """Return an inbox for a page's optional parts. It waits briefly for a search, and never for a slow build."""
        deadline = time.monotonic() + _COUNTING_SECONDS

        def searching(work: Callable[[SearchIndex], T]) -> T:
            if (seconds := deadline - time.monotonic()) <= 0 or (self._overdue and not self._overdue.done()):
                raise BuildingError(self._built)
            return self.searching(work, seconds)

        return Inbox(self.app, person, searching)

    def _notify_later(self, notify: Callable[[], None]) -> None:
        """Queue `notify` unless a call is queued already: one call covers all that was recorded before it starts."""

        def run() -> None:
            self._is_notification_queued = False
            try:
                notify()
            except WatchlineError as error:
                logger.warning("%s", error)

        if not self._is_notification_queued:
            self._is_notification_queued = True
            self._notifier.submit(run)

    def log_damage(self) -> str | None:
        """Return the damage warning for the top of every page, or None. An unreadable log must not fail the page."""
        with suppress(WatchlineError):
            return self.read(lambda state: log_damage(self.workspace, state))
        return None

    def status(self) -> Row:
        return health.status(self.store, self.streams, self.watched(), LONGEST_LAG)

    def searching(self, work: Callable[[SearchIndex], T], seconds: float | None = None) -> T:
        """Run `work` on the search index, or raise `BuildingError` if that takes too long.

        A first build can take minutes. It continues after the request that began it has been answered.
        """

        def run() -> T:
            try:
                return work(self.workspace.search_index(lambda done, total: setattr(self, "_built", done)))
            finally:
                self._built = 0
                self._building.release()

        if self._building.acquire(timeout=seconds or _SEARCH_SECONDS):
            result = on_daemon_thread(run, "search")
            with suppress(TimeoutError):
                return result.result(seconds or _SEARCH_SECONDS)
            self._overdue = result
        raise BuildingError(self._built)
