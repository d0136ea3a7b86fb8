"""A cache of validators, such as ETags, that changed while the content did not. They are not worth a line of the log.

Cached validators are used only while the source's cursor is the one that they were compared with. So they stand for a
document that has nothing the log lacks. Without the cache, that document is fetched once more.
"""

import logging
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import datetime
from typing import Self

import orjson

from watchline.app.engine.scheduler import Plan
from watchline.app.workspace import Workspace
from watchline.events.checks import CheckResult, Request
from watchline.events.source_events import validators_in, without_validators
from watchline.projections.read_model import ReadModel

logger = logging.getLogger(__name__)

_TABLE = "CREATE TABLE IF NOT EXISTS validators (source_id TEXT PRIMARY KEY, basis BLOB, latest BLOB) WITHOUT ROWID"


class WithValidators:
    """Wraps a plan so that its requests carry each source's latest validators. Saves them when its `with` ends."""

    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self._plan = plan
        self._path = workspace.output / "validators.sqlite3"
        self._saved: dict[str, tuple[bytes, bytes]] = {}
        self._latest: dict[str, tuple[bytes, bytes]] = {}
        """By source: its `_basis` (address, version, cursor), and the validators to send instead of the cursor's."""
        self._asked: dict[str, Request] = {}

    def __enter__(self) -> Self:
        try:
            with closing(sqlite3.connect(self._path)) as db:
                db.execute(_TABLE)
                self._saved = {name: (basis, latest) for name, basis, latest in db.execute("SELECT * FROM validators")}
        except sqlite3.OperationalError as error:
            logger.debug("%s is not used: %s", self._path, error)
        except sqlite3.DatabaseError:
            with suppress(OSError):
                self._path.unlink()
        self._latest = dict(self._saved)
        return self

    def __exit__(self, *_: object) -> None:
        if self._latest == self._saved:
            return
        changed = ((name, *row) for name, row in self._latest.items() if self._saved.get(name) != row)
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._path)) as db, db:
            db.execute(_TABLE)
            db.executemany("DELETE FROM validators WHERE source_id = ?", zip(self._saved.keys() - self._latest.keys()))
            db.executemany("INSERT OR REPLACE INTO validators VALUES (?, ?, ?)", changed)

    def take_due(self, now: datetime, state: ReadModel) -> list[Request]:
        return list(map(self._with_latest, self._plan.take_due(now, state)))

    def received(self, results: Iterable[CheckResult]) -> None:
        for result in (results := list(results)):
            request = self._asked.pop(result.source_id, None)
            if request and result.validators is not None:
                self._latest[result.source_id] = _basis(request), orjson.dumps(result.validators)
            elif result.succeeded:
                self._latest.pop(result.source_id, None)
        self._plan.received(results)

    def retry(self, requests: Iterable[Request], now: datetime) -> None:
        self._plan.retry(requests, now)

    def _with_latest(self, request: Request) -> Request:
        self._asked[request.source.id] = request
        if (row := self._latest.get(request.source.id)) and row[0] == _basis(request):
            with suppress(ValueError, TypeError, AttributeError):  # The row is damaged.
                latest = {name: str(value) for name, value in validators_in(orjson.loads(row[1])).items()}
                return request.model_copy(update={"cursor": without_validators(request.cursor) | latest})
        return request


def _basis(request: Request) -> bytes:
    return orjson.dumps([request.source.address, request.version, request.cursor])
