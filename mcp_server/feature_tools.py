"""What a feature's `tools` module declares."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, NamedTuple

from watchline import plugins
from watchline.app.application import Watchline
from watchline.app.workspace import Workspace


class Tool(NamedTuple):
    function: Callable[..., dict[str, Any]]
    """Its first parameter is the application, the others are the tool's, and its docstring is the description."""
    writes: bool = False
    """If so, it is offered only with `--allow-writes`."""
    fetches: bool = False


def feature_tools(workspace: Workspace, redis_url: str | None) -> list[Tool]:
    """Each with its first parameter filled in."""
    tools: list[Tool] = plugins.declared("tools", "TOOLS")
    return [tool._replace(function=_bound(tool.function, workspace, redis_url)) for tool in tools]


def _bound(
    function: Callable[..., dict[str, Any]], workspace: Workspace, redis_url: str | None
) -> Callable[..., dict[str, Any]]:
    @wraps(function)
    def call(**arguments: object) -> dict[str, Any]:
        # Opened for each call, so that a change to the settings needs no restart.
        with Watchline(workspace, redis_url) as app:
            return function(app, **arguments)

    whole = signature(function)
    vars(call)["__signature__"] = whole.replace(parameters=list(whole.parameters.values())[1:])
    return call
