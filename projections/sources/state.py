"""The state of a source, as the log records it."""

from typing import NamedTuple, cast

import orjson

from watchline.events.source_events import WATERMARK, Cursor, Outcome, Pace
from watchline.events.sources import WATCH_SCHEME

UNFINISHED = "~"
"""A check's id with this suffix is the source's version while the log has that check's items but not its end."""


class SourceState(NamedTuple):
    key: int = 0
    id: str | None = None
    title: str = ""
    kind: str = ""
    url: str = ""
    homepage: str = ""
    version: str = ""
    seeded_position: int | None = None
    """Where its baseline ended: 0 if it was imported, None while it has none."""
    listed_at: str | None = None
    unread_since: str | None = None
    """The time of its first failure or pause."""
    covered_at: str | None = None
    """The time of its last success."""
    checked_at: str | None = None
    pruned_before: str | None = None
    """Set by the import of a full snapshot, which may have dropped entries older than this."""
    outcome: Outcome | None = None
    reason: str = ""
    retry_at: str | None = None
    failures: int = 0
    gap_version: str | None = None
    catalog_position: int | None = None
    version_at: str | None = None
    """The time of the check that gave it its version."""
    read_at: str | None = None
    """The time of its last success that showed entries. A 304 or a suddenly empty document shows none."""
    errors: int = 0
    holds: int = 0
    due_at: str | None = None
    progress_at: str | None = None
    """The time of the last check that moved its watermark."""
    watched_since: str | None = None
    """The time of its first check, or of a pause before that."""
    look_back_floor: int | None = None
    """Its watermark at its last `--refresh`: what came before is not asked for again."""
    paused_at: str | None = None
    """Set while it is paused."""
    resumed_at: str | None = None
    """The end of its last pause."""
    muted_at: str | None = None
    """Set while it is muted."""
    pace_json: str | None = None
    cursor_json: str = "{}"
    """The two JSON columns are parsed only on use, because a run lists every source several times."""

    @property
    def pace(self) -> Pace | None:
        return Pace.model_validate_json(self.pace_json) if self.pace_json else None

    @property
    def cursor(self) -> Cursor:
        return cast(Cursor, orjson.loads(self.cursor_json))

    @property
    def is_watch(self) -> bool:
        return self.url.startswith(WATCH_SCHEME)

    @property
    def is_push(self) -> bool:
        return self.url.partition(" ")[0] == f"{WATCH_SCHEME}push"

    @property
    def watermark(self) -> int | None:
        return int(self.cursor[WATERMARK]) if WATERMARK in self.cursor else None

    @property
    def has_new_address(self) -> bool:
        """Whether its address was edited after its last successful check. Each such edit adds a + to its version."""
        return self.version.endswith("+")

    @property
    def has_untried_address(self) -> bool:
        """Whether its address was edited after its last check. The edit clears `due_at`, and a failure sets it."""
        return self.has_new_address and not (self.failures and self.due_at)

    @property
    def seeded(self) -> bool:
        return self.seeded_position is not None


class Listing(NamedTuple):
    """A source's state without its checks, and so quicker to read."""

    key: int
    id: str | None
    title: str
    kind: str
    url: str
    homepage: str
    seeded_position: int | None


SOURCES = "sources LEFT JOIN quiet_checks USING (key)"
"""A source's row, joined with the times of its batched checks. Read those times with the expressions below."""
_QUIET_AT, _QUIET_READ_AT = (
    f"strftime('%Y-%m-%dT%H:%M:%fZ', {column} / 1000.0, 'unixepoch')" for column in ("quiet_at", "quiet_read_at")
)
COVERED_AT = f"max(covered_at, ifnull({_QUIET_AT}, ''))"
CHECKED_AT = f"nullif(max(ifnull(checked_at, ''), ifnull({_QUIET_AT}, '')), '')"
READ_AT = f"nullif(max(ifnull(read_at, ''), ifnull({_QUIET_READ_AT}, '')), '')"
_OUTCOME = f"iif(failures = 0 AND outcome IS NOT 'clean' AND {_QUIET_AT} > ifnull(checked_at, ''), 'clean', outcome)"
_WITH_BATCHES = {"covered_at": COVERED_AT, "checked_at": CHECKED_AT, "read_at": READ_AT, "outcome": _OUTCOME}
_COLUMNS = ", ".join(_WITH_BATCHES.get(name, name.removesuffix("_json")) for name in SourceState._fields)
SELECT_SOURCES = f"SELECT {_COLUMNS} FROM {SOURCES}"
