"""The parts of the benchmark. Each takes turns between the things that it compares, and yields its targets."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import orjson
from measuring import Costs, Target, finish, measure, start
from pollers import Curl, Newsboat, Poller, Reader, Watchline
from workload import ENTRIES, WATCHLINE, Publisher, log_of, nginx, redis_server, workspace

FEEDS = 1000
RUNS = ("cold", "warm", "delta")
_EVENTS = 1_000_000
_HEAVY = {"httpx", "redis", "rq", "lxml", "jsonschema"}
_BARE_PASS = "import sys, orjson\nwith open(sys.argv[1], 'rb', 1 << 18) as log:\n  for line in log: orjson.loads(line)"


@dataclass
class Bench:
    scratch: Path
    rounds: int
    reader_python: Path
    costs: Costs

    def ratio(self, one: str, other: str, what: str) -> float:
        return self.costs[one, what].seconds / self.costs[other, what].seconds

    @contextmanager
    def fresh(self) -> Iterator[Path]:
        yield (folder := self.scratch / "round")
        shutil.rmtree(folder)

    def cold_warm_delta(self, pollers: Sequence[Poller], runs: Sequence[str] = RUNS) -> None:
        sites = {poller.site.port: poller.site for poller in pollers}.values()
        for run in runs:
            for site in sites if run == "delta" else ():
                site.publish(ENTRIES + 2, every=10)
            for poller in pollers:
                feeds = poller.site.feeds
                changed = {"cold": feeds, "warm": 0, "delta": feeds // 10}[run]
                entries = feeds * ENTRIES + (2 * changed if run == "delta" else 0)
                self.costs.add(poller.name, run, poller.poll(changed=changed, entries=entries))
                if run == "cold":
                    poller.after_cold()
        for site in sites:
            site.publish(ENTRIES, every=10)


def peers(bench: Bench) -> Iterator[Target]:
    """A peer is tried at each setting in the first round. Those that win a run go on, and its best figure counts."""
    settings: dict[str, dict[str, Callable[[str, Path, Publisher], Poller]]] = {
        "reader": {f"reader, workers {n}": partial(Reader, python=bench.reader_python, workers=n) for n in (1, 4, 10)},
        "newsboat": {f"newsboat, threads {n}": partial(Newsboat, threads=n) for n in (1, 4, 10)},
    }

    def best(peer: str, run: str) -> str:
        return min(settings[peer], key=lambda name: bench.costs[name, run].seconds)

    with nginx(bench.scratch / "site", FEEDS) as site:
        for _ in range(bench.rounds):
            tools = {"curl": Curl, "watchline": Watchline, **settings["reader"], **settings["newsboat"]}
            with bench.fresh() as folder:
                bench.cold_warm_delta([make(name, folder / name, site) for name, make in tools.items()])
            settings = {peer: {best(peer, run): tools[best(peer, run)] for run in RUNS} for peer in settings}
    for peer, least in (("reader", (12, 3, 4)), ("newsboat", (7, 2, 3))):
        for run, times in zip(RUNS, least, strict=True):
            yield Target(f"times as fast as {peer}: {run}", bench.ratio(best(peer, run), "watchline", run), None, times)
    yield Target("peak MB of a cold run", bench.costs["watchline", "cold"].megabytes, 150)


def alone(bench: Bench) -> Iterator[Target]:
    """Watchline and the floor, for a quick look while tuning."""
    with nginx(bench.scratch / "site", FEEDS) as site:
        for _ in range(bench.rounds):
            with bench.fresh() as folder:
                bench.cold_warm_delta([Curl("curl", folder / "curl", site), Watchline("watchline", folder / "w", site)])
    yield Target("peak MB of a cold run", bench.costs["watchline", "cold"].megabytes, 150)


def review(bench: Bench) -> Iterator[Target]:
    """A baseline, then a week's news from its state; and the worst case, where all 10,000 entries are ranked."""
    wishes = ["--interests", "grid layout, colour contrast", "--ranking", "terms", "--limit", "20"]
    with nginx(bench.scratch / "site", 200) as site:
        for _ in range(bench.rounds):
            with bench.fresh() as folder:
                poller, state = Watchline("run", folder / "w", site), str(folder / "state.json")
                bench.costs.add("run", "cold", measure([*poller.watchline, "run", "--strict"]))
                cases = {"a baseline": "new", "1,000 new": state, "10,000 new": "2020-01-01"}
                for case, checkpoint in cases.items():
                    command = [*poller.watchline, "review", "--checkpoint", checkpoint, *wishes, "--state-out", state]
                    bench.costs.add(case, "cold", measure(command))
                    site.publish(ENTRIES + 5 if checkpoint == "new" else ENTRIES)
    for case in cases:
        yield Target(f"a review of 200 feeds, times a cold run: {case}", bench.ratio(case, "run", "cold"), 1.5)


