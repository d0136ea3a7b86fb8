"""What `run` needs of a runner."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from watchline.events.checks import CheckResult, Request


class Runner(Protocol):
    def check(self, requests: Sequence[Request]) -> Iterator[list[CheckResult]]:
        """Make each check and have it recorded: one receipt a request."""

    def settle(self) -> None:
        """Return once every recorded item has its consumers' results in the log."""

    def deliver(self) -> None:
        """Send what the routes are owed, as far as their receivers take it."""

    def announce(self) -> None:
        """Show subscribers the log as it now is."""
