"""Noticing that the whitelist, the settings or the rules were edited."""

import logging
import time

from watchline.app.config.settings import Configuration, configuration_files, load_configuration
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError, WatchlineError

logger = logging.getLogger(__name__)

_SETTLE_SECONDS = 1.0
"""A file that is being written may be valid, and empty. It is read once it has been left alone this long."""


class ConfigurationReloader:
    def __init__(self, workspace: Workspace, files: object = None) -> None:
        """`files` is what `configuration_files` gave before the configuration in force was read."""
        self._workspace = workspace
        self._files = files
        self._reading_took = 0.0
        self._read_at: float | None = None
        self._last_error = ""

    def take(self, current: Configuration) -> Configuration | None:
        """The new configuration, if the files have changed and are valid."""
        if (files := configuration_files(self._workspace, current.settings)) != self._files:
            self._files, self._read_at = files, time.monotonic() + _SETTLE_SECONDS
        if self._read_at is None or time.monotonic() < self._read_at:
            return None
        started = time.monotonic()
        try:
            config = load_configuration(self._workspace)
        except UsageError as error:
            self._reading_took = time.monotonic() - started
            self.refused(error)
            return None
        if configuration_files(self._workspace, current.settings) != files:
            return None
        self._read_at, self._last_error = None, ""
        if config.settings.namespace != current.settings.namespace:
            logger.warning("redis.namespace changes only when `serve` is started again")
        return None if config == current else config

    def refused(self, error: WatchlineError) -> None:
        """Log the error and read again soon: the fix may be in a file that the last good settings do not name."""
        if str(error) != self._last_error:
            logger.error("%s. Keeping the last good sources and settings", error)
        pause = max(2 * _SETTLE_SECONDS, 100 * self._reading_took)  # A long whitelist is slow to read.
        self._read_at, self._last_error = time.monotonic() + pause, str(error)

    def is_current(self, current: Configuration) -> bool:
        """Whether the files say what is in force: they have not been edited since, and were not refused."""
        return self._read_at is None and not self.is_due(current)

    def is_due(self, current: Configuration) -> bool:
        """Whether `take` has anything to do."""
        is_settled = self._read_at is not None and time.monotonic() >= self._read_at
        return is_settled or configuration_files(self._workspace, current.settings) != self._files
