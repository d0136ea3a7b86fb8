"""The interpreter's settings, for the command only: a program that imports Watchline keeps its own."""

import atexit
import gc
import sys
from importlib import import_module
from types import ModuleType


class _NoPlugins(ModuleType):
    """pydantic would search every installed package for plugins, and show each the secrets that we validate.

    Its own switch is an environment variable, which users' commands would inherit.
    """

    @staticmethod
    def get_plugins() -> tuple[()]:
        return ()

    def __getattr__(self, name: str) -> object:
        """Should a later pydantic want more of this module, it gets the real one."""
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def tune_interpreter() -> None:
    # Entries and events come by the thousand and form no cycles, so most collections would find nothing.
    # The first waits longer still, because all that a short command makes is its modules.
    gc.set_threshold(400_000)
    gc.callbacks.append(lambda phase, counts: gc.set_threshold(50_000))
    atexit.register(gc.freeze)  # Nor is there any need to collect on the way out.
    # httpx would load its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    sys.modules.setdefault(name := "pydantic.plugin._loader", _NoPlugins(name))
