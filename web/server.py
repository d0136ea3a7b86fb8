"""The socket, the routes and the server."""

import errno
import logging
import os
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from threading import Event

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from watchline.events.errors import UsageError, WatchlineError
from watchline.web.event_stream import EventStreams
from watchline.web.guard import Access, Guard
from watchline.web.proxies import TrustedProxies
from watchline.web.routes import LARGEST_BODY, routes
from watchline.web.site import WebContext
from watchline.web.templating import error_page

logger = logging.getLogger(__name__)

PORT = 8377


def token() -> str:
    return os.environ.get("WATCHLINE_WEB_TOKEN", "").strip()


def listen(host: str, port: int | None, *, is_guarded: bool) -> socket.socket:
    """Open the listening socket. An address that other machines can reach is refused first, unless `is_guarded`."""
    try:
        found = socket.getaddrinfo(host.strip("[]") or None, 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError):
        raise UsageError(f'--host "{host}" is not an address of this machine; give one such as 127.0.0.1') from None
    family, *_, place = min(found, key=lambda one: one[0])
    if not ip_address(place[0]).is_loopback and not is_guarded:
        raise UsageError(
            f"--host {host} would show the dashboard to other machines, so it needs people or a token; "
            "run `watchline people add NAME --role admin`, or "
            "set WATCHLINE_WEB_TOKEN to a long random text, such as `openssl rand -hex 24` prints"
        )
    try:
        listener = socket.create_server((place[0], PORT if port is None else port), family=family)
        # asyncio sets this only on sockets that it creates. Without it, each keep-alive response waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            # Exiting would stop every other process of the Procfile.
            logger.warning("port %d is taken, so another is used; choose one with --port", PORT)
            return listen(host, 0, is_guarded=is_guarded)
        why = os.strerror(error.errno or 0)
        raise UsageError(
            f"cannot listen on {host}, port {port or PORT}: {why}; choose another --port or --host"
        ) from None


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def local_address(listener: socket.socket) -> str:
    """An address that a browser on this machine can open."""
    return address(listener).replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")


@contextmanager
def running(site: WebContext, access: Access, listener: socket.socket, stop: Event) -> Iterator[None]:
    """Serve in a thread until the block ends. If the server fails, it sets `stop` and raises here."""
    event_streams = EventStreams(site, access.token)
    app = Starlette(
        routes=[
            Route("/events", event_streams, methods=["GET"]),
            *routes(site),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True)),
        ],
        exception_handlers=dict.fromkeys((HTTPException, WatchlineError), error_page),
        max_body_size=LARGEST_BODY,
    )
    config = uvicorn.Config(
        TrustedProxies(Guard(app, site, access), site.app),
        proxy_headers=False,
        lifespan="off",
        ws="none",
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    with event_streams.serving(server), ThreadPoolExecutor(1, "web") as thread:
        (served := thread.submit(server.run, [listener])).add_done_callback(lambda _: stop.set())
        try:
            yield
        finally:
            server.should_exit = True
    served.result()
