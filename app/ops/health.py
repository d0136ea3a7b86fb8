"""The status of each source, and the problems that need a person's attention."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from watchline.app.config.schedule import Schedule
from watchline.app.config.settings import Configuration, NoWhitelistError, load_configuration
from watchline.app.engine.heartbeat import read_heartbeat
from watchline.app.engine.holds import HostHolds
from watchline.app.engine.readiness import serve_note
from watchline.app.ops import Row
from watchline.app.ops.coverage import GAP, UNWELL, named, not_covered
from watchline.app.ops.log_damage import log_damage
from watchline.app.ops.queues import lag_rows, parked_rows, removed_routes, route_problems
from watchline.app.ops.source_status import source_row
from watchline.app.ops.troubles import UNCHECKED, Trouble, is_unchecked, reasons_in_words, troubles
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import TransportError, UsageError, suggest
from watchline.events.item_events import SKIP
from watchline.events.report_events import ReportPublished
from watchline.events.source_events import CoverageGap
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.sources.state import SourceState
from watchline.text.plurals import counted

if TYPE_CHECKING:
    from watchline.broker.streams import Streams

GAP_DAYS = 7
_GAPS_AT_MOST = 5000


class Watched:
    """The current sources and schedule. If the configuration cannot be read, the log's sources are used."""

    def __init__(
        self, workspace: Workspace, config: Configuration | None = None, *, may_be_empty: bool = False
    ) -> None:
        self.workspace = workspace
        self.heartbeat = read_heartbeat(workspace)
        self.serve_note = serve_note(workspace) if self.heartbeat else ""
        self.trouble: str | None = None
        self.sources: list[Source] | None = None
        self._sections: list[str] = []
        self.schedule = Schedule()
        try:
            config = config or load_configuration(workspace)
            self.sources, self.schedule = config.sources, config.settings.schedule
            self._sections = config.rules.sections
        except UsageError as error:
            if not workspace.has_log() and not may_be_empty:
                raise
            self.trouble = None if isinstance(error, NoWhitelistError) else str(error)
        if self.heartbeat and self.heartbeat.interval:
            self.schedule = self.schedule.model_copy(update={"interval": self.heartbeat.interval})

    def classes(self, state: ReadModel) -> list[str]:
        """The rules' classes in their order, then those that only the log still has, then `skip`."""
        return [*(name for name in dict.fromkeys([*self._sections, *state.news.classes()]) if name != SKIP), SKIP]

    def class_named(self, state: ReadModel, typed: str) -> str:
        if (name := typed.strip().lower().replace("_", "-")) and name not in (classes := self.classes(state)):
            hint = (
                "a baseline is never new, so search it by some words" if name == "baseline" else suggest(name, classes)
            )
            raise UsageError(f'no new item can have the class "{typed}"; {hint}')
        return name

    def in_folder(self, typed: str) -> list[str]:
        """The ids of the sources that are filed in this folder."""
        folders = {source.folder.casefold(): source.folder for source in self.sources or () if source.folder}
        if (wanted := " ".join(typed.split()).casefold()) not in folders:
            fix = suggest(typed, folders.values()) if folders else "a heading in the whitelist makes one"
            raise UsageError(f'there is no folder "{typed}"; {fix}')
        return [source.id for source in self.sources or () if source.folder.casefold() == wanted]

    def rows(self, state: ReadModel, *, removed: bool = False) -> list[Row]:
        known = {one.id: one for one in state.sources.all() if one.id}
        logged = [Source(id=name, title=one.title, kind=one.kind, url=one.url) for name, one in known.items()]
        sources = [one for one in logged if one.url] if self.sources is None else self.sources
        rows = [self.row(state, source, known.get(source.id)) for source in sources]
        now = times.stamp(times.now())
        holds = HostHolds(sources, {name: one for name, one in known.items() if (one.checked_at or "") <= now})
        for source, row in zip(sources, rows, strict=True):
            _wait_for_host(row, holds.until(source))
        by_key = {known[row["id"]].key: row for row in rows if row["id"] in known}
        for name, key in state.sources.former_ids().items():
            by_key.get(key, {}).setdefault("former_ids", []).append(name)
        listed = {source.id for source in sources}
        gone = (self.row(state, one, known[one.id]) for one in logged if removed and one.id not in listed)
        return rows + [row | {"state": "removed", "next_check": None} for row in gone]

    def chosen(self, state: ReadModel, typed: str | None) -> list[Row]:
        """The row of the source with this id, title or URL, even a removed one. With no name, every listed source."""
        return [source_named(self.rows(state, removed=True), typed)] if typed else self.rows(state)

    def id_of(self, state: ReadModel, typed: str | None) -> str | None:
        return str(self.chosen(state, typed)[0]["id"]) if typed else None

    def row(self, state: ReadModel, source: Source, past: SourceState | None, as_of: datetime | None = None) -> Row:
        return source_row(state, source, past, self.schedule, self.heartbeat, as_of)


def _wait_for_host(row: Row, until: str) -> None:
    if until > max(times.stamp(times.now()), row["next_check"] or "") and not row["paused_at"]:
        row["next_check"] = until
        row["reason"] = row["reason"] or f"its host's Retry-After runs until {times.whole_seconds(until)}"


def source_named(rows: list[Row], wanted: str) -> Row:
    for key in ("id", "title", "url"):
        for row in rows:
            if row[key].lower() == wanted.strip().lower():
                return row
    if renamed := next((row for row in rows if wanted.strip().lower() in row.get("former_ids", ())), None):
        return renamed
    raise UsageError(f'there is no source "{wanted}"; {suggest(wanted, (row["id"] for row in rows))}')


