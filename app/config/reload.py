"""Reloading the configuration when the whitelist, the settings or the rules are edited."""

import logging
import time

from watchline.app.config.settings import Configuration, configuration_files, load_configuration
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError, WatchlineError

logger = logging.getLogger(__name__)

_SETTLE_SECONDS = 1.0
"""A file is read only once it has been unchanged for this long: a half-written file may be empty and yet valid."""


class ConfigurationReloader:
    def __init__(self, workspace: Workspace, files: object = None) -> None:
        """`files` is the result of `configuration_files` from just before the current configuration was read."""
        self._workspace = workspace
        self._files = files
        self._reading_took = 0.0
        self._read_at: float | None = None
        self._last_error = ""

    def take(self, current: Configuration) -> Configuration | None:
        """Return the new configuration if the files have changed and are valid, and otherwise None."""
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
        """Log the error, and retry soon: the fix may be made in a file that the last good settings do not name."""
        if str(error) != self._last_error:
            logger.error("%s. Keeping the last good sources and settings", error)
        pause = max(2 * _SETTLE_SECONDS, 100 * self._reading_took)  # A long whitelist is slow to read.
        self._read_at, self._last_error = time.monotonic() + pause, str(error)

    def is_current(self, current: Configuration) -> bool:
        """Whether `current` matches the files: no edit is waiting to be read, and none was refused."""
        return self._read_at is None and not self.is_due(current)

    def is_due(self, current: Configuration) -> bool:
        """Whether `take` has anything to do."""
        is_settled = self._read_at is not None and time.monotonic() >= self._read_at
        return is_settled or configuration_files(self._workspace, current.settings) != self._files
