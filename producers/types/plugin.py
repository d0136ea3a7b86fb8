"""A type of source that another package provides. Its `fetch` runs on a thread of its own, under a time limit."""

from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watchline import extend
from watchline.events import times
from watchline.events.checks import FetchResult
from watchline.events.entries import Entry
from watchline.events.errors import Failure, SourceError, TransportError, UsageError
from watchline.producers.source_type import AnyFields, Manifest, SourceQuery, SourceType
from watchline.system import installed
from watchline.system.deadlines import awaited_within
from watchline.text.plurals import counted

if TYPE_CHECKING:
    from watchline.producers.http.api import ApiReply

RESERVED_KEYS = (
    *("id", "type", "kind", "title", "in_folder", "last_checked_ts", "credential", "every", "lag", "local"),
    *("allow_http", "public_hosts_only", "versions", "tier", "watch_id", "reason", "created_ts", "watch_mode"),
    "ephemeral",
)
"""The keys of a watch that no plug-in may use as an option. Adding one could break an existing plug-in."""

SOURCES = installed.Kind("source", extend.Source, RESERVED_KEYS)


def described(name: str) -> SourceType[Any]:
    """The source type of a plug-in. An unusable plug-in is checked on the log's host, where each check says why."""
    try:
        plugin = SOURCES.load(name)
    except installed.UnusableError as error:
        return replace(TYPE, about=str(error), is_local=True)
    keys = installed.option_keys(plugin)
    required = [key for key, field in keys.items() if field.is_required()]
    texts = {key: "" for key, field in keys.items() if field.annotation is str}
    manifest = Manifest(required=[required], identity=list(keys), checker_example=texts)
    return replace(TYPE, about=installed.about(plugin), manifest=manifest, is_local=plugin.runs_locally)


@dataclass(frozen=True)
class _Check:
    folder: Path
    seconds: float
    _query: SourceQuery[AnyFields]
    _on_loop: Callable[[Coroutine[Any, Any, "ApiReply"]], Future["ApiReply"]]

    def get(self, url: str, *, params: Mapping[str, str] = {}, headers: Mapping[str, str] = {}) -> bytes:
        asked = self._on_loop(self._query.api.get(url, params, headers))
        if not 200 <= (reply := asked.result()).status < 300:
            raise reply.refusal()
        return reply.content


async def check(query: SourceQuery[AnyFields]) -> FetchResult:
    import asyncio  # Here, since every command that reads the settings imports this module.

    watch, limits = query.source.watch, query.request.limits
    assert watch
    name, folder = installed.canonical(watch.type), query.checkers.parent if query.checkers else Path()
    on_loop = partial(asyncio.run_coroutine_threadsafe, loop=asyncio.get_running_loop())
    given = _Check(folder.absolute(), limits.fetch_seconds, query, on_loop)

    variables = query.secrets.credentials()
    query.secrets.hide_those_in(" ".join(variables.values()))

    def fetch() -> FetchResult:
        entries: list[Entry] = []
        try:
            if query.is_from_redis and SOURCES.load(name).runs_locally:
                raise SourceError(f"the plug-in {name} is run only on the log's host", "misconfig")
            for item in SOURCES.make(name, watch.fields, variables).fetch(given):
                if len(entries) == limits.entries:
                    allowed = counted(limits.entries, "entry", "entries", commas=True)
                    raise SourceError(f"it has over {allowed}; raise limits.entries in watchline.toml")
                entries.append(_entry(query, extend.Item.model_validate(item)))
        except (SourceError, TransportError):
            raise
        except UsageError as error:
            raise SourceError(str(error), "misconfig") from None
        except extend.PluginError as error:
            outcome: Failure = "misconfig" if error.permanent else "ratelimited" if error.retry_after else "error"
            raise SourceError(installed.fault_of(name, error), outcome, error.retry_after) from None
        except BaseException as error:
            raise SourceError(installed.fault_of(name, error)) from None
        return FetchResult(cursor={}, entries=entries)

    late = f"the plug-in {name} was stopped after {given.seconds:g} s; raise limits.fetch-seconds in watchline.toml"
    return await awaited_within(given.seconds, fetch, SourceError(late, "ratelimited"))


def _entry(query: SourceQuery[AnyFields], item: extend.Item) -> Entry:
    at = None
    if date := item.published:
        at = times.micros(times.stamp(date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)))
    texts = item.model_dump(include={"summary", "link", "html", "author"})
    return query.entry(item.id, item.title, at, version=item.html, **texts)


TYPE = SourceType(
    about="a plug-in",
    manifest=Manifest(required=[[]], identity=[], checker_example={}),
    fields=AnyFields,
    check=check,
    is_window=True,
    is_built_in=False,
)
