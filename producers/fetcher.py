"""Many checks at once: hosts in parallel, each host's sources in turn."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

from watchline.events import times
from watchline.events.checks import Check, Failed, Reading, Request
from watchline.events.errors import SourceError, TransportError
from watchline.events.escaping import one_line
from watchline.events.sources import is_web, masked
from watchline.producers import arena, feed, openrouter
from watchline.producers.connections import Connections, has_proxy
from watchline.producers.files import File
from watchline.producers.http import Http
from watchline.producers.producer import Getter, Producer
from watchline.producers.second_core import Portable, SecondCore
from watchline.producers.secrets import Secrets
from watchline.producers.spacing import PATIENCE, Spacing

PRODUCERS: dict[str, Producer] = {"feed": feed.fetch, "arena": arena.fetch, "openrouter": openrouter.fetch}

_SLOW_AT_ONCE = 8
"""How many of a host's sources may hang before the rest wait for one to end."""
_LINGER = 0.025
"""Seconds to wait for more replies, so that one sync serves many checks."""
_BATCH_ENTRIES = 2500
_LARGE_LOAD = 200
_MANY_DOCUMENTS = 50
"""With fewer sources, or fewer whole documents among their replies, a run ends before a second process could help."""


def host_of(request: Request) -> str:
    if request.source.watch:
        return request.source.id  # A lane each: their requests are still spaced by host.
    return urlsplit(request.source.address).netloc.rpartition("@")[2].lower() if is_web(request.source.url) else ""


def by_host(requests: Sequence[Request]) -> list[list[Request]]:
    hosts: dict[str, list[Request]] = {}
    for request in requests:
        hosts.setdefault(host_of(request), []).append(request)
    return list(hosts.values())


def check_all(
    requests: Sequence[Request],
    spacing: Spacing,
    workspace: Path | None = None,
    stop: Event | None = None,
    checkers: Path | None = None,
) -> Generator[list[Check], None, None]:
    """One check for each request, in batches as they finish. With no workspace, files are refused.
    `checkers` is the folder of this host's own checkers.

    Fetching stops while the caller holds a batch, which bounds memory and needs no thread.
    Once `stop` is set, the checks under way are finished and no other is begun.
    """
    if not requests:
        return
    loop = _StoppableLoop()
    with asyncio.Runner(loop_factory=lambda: loop) as runner, closing(SecondCore()) as second:
        is_large = len(requests) >= _LARGE_LOAD
        fetcher = _Fetcher(spacing, workspace, stop or Event(), checkers)
        everything = runner.get_loop().create_task(fetcher.fetch_all(requests))
        away: dict[_Attempt, Portable] = {}
        while not everything.done() or away:
            runner.run(fetcher.wait(everything, 4 * _LINGER if away else None))
            with loop.stopped():
                if is_large and fetcher.documents_expected(len(requests)) >= _MANY_DOCUMENTS:
                    second.start()
                away = _swap(second, away, fetcher.arrived)
                yield from _batches(fetcher.arrived)
        everything.result()


class _StoppableLoop(asyncio.SelectorEventLoop):
    """Its clock stops while we parse and record, so that our own work never times a source out."""

    _stopped_for = 0.0

    def time(self) -> float:
        return time.monotonic() - self._stopped_for

    @contextmanager
    def stopped(self) -> Iterator[None]:
        since = time.monotonic()
        yield
        self._stopped_for += time.monotonic() - since


class _Attempt:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.secrets = Secrets.of(request.source)
        self.started = times.now()
        self.fetched: Callable[[], Reading] | Reading | Failed

    def failure(self, error: Exception) -> Failed:
        if not isinstance(error, SourceError):
            # A fault of ours that one source brings out must not cost the others their check.
            error = SourceError(f"could not be read ({type(error).__name__}: {error})")
        reason, retry_at = one_line(masked(self.secrets.scrub(str(error))))[:600], None
        if error.retry_after:
            seconds = min(error.retry_after, self.request.policy.max_retry_after_hours * 3600)
            retry_at = times.stamp(times.now() + timedelta(seconds=seconds))
            reason += f"; its Retry-After runs until {times.whole_seconds(retry_at)}"
        return Failed(outcome=error.outcome, reason=reason, retry_at=retry_at)

    def read(self) -> Reading | Failed:
        if not isinstance(self.fetched, Reading | Failed):
            try:
                self.fetched = self.fetched()
            except Exception as error:
                self.fetched = self.failure(error)
        return self.fetched

    def check(self) -> Check:
        return Check(
            check_id=self.request.check_id,
            source_id=self.request.source.id,
            version=self.request.version,
            checked_at=times.stamp(self.started),
            covered_at=self.request.covered_at,
            ask=self.request.ask,
            result=self.read(),
        )


