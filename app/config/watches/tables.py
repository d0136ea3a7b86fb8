"""Validating a `[[watch]]` table of `watchline.toml`, and turning it into a source."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator

from watchline.app.config.whitelist.auth import read_auth
from watchline.app.config.whitelist.reader import checked_url
from watchline.events import times
from watchline.events.errors import SourceError, UsageError, suggest
from watchline.events.sources import RESERVED_IDS, WATCH_SCHEME, Source, Watch
from watchline.producers import registry
from watchline.producers.source_type import Strings, missing_fields
from watchline.producers.types.plugin import SOURCES
from watchline.producers.web_fields import WebFields
from watchline.system import installed
from watchline.system.typed_files import Model, TomlFile, key_name
from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME, recorded_address, tokens_masked

_WHITELIST_OPTION = re.compile(r"`([\w-]+): (.*?)`(?:, with the backticks)?")
_FOR_FETCHING = ("credential", "every", "lag", "last_checked_ts")


class WatchError(UsageError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def _moment(written: object) -> int:
    with suppress(ValueError):
        return times.epoch_micros(written)
    with suppress(ValueError, OverflowError):
        return max(0, times.micros(str(written).strip().upper()))
    raise ValueError('write epoch seconds, such as "1785920000.000000", or a time such as "2026-08-05T09:00:00Z"')


class _CommonKeys(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """The keys of every watch. `watch_id` and those after it mean something only to users' checkers."""

    id: str
    type: str
    kind: str = "general"
    title: str = ""
    in_folder: str = ""
    last_checked_ts: Annotated[int | None, BeforeValidator(_moment)] = None
    credential: Strings = ()
    every: Annotated[float | None, BeforeValidator(times.seconds_in)] = None
    lag: int | None = Field(default=None, ge=0, lt=10**8)
    local: bool = False
    allow_http: bool = False
    public_hosts_only: bool = False
    versions: bool = False
    tier: int | None = Field(default=None, ge=1, le=3)
    watch_id: str = ""
    reason: str = ""
    created_ts: str = ""
    watch_mode: str = ""
    ephemeral: bool = False

    @field_validator("id")
    @classmethod
    def _is_a_slug(cls, name: str) -> str:
        if not re.fullmatch("[a-z0-9][a-z0-9_-]*", name := name.strip().lower()) or name in RESERVED_IDS:
            raise ValueError("use ASCII letters, digits, dashes and underscores")
        return name

    @field_validator("credential")
    @classmethod
    def _are_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        # Allow only capitals. Otherwise most tokens would pass for a name, and be printed in the "is not set" error.
        if not all(re.fullmatch("[A-Z_][A-Z0-9_]*", name) or SECRET_NAME.fullmatch(name) for name in names):
            raise ValueError('keep the secret out of this file: name an environment variable, such as "GITHUB_TOKEN"')
        return tuple(name.strip("${}") for name in names)


COMMON_KEYS = tuple(_CommonKeys.model_fields)
PASSED_ID = "checker_id"
"""The key whose value a user's checker receives as `id`, when that must differ from the watch's id."""


def vet(source: Source) -> None:
    """Raise WatchError for a watch that would fail every check."""
    if watch := source.watch:
        if watch.is_plugin:
            SOURCES.check_options(watch.type, watch.fields)
        source_type = registry.type_of(source)
        try:
            source_type.vet(source_type.fields.model_validate(watch.fields))
        except SourceError as error:
            raise WatchError("type", str(error)) from None


def read_watches(path: Path, checkers: Path, kinds: Collection[str], feeds: Sequence[Source]) -> list[Source]:
    """The `[[watch]]` tables of the settings file. They share one set of ids with the feeds."""
    file, taken, sources = TomlFile(path), {feed.id for feed in feeds}, []
    tables = {key_name(key): value for key, value in file.as_written().items()}.get("watch", [])
    for number, table in enumerate(tables):
        try:
            sources.append(source := watch_source(table, checkers, kinds))
            if source.id in taken:
                raise WatchError("id", f'the id "{source.id}" is taken by another watch or a feed; change it')
        except WatchError as error:
            raise file.error(("watch", number, error.key), f"watch: {error}") from None
        taken.add(source.id)
    return sources


