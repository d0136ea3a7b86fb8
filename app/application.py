"""The application object: one workspace's files, settings and event store."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from watchline.app.config.settings import Configuration, Settings, load_configuration, load_settings
from watchline.app.engine.notify import publish_events
from watchline.app.workspace import Workspace, redis_url
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.errors import UsageError
from watchline.events.payloads import Payload
from watchline.projections.read_model import ReadModel, Store

T = TypeVar("T")


class Watchline:
    """What the command line, the web app, MCP and the public functions work through.

    Opening it reads and creates nothing, so it also serves a read-only workspace and one that has never been run.
    """

    def __init__(self, workspace: Workspace, redis_url: str | None = None) -> None:
        self.workspace = workspace
        self.redis_url = redis_url
        self.writable_store = workspace.store()
        self._private_store = workspace.private_store()

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".", *, redis: str | None = None) -> Self:
        """`redis` defaults to WATCHLINE_REDIS_URL. An empty string turns Redis off."""
        if not Path(path).is_dir():
            raise UsageError(f"there is no folder {path}; `watchline -C DIR init` makes a workspace")
        return cls(Workspace(Path(path)), redis_url(redis))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.writable_store, self._private_store:
            pass

    @cached_property
    def settings(self) -> Settings:
        """`watchline.toml`, as it was when first asked for."""
        return load_settings(self.workspace)

    @cached_property
    def configuration(self) -> Configuration:
        """The settings, rules and sources, as they were when first asked for."""
        return load_configuration(self.workspace)

    @property
    def store(self) -> Store:
        """The store to read from. With no log yet, or no right to write beside it, its index is a private one."""
        return self.writable_store if self.workspace.has_writable_log() else self._private_store

    def existing_store(self) -> Store:
        """The store to read from, for callers to whom a missing log is an error."""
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
    def recording(self) -> Iterator[Store]:
        """`record` for several writes, or for writes that depend on what the log holds.

        Show results inside the block, so that a slow receiver or a Redis outage cannot keep them from the user.
        """
        # A route receives only the events that follow its opening.
        Recorder(self.writable_store).list_routes(self.settings.route)
        yield self.writable_store
        publish_events(self.workspace, self.settings, self.writable_store, self.redis_url)