def status(store: Store, streams: "Streams | None", watched: Watched, longest_lag: int = -1) -> Row:
    def from_log(state: ReadModel) -> tuple[Row, list[str]]:
        report, rows = next(state.log.latest(ReportPublished, 1), None), watched.rows(state)
        found = {
            "log": {
                "position": state.log.position,
                "events": state.log.event_count(),
                "bytes": store.size(),
                "damage": log_damage(watched.workspace, state),
            },
            "last_report": report.payload.report_id if report else None,
            "sources": rows,
            "not_covered": recently_not_covered(state, rows),
            "gaps": _recent_gaps(state),
            "removed_routes": removed_routes(state, _recently()),
        }
        return found, [*route_problems(state).values(), *(consumer_problems(state) if watched.heartbeat else ())]

    found, stuck = store.read(from_log)
    redis: Row | None = None
    queues = None
    if streams:
        try:
            with streams.errors():
                streams.verify()
                queues = _queues(store, streams, longest_lag)
            redis = {"address": streams.address, "namespace": streams.namespace, "error": None}
        except TransportError as error:
            redis = {"address": streams.address, "error": str(error)}
    queues = queues or _queues(store, None, longest_lag)
    unwell = (row for row in found["sources"] if {*UNWELL} & {*found["not_covered"].get(row["id"], ())})
    problems = [
        found["log"]["damage"],
        watched.trouble,
        redis and redis["error"],
        watched.serve_note,
        *map(_source_problem, unwell),
        *stuck,
    ]
    problems += (f"{row['group']}: {row['id']} is parked: {row['error']}" for row in queues["parked"])
    problems += ["no source is listed; add one with `watchline sources add URL`"] * (watched.sources == [])
    problems = list(filter(None, problems))
    serve = watched.heartbeat and watched.heartbeat.model_dump(include={"pid", "redis"}, exclude_none=True)
    if serve and watched.serve_note:
        serve["note"] = watched.serve_note
    return {"ok": not problems, "problems": problems, "serve": serve, "redis": redis, **found, **queues}


def _queues(store: Store, streams: "Streams | None", longest_lag: int) -> Row:
    processes = streams.processes() if streams else []
    return {
        "workers": [{"name": one.name, "role": one.role, "jobs": len(one.holds)} for one in processes],
        "queued_jobs": streams.redis.llen(f"rq:queue:{streams.queue}") if streams else 0,
        "lag": lag_rows(streams, store, longest_lag),
        "parked": parked_rows(streams, store),
    }


def consumer_problems(state: ReadModel) -> Iterator[str]:
    """Yield a problem for each consumer whose work has waited over five minutes. Call it only while `serve` is up."""
    pending = state.work.pending_counts()
    long_ago, now = (times.stamp(times.now() - timedelta(minutes=minutes)) for minutes in (5, 0))
    for name in state.work.consumers_behind():
        if not long_ago <= (since := state.work.pending(name, 1)[0].timestamp) <= now:
            items = counted(pending[name], "item has", "items have")
            yield f"{name}: {items} waited since {since}; is `watchline consume {name}` running?"


def _recently() -> str:
    return times.stamp(times.now() - timedelta(days=GAP_DAYS))


def _recent_gaps(state: ReadModel) -> list[Row]:
    since, gaps = _recently(), []
    for event in state.log.latest(CoverageGap, _GAPS_AT_MOST):
        if event.timestamp < since:
            break
        if not state.holes.is_recovered(event):
            gaps.append({"position": event.position, **event.payload.model_dump(exclude={"version", "found_at"})})
    return gaps


def recently_not_covered(state: ReadModel, rows: list[Row]) -> dict[str, list[str]]:
    return not_covered(state, rows, _recently())


def recent_troubles(state: ReadModel, watched: Watched, row: Row) -> list[Trouble]:
    reasons, since = recently_not_covered(state, [row]).get(row["id"], []), _recently()
    return troubles(state, row, reasons, since, serving=bool(watched.heartbeat))


def trouble_in(state: ReadModel, watched: Watched, rows: list[Row]) -> list[str]:
    """Return a short phrase for each reason why a list of new items may be incomplete. Removed sources are ignored."""
    left_out = reasons_in_words(rows, recently_not_covered(state, [row for row in rows if row["state"] != "removed"]))
    counts = Counter(reason for reasons in left_out.values() for reason in reasons)
    found = [f"{counted(count, 'source is', 'sources are')} {name}" for name, count in counts.items() if name in UNWELL]
    if counts[GAP]:
        found.append(f"{counts[GAP]} had a possible gap in the last {GAP_DAYS} days")
    if left_out:
        found.append(f"not covered: {named(left_out)}")
    found += ["some items wait for the classifier"] * ("classifier" in state.work.consumers_behind())
    found += filter(None, [log_damage(watched.workspace, state)])
    return found + ["the settings cannot be read"] * bool(watched.trouble)


def _source_problem(row: Row) -> str:
    if row["state"] == "failing":
        return f"{row['id']}: its last check failed: {row['reason']}"
    if row["state"] == "stalled":
        return f"{row['id']}: {row['reason']}"
    if is_unchecked(row):
        return f"{row['id']}: {UNCHECKED}; run `watchline run`, or `watchline serve`"
    last = f"last checked {row['last_check']}" if row["last_check"] else row["reason"]
    return f"{row['id']}: overdue; {last}"
