"""The types of source. A new one is a module or package in `types/`, and a line in `TYPES`."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from watchline.events.errors import SourceError
from watchline.events.sources import Source
from watchline.producers import own_checkers
from watchline.producers.source_type import SourceType
from watchline.producers.types import plugin
from watchline.system.installed import is_plugin

TYPES = {
    "approval": "watchline.producers.types.approval:TYPE",
    "arena": "watchline.producers.types.arena:TYPE",
    "email": "watchline.producers.types.mail:TYPE",
    "feed": "watchline.producers.types.feed:TYPE",
    "github_issue": "watchline.producers.types.github:ISSUES",
    "github_pr": "watchline.producers.types.github:PULL_REQUESTS",
    "jira": "watchline.producers.types.jira:TYPE",
    "json": "watchline.producers.types.json_api:TYPE",
    "openrouter": "watchline.producers.types.openrouter:TYPE",
    "page": "watchline.producers.types.page:TYPE",
    "push": "watchline.producers.types.push:TYPE",
    "schedule": "watchline.producers.types.schedule:TYPE",
    "sitemap": "watchline.producers.types.sitemap:TYPE",
    "slack_channel": "watchline.producers.types.slack:CHANNEL",
    "slack_dm": "watchline.producers.types.slack:DIRECT_MESSAGES",
    "slack_mention": "watchline.producers.types.slack:MENTIONS",
    "slack_thread": "watchline.producers.types.slack:THREAD",
}
"""Each type is imported when a source first needs it."""
_EXECUTABLE = "watchline.producers.types.executable:TYPE"


def _imported(path: str) -> SourceType[Any]:
    return cast(SourceType[Any], resolve_name(path))


def built_in(name: str) -> SourceType[Any]:
    return _imported(TYPES[name])


def built_in_watches() -> list[str]:
    return [name for name in TYPES if built_in(name).is_watch]


def type_of(source: Source) -> SourceType[Any]:
    """The type that checks the source. The source may have come from a later release, by way of Redis."""
    watch = source.watch
    if watch and not watch.is_built_in:
        return plugin.TYPE if watch.is_plugin else _imported(_EXECUTABLE)
    name = watch.type if watch else source.type
    if name not in TYPES or (found := built_in(name)).is_watch != bool(watch):
        raise needs_upgrade(source)
    return found


def needs_upgrade(source: Source) -> SourceError:
    what = f"{source.watch.type} watch" if source.watch else "source"
    return SourceError(f"this worker's release cannot check this {what}; upgrade it", "misconfig")


def watch_names(folder: Path) -> list[str]:
    """The types that a `[[watch]]` may name, apart from plug-ins. `folder` holds the user's checkers."""
    return sorted({*built_in_watches(), *own_checkers.names(folder)})


def watch_type(folder: Path, name: str) -> SourceType[Any] | None:
    """The type that a `[[watch]]` means by this name. A user's checker wins over a built-in type."""
    if is_plugin(name):
        return plugin.described(name)
    if manifest := own_checkers.manifest(folder, name):
        lag = own_checkers.lag(folder, name)
        return replace(_imported(_EXECUTABLE), about=f"yours, in {folder}", manifest=manifest, lag=lag)
    return found if name in TYPES and (found := built_in(name)).is_watch else None
