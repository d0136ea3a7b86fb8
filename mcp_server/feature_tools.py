"""An MCP tool, as the core and each feature's `tools` module declare it."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Tool(NamedTuple):
    function: Callable[..., dict[str, Any]]
    """Its first parameter is the application, the others are the tool's, and its docstring is the description."""
    writes: bool = False
    """If true, the tool is offered only with `--allow-writes`."""
    fetches: bool = False