def _swap(second: SecondCore, away: dict[_Attempt, Portable], arrived: deque[_Attempt]) -> dict[_Attempt, Portable]:
    """Put what the second core has parsed among the arrivals, and take out those that it parses next."""
    following = {attempt: attempt.fetched for attempt in arrived if isinstance(attempt.fetched, Portable)}
    # Parsing where we would wait also leaves the child less for next time, so the two stay in step.
    room = _BATCH_ENTRIES
    while away and following and room > 0 and second.is_busy():
        room -= _size(following.popitem()[0].read())
    for attempt, fetched in zip(away, second.finish([*away.values()]) if away else (), strict=True):
        attempt.fetched = fetched
    arrived.extend(away)
    if not second.begin([*following.values()]):
        return {}
    for attempt in following:
        arrived.remove(attempt)
    return following


def _size(result: Reading | Failed) -> int:
    return len(result.entries or ()) if isinstance(result, Reading) else 0


def _batches(arrived: deque[_Attempt]) -> Iterator[list[Check]]:
    batch: list[Check] = []
    entries = 0
    while arrived:
        batch.append(check := arrived.popleft().check())
        entries += _size(check.result)
        if entries >= _BATCH_ENTRIES or not arrived:
            yield batch
            batch, entries = [], 0


class _Fetcher:
    def __init__(self, spacing: Spacing, workspace: Path | None, stop: Event, checkers: Path | None) -> None:
        self._checkers = checkers
        self.arrived: deque[_Attempt] = deque()
        self._news = asyncio.Event()
        self._spacing = spacing
        self._workspace = workspace
        self._stop = stop
        self._proxied = has_proxy()
        self._replies = self._documents = 0

    def documents_expected(self, requests: int) -> float:
        """If the rest are like the replies so far, of which a few prove little."""
        return requests * self._documents / (self._replies + 20)

    async def wait(self, everything: asyncio.Task[None], patience: float | None) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), patience)
        await asyncio.wait([everything], timeout=_LINGER)
        self._news.clear()

    async def fetch_all(self, requests: Sequence[Request]) -> None:
        # The host with most sources takes longest, so it goes first.
        hosts = iter(sorted(by_host(requests), key=len, reverse=True))

        async def lane() -> None:
            for of_one_host in hosts:
                await self._fetch_host(of_one_host)

        try:
            await asyncio.gather(*(lane() for _ in range(min(len(requests), requests[0].policy.hosts_at_once))))
        finally:
            self._news.set()

    async def _fetch_host(self, requests: list[Request]) -> None:
        opened: list[Connections] = []

        def client() -> Connections:
            opened[:] = opened or [Connections(proxied=self._proxied)]
            return opened[0]

        tasks: list[asyncio.Task[None]] = []
        running: set[asyncio.Task[None]] = set()
        try:
            for request in requests:
                if self._stop.is_set():
                    break
                tasks.append(task := asyncio.create_task(self._fetch(_Attempt(request), client)))
                await asyncio.wait([task], timeout=PATIENCE)
                running = {other for other in (*running, task) if not other.done()}
                if len(running) >= _SLOW_AT_ONCE:
                    await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.gather(*tasks)
        finally:
            for connections in opened:
                with suppress(OSError):
                    await connections.aclose()

    async def _fetch(self, attempt: _Attempt, client: Callable[[], Connections]) -> None:
        try:
            attempt.fetched = await self._produce(attempt, client)
        except TransportError:
            raise
        except Exception as error:
            attempt.fetched = attempt.failure(error)
        self._replies += 1
        self._documents += isinstance(attempt.fetched, Portable)
        self.arrived.append(attempt)
        self._news.set()

    async def _produce(self, attempt: _Attempt, client: Callable[[], Connections]) -> Callable[[], Reading]:
        request, secrets = attempt.request, attempt.secrets
        if request.source.watch:
            from watchline.producers.watches import api, checking

            asking = api.Api(request, client, self._spacing, secrets)
            return await checking.fetch(request, asking, secrets, self._checkers, times.stamp(attempt.started))
        getter: Getter = (
            Http(request, client(), self._spacing, secrets)
            if is_web(request.source.url)
            else File(request, self._workspace)
        )
        return await PRODUCERS[request.source.type](request, getter)
