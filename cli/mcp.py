"""`mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from watchline.cli.context import RedisOption, application_of
from watchline.events.errors import UsageError


def mcp(
    context: typer.Context,
    allow_writes: Annotated[bool, typer.Option("--allow-writes", help="Offer the tools that mark and record.")] = False,
    redis: RedisOption = None,
) -> None:
    """Serve an agent over MCP, on standard input and output."""
    if not find_spec("mcp"):
        raise UsageError("this needs the mcp extra; in Watchline's checkout, run: pip install '.[mcp]'")
    from watchline.mcp_server.server import server_for  # It needs the extra, so it follows the check.

    app = application_of(context, redis)
    server_for(app.workspace, app.redis_url, writes=allow_writes).run("stdio")
