"""Keeps `serve` running, and measures its memory under load or its cost when idle. Linux only. Exits 3 on a miss.

`busy` has 100 feeds at one second, of which 10 keep changing and 5 keep failing, and a route.
`idle` has 10,000 feeds that never change.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from http.server import HTTPServer
from itertools import count, takewhile
from pathlib import Path
from threading import Thread
from typing import NamedTuple
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from measuring import ENVIRONMENT, Target, measure
from routing import Hook
from workload import ENTRIES, WATCHLINE, Publisher, count_events, document, free_port, nginx, redis_server, workspace

from watchline.events.times import DAY, seconds_in

_ROLES = ("worker", "consume classifier", "consume kfm", "consume delivery")
_SECRET = f"whsec_{b64encode(os.urandom(32)).decode()}"
_PLANNING_SECONDS = 10
_STARTING_TURNS = 12
_TINY_FEED = '<rss version="2.0"><channel><title>F</title><item><guid>{0}</guid></item></channel></rss>'


class Sample(NamedTuple):
    at: float
    megabytes: float
    cpu_seconds: float
    written: int
    """The bytes of the pages that it has dirtied on a disk."""


def _sample(process: subprocess.Popen[bytes]) -> Sample:
    if process.poll() is not None:
        sys.exit(f"{process.args!r} exited with {process.returncode}")
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    io = dict(line.split(": ") for line in Path(f"/proc/{process.pid}/io").read_text().splitlines())
    cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return Sample(time.monotonic(), int(fields[21]) * os.sysconf("SC_PAGESIZE") / 1e6, cpu, int(io["write_bytes"]))


@contextmanager
def _serving(folder: Path, given: argparse.Namespace, *options: str) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """`serve`, and with Redis its fleet, by role."""
    with ExitStack() as stack:
        environment, running = ENVIRONMENT | {"WATCHLINE_STORY_MODEL": "none", "HOOK": _SECRET}, {}
        commands = {"serve": ["serve", *options, *(["--web", "--port", str(given.port)] if given.web else [])]}
        if given.redis:
            environment["WATCHLINE_REDIS_URL"] = stack.enter_context(redis_server(folder))
            hosts = subprocess.check_output([WATCHLINE, "-C", folder, "secrets"], env=environment, text=True)
            environment["WATCHLINE_SECRET_HOSTS"] = hosts
            commands |= {role: role.split() for role in _ROLES}
        for role, arguments in commands.items():
            command = [WATCHLINE, "-C", str(folder), *arguments]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            running[role] = stack.enter_context(subprocess.Popen(command, env=environment, **quiet))
            stack.callback(running[role].terminate)
        yield running


def busy(scratch: Path, given: argparse.Namespace) -> Iterator[Target]:
    with nginx(scratch / "site", 100) as site, HTTPServer(("127.0.0.1", 0), Hook) as receiver:
        Thread(target=receiver.serve_forever, daemon=True).start()
        route = (
            f'[[route]]\nname = "hook"\nwebhook = "http://127.0.0.1:{receiver.server_port}/"\nsecret = "${{HOOK}}"\n'
        )
        folder = workspace(scratch / "workspace", site.urls, route)
        for feed in range(1, 6):
            (site.folder / "www" / f"{feed}.xml").write_text("<html><p>Down for maintenance</p></html>")
        with _serving(folder, given, "--interval", "1s") as running:
            samples: dict[str, list[Sample]] = {role: [] for role in running}
            end = time.monotonic() + given.length
            for turn in takewhile(lambda turn: turn <= 5 or time.monotonic() < end, count(1)):
                time.sleep(given.turn)
                for feed in range(0, site.feeds, 10):
                    (draft := site.folder / "draft").write_text(document(feed, ENTRIES + turn), encoding="utf-8")
                    draft.replace(site.folder / "www" / f"{feed}.xml")
                for page in ("", "sources", "metrics") if given.web else ():
                    with suppress(URLError) if turn < _STARTING_TURNS else nullcontext():
                        build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{given.port}/{page}").read()
                for role, process in running.items():
                    samples[role].append(_sample(process))
        delivered = count_events(folder, "delivery-made")
        print(f"{site.replies().total():,} checks, {delivered:,} deliveries")
        if not delivered:
            sys.exit("nothing was delivered")
    for role, taken in samples.items():
        fifths = [taken[len(taken) * part // 5 : len(taken) * (part + 1) // 5] for part in range(5)]
        medians = [statistics.median(one.megabytes for one in fifth) for fifth in fifths]
        print(f"{role:<20} MB in each fifth:", *(f"{median:.1f}" for median in medians))
        yield Target(f"memory in the last fifth, times the second: {role}", medians[-1] / medians[1], 1.1)


def idle(scratch: Path, given: argparse.Namespace) -> Iterator[Target]:
    with nginx(scratch / "site", 0) as empty:
        site = Publisher(empty.folder, empty.port, given.sources)
        for feed in range(site.feeds):
            (site.folder / "www" / f"{feed}.xml").write_text(_TINY_FEED.format(f"post-{feed}"))
        folder = workspace(scratch / "workspace", site.urls)
        measure([WATCHLINE, "-C", folder, "run"])
        with _serving(folder, given, "--interval", given.interval) as running:
            _wait_until_started(folder, running["serve"])
            site.replies()
            first = _sample(running["serve"])
            time.sleep(given.length)
            last = _sample(running["serve"])
    seconds, written = last.at - first.at, last.written - first.written
    print(f"{site.replies().total():,} quiet checks, {written:,} bytes written, {last.megabytes:.0f} MB of memory")
    yield Target("idle, percent of a core", 100 * (last.cpu_seconds - first.cpu_seconds) / seconds, 2)
    yield Target("idle, MB written a day", written / seconds * DAY / 1e6, 10)


def _wait_until_started(folder: Path, serve: subprocess.Popen[bytes]) -> None:
    """`serve` has started once it has made the snapshot its own. It then has a few seconds to read its plan."""
    heartbeat = folder / ".design" / "locks" / "serve.json"
    while not (heartbeat.exists() and b"snapshot_hash" in heartbeat.read_bytes()):
        _sample(serve)
        time.sleep(0.5)
    time.sleep(_PLANNING_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("load", choices=("busy", "idle"))
    parser.add_argument("length", type=seconds_in, help="such as 5m or 1h")
    parser.add_argument("--turn", type=seconds_in, default="5s", help="how often `busy` posts ten items (default: 5s)")
    parser.add_argument("--web", action="store_true", help="serve the web app too; `busy` keeps asking for pages")
    parser.add_argument("--redis", action="store_true", help="run a fleet on a private Redis")
    parser.add_argument("--sources", type=int, default=10_000, help="for `idle` (default: 10000)")
    parser.add_argument("--interval", default="1h", help="for `idle` (default: 1h)")
    parser.add_argument("--folder", default="/var/tmp", help="on a real disk (default: /var/tmp)")
    given = parser.parse_args(namespace=argparse.Namespace(port=free_port()))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="watchline-soak-", dir=given.folder) as scratch:
        targets = list({"busy": busy, "idle": idle}[given.load](Path(scratch), given))
    print(*targets, sep="\n")
    return 0 if all(target.is_met for target in targets) else 3


if __name__ == "__main__":
    sys.exit(main())
