"""Lag, pending work and parked work, from the log, from Redis, or from both."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from watchline.app.ops import Row
from watchline.app.subscriptions.subscription import Subscription, is_subscribable
from watchline.consumers.delivery.routes import Route
from watchline.events import times
from watchline.events.routing import route_consumer
from watchline.events.work import DeliveryFailed, DeliveryMade, RouteClosed, WorkParked
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.work.queries import consumer_names
from watchline.text.plurals import counted

if TYPE_CHECKING:
    from watchline.broker.streams import Streams


_ROUTE_FAILURES = 5
_ROUTE_FAILING = timedelta(hours=1)


def route_rows(routes: Sequence[Route] | None, state: ReadModel) -> list[Row]:
    """Return each route's status. If `routes` is None, as when the settings are unreadable, use the log's open ones."""
    known, waiting, problems = state.work.routes(), state.work.pending_counts(), route_problems(state)
    parked = Counter(work.consumer for work in state.work.parked())

    def row(name: str, receiver: str | None, events: Sequence[str]) -> Row:
        consumer, logged = route_consumer(name), known.get(name)
        worst = state.work.most_tried(consumer)
        error = worst.error if worst and worst.attempts else None
        return {
            "name": name,
            "receiver": receiver,
            "events": list(events),
            **dict.fromkeys(("query", "view", "digest", "tz"), ""),
            "delivered": logged.delivered if logged else 0,
            "waiting": waiting.get(consumer, 0),
            "parked": parked[consumer],
            "state": "failing" if name in problems else "parked" if parked[consumer] else "retrying" if error else "ok",
            "error": error,
            "failing_since": logged.failing_since if logged and error else None,
        }

    if routes is None:
        return [row(name, None, (*logged.filter.routed, *logged.filter.events)) for name, logged in known.items()]
    rows = [
        row(route.name, route.receiver, route.events)
        | {"query": route.shown_query, "view": route.view, "digest": route.digest, "tz": route.tz or "UTC"}
        | ({"state": "failing", "error": route.to.problem} if route.to.problem else {})
        for route in routes
    ]
    # A route removed from the settings stays open in the log until the next run. `status` reports it, so list it too.
    left = problems.keys() - {route.name for route in routes}
    return rows + [row(name, None, known[name].filter.events) for name in sorted(left)]


def removed_routes(state: ReadModel, since: str) -> list[str]:
    """The routes that have left the settings since this time, and that have items in no message yet."""
    left = {event.payload.route for event in state.log.events(RouteClosed) if event.timestamp >= since}
    return sorted(filter(state.routing.waiting_from, left.difference(state.work.routes())))


def delivery_rows(state: ReadModel, count: int) -> list[Row]:
    """The latest attempts, newest first. The attempt that parks a message is recorded only as parked."""
    prefix, rows = route_consumer(""), []
    for outcome, kind in (("delivered", DeliveryMade), ("failed", DeliveryFailed), ("parked", WorkParked)):
        for event in state.log.latest(kind, count):
            row: Row = {"outcome": outcome, "position": event.position, "at": event.timestamp, "error": ""}
            row.update(event.payload)
            if row.get("consumer", prefix).startswith(prefix):
                rows.append({"route": row.get("consumer", "").removeprefix(prefix)} | row)
    return sorted(rows, key=lambda row: row["position"], reverse=True)[:count]


def route_problems(state: ReadModel) -> dict[str, str]:
    """Describe each route that keeps failing, by name. By default a route retries for ever, so nothing else tells."""
    counts, problems = state.work.pending_counts(), {}
    for name, route in state.work.routes().items():
        if not (worst := state.work.most_tried(route_consumer(name))):
            continue
        since = route.failing_since
        if route.streak >= _ROUTE_FAILURES or (since and times.now() - times.parse(since) > _ROUTE_FAILING):
            failed = counted(route.streak, "attempt has", "attempts in a row have")
            pending = counted(counts[worst.consumer], "event is", "events are")
            error = f": {worst.error}" if worst.error else ""
            problems[name] = f"route {name}: {failed} failed, and {pending} pending{error}"
        elif worst.attempts >= _ROUTE_FAILURES:
            problems[name] = f"route {name}: event {worst.position} has failed {worst.attempts} times: {worst.error}"
    return problems


def lag_rows(streams: "Streams | None", store: Store | None, longest: int = -1) -> list[Row]:
    """Lag is computed from positions, because Redis's own figure is wrong once a stream has been trimmed."""
    places: dict[tuple[str, str], tuple[int, int]] = {}
    published = 0
    if streams:
        # Imported here, since it needs `redis`, which is slow to load.
        from watchline.app.subscriptions.group_cursor import all_cursors

        groups = {("", name): streams.group(streams.events, name) for name in consumer_names()}
        groups |= {
            (cursor.subscription.type, cursor.subscription.group): cursor.group for cursor in all_cursors(streams)
        }
        places = {key: place for key, group in groups.items() if (place := group.progress())}
        published = streams.last_entry(streams.events)[0]

    def rows(state: ReadModel | None) -> Iterator[Row]:
        def row(group: str, reads: str, position: int | None, lag: int, held: int = 0) -> Row:
            return {"group": group, "reads": reads, "position": position, "lag": lag, "pending": held}

        def after(position: int, kind: str | None = None) -> int:
            if state:
                return state.log.count_after(position, kind, longest)
            if streams and kind == "kfm-candidate":
                return len(streams.redis.xrange(streams.candidates, f"{position + 1}-0"))
            return max(0, published - position)

        counts = state.work.pending_counts() if state else {}
        if streams:
            yield row("recorder", "inbox", None, streams.length(streams.inbox))
            yield row("relay", "log", published, after(published))
        for name in consumer_names():
            if ("", name) in places:
                position, held = places["", name]
                yield row(name, "events", position, max(after(position), counts.get(name, 0)), held)
            else:
                yield row(name, "log", None, counts.get(name, 0))
        for name in map(route_consumer, state.work.routes() if state else ()):
            yield row(name, "log", None, counts.get(name, 0))
        logged = {key: (position, 0) for key, position in (state.work.subscriptions() if state else {}).items()}
        for (kind, group), (position, held) in sorted((logged | places).items()):
            if is_subscribable(kind):
                yield row(group, kind, position, after(position, Subscription(kind, group).kind), held)

    return store.read(lambda state: list(rows(state))) if store else list(rows(None))


