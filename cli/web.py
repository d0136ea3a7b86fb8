"""`web`."""

from typing import Annotated

import typer

from watchline.cli.console import RedisOption, application_of
from watchline.web import server
from watchline.web.guard import Access, host_name
from watchline.web.site import WebContext


def web(
    context: typer.Context,
    host: Annotated[
        str, typer.Option(metavar="H", help="Any address but loopback needs WATCHLINE_WEB_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, envvar="WATCHLINE_WEB_PORT", help="[default: 8377, or a free one]"),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also answer to this name, as behind a proxy.")
    ] = None,
    redis: RedisOption = None,
) -> None:
    """Serve a read-only dashboard, Atom feeds and metrics."""
    app, token = application_of(context, redis), server.token()
    with server.listen(host, port, token) as listener, WebContext(app) as site:
        names = [host, *map(host_name, allow_host or ())] if server.is_loopback(listener) else None
        print(f"The dashboard of {app.workspace.root.resolve()} is at {server.address(listener)}", flush=True)
        server.serve(site, Access(token, names), listener)
