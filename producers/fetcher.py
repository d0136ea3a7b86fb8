"""Many checks at once: hosts in parallel, each host's sources in turn."""

import asyncio
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Event
from urllib.request import getproxies

from watchline.events.checks import Check, FetchResult, Request
from watchline.events.errors import TransportError
from watchline.events.hosts import host_asked, host_in
from watchline.producers.attempt import Attempt
from watchline.producers.checking import check_source
from watchline.producers.host_queue import HostQueue
from watchline.producers.http.guards import guard_for
from watchline.producers.http.spacing import Spacing
from watchline.producers.parse_pool import ParsePool
from watchline.system.http.client import Client
from watchline.text.links import is_web

_LINGER = 0.025
"""Seconds to wait for more replies, so that many checks are recorded with one fsync."""


def host_of(request: Request) -> str:
    """The host whose queue a request joins.

    Watches queue by host too. Otherwise all would send before the first reply reported a spent rate limit.
    """
    return host_asked(request.source) if request.source.watch else host_in(request.source.address)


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
    """Yield one check for each request, in batches as they finish. Without a workspace, file sources are refused.

    `checkers` is the folder of this host's own checkers.
    Fetching stops while the caller holds a batch, which bounds memory and needs no thread.
    Once `stop` is set, the checks under way are finished and no other is begun.
    """
    if not requests:
        return
    loop = _StoppableLoop()
    with asyncio.Runner(loop_factory=lambda: loop) as runner, closing(ParsePool(len(requests))) as parsing:
        fetcher = _Fetcher(spacing, workspace, stop or Event(), checkers)
        everything = runner.get_loop().create_task(fetcher.fetch_all(requests))
        while not everything.done() or parsing.has_work:
            if not everything.done() and not parsing.is_full:
                runner.run(fetcher.wait(everything, _LINGER if parsing.has_work else None))
            with loop.stopped():
                parsing.add(fetcher.arrived)
                fetcher.arrived.clear()
                yield from parsing.batches(is_last=everything.done())
        everything.result()


class _StoppableLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock stops during parsing and recording, so that this work never times a source out."""

    _stopped_for = 0.0

    def time(self) -> float:
        return time.monotonic() - self._stopped_for

    @contextmanager
    def stopped(self) -> Iterator[None]:
        since = time.monotonic()
        yield
        self._stopped_for += time.monotonic() - since


class _Fetcher:
    def __init__(self, spacing: Spacing, workspace: Path | None, stop: Event, checkers: Path | None) -> None:
        self._checkers = checkers
        self.arrived: list[Attempt] = []
        self._has_arrivals = asyncio.Event()
        self._spacing = spacing
        self._workspace = workspace
        self._stop = stop
        self._proxies = getproxies()

    async def wait(self, everything: asyncio.Task[None], patience: float | None) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_arrivals.wait(), patience)
        await asyncio.wait([everything], timeout=_LINGER)
        self._has_arrivals.clear()

    async def fetch_all(self, requests: Sequence[Request]) -> None:
        # The host with most sources takes longest, so it goes first.
        hosts = iter(sorted(by_host(requests), key=len, reverse=True))

        async def worker() -> None:
            for of_one_host in hosts:
                await self._fetch_host(of_one_host)

        try:
            await asyncio.gather(*(worker() for _ in range(min(len(requests), requests[0].policy.hosts_at_once))))
        finally:
            self._has_arrivals.set()

    async def _fetch_host(self, requests: list[Request]) -> None:
        """Fetch one host's sources. Those with an address guard share no connection or cookie with the others."""
        async with AsyncExitStack() as stack:
            clients = {
                guard: await stack.enter_async_context(Client(self._proxies, guard))
                for guard in set(map(guard_for, requests))
            }
            await HostQueue(requests, lambda one: self._fetch(Attempt(one), clients[guard_for(one)]), self._stop).run()

    async def _fetch(self, attempt: Attempt, client: Client) -> None:
        try:
            attempt.fetched = await self._produce(attempt, client)
        except TransportError:
            raise
        except Exception as error:
            attempt.fetched = attempt.failure(error)
        self.arrived.append(attempt)
        self._has_arrivals.set()
        if not is_web(attempt.request.source.url):
            await asyncio.sleep(0)  # Reading a file never awaits. Yield, or many could pile up unrecorded.

    async def _produce(self, attempt: Attempt, client: Client) -> Callable[[], FetchResult] | FetchResult:
        async with AsyncExitStack() as stack:
            if attempt.request.source.watch:
                # A client of its own, so that one login's session cookie never serves another watch.
                client = await stack.enter_async_context(Client(self._proxies, guard_for(attempt.request)))
            return await check_source(attempt, client, self._spacing, self._workspace, self._checkers)