def stream_rows(streams: "Streams") -> list[Row]:
    rows = []
    for key in sorted(streams.redis.scan_iter(streams.key("*"), count=1000, _type="stream")):
        pipeline = streams.redis.pipeline().xinfo_stream(key).xinfo_groups(key).memory_usage(key)
        info, groups, size = pipeline.execute(raise_on_error=False)
        if not isinstance(info, Exception):
            rows.append(
                {
                    "stream": key.decode(errors="replace"),
                    "length": info["length"],
                    "first": info["first-entry"][0].decode() if info["first-entry"] else None,
                    "last": info["last-entry"][0].decode() if info["last-entry"] else None,
                    "bytes": size if isinstance(size, int) else None,
                    "groups": [group["name"].decode(errors="replace") for group in groups],
                }
            )
    return rows


def pending_rows(streams: "Streams | None", store: Store | None, limit: int) -> list[Row]:
    """Return the entries that members of Redis groups hold unacknowledged, then the log's work that has no result."""
    blank = dict.fromkeys(("stream", "held_by", "idle_seconds", "retry_at", "error"))
    rows: list[Row] = []
    if streams:
        for stream, group in ((one["stream"], group) for one in stream_rows(streams) for group in one["groups"]):
            rows += (
                {
                    "id": held["message_id"].decode(),
                    "group": group,
                    **blank,
                    "stream": stream,
                    "held_by": held["consumer"].decode(errors="replace"),
                    "idle_seconds": held["time_since_delivered"] // 1000,
                    "attempts": held["times_delivered"],
                }
                for held in streams.group(stream, group).held(limit)
            )
    for work in store.read(lambda state: state.work.waiting(limit)) if store else ():
        failures = {"attempts": work.attempts, "retry_at": work.retry_at, "error": work.error}
        rows.append({"id": str(work.position), "group": work.consumer, **blank, **failures})
    return rows[:limit]


def parked_rows(streams: "Streams | None", store: Store | None) -> list[Row]:
    parked = store.read(lambda state: state.work.parked()) if store else []
    rows = [{"id": str(work.position), "group": work.consumer, "error": work.error} for work in parked]
    for entry_id, fields in streams.redis.xrange(streams.parked) if streams else ():
        rows.append(
            {"id": entry_id.decode(), "group": "recorder", "error": fields.get(b"error", b"").decode(errors="replace")}
        )
    return rows
