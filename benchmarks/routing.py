"""A run that finds 10,000 new items, with one Slack route and with a hundred. Each has a query of its own."""

import json
import shutil
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, permutations
from pathlib import Path

from measuring import Target, measure
from parts import Bench
from workload import ENTRIES, WATCHLINE, WORDS, count_events, log_of, nginx, workspace

_FEEDS = 200
_FORMS = (
    '"{0} {1} {0}" OR source:feed-{n}',
    "title:{0} title:{1}",
    "title:{2}* -title:{1} -title:{0} is:new",
    '(source:feed-{n} OR source:feed-1{n:02}) "{0} {1}"',
    'kind:research title:"{0} {1}"',
)


class Hook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class _Receiver(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def _receiver() -> Iterator[str]:
    with _Receiver(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/hook"
        server.shutdown()


def _routes(count: int, hook: str) -> str:
    tables = []
    for n, (one, other, third) in enumerate(islice(permutations(WORDS, 3), 0, 33 * count, 33)):
        query = _FORMS[n % len(_FORMS)].format(one, other, third[:4], n=n)
        tables.append(f'[[route]]\nname = "r{n}"\nquery = {json.dumps(query)}\nslack = "{hook}"\n')
    return "".join(tables)


def _reported_at(folder: Path) -> float:
    with log_of(folder).open("rb") as log:
        *_, report = (line for line in log if line.startswith(b'{"type":"report-published"'))
    return datetime.fromisoformat(json.loads(report)["timestamp"]).timestamp()


def routes(bench: Bench) -> Iterator[Target]:
    """Recording ends with the report, when each route's items are in the log. The run goes on to deliver them."""
    names = {1: "1 route", 100: "100 routes"}
    recording: dict[int, list[float]] = {count: [] for count in names}
    with nginx(bench.scratch / "site", _FEEDS) as site, _receiver() as hook:
        for count, name in names.items():
            settings = f'[stories]\nevidence = "words"\n{_routes(count, hook)}'
            measure([WATCHLINE, "-C", workspace(bench.scratch / name, site.urls, settings), "run"])
        site.publish(2 * ENTRIES)
        for _ in range(bench.rounds):
            for count, name in names.items():
                with bench.fresh() as folder:
                    shutil.copytree(bench.scratch / name, folder)
                    started = time.time()
                    bench.costs.add(name, "new", measure([WATCHLINE, "-C", folder, "run"]))
                    recording[count].append(_reported_at(folder) - started)
                    found = count_events(folder, "item-classified"), count_events(folder, "delivery-made")
                    if found[0] != _FEEDS * ENTRIES or found[1] < count:
                        sys.exit(f"with {name}, {found[0]} items were classified and {found[1]} messages sent")
    one, many = map(statistics.median, recording.values())
    print(
        f"recording: {one:.2f} s and {many:.2f} s; with delivery, {bench.ratio(names[100], names[1], 'new'):.2f} times"
    )
    yield Target("recording 10,000 new items: 100 routes, times one route", many / one, 1.5)
