"""One `serve` with 100,000 sources, beside the recorder of an earlier release. Exits 3 if a target is missed."""

import argparse
import io
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path

from measuring import ENVIRONMENT, Target
from synthetic import BUSY_EVERY, SyntheticWorker
from workload import HOSTS, WATCHLINE, count_events, log_of, redis_server, workspace

from watchline.app.workspace import Workspace
from watchline.broker.streams import Streams

RELEASE = "0f20ba39bf53"
"""Its recorder took 350 changed checks a second, on the machine where 1,000 became the target."""
ONLY_IT_NEEDS = ("msgspec>=0.20", "aiohappyeyeballs>=2.6")
ROOT = Path(__file__).resolve().parents[1]
SETTINGS = '[schedule]\nreport = "never"\nfastest = "1s"\nslowest = "3650d"\n'
PATIENCE = 900


def released_rate() -> float:
    """By the release's own benchmark, with our versions of the libraries."""
    source, site = (ROOT / "build" / RELEASE / name for name in ("source", "site"))
    if not site.exists():
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(source, filter="data")
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*install, site, source, *ONLY_IT_NEEDS], check=True)
    code = "import fleet; print(*(rate for load, _, rate in fleet.recorder_ceiling() if load == '2 new entries of 50'))"
    environment = ENVIRONMENT | {"PYTHONPATH": str(site), "TMPDIR": str(site.parent)}  # On the same disk as ours.
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=source / "benchmarks", env=environment))


