"""The application object: one workspace's files, settings and event store."""

import logging
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self, TypeVar

from watchline.app.config.settings import (
    Configuration,
    Settings,
    checked_routes,
    configuration_files,
    load_configuration,
    load_settings,
)
from watchline.app.engine.heartbeat import is_serving
from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.ops import Row, health
from watchline.app.ops.coverage import coverage_of
from watchline.app.ops.damped import held_back
from watchline.app.ops.explain import explanation
from watchline.app.ops.news import news_after
from watchline.app.ops.reports import latest_reports, report_named
from watchline.app.queries.names import Names
from watchline.app.sources.background import BackgroundTasks
from watchline.app.sources.mending.findings import Finding
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.routes import Route, are_listed
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.checks import CheckResult
from watchline.events.errors import TransportError, UsageError
from watchline.events.payloads import Payload
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.reports.rendering import Report
from watchline.store.runner import Progress

if TYPE_CHECKING:
    from watchline.app.subscriptions.broadcast import Broadcast
    from watchline.broker.streams import Streams

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Watchline:
    """The application object, which the command line, the web app, MCP and the public functions all use.

    Opening it reads and creates nothing, so it also serves a read-only workspace and one that has never been run.
    """

    def __init__(self, workspace: Workspace, redis_url: str | None = None) -> None:
        self.workspace = workspace
        self.redis_url = redis_url
        self._resources = ExitStack()
        self.writable_store = self._resources.enter_context(workspace.store())
        self.private_store = self._resources.enter_context(workspace.private_store().borrowing(workspace.index))
        self.recorder = Recorder(self.writable_store)
        self.run_notification: Callable[[Callable[[], None]], object] = operator.call
        """Runs the work of notifying routes and streams. A server replaces it, so that no request waits for that."""
        self.background_checks = BackgroundTasks[CheckResult](
            50, "that check is no longer known; each source's page shows how its last check went"
        )
        self.background_searches = BackgroundTasks[Finding](3, "that search is no longer known; search again")
        self.files_read: object = None
        """The state of the configuration's files when `reload` last read them."""
        self._reloading = Lock()

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".", *, redis: str | None = None) -> Self:
        """`redis` defaults to WATCHLINE_REDIS_URL. An empty string turns Redis off."""
        if not Path(path).is_dir():
            raise UsageError(f"there is no folder {path}; `watchline -C DIR init` makes a workspace")
        url = os.environ.get("WATCHLINE_REDIS_URL") if redis is None else redis
        return cls(Workspace(Path(path)), url or None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @cached_property
    def settings(self) -> Settings:
        """`watchline.toml`, as it was when first asked for."""
        return load_settings(self.workspace)

    @cached_property
    def configuration(self) -> Configuration:
        """The settings, rules and sources, as they were when first asked for."""
        return load_configuration(self.workspace, self.settings)

    def reload(self) -> None:
        """Read the settings and the configuration again if their files have changed. A server calls it often."""
        with self._reloading:
            # New settings may name other files, so repeat until the files are unchanged.
            while (files := configuration_files(self.workspace, self.settings_or_defaults())) != self.files_read:
                self.files_read = files
                for name in ("settings", "configuration"):
                    vars(self).pop(name, None)
                with suppress(UsageError):
                    self.configuration  # noqa: B018 - load it under the lock, so that no older copy stays cached.

    def settings_or_defaults(self) -> Settings:
        with suppress(UsageError):
            return self.settings
        return Settings()

    def watched(self) -> health.Watched:
        """The watched sources. If the configuration cannot be read, they come from the log, and the result says why."""
        configuration = None
        with suppress(UsageError):
            configuration = self.configuration
        return health.Watched(self.workspace, configuration, may_be_empty=True)

    def names(self, state: ReadModel) -> Names:
        """The names that a query may use. If the configuration cannot be read, they come from the log."""
        with suppress(UsageError):
            return Names(self.configuration.sources, self.configuration.rules, state)
        return Names((), None, state)

    @cached_property
    def streams(self) -> "Streams | None":
        """The workspace's namespace in Redis, if a URL was given. It connects on first use."""
        if not self.redis_url:
            return None
        from watchline.broker.streams import Streams  # `redis` takes 0.2 s to import, and most commands have no URL.

        return self._resources.enter_context(Streams.at(self.redis_url, self.settings.namespace))

    @cached_property
    def broadcast(self) -> "Broadcast | None":
        """The publisher of this log to the Redis streams, or None without Redis."""
        if not self.streams:
            return None
        from watchline.app.subscriptions.broadcast import Broadcast  # It imports `redis` too.

        return Broadcast(self.streams, self.writable_store, self.settings.redis.keep_events)

    @property
    def store(self) -> Store:
        """The store to read from. If the log is missing or read-only, this is a store that writes nothing."""
        return self.writable_store if self.workspace.has_writable_log() else self.private_store

    def existing_store(self) -> Store:
        """Return the store to read from, or raise UsageError if there is no log."""
        self.workspace.require_log()
        return self.store

    def read(self, query: Callable[[ReadModel], T]) -> T:
        """Run `query` on a snapshot. Before the first run, the log reads as empty."""
        return self.store.read(query)

    def record(self, *events: Payload) -> None:
        """Append the events, then deliver them to routes and publish them to streams."""
        with self.recording() as store:
            store.append(*events)

    @contextmanager
    def recording(self, *, needs_settings: bool = True) -> Iterator[Store]:
        """Like `record`, but for several writes, or for writes that depend on what the log holds.

        Show results inside the block, so that a slow receiver or a Redis outage cannot keep them from the user.
        If `needs_settings` is false, invalid settings do not stop the write, and the next run notifies the routes.
        """
        try:
            routes: Sequence[Route] = self.settings.route
        except UsageError:
            if needs_settings:
                raise
            yield self.writable_store
            return
        # A route receives only the events that follow its opening.
        routes = self._list_routes(routes)
        yield self.writable_store
        if routes or self.redis_url:
            self.run_notification(partial(self._notify, routes))

    def _list_routes(self, routes: Sequence[Route]) -> Sequence[Route]:
        """Record the routes in the log. Every process follows them, so only current, valid settings change them."""
        if not self.writable_store.read(partial(are_listed, routes)):
            try:
                routes = checked_routes(self.workspace, load_settings(self.workspace))
            except UsageError as error:
                logger.warning("%s. The routes stay as they were", error)
                return routes
        self.recorder.list_routes(routes)
        return routes

    def _notify(self, routes: Sequence[Route]) -> None:
        if routes and not is_serving(self.workspace):
            with suppress(TransportError):  # The routes need no Redis, so its outage is raised only after delivery.
                self._publish()
            deliveries = DeliveryWorkers(self.workspace, self.recorder)
            deliveries.finish(routes, partial(deliveries.step, routes))
        self._publish()

    def _publish(self) -> None:
        if not (self.streams and self.broadcast):
            return
        try:
            with self.streams.errors():
                self.broadcast.publish()
        except TransportError as error:
            raise TransportError(f"{error}. The events are in the log, and are published once Redis is back") from None

    def status(self) -> Row:
        """The state of the sources, the fleet and its queues."""
        return health.status(self.store, self.streams, health.Watched(self.workspace))

    def coverage(self, source: str | None, since: str = "", until: str = "") -> list[Row]:
        """The spans of time that are covered, possibly missed or failed, for one source or for all."""
        watched = health.Watched(self.workspace)
        return self.read(lambda state: [coverage_of(state, row, since, until) for row in watched.chosen(state, source)])

    def damped(self, source: str | None, report: str | None, count: int) -> Row:
        """The changes that were held back as noise, newest first."""
        watched = health.Watched(self.workspace)
        return self.read(lambda state: held_back(state, watched.id_of(state, source), report, count))

    def explain(self, item: str, source: str | None, limit: int, progress: Progress = lambda done, total: None) -> Row:
        """The history of the items that match a link, an id or words of a title. `progress` reports on indexing."""
        store, watched = self.existing_store(), health.Watched(self.workspace)
        index = self.workspace.lookup_index(progress)
        return store.read(lambda state: explanation(state, watched, item, source, limit, index))

    def news_after(
        self,
        after: int | str,
        limit: int,
        classification: str,
        source: str,
        summary_chars: int,
        *,
        query: str = "",
        person: str = "",
    ) -> Row:
        """The items that were classified after a bookmark or a position, oldest first."""
        watched = health.Watched(self.workspace)

        def read(state: ReadModel) -> Row:
            asked = self.names(state).query(query) if query.strip() else None
            return news_after(state, watched, after, limit, classification, source, summary_chars, asked, person)

        return self.read(read)

    def report(self, report_id: str | None = None) -> Report:
        return self.existing_store().read(partial(report_named, report_id))

    def reports(self, count: int = 50) -> tuple[list[Row], int]:
        return self.existing_store().read(partial(latest_reports, count))