def vectors(bench: Bench) -> Iterator[Target]:
    """A review by meaning, once a run has kept the vectors. VECTOR_ITEMS in the environment sets its size."""
    feeds = max(1, int(os.environ.get("VECTOR_ITEMS", "10000")) // ENTRIES)
    with nginx(bench.scratch / "site", feeds) as site:
        kept = f"[vectors]\nitems = {feeds * ENTRIES}\nrun-seconds = 86400\n"
        watchline = [WATCHLINE, "-C", str(workspace(bench.scratch / "w", site.urls, kept))]
        asked = [*watchline, "review", "--checkpoint", "2020-01-01", "--interests", "grid layout, colour contrast"]
        bench.costs.add("semantic", "first", measure([*asked, "--limit", "20", "--ranking", "semantic"]))
        bench.costs.add("run, making vectors", "cold", measure([*watchline, "run", "--strict"]))
        for _ in range(bench.rounds):
            for ranking in ("terms", "semantic"):
                bench.costs.add(ranking, "second", measure([*asked, "--limit", "20", "--ranking", ranking]))
    what = f"a second review of {feeds * ENTRIES:,} items by meaning, times by terms"
    yield Target(what, bench.ratio("semantic", "terms", "second"), 1.5)


def feeds(bench: Bench) -> Iterator[Target]:
    few, many = "1,000 feeds", "10,000 feeds"
    with nginx(bench.scratch / few, FEEDS) as small, nginx(bench.scratch / many, 10 * FEEDS) as large:
        for _ in range(bench.rounds):
            with bench.fresh() as folder:
                bench.cold_warm_delta([Watchline(few, folder / few, small), Watchline(many, folder / many, large)])
    for run in RUNS:
        yield Target(f"ten times the feeds, times the time: {run}", bench.ratio(many, few, run), 12)
    for run in RUNS:
        memory = bench.costs[many, run].megabytes / bench.costs[few, run].megabytes
        yield Target(f"ten times the feeds, times the memory: {run}", memory, 2)


def _grow(poller: Watchline, newest: int) -> None:
    """The next run of a history in which each feed has had `newest` entries, all seen."""
    poller.site.publish(newest)
    poller.poll(changed=FEEDS, entries=FEEDS * newest)


def history(bench: Bench) -> Iterator[Target]:
    """The history is made by real runs. One more brings its log to a million events, for the replay."""
    with nginx(bench.scratch / "site", FEEDS) as site:
        young, old = (Watchline(name, bench.scratch / name, site) for name in ("50,000 items", "500,000 items"))
        for newest in range(ENTRIES, 10 * ENTRIES + 1, ENTRIES):
            _grow(old, newest)
        young.poll(changed=FEEDS, entries=FEEDS * ENTRIES)
        held = {young: FEEDS * ENTRIES, old: FEEDS * newest}
        for _ in range(bench.rounds):
            for run, changed in (("warm", 0), ("delta", FEEDS // 10)):
                if changed:
                    site.publish(newest := newest + 2, every=10)
                for poller in held:
                    held[poller] += 2 * changed
                    bench.costs.add(poller.name, run, poller.poll(changed=changed, entries=held[poller]))
            for poller in held:
                bench.costs.add(poller.name, "status", measure([*poller.watchline, "status"]))
        _grow(old, newest + 20)
    for run in ("warm", "delta", "status"):
        yield Target(f"ten times the history, times the time: {run}", bench.ratio(old.name, young.name, run), 1.5)
    yield from _replay(bench, old)


def _replay(bench: Bench, poller: Watchline) -> Iterator[Target]:
    with log_of(poller.folder).open("rb") as log:
        if (events := sum(1 for _ in log)) < _EVENTS:
            raise SystemExit(f"the log to replay has only {events} events")
    ours, bare = f"{events:,} events", "bare orjson pass"
    for _ in range(bench.rounds):
        bench.costs.add(bare, "replay", measure([sys.executable, "-c", _BARE_PASS, log_of(poller.folder)]))
        bench.costs.add(ours, "replay", measure([*poller.watchline, "replay"]))
    yield Target("replay of a million events, times a bare orjson pass", bench.ratio(ours, bare, "replay"), 8)
    yield Target("replay of a million events, peak MB", bench.costs[ours, "replay"].megabytes, 300)


def delay(bench: Bench) -> Iterator[Target]:
    quick, slow = "no delay", "200 ms a reply"
    with nginx(bench.scratch / quick, FEEDS) as near, nginx(bench.scratch / slow, FEEDS, delay=0.2) as far:
        pollers = [Watchline(quick, bench.scratch / "near", near), Watchline(slow, bench.scratch / "far", far)]
        bench.cold_warm_delta(pollers, ["cold", *["warm"] * bench.rounds])
    yield Target("replies delayed 200 ms, times the time: warm", bench.ratio(slow, quick, "warm"), 4)


def redis(bench: Bench) -> Iterator[Target]:
    with nginx(bench.scratch / "site", FEEDS) as site:
        for _ in range(bench.rounds):
            with bench.fresh() as folder, redis_server(bench.scratch) as url:
                fleet = Watchline("redis", folder / "redis", site, ["--redis", url])
                with _workers(bench, fleet, 2):
                    bench.cold_warm_delta([Watchline("inline", folder / "inline", site), fleet], ["cold"])
    yield Target("Redis with two workers, times the inline time: cold", bench.ratio("redis", "inline", "cold"), 2)
    peak = max(bench.costs[who, "cold"].megabytes for who in ("redis", "redis worker"))
    yield Target("Redis with two workers, peak MB of any Watchline process", peak, 150)


@contextmanager
def _workers(bench: Bench, poller: Watchline, count: int) -> Iterator[None]:
    started = time.perf_counter()
    workers = [start([*poller.watchline, "worker"]) for _ in range(count)]
    try:
        status = [*poller.watchline, "status", "--json"]
        while len(orjson.loads(subprocess.check_output(status))["workers"]) < count:
            if time.perf_counter() - started > 60:
                raise SystemExit("the workers did not start")
        yield
    finally:
        for worker in workers:
            worker.terminate()
    for worker in workers:
        bench.costs.add("redis worker", "cold", finish(worker, started))


def imports(bench: Bench) -> Iterator[Target]:
    command = [sys.executable, "-X", "importtime", WATCHLINE, "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    if "watchline" not in imported:
        raise SystemExit("-X importtime named no imports")
    yield Target(f"--help imports, of {', '.join(sorted(_HEAVY))}", len(imported & _HEAVY), 0)
