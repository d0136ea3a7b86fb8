"""Loading the configuration: `watchline.toml`, the rules and the sources."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, field_validator

from watchline.app.config.catalog import OpenRouterSettings, read_catalog
from watchline.app.config.heartbeat import HeartbeatSettings
from watchline.app.config.routes import MailSettings, check_routes, completed_routes
from watchline.app.config.rules.names import check_rule_names, with_sources
from watchline.app.config.schedule import Schedule
from watchline.app.config.stories import StorySettings
from watchline.app.config.tables import with_feature_tables
from watchline.app.config.views import SavedView, check_views
from watchline.app.config.watches.tables import read_watches
from watchline.app.config.web import WebSettings
from watchline.app.config.whitelist.reader import FORM, read_whitelist
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import FIELDS, PRESETS, Rules, load_rules
from watchline.consumers.delivery.routes import Route
from watchline.events import times
from watchline.events.checks import CheckResult, FetchPolicy, Request, RunOptions
from watchline.events.errors import FileError, UsageError
from watchline.events.limits import Limits
from watchline.events.source_events import ApprovalDecided
from watchline.events.sources import Source, Watch
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.system.typed_files import TomlFile, is_present, read_text
from watchline.text.masking import SECRET_NAME

LONGEST_TRUST_IN_304 = timedelta(hours=18)
"""Some servers always answer 304, so a feed is fetched in full after this long: daily, with checks every six hours."""
_LOOK_BACK = times.DAY * times.MICROS
"""How far back a watch searches again, in microseconds. A search index may show an item hours late."""
_NAMESPACE = re.compile(r"[A-Za-z0-9_.-]+")
_NAMESPACE_FIX = "use ASCII letters, digits, dots, dashes and underscores"


class RedisSettings(BaseModel, frozen=True, extra="forbid"):
    namespace: str = "watchline"
    keep_events: int = Field(default=10_000, gt=0, le=10**12)
    take_over: bool = True

    @field_validator("namespace")
    @classmethod
    def _is_one_word(cls, namespace: str) -> str:
        if not _NAMESPACE.fullmatch(namespace):
            raise ValueError(_NAMESPACE_FIX)
        return namespace


class Settings(BaseModel, frozen=True, extra="forbid"):
    rules: str = "default"
    fetch: FetchPolicy = FetchPolicy()
    limits: Limits = Limits()
    redis: RedisSettings = RedisSettings()
    openrouter: OpenRouterSettings = OpenRouterSettings()
    schedule: Schedule = Schedule()
    heartbeat: HeartbeatSettings = HeartbeatSettings()
    web: WebSettings = WebSettings()
    stories: StorySettings = StorySettings()
    mail: MailSettings = MailSettings()
    view: tuple[SavedView, ...] = ()
    route: tuple[Route, ...] = ()
    watch: tuple[dict[str, Any], ...] = ()
    """Only their type is checked here. `read_watches` validates them, from the file as it was written."""

    @property
    def namespace(self) -> str:
        """The Redis namespace. The environment variable wins, since a worker's host may have no workspace."""
        namespace = os.environ.get("WATCHLINE_REDIS_NAMESPACE") or self.redis.namespace
        if not _NAMESPACE.fullmatch(namespace):
            raise UsageError(f"WATCHLINE_REDIS_NAMESPACE: {_NAMESPACE_FIX}")
        return namespace


class NoWhitelistError(FileError):
    pass


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    rules: Rules
    sources: list[Source]

    @property
    def unlisted(self) -> frozenset[str]:
        """The ids of the sources that are watched though the user did not list them."""
        return frozenset(source.id for source in self.sources if source.why_watched)

    def request(
        self,
        source: Source,
        state: SourceState | None,
        options: RunOptions,
        unchanged: Sequence[CheckResult] = (),
        log: ReadModel | None = None,
        *,
        look_back: bool = True,
    ) -> Request:
        """Build the request for a check. `unchanged` has the source's no-change checks that are not in the log yet."""
        state, now, watch = state or SourceState(), times.now(), source.watch
        read_at = max([state.read_at or "", *[one.checked_at for one in unchanged if one.read]])
        watermark = _watermark(watch, state, unchanged) if watch else None
        return Request(
            source=source,
            asked_at=(asked_at := times.stamp(now)),
            version=state.version,
            cursor=state.cursor,
            covered_at=max((one.checked_at for one in unchanged), default=None),
            watermark=watermark,
            look_back_to=_look_back_to(watch, state, watermark, asked_at) if watch and look_back else None,
            decisions=_decisions(log, watch) if watch and watch.type == "approval" and log else (),
            whole=not read_at or not timedelta() <= now - times.parse(read_at) <= LONGEST_TRUST_IN_304,
            options=options,
            limits=self.settings.limits,
            policy=self.settings.fetch,
        )


def _first_watermark(watch: Watch, state: SourceState) -> int | None:
    return times.micros(state.listed_at) if watch.start is None and state.listed_at else watch.start


