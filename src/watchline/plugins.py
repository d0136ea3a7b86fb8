"""How the core finds what the features add to it, without naming any of them.

A feature is a package that `watchline.features.FEATURES` lists. It has whichever of these modules it needs, and each is
imported only by the part of the core that uses it:

    __init__.py     COMMANDS, DEMOS       read by `--help`, so it imports nothing heavy
    events.py       subclasses of Payload
    projection.py   subclasses of Projection
    consumers.py    CONSUMERS             each with a ConsumerQueue in projection.py
    settings.py     subclasses of SettingsTable
    log_check.py    subclasses of HistoryCheck
    pages.py        PAGES, GAUGES         with its templates in templates/
                    EVENT_LINKS           functions that give the page of an event, or None
                    FEEDS                 Atom feeds of its events
    stories.py      MODELS                functions that give a `TitleModel`, or None if it is not installed
    interests.py    RANKINGS              what orders the inbox and digests by a person's interests
    background.py   TASKS                 functions of a `BackgroundWork`, called after `run` and beside `serve`
                    DISPOSABLE            the names of the files that they make from the log, in `.design/`
    history.py      USES                  functions that tell `explain` what the feature made of an item
    tools.py        TOOLS                 for MCP
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")

DOWNLOADS = "watchline.downloads"
"""The logger on which a feature announces a download. `--json` silences it."""


class Job(StrEnum):
    """The headings of `watchline --help`, in order."""

    START = "Get started"
    WATCH = "Watch more"
    READ = "Read what is new"
    EXPLAIN = "See why"
    TELL = "Tell people and programs"
    SCALE = "Scale out on Redis"
    BUILD = "Build on the log"


class Command(NamedTuple):
    name: str
    module: str
    """The module has a function with the command's name, or else `app`, the group of its subcommands."""
    summary: str
    job: Job
    examples: tuple[str, ...]


class Demo(NamedTuple):
    """What `watchline demo NAME` runs."""

    name: str
    module: str
    """The module has a function `demo`."""
    summary: str


class TitleModel(Protocol):
    """Compares titles by their meaning. It loads nothing until it is first asked."""

    def closeness(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each pair, about 0 if the titles are unrelated, and 1 if they say the same."""


def feature_modules(name: str) -> Iterator[ModuleType]:
    """The module of this name in each feature that has one, imported as the iterator reaches it."""
    for feature in import_module("watchline.features").FEATURES:
        if find_spec(module := f"watchline.features.{feature}.{name}".removesuffix(".__init__")):
            yield import_module(module)


def feature_folders(name: str) -> list[Path]:
    """Where each feature would keep a folder of this name."""
    return [Path(package.__path__[0], name) for package in feature_modules("__init__")]


def declared(module: str, constant: str) -> list[Any]:
    """The members of the tuple named `constant`, collected from this module of every feature."""
    return [member for found in feature_modules(module) for member in getattr(found, constant, ())]


def subclasses_in(module: ModuleType, base: type[T]) -> list[type[T]]:
    """The subclasses that the module defines, in order. Imported ones are left out."""
    return [
        member
        for member in vars(module).values()
        if isinstance(member, type) and member.__module__ == module.__name__ and issubclass(member, base)
    ]


def subclasses(module: str, base: type[T]) -> list[type[T]]:
    """The subclasses that every feature defines in its module of this name."""
    return [member for found in feature_modules(module) for member in subclasses_in(found, base)]