class Host:
    """`serve`, its Redis, and a worker that fetches nothing."""

    def __init__(self, folder: Path, stack: ExitStack, seeded_at: float) -> None:
        self.folder, self._stack = folder, stack
        self._url = stack.enter_context(redis_server(folder))
        self.streams = stack.enter_context(Streams.at(self._url, "watchline"))
        self.worker = SyntheticWorker(self.streams, stack.enter_context(self.streams.heartbeat("worker")), seeded_at)
        self.store = stack.enter_context(Workspace(folder).store())
        started, self.serve = time.monotonic(), self.start("serve")
        self.wait(self.worker.take)
        print(f"  first job {time.monotonic() - started:.1f} s after the start; {self.usage()}", flush=True)

    def start(self, *command: str) -> subprocess.Popen[bytes]:
        said = self._stack.enter_context((self.folder / f"{command[-1]}.log").open("w"))
        whole = [WATCHLINE, "-C", self.folder, "--redis", self._url, *command]
        environment = ENVIRONMENT | {"WATCHLINE_STORY_MODEL": "none"}
        process = self._stack.enter_context(subprocess.Popen(whole, stderr=said, env=environment))
        self._stack.callback(process.terminate)
        return process

    def wait(self, is_done: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not is_done():
            if self.serve.poll() is not None or time.monotonic() > deadline:
                said = "".join(path.read_text()[-2000:] for path in self.folder.glob("*.log"))
                raise SystemExit(f"serve has stopped, or makes no progress:\n{said}")
            time.sleep(0.01)

    def work(self, *, has_news: bool = True) -> int:
        """Answer the jobs in hand, and take another. Returns how many checks it sent."""
        self.wait(lambda: self.streams.length(self.streams.inbox) < 2000)
        self.worker.answer(self.streams, has_news=has_news)
        count = sum(len(rows) for *_, rows in self.worker.held)
        self.worker.release()
        self.worker.take()
        return count

    def _proc(self, name: str) -> list[str]:
        """That file of /proc for `serve` and for each of its children."""
        lists = Path(f"/proc/{self.serve.pid}/task").glob("*/children")
        family = [self.serve.pid, *(child for one in lists for child in one.read_text().split())]
        return [Path(f"/proc/{process}/{name}").read_text() for process in family]

    def cpu_seconds(self) -> float:
        ticks = (int(one) for stat in self._proc("stat") for one in stat.rpartition(")")[2].split()[11:15])
        return sum(ticks) / os.sysconf("SC_CLK_TCK")

    def usage(self) -> str:
        peaks = [int(status.partition("VmHWM:")[2].split()[0]) // 1000 for status in self._proc("status")]
        return f"{self.cpu_seconds():.0f} s of CPU so far, peak memory {' + '.join(map(str, peaks))} MB"


@contextmanager
def host(folder: Path, seeded_at: float) -> Iterator[Host]:
    with ExitStack() as stack:
        yield Host(folder, stack, seeded_at)


def seeded(sources: int) -> Path:
    """A workspace in which `serve` has read every source once. It is kept, with the time as `seeded`."""
    folder = ROOT / "build" / f"scale-{sources}"
    if not (folder / "seeded").exists():
        print(f"first start: all {sources} sources are due", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        workspace(folder, [f"http://{HOSTS[n % len(HOSTS)]}/{n}" for n in range(sources)], SETTINGS)
        whitelist = Workspace(folder).whitelist
        lines = enumerate(whitelist.read_text().splitlines())
        whitelist.write_text(
            "".join(line + " | `cadence-hint: monthly`" * bool(n % BUSY_EVERY) + "\n" for n, line in lines)
        )
        with host(folder, started := time.time()) as one:
            unread = {f"feed-{n}" for n in range(sources)}

            def has_read_all() -> bool:
                unread.difference_update(row["source"]["id"] for *_, rows in one.worker.held for row in rows)
                one.work(has_news=False)
                return not (unread or one.streams.length(one.streams.inbox))

            one.wait(lambda: any(has_read_all() for _ in range(10)))
            print(f"  all were read after {time.time() - started:.0f} s; {one.usage()}", flush=True)
        assert count_events(folder, "source-checked") == sources
        (folder / "seeded").write_text(str(started))
    return folder


def from_a_full_inbox(one: Host, busy: int) -> float:
    """Checks a second, until the last of their events is published. The inbox is filled aside, then put in place."""
    streams, worker, aside = one.streams, one.worker, copy(one.streams)
    aside.inbox = streams.key("aside")
    one.wait(lambda: worker.take() >= 0 and sum(len(rows) for *_, rows in worker.held) == busy)
    streams.group(aside.inbox, "recorder").create(0)
    worker.answer(aside)
    # `serve` is to have no work left from the round before.
    spent = -1.0
    while spent + 0.1 < (spent := one.cpu_seconds()):
        time.sleep(0.5)
    size = streams.redis.memory_usage(aside.inbox) / busy
    started = time.monotonic()
    streams.redis.rename(aside.inbox, streams.inbox)
    one.wait(lambda: not streams.length(streams.inbox))
    last = one.store.read(lambda state: state.log.start_of_last(0))
    one.wait(lambda: streams.last_entry(streams.events)[0] >= last)
    rate, cpu = busy / (time.monotonic() - started), (one.cpu_seconds() - spent) / busy
    worker.release()
    print(
        f"  {rate:.0f} checks a second; each {cpu * 1000:.2f} ms of CPU, and {size / 1000:.0f} KB in Redis", flush=True
    )
    return rate


def with_consumers(one: Host, seconds: float) -> int:
    """The whole loop on this host, from an empty inbox until every item is classified and in its story."""

    def has_caught_up() -> bool:
        behind = one.store.read(
            lambda state: state.work.consumers_behind() or state.inbox.news_after(state.stories.progress().through, "")
        )
        return not (one.streams.length(one.streams.inbox) or behind)

    for name in ("classifier", "kfm"):
        one.start("consume", name)
    one.wait(lambda: time.sleep(0.2) or has_caught_up())
    started, spent, size, checks = time.monotonic(), one.cpu_seconds(), one.store.size(), 0
    while time.monotonic() < started + seconds:
        checks += one.work()
    one.wait(lambda: time.sleep(0.2) or has_caught_up())
    rate, cpu = checks / (time.monotonic() - started), (one.cpu_seconds() - spent) / checks
    logged = (one.store.size() - size) / checks
    print(f"  {rate:.0f} checks a second; each {cpu * 1000:.2f} ms of CPU in serve, and {logged:.0f} bytes of log")
    return checks


def all_unchanged(one: Host, seconds: float) -> None:
    """An edit of the settings makes every source due, and each answers that it is not modified."""
    with Workspace(one.folder).settings.open("a") as settings:
        settings.write('interval = "1s"\n')
    spent = one.cpu_seconds()
    one.wait(lambda: one.work(has_news=False) >= 0 and "reloaded" in (one.folder / "serve.log").read_text())
    print(f"  the reload took {one.cpu_seconds() - spent:.0f} s of CPU")
    started, spent, checks = time.monotonic(), one.cpu_seconds(), 0
    while time.monotonic() < started + seconds:
        checks += one.work(has_news=False)
    one.wait(lambda: not one.streams.length(one.streams.inbox))
    rate, cpu = checks / (time.monotonic() - started), (one.cpu_seconds() - spent) / checks
    print(f"  {rate:.0f} checks a second; each {cpu * 1000:.2f} ms of CPU in serve")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each median is of (default: 3)")
    parser.add_argument("--seconds", type=float, default=12, help="of each of the last two parts (default: 12)")
    given = parser.parse_args()
    busy, kept = len(range(0, given.sources, BUSY_EVERY)), seeded(given.sources)
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
        folder = shutil.copytree(kept, Path(scratch, "workspace"))
        os.sync()
        print("a restart", flush=True)
        with host(folder, float((folder / "seeded").read_text())) as one:
            print(f"from a full inbox: {busy} checks, each with 2 new entries of 50", flush=True)
            ours = statistics.median(from_a_full_inbox(one, busy) for _ in range(given.rounds))
            print("with the scheduler, the consumers and stories", flush=True)
            checks = busy * given.rounds + with_consumers(one, given.seconds)
            print(f"  {one.usage()}", "with every source due, and none modified", sep="\n", flush=True)
            all_unchanged(one, given.seconds)
            print(f"  {one.usage()}")
        news = count_events(folder, "item-seen") - count_events(kept, "item-seen")
        assert news == 2 * checks == count_events(folder, "item-classified"), f"{log_of(folder)} is not as expected"
    theirs = statistics.median(released_rate() for _ in range(given.rounds))
    print(f"release {RELEASE}, with 500 sources and no `serve`: {theirs:.0f} checks a second")
    print(target := Target("changed checks a second, as times the release's", ours / theirs, at_least=1000 / 350))
    return 0 if target.is_met else 3


if __name__ == "__main__":
    sys.exit(main())
