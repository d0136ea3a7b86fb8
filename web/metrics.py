"""`/metrics`, `/healthz` and `/readyz`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from watchline import plugins
from watchline.app.engine.readiness import serve_note, why_not_ready
from watchline.app.ops import Row
from watchline.app.ops.health import Watched
from watchline.events import times
from watchline.events.report_events import ReportPublished
from watchline.events.routing import route_consumer
from watchline.events.source_events import CoverageGap
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import one_line
from watchline.web.pages import WebPage
from watchline.web.site import WebContext

_STATES = ("ok", "new", "empty", "stale", "overdue", "stalled", "failing", "paused")

Samples = Iterable[tuple[Sequence[str], float]]


def health(site: WebContext, request: Request) -> Response:
    """Answer `/healthz`. This takes no lock, and does not use the index, the sources or Redis."""
    if problem := site.log_problem():
        return PlainTextResponse(f"{problem}\n", 503)
    return PlainTextResponse("ok\n")


def readiness(site: WebContext, request: Request) -> Response:
    if problem := site.log_problem() or why_not_ready(site.workspace):
        return PlainTextResponse(f"{problem}\n", 503)
    return PlainTextResponse(f"ok; {note}\n" if (note := serve_note(site.workspace)) else "ok\n")


def exposition(site: WebContext, request: Request) -> Response:
    registry = CollectorRegistry()
    registry.register(_Now(site))
    encode, content_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(registry), headers={"content-type": content_type})


class _Now(Collector):
    def __init__(self, site: WebContext) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        status, watched = self._site.status(), self._site.watched()
        yield _gauge("problems", "What `status --check` would fail on.", (), [((), len(status["problems"]))])
        yield _gauge("log_position", "Lines in the log.", (), [((), status["log"]["position"])])
        damage = [((), bool(status["log"]["damage"]))]
        yield _gauge("log_damaged", "1 if the log is known to be damaged, or merged from two copies.", (), damage)
        yield _gauge("log_bytes", "The size of the log.", (), [((), status["log"]["bytes"])])
        yield from _of_sources(status)
        yield from _of_fleet(status)
        yield from self._site.read(lambda state: list(_of_log(state, watched)))


def _gauge(name: str, about: str, labels: Sequence[str], samples: Samples, *, is_counter: bool = False) -> Metric:
    family = (CounterMetricFamily if is_counter else GaugeMetricFamily)(f"watchline_{name}", about, labels=labels)
    for values, number in samples:
        family.add_metric([one_line(value) for value in values], number)
    return family


def _seconds(stamped: str) -> float:
    return times.unix_ms(stamped) / 1000


def _of_sources(status: Row) -> Iterator[Metric]:
    rows, by = status["sources"], ["source"]
    states, gaps = Counter(row["state"] for row in rows), Counter(gap["source_id"] for gap in status["gaps"])
    yield _gauge("sources", "Sources in each state.", ["state"], (([name], states[name]) for name in _STATES))
    yield _gauge("source_failures", "Failed checks in a row.", by, (([row["id"]], row["failures"]) for row in rows))
    yield _gauge(
        "source_recent_gaps", "Possible gaps in the last 7 days.", by, (([row["id"]], gaps[row["id"]]) for row in rows)
    )
    for name in ("paused", "muted"):
        switched = (([row["id"]], bool(row[f"{name}_at"])) for row in rows)
        yield _gauge(f"source_{name}", f"Whether a source is {name}.", by, switched)
    covered = (([row["id"]], row["id"] not in status["not_covered"]) for row in rows)
    yield _gauge("source_covered", "Whether a source is covered over the last 7 days.", by, covered)
    read = (([row["id"]], _seconds(row["last_success"])) for row in rows if row["last_success"])
    yield _gauge("source_last_success_timestamp_seconds", "How far a source is covered.", by, read)


def _of_fleet(status: Row) -> Iterator[Metric]:
    lag, by = status["lag"], ["group", "reads"]
    yield _gauge("serve_up", "Whether `serve` is running.", (), [((), bool(status["serve"]))])
    yield _gauge(
        "lag", "Events that a group is behind.", by, (([row["group"], row["reads"]], row["lag"]) for row in lag)
    )
    yield _gauge(
        "pending", "Entries held unacknowledged.", by, (([row["group"], row["reads"]], row["pending"]) for row in lag)
    )
    yield _gauge("parked", "Work that was given up, and needs a person.", (), [((), len(status["parked"]))])
    if redis := status["redis"]:
        roles = Counter(one["role"] for one in status["workers"])
        yield _gauge("redis_up", "Whether Redis answers.", (), [((), not redis["error"])])
        yield _gauge(
            "processes",
            "Live processes of the fleet.",
            ["role"],
            (([role], roles[role]) for role in sorted({"worker", *roles})),
        )
        yield _gauge("queued_jobs", "Fetch jobs that wait for a worker.", (), [((), status["queued_jobs"])])


def _of_log(state: ReadModel, watched: Watched) -> Iterator[Metric]:
    counts, routes = state.news.classes(), state.work.routes()
    classes = (([name], counts.get(name, 0)) for name in watched.classes(state))
    yield _gauge("items_classified", "Items given each class.", ["class"], classes, is_counter=True)
    yield _gauge("gaps", "Possible gaps.", (), [((), state.log.count_after(0, CoverageGap.type))], is_counter=True)
    delivered = (([name], route.delivered) for name, route in routes.items())
    yield _gauge("deliveries", "Deliveries made.", ["route"], delivered, is_counter=True)
    worst = {name: state.work.most_tried(route_consumer(name)) for name in routes}
    failing = (([name], max(routes[name].streak, work.attempts) if work else 0) for name, work in worst.items())
    yield _gauge("route_failures", "Failed attempts in a row, of a route or a waiting message.", ["route"], failing)
    for gauge in plugins.declared("pages", "GAUGES"):
        yield _gauge(gauge.name, gauge.description, (), [((), gauge.read(state))])
    now = times.stamp(times.now())
    reported = [((), _seconds(one.timestamp)) for one in state.log.latest(ReportPublished, 1) if one.timestamp <= now]
    yield _gauge("last_report_timestamp_seconds", "When the last report was published.", (), reported)


PAGES = (WebPage("/metrics", exposition), WebPage("/healthz", health), WebPage("/readyz", readiness))