def watch_source(table: Mapping[str, Any], folder: Path, kinds: Collection[str]) -> Source:
    try:
        plain = orjson.loads(orjson.dumps(table))  # TOML's dates and times become text.
    except TypeError:
        raise WatchError(
            "type", "it holds a number that is too large, or a broken character; put it in quotes"
        ) from None
    named = {key_name(key): value for key, value in plain.items()}
    common = _validated(_CommonKeys, {key: value for key, value in named.items() if key in _CommonKeys.model_fields})
    name, kind = key_name(common.type), key_name(common.kind).replace("_", "-")
    if is_plugin := installed.is_plugin(name):
        name = installed.canonical(name)
    if not (found := registry.watch_type(folder, name)):
        fix = (
            f"add checkers/{name}.watch.json"
            if any(folder.glob(f"{name}.*"))
            else SOURCES.hint(name) or suggest(name, registry.watch_names(folder))
        )
        raise WatchError("type", f'unknown type "{common.type}"; {fix}')
    if kind not in kinds:
        raise WatchError("kind", f'unknown kind "{common.kind}"; {suggest(kind, kinds)}')
    if common.credential and found.is_window:
        places = "url, auth_header or basic_auth" if issubclass(found.fields, WebFields) else "url"
        places = "options" if is_plugin else places
        raise WatchError("credential", f"a {name} watch takes no credential; write ${{NAME}} in its {places}")
    is_push = name == "push" and found.is_built_in
    if is_push and (idle := next((key for key in _FOR_FETCHING if key in named), None)):
        fix = 'write secret = "${NAME}"' if idle == "credential" else "remove it"
        raise WatchError(idle, f"a push source is never fetched, so it takes no {idle}; {fix}")
    if common.public_hosts_only and (name == "email" or not found.is_built_in):
        raise WatchError("public_hosts_only", f"public_hosts_only cannot be enforced for {name}; remove it")
    credentials = common.credential
    if is_plugin:
        fields = _plugin_options(name, named)
        credentials = installed.variables_in(fields)
    elif found.is_built_in:
        withheld = _CommonKeys.model_fields.keys() - found.fields.model_fields.keys()
        fields = {key: value for key, value in named.items() if key not in withheld}
        if unknown := next((key for key in fields if key not in found.fields.model_fields), None):
            known = [*found.fields.model_fields, *_CommonKeys.model_fields]
            raise WatchError(unknown, f'unknown key "{unknown}" for {name}; {suggest(unknown, known)}')
    else:
        fields = {key: value for key, value in plain.items() if key_name(key) not in ("type", "last_checked_ts")}
        if PASSED_ID in fields:
            fields["id"] = fields.pop(PASSED_ID)
    if not is_plugin and (lacking := missing_fields(found.manifest, fields)):
        raise WatchError("type", f"a {name} watch needs {lacking}; add it")
    options = _validated(found.fields, fields)
    auth_headers, basic_auth = _logins(options) if isinstance(options, WebFields) else ((), "")
    own = {"id": common.id} | fields
    identity = " ".join(
        f"{key}={_shown(own[key])}" for key in found.manifest.identity if own.get(key) not in (None, "")
    )
    if is_plugin:
        # Hash all the options: the identity must not change if the package, which marks the secret ones, is missing.
        identity = f"options={sha256(_shown(fields).encode()).hexdigest()[:12]}"
    watch = Watch(
        type=name,
        fields=fields,
        is_built_in=found.is_built_in,
        is_window=found.is_window,
        is_local=common.local or found.is_local or tokens_masked(str(fields)) != str(fields),
        lag=found.lag if common.lag is None else common.lag,
        start=common.last_checked_ts,
        credentials=tuple(SECRET_NAME.findall(str(fields.get("secret")))) if is_push else credentials,
        every=common.every,
    )
    address = recorded_address(f"{WATCH_SCHEME}{name} {identity}".strip())
    return Source(
        id=common.id,
        title=common.title or common.id,
        folder=" ".join(common.in_folder.split()),
        kind=kind,
        url=address,
        type="watch",
        watch=watch,
        tier=common.tier,
        auth_headers=auth_headers,
        basic_auth=basic_auth,
        allow_http=common.allow_http,
        public_hosts_only=common.public_hosts_only,
        versions=common.versions,
        ignore=getattr(options, "ignore", ()) if found.is_built_in else (),
    )


def _plugin_options(name: str, table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a plug-in's options. A missing or broken plug-in is not an error here: only its own checks fail."""
    options = {key: value for key, value in table.items() if key not in COMMON_KEYS}
    try:
        with suppress(installed.UnusableError):
            SOURCES.check_options(name, options)
    except installed.OptionError as error:
        raise WatchError(error.key, str(error)) from None
    return options


def _logins(options: WebFields) -> tuple[tuple[tuple[str, str], ...], str]:
    """Return the auth headers and the basic auth. They and the URL are validated as a feed's are."""
    key = "url"
    try:
        if is_web(options.url):
            checked_url(options.url.replace(" ", "%20"))
        key = "auth_header" if options.auth_header else "basic_auth"
        return read_auth(options.url, [line.strip() for line in options.auth_header], options.basic_auth)
    except ValueError as error:
        raise WatchError(key, _WHITELIST_OPTION.sub(r'\1 = "\2"', str(error))) from None


def _shown(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def _validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key, problem = str(next(iter(first["loc"]), "type")), first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            raise WatchError(key, f'"{key}" is missing; add it') from None
        raise WatchError(
            key, f"{key}: {problem.replace('Input should', 'should', 1)}" if first["loc"] else problem
        ) from None
