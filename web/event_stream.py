"""`/events`: the log as server-sent events. A stream that waits holds no thread, no lock and no snapshot."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import NamedTuple, TypeVar

import orjson
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send
from uvicorn import Server

from watchline.app.ops.bookmarks import RewoundError
from watchline.app.people.roles import Person
from watchline.app.subscriptions.follower import NOW, EventBatch, ReaderPlace, next_batch, place_after
from watchline.app.subscriptions.subscription import checked_types, unseen_types
from watchline.events.errors import ForbiddenError, StorageError, UsageError, WatchlineError, suggest
from watchline.text.masking import tokens_masked
from watchline.web import identity
from watchline.web.event_connection import POLL_SECONDS, EventConnection, frame
from watchline.web.site import WebContext, person_of

T = TypeVar("T")

MOST_STREAMS = 100
MOST_FOR_A_PERSON = 20
RECHECK_SECONDS = 2.0
"""How often an idle stream's credential is checked again. It is also checked before each batch."""

_PARAMETERS = ("type", "after", "follow")
_AFTER = re.compile(rf"{NOW}|[0-9]{{1,15}}(:[0-9a-f]{{12}})?")
_FOLLOW = {"true": True, "1": True, "false": False, "0": False}
_BEARER = {"www-authenticate": 'Bearer realm="Watchline"'}
_LATER = {"retry-after": "30"}
_FAILURES = ((RewoundError, 409, "log-rewound"), (ForbiddenError, 401, "unauthorized"), (UsageError, 400, "failed"))


class _Options(NamedTuple):
    types: str
    after: str
    follow: bool


class EventStreams:
    def __init__(self, site: WebContext, web_token: str) -> None:
        self._site, self._web_token = site, web_token
        self._open = Counter[str]()
        self._watcher: asyncio.Task[None] | None = None
        # Streams read on their own threads, so that they wait for each other and never hold up the pages.
        self._readers = ThreadPoolExecutor(2, "events")

    @contextmanager
    def serving(self, server: Server) -> Iterator[None]:
        self._server = server
        with self._readers:
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if refusal := self._refusal(request) or await self._stream(request, receive, send):
            await refusal(scope, receive, send)

    def _refusal(self, request: Request) -> PlainTextResponse | None:
        if not request.state.signed_in_by:
            return _refused(401, "The stream needs a token; `watchline people token me` makes one.", _BEARER)
        if self._open[person_of(request).name] >= MOST_FOR_A_PERSON:
            return _refused(429, f"You have {MOST_FOR_A_PERSON} streams open already; close one.", _LATER)
        if self._open.total() >= MOST_STREAMS:
            return _refused(503, f"{MOST_STREAMS} streams are open already; try again later.", _LATER)
        return None

    async def _stream(self, request: Request, receive: Receive, send: Send) -> PlainTextResponse | None:
        """Serve the stream until it ends. If it cannot start, return the error response instead."""
        person = person_of(request)
        self._open[person.name] += 1
        try:
            try:
                options, place, opening = await self._in_thread(partial(self._opening, request, person))
            except WatchlineError as error:
                return _refused(_failure(error)[0], tokens_masked(str(error)))
            connection = EventConnection(self._server, request.scope, receive, send)
            await connection.start()
            if request.method != "HEAD":
                await connection.write(opening)
                await self._follow(request, connection, options, place)
            await connection.end()
            return None
        finally:
            self._open[person.name] -= 1

    def _opening(self, request: Request, person: Person) -> tuple[_Options, ReaderPlace, bytes]:
        """Return the options, the starting place and the first bytes to send.

        Those bytes include an id, so that a client can resume even before it has had an event.
        """
        options = _options(request)
        place = self._site.read(partial(place_after, options.after, person))
        notes = "".join(f": {note}\n" for note in self._site.read(partial(unseen_types, options.types)))
        return options, place, f"{notes}retry: 2000\nid: {place.given}\n\n".encode()

    async def _follow(
        self, request: Request, connection: EventConnection, options: _Options, place: ReaderPlace
    ) -> None:
        while connection.is_open:
            size = self._log_size()
            try:
                events, place, is_last = await self._in_thread(partial(self._batch, request, options.types, place))
            except WatchlineError as error:
                said = orjson.dumps({"message": tokens_masked(str(error))})
                await connection.write(frame("event", _failure(error)[1], said))
                return
            await connection.write(b"".join(frame("id", *event) for event in events))
            if is_last and not options.follow:
                return
            await connection.keep_alive()
            if is_last and self._log_size() == size:
                if not self._watcher or self._watcher.done():
                    self._watcher = asyncio.create_task(self._watch(size))
                await connection.wait_for(self._watcher)

    async def _watch(self, size: int | None) -> None:
        """Wait until the log's size changes, a recheck is due or the server stops. All idle streams share this task."""
        recheck_at = monotonic() + RECHECK_SECONDS
        while self._log_size() == size and monotonic() < recheck_at and not self._server.should_exit:
            await asyncio.sleep(POLL_SECONDS)

    def _batch(self, request: Request, types: str, place: ReaderPlace) -> EventBatch:
        site, roster = self._site, self._site.authenticator.accounts.roster()
        found = identity.of_browser(site, request, roster) or identity.of_program(
            site, request, roster, self._web_token
        )
        if not found:
            raise ForbiddenError("this token or session has ended; get a new one, and resume from the last id")
        return site.read(partial(next_batch, types, place, found.person))

    def _log_size(self) -> int | None:
        """Return the log's size. A change only prompts a read: events come through the index, so they are synced."""
        with suppress(StorageError):
            return self._site.app.writable_store.size()
        return None

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(work))


def _options(request: Request) -> _Options:
    query = request.query_params
    if unknown := query.keys() - _PARAMETERS:
        raise UsageError(f'there is no parameter "{min(unknown)[:40]}"; {suggest(min(unknown), _PARAMETERS)}')
    # A browser that reconnects repeats its first address, so the header takes precedence over `after`.
    after = (request.headers.get("last-event-id") or query.get("after") or "0").strip().lower()
    if not _AFTER.fullmatch(after):
        raise UsageError(f'cannot resume after "{after[:40]}"; give an event\'s id, a position, or {NOW}')
    if (follow := _FOLLOW.get(query.get("follow", "true").lower())) is None:
        raise UsageError("follow is true or false")
    return _Options(checked_types(",".join(query.getlist("type") or ["all"])), after, follow)


def _failure(error: WatchlineError) -> tuple[int, str]:
    """Return the error's HTTP status, used before the stream begins, and its event name, used afterwards."""
    return next(((status, name) for kind, status, name in _FAILURES if isinstance(error, kind)), (503, "failed"))


def _refused(status: int, words: str, headers: dict[str, str] | None = None) -> PlainTextResponse:
    return PlainTextResponse(f"{words}\n", status, headers)
