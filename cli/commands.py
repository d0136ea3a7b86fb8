"""Where each command is. One is imported and built only when it is asked for, so none pays for the others."""

from collections import UserDict
from importlib import import_module
from typing import Any

import typer

from watchline.cli.console import group
from watchline.cli.help import ByJob, add_help

_MODULES = {
    "init": "init",
    "demo": "init",
    "run": "run",
    "report": "reports",
    "status": "status",
    "replay": "run",
    "review": "review",
    "explain": "explain",
    "damped": "damped",
    "coverage": "explain",
    "approve": "watches",
    "web": "dashboard",
    "mcp": "agents",
    "serve": "fleet",
    "worker": "fleet",
    "consume": "fleet",
    "secrets": "secrets",
    "subscribe": "fleet",
    "search": "search",
    "sources": "sources",
    "watch": "watches",
    "checkers": "checkers",
    "rules": "rules",
    "routes": "routes",
    "log": "log",
    "streams": "streams",
    "kfm": "kfm",
    "claims": "claims_review",
    "edition": "edition",
}
"""A module has a function of the command's name, or else `app`, the group of its subcommands."""


class _Commands(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        self.data[name] = self.data[name] or _built(name)
        return self.data[name]


def _built(name: str) -> Any:
    module, holder = import_module(f"watchline.cli.{_MODULES[name]}"), group("")
    if callable(function := getattr(module, name, None)):
        holder.command(cls=getattr(module, "PARSER", None))(function)
    else:
        holder.add_typer(module.app, name=name)
    add_help(holder)
    return typer.main.get_group(holder).commands[name]


class OnDemand(ByJob):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _Commands(dict.fromkeys(_MODULES))
