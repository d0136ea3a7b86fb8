"""Whether `serve` is really making checks, and so whether to ping its monitor. Pure: the caller passes the time."""

from watchline.events.limits import Limits

_LEAST_PATIENCE = 120.0
_IDLE_AFTER = 5.0
"""Seconds with no check under way before `serve` counts as idle. A lost check is retried sooner than this."""


class Liveness:
    def __init__(self) -> None:
        self.problem = ""
        """Why checks have stopped, if they have. The text names no source and no address."""
        self._answers = 0
        self._busy_at = 0.0
        self._waiting_since: float | None = None
        self._has_proof = False
        """Whether a check has finished since the last ping."""
        self._pinged_at: float | None = None

    def observe(self, now: float, answers: int, obstacle: str, limits: Limits, *, is_busy: bool) -> None:
        """`answers` counts the finished checks, failed ones too. `is_busy` says whether any is under way."""
        if answers != self._answers:
            self._answers, self._has_proof, self._waiting_since = answers, True, None
        if is_busy:
            self._busy_at = now
            self._waiting_since = now if self._waiting_since is None else self._waiting_since
        elif now - self._busy_at > _IDLE_AFTER:
            self._waiting_since = None
        patience = max(_LEAST_PATIENCE, 2 * (limits.fetch_seconds + limits.parse_seconds))
        is_stuck = self._waiting_since is not None and now - self._waiting_since > patience
        self.problem = obstacle or (f"checks are due, and none has finished for {patience:g} s" if is_stuck else "")

    def take_ping(self, now: float, every: float) -> bool:
        """Whether to ping now. A ping requires that a check has finished since the last ping, or that none is due."""
        is_early = self._pinged_at is not None and now - self._pinged_at < every
        if self.problem or is_early or not (self._has_proof or self._waiting_since is None):
            return False
        self._pinged_at, self._has_proof = now, False
        return True
