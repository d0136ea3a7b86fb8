"""Whether this process may use the secrets that a job or a batch names. Nothing in Redis can grant that."""

import logging
import os
import socket
from collections.abc import Callable
from threading import Lock
from typing import Any

from watchline.app.config.settings import (
    Configuration,
    NoWhitelistError,
    Settings,
    configuration_files,
    load_configuration,
)
from watchline.app.engine.fleet.grants import VARIABLE, name_in, read_grants, route_grants, source_grants
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import UsageError
from watchline.events.sources import Source

logger = logging.getLogger(__name__)

_FIELDS_THAT_SEND_SECRETS: dict[str, Any] = {
    **dict.fromkeys(("url", "type", "redirect_hosts", "auth_headers", "basic_auth", "allow_http"), True),
    "watch": {"type", "fields", "is_built_in", "is_local", "credentials"},
}


class Gatekeeper:
    """Allows a source or route if the workspace lists it in exactly that form, or the environment's grants cover it."""

    def __init__(self, config: Callable[[], Configuration | None]) -> None:
        self._config = config
        self._granted = read_grants(os.environ.get(VARIABLE, ""))

    def source_refusal(self, source: Source) -> str:
        """Why the source may not be checked; empty if it may."""
        needed = source_grants(source)
        # A source that stays on the log's host never comes through Redis.
        if not needed or (needed <= self._granted and not source.is_local):
            return ""
        listed = (one for one in config.sources if one.id == source.id) if (config := self._config()) else ()
        wanted = source.model_dump(include=_FIELDS_THAT_SEND_SECRETS)
        is_listed = any(one.model_dump(include=_FIELDS_THAT_SEND_SECRETS) == wanted for one in listed)
        return "" if is_listed else self._refusal("worker", needed)

    def route_refusal(self, route: Route) -> str:
        """Why nothing may be sent on the route; empty if it may."""
        needed = route_grants(route)
        if not needed or (needed <= self._granted and not route.is_local):
            return ""
        listed = config.settings.route if (config := self._config()) else ()
        is_listed = any(one.to == route.to for one in listed)
        return "" if is_listed else self._refusal("deliverer", needed)

    def _refusal(self, role: str, needed: set[str]) -> str:
        """Word the refusal. It suggests no grant, because a forged job would then have its own grant suggested."""
        names = ", ".join(sorted(set(map(name_in, needed - self._granted or needed))))[:200]
        return (
            f"the {role} on {socket.gethostname()} may not send {names} there; start it in the workspace, "
            f"or set {VARIABLE} for it to what `watchline secrets` prints in the workspace"
        )


class CurrentConfiguration:
    """A workspace's configuration, read again when its files change. After a broken edit, the last good one is kept."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = Lock()
        self._files: object = None
        self._config: Configuration | None = None

    def __call__(self) -> Configuration | None:
        with self._lock:
            files = configuration_files(self._workspace, self._config.settings if self._config else Settings())
            if files != self._files:
                self._files = files
                try:
                    self._config = load_configuration(self._workspace)
                except NoWhitelistError:
                    self._config = None
                except UsageError as error:
                    logger.warning("cannot learn where secrets may go: %s", error)
            return self._config