def _watermark(watch: Watch, state: SourceState, unchanged: Sequence[CheckResult]) -> int | None:
    reached = [mark for mark in (state.watermark, *(one.watermark for one in unchanged)) if mark is not None]
    return max(reached, default=_first_watermark(watch, state))


def _look_back_to(watch: Watch, state: SourceState, watermark: int | None, now: str) -> int | None:
    if watch.is_window or watermark is None or (first := _first_watermark(watch, state)) is None:
        return None
    start = max(min(watermark, times.micros(now)) - _LOOK_BACK, first, state.look_back_floor or 0)
    return start if start < watermark else None


def _decisions(log: ReadModel, watch: Watch) -> tuple[ApprovalDecided, ...]:
    decisions = (event.payload for event in log.log.events(ApprovalDecided))
    return tuple(one for one in decisions if one.approval_id == str(watch.fields.get("approval_id")))


def load_settings(workspace: Workspace, draft: str | None = None) -> Settings:
    """Load `watchline.toml`. If `draft` is given, it is read in place of the file's text."""
    model: type[Settings] = with_feature_tables(Settings)
    settings = TomlFile(workspace.settings, draft).load(model) if draft or is_present(workspace.settings) else model()
    named = (str(watch.get(key, "")) for watch in settings.watch for key in ("credential", "secret"))
    withheld = tuple(sorted(set(re.findall(r"\w+", " ".join(named)))))
    withheld += tuple(SECRET_NAME.findall(settings.heartbeat.url))
    routes = completed_routes(workspace.settings, settings.route, settings.view, settings.mail)
    routes = tuple(route.model_copy(update={"withheld": withheld}) for route in routes)
    return settings.model_copy(update={"route": routes}) if routes else settings


def rules_path(workspace: Workspace, settings: Settings) -> Path:
    path = PRESETS.get(settings.rules.strip().lower()) or workspace.root / settings.rules
    if not path.is_file():
        close = get_close_matches(settings.rules.lower(), PRESETS, n=1)
        fix = f'did you mean the preset "{close[0]}"?' if close else f"name one, or a preset: {', '.join(FIELDS)}"
        raise TomlFile(workspace.settings).error(["rules"], f"rules: there is no file {path}; {fix}")
    return path


def configuration_files(workspace: Workspace, settings: Settings) -> object:
    """Return a fingerprint that changes whenever a file that `load_configuration` reads is changed."""
    marks = []
    checkers = sorted(workspace.checkers.glob("*")) if settings.watch else ()
    for path in (workspace.whitelist, workspace.settings, workspace.pins, workspace.root / settings.rules, *checkers):
        with suppress(OSError):
            found = path.stat()
            marks.append((path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return marks


def load_configuration(
    workspace: Workspace, settings: Settings | None = None, *, draft: tuple[Path, str] | None = None
) -> Configuration:
    """Load and check the configuration. `draft`, the path and text of unsaved rules, replaces the rules file."""
    settings = settings or load_settings(workspace)
    if not is_present(workspace.whitelist) and not settings.watch:
        problem = "there is no whitelist; run `watchline init`, or name a workspace with -C"
        raise NoWhitelistError(workspace.whitelist, None, problem)
    path, text = draft or (path := rules_path(workspace, settings), read_text(path))
    rules = load_rules(path, text)
    sources = read_sources(workspace, settings, rules.kinds)
    # A blank file may be an interrupted write. A file with only a heading is a valid empty list.
    if not sources and not read_text(workspace.whitelist).strip():
        raise FileError(workspace.whitelist, 1, f"it lists no sources; add a line such as: {FORM}")
    check_rule_names(TomlFile(path, text), rules, sources)
    return _checked(workspace, Configuration(settings, with_sources(rules, sources), sources))


def read_sources(workspace: Workspace, settings: Settings, kinds: Collection[str]) -> list[Source]:
    sources = read_whitelist(workspace.whitelist, kinds) if is_present(workspace.whitelist) else []
    sources += read_watches(workspace.settings, workspace.checkers, kinds, sources) if settings.watch else []
    return sources + read_catalog(workspace.pins, settings.openrouter)


def _checked(workspace: Workspace, config: Configuration) -> Configuration:
    """Check the views and routes against the rules and the sources."""
    check_views(workspace.settings, config.settings.view, config.rules, config.sources)
    check_routes(workspace.settings, config.settings.route, config.rules, config.sources)
    return config


def checked_routes(workspace: Workspace, settings: Settings) -> tuple[Route, ...]:
    """The routes, checked as a run would check them. The whitelist is needed only if something may name a source."""
    if settings.view or any(route.sources or route.query for route in settings.route):
        return load_configuration(workspace, settings).settings.route
    rules = load_rules(rules_path(workspace, settings))
    return _checked(workspace, Configuration(settings, rules, [])).settings.route
