"""`web`."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event

import typer

from watchline.app.application import Watchline
from watchline.app.people.accounts import Accounts
from watchline.app.people.removal import finish_removals
from watchline.cli.context import RedisOption, application_of
from watchline.cli.signals import until_stopped
from watchline.cli.web_options import AllowHost, Host, Port
from watchline.events.errors import WatchlineError
from watchline.web import server, sign_in
from watchline.web.guard import Access, host_name
from watchline.web.site import WebContext

logger = logging.getLogger(__name__)


def web(
    context: typer.Context,
    host: Host = None,
    port: Port = None,
    allow_host: AllowHost = None,
    redis: RedisOption = None,
) -> None:
    """Serve the web app, its API, Atom feeds and metrics. It checks no sources: `serve --web` does both."""
    with until_stopped() as stop, web_app(application_of(context, redis), host, port, allow_host or (), stop):
        stop.wait()


@contextmanager
def web_app(app: Watchline, host: str | None, port: int | None, allowed: Sequence[str], stop: Event) -> Iterator[None]:
    """Serve while the block runs. If the server fails, it sets `stop`."""
    host = "127.0.0.1" if host is None else host
    token, has_people = server.token(), bool(Accounts(app.workspace).people())
    proxy_names = [host_name(name) for name in allowed]
    with server.listen(host, port, is_guarded=bool(token) or has_people) as listener, WebContext(app) as site:
        try:
            finish_removals(app)
        except WatchlineError as error:
            logger.warning("%s", error)
        access = Access(token, [host, *proxy_names] if server.is_loopback(listener) else None, bool(proxy_names))
        with server.running(site, access, listener, stop):
            print(f"The dashboard of {app.workspace.root.resolve()} is at {server.address(listener)}", flush=True)
            if not has_people:
                _offer_link(site, server.local_address(listener))
            yield


def _offer_link(site: WebContext, address: str) -> None:
    """Print a sign-in link, but only to a terminal: any other output may be a log that others can read."""
    if sys.stdout.isatty():
        link = f"{address.removesuffix('/')}{sign_in.LINK}?key={site.authenticator.new_link_key()}"
        print(f"To sign in, open this link. It works once: {link}", flush=True)
    else:
        print(
            "The pages are read-only until you sign in. Start this in a terminal to get a link, "
            "or run `watchline people add NAME --role admin` to get a password.",
            flush=True,
        )
