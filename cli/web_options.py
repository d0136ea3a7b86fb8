"""The options that `web` and `serve --web` share."""

from typing import Annotated

import typer

Host = Annotated[
    str | None,
    typer.Option(metavar="H", help="Any but loopback needs people or WATCHLINE_WEB_TOKEN.  [default: 127.0.0.1]"),
]
Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=65535, envvar="WATCHLINE_WEB_PORT", help="[default: 8377, or a free one]"),
]
AllowHost = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Also answer to this name, as behind a proxy.")
]
