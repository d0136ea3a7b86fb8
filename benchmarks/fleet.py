"""The fleet: how checks scale with workers, the delay to a subscriber, and the recorder's ceiling."""

import asyncio
import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from workload import ENTRIES, HOSTS, WATCHLINE, count_events, document, free_port, redis_server, workspace

REPLY_SECONDS = 0.2
AT_ONCE = 4
WINDOW_SECONDS = 15
SAMPLES = 1000


class SlowPublisher:
    """Answers after 200 ms. While `posting`, each reply has one entry more, and its time is kept."""

    def __init__(self) -> None:
        self.port, self.posting, self.replies = free_port(), False, 0
        self.sent: dict[str, float] = {}
        self._newest: Counter[str] = Counter()
        loop = asyncio.new_event_loop()
        loop.run_until_complete(asyncio.start_server(self._serve, HOSTS, self.port))
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def urls(self, feeds: int) -> list[str]:
        return [f"http://{HOSTS[feed % len(HOSTS)]}:{self.port}/{feed}" for feed in range(feeds)]

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                await asyncio.sleep(REPLY_SECONDS)
                self._newest[path] += self.posting
                titles = [f"Pitfalls {path} {self._newest[path] - back}" for back in (0, 1)]
                items = "".join(f"<item><guid>{title}</guid><title>{title}</title></item>" for title in titles)
                body = f'<rss version="2.0"><channel>{items}</channel></rss>'
                self.sent.setdefault(titles[0], time.monotonic())
                self.replies += 1
                writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        writer.close()


@contextmanager
def fleet(publisher: SlowPublisher, feeds: int, workers: int, at_once: int, interval: str) -> Iterator[list[str]]:
    """Up and seeded. Gives the start of a command that joins it."""
    with tempfile.TemporaryDirectory() as scratch, redis_server(Path(scratch)) as url, ExitStack() as stack:
        folder = workspace(Path(scratch, "workspace"), publisher.urls(feeds))
        subprocess.run([WATCHLINE, "-C", folder, "run"], check=True, capture_output=True)
        with (folder / "watchline.toml").open("a") as settings:
            settings.write(f"hosts-at-once = {at_once}\n")
        remote = [WATCHLINE, "-C", scratch, "--redis", url]
        commands = [[*remote, "worker", "--jobs", "1"]] * workers + [
            [*remote, "consume", name] for name in ("classifier", "kfm")
        ]
        for command in [*commands, [WATCHLINE, "-C", str(folder), "--redis", url, "serve", "--interval", interval]]:
            with (said := Path(scratch, "said")).open("w") as stderr:
                stack.callback(stack.enter_context(subprocess.Popen(command, stderr=stderr)).kill)
            while not said.read_text():
                time.sleep(0.02)
            said.unlink()
        yield remote


def checks_a_second(publisher: SlowPublisher, workers: int) -> float:
    """With more sources due than the workers can fetch."""
    with fleet(publisher, 1000, workers, AT_ONCE, "1s"):
        time.sleep(2)
        before = publisher.replies
        time.sleep(WINDOW_SECONDS)
        return (publisher.replies - before) / WINDOW_SECONDS


def delays(publisher: SlowPublisher) -> list[float]:
    """From the publisher's reply to the line that a subscriber prints, at 20 new items a second."""
    with fleet(publisher, 20, 2, 100, "1s") as remote:
        command = [*remote, "subscribe", "kfm-candidate", "--group", "bench"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as subscriber:
            assert subscriber.stdout
            publisher.posting, found = True, []
            for line in subscriber.stdout:
                found.append(time.monotonic() - publisher.sent[json.loads(line)["payload"]["article_title"]])
                if len(found) == SAMPLES + 100:
                    break
            publisher.posting = False
            subscriber.kill()
    return found[100:]  # The first were waiting while the subscriber started.


def recorder_ceiling(feeds: int = 500) -> Iterator[tuple[str, float, float]]:
    """Events and checks a second from a full inbox to the published stream, with nothing else running."""
    from watchline.app.config.settings import load_configuration
    from watchline.app.engine.fleet.inbox_consumer import InboxConsumer
    from watchline.app.engine.fleet.relay import Relay
    from watchline.app.workspace import Workspace
    from watchline.broker.inbox import send_checks
    from watchline.broker.streams import Streams
    from watchline.consumers.recorder.recorder import Recorder
    from watchline.events import times
    from watchline.events.checks import Check, FetchResult
    from watchline.events.limits import Limits
    from watchline.producers.parsing.feeds import read_feed
    from watchline.system.secrets import Secrets

    def check(feed: int, newest: int | None, version: str) -> Check:
        body = newest and document(feed, newest).encode()
        entries = read_feed(body, base_url="", charset=None, limits=Limits(), secrets=Secrets("")) if body else None
        now = times.stamp(times.now())
        return Check(
            check_id=f"{feed}.{newest}",
            source_id=f"feed-{feed}",
            version=version,
            checked_at=now,
            result=FetchResult(entries=entries),
        )

    with tempfile.TemporaryDirectory() as scratch, redis_server(Path(scratch)) as url:
        files = Workspace(workspace(Path(scratch, "workspace"), [f"http://127.0.0.1/{n}" for n in range(feeds)]))
        with files.store() as store, Streams.at(url, "watchline") as streams:
            (recorder := Recorder(store)).list_sources(load_configuration(files).sources)
            intake = InboxConsumer(streams, recorder, Relay(store, streams, 10_000))
            for load, newest in (
                ("50 new entries", ENTRIES),
                ("2 new entries of 50", ENTRIES + 2),
                ("not modified", None),
            ):
                known = store.read(lambda state: state.sources.all())
                send_checks(streams, [check(feed, newest, known[feed].version) for feed in range(feeds)], "bench")
                before, started = store.read(lambda state: state.log.position), time.perf_counter()
                intake.step()
                seconds = time.perf_counter() - started
                yield load, (store.read(lambda state: state.log.position) - before) / seconds, feeds / seconds
        assert count_events(files.root, "item-seen") == feeds * (ENTRIES + 2)


if __name__ == "__main__":
    slow, rates = SlowPublisher(), {}
    for count in (1, 2, 4, 8):
        rates[count] = checks_a_second(slow, count)
        print(
            f"{count} workers: {rates[count]:.1f} checks a second, {rates[count] / rates[1]:.2f} times one", flush=True
        )
    cuts = statistics.quantiles(delays(slow), n=100)
    print(f"fetch to subscriber, {SAMPLES} items: median {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms")
    for name, events, checks in recorder_ceiling():
        print(f"recorder, each check {name}: {events:.0f} events and {checks:.0f} checks a second")
    if rates[8] < 6 * rates[1] or cuts[98] >= 0.25:
        raise SystemExit("missed a target: 8 workers at 6 times one, and p99 under 250 ms")
