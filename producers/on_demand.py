"""Libraries that are imported at their first use. A run that gets nothing but plain 304s needs neither."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["h11", "httpx"]


class _OnDemand:
    """Not `importlib.util.LazyLoader`, which is unsafe beside threads before Python 3.12."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> object:
        setattr(self, name, member := getattr(import_module(self._module), name))
        return member


if TYPE_CHECKING:
    import h11
    import httpx
else:
    h11, httpx = _OnDemand("h11"), _OnDemand("httpx")
