"""The plug-ins that other packages declare as entry points: finding one, loading it, and reading its options.

A plug-in is named `PACKAGE:NAME`. So it clashes with no built-in and no other package, a missing one is told from a
typing mistake, and only a package that the settings name is ever looked for or imported.
"""

import inspect
import re
import socket
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from importlib import metadata
from typing import Any, Generic, NamedTuple, TypeVar, cast

from pydantic import BaseModel, SecretStr, ValidationError

from watchline import extend
from watchline.events.errors import UsageError, suggest
from watchline.system.deadlines import within
from watchline.system.typed_files import problem_in_words
from watchline.text.escaping import one_line
from watchline.text.masking import SECRET_NAME
from watchline.text.scrubbing import with_texts

P = TypeVar("P", bound=BaseModel)

_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?:[a-z0-9][a-z0-9._-]*")
_SECRET_KEY = re.compile(r"(?:\w+_)?(?:password|secret|token|api_?key)")
_IMPORT_SECONDS = 30


class UnusableError(UsageError):
    """The plug-in is missing or broken. The watch or route that names it fails, and everything else goes on."""


class OptionError(UsageError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def is_plugin(name: str) -> bool:
    return bool(_NAME.fullmatch(name.strip().lower()))


def canonical(name: str) -> str:
    """Normalise a name, as pip does to compare the names of packages."""
    return re.sub(r"[-_.]+", "-", name.strip().lower())


def fault_of(name: str, error: BaseException) -> str:
    if isinstance(error, extend.PluginError):
        return str(error) or f"the plug-in {canonical(name)} failed"
    return f"the plug-in {canonical(name)} failed ({_in_words(error)})"


class Declared(NamedTuple):
    name: str
    version: str


class Kind(Generic[P]):
    """One kind of plug-in: source types, receivers or consumers.

    `reserved` has the keys of their settings table that Watchline uses itself.
    """

    def __init__(self, noun: str, base: Callable[..., P], reserved: Collection[str]) -> None:
        self.noun, self._reserved = noun, reserved
        self._base = cast(type[P], base)  # mypy takes no abstract class for a `type`.
        self._group = f"watchline.{noun}s"

    def declared(self) -> list[Declared]:
        """List the installed plug-ins of this kind. This reads every package's entry points, and imports nothing."""
        found = set()
        for package in metadata.distributions():
            try:
                points = package.entry_points.select(group=self._group)
            except (ValueError, TypeError):  # One package's damaged file must not hide the others.
                continue
            found |= {Declared(canonical(f"{package.name}:{point.name}"), package.version) for point in points}
        return sorted(found)

    def hint(self, half: str) -> str:
        """Suggest the full `PACKAGE:NAME` for one half of it. Empty if no installed plug-in has that half."""
        names = [f'"{one.name}"' for one in self.declared() if canonical(half) in one.name.split(":")]
        return f"did you mean {' or '.join(names)}?" if names else ""

    def load(self, name: str) -> type[P]:
        """Import the plug-in's class. Raise UnusableError if it is missing or broken."""
        name = canonical(name)
        if isinstance(loaded := _imported(_entry_point(self._group, self.noun, name)), str):
            problem = loaded
        elif not (isinstance(loaded, type) and issubclass(loaded, self._base)):
            problem = f"it is not a subclass of watchline.extend.{self._base.__name__}"
        elif inspect.isabstract(loaded):
            problem = f"it lacks the method {min(self._base.__abstractmethods__)}"
        elif _is_deferred(loaded, method := min(self._base.__abstractmethods__)):
            problem = f"calling its method {method} would not run it; write it with a plain def and return"
        elif taken := sorted(option_keys(loaded).keys() & set(self._reserved)):
            problem = f'its option "{taken[0]}" clashes with a key of Watchline\'s own'
        else:
            return loaded
        raise UnusableError(f"the {self.noun} {name} is broken: {problem}; upgrade or mend {name.partition(':')[0]}")

    def problem(self, name: str) -> str:
        """Why the plug-in cannot be used. Empty if it can."""
        try:
            self.load(name)
        except UnusableError as error:
            return str(error)
        return ""

    def check_options(self, name: str, options: Mapping[str, Any]) -> None:
        """Raise OptionError for a bad option, or UnusableError for a bad plug-in.

        An option that names a variable is validated only when it is used.
        """
        known = option_keys(self.load(name))
        for key, value in options.items():
            if key not in known:
                raise OptionError(key, f'unknown key "{key}" for {name}; {suggest(key, [*known, *self._reserved])}')
            is_secret = SecretStr.__name__ in str(known[key].annotation) or _SECRET_KEY.fullmatch(key)
            if is_secret and not SECRET_NAME.search(str(value)):
                raise OptionError(key, f'{key}: keep the secret out of this file: write "${{NAME}}", and set that')
        self._made(name, options, as_written=True)

    def make(self, name: str, options: Mapping[str, Any], variables: Mapping[str, str]) -> P:
        """Create the plug-in from its options, raising as `check_options` does.

        Only the given variables are filled in, since a job from Redis could name any variable.
        """
        filled_in = partial(SECRET_NAME.sub, lambda found: variables.get(found[1], found[0]))
        made = self._made(name, with_texts(dict(options), filled_in), as_written=False)
        assert made is not None
        return made

    def _made(self, name: str, options: Mapping[str, Any], *, as_written: bool) -> P | None:
        plugin = self.load(name)
        try:
            return plugin.model_validate(options)
        except ValidationError as error:
            for one in error.errors():
                key = str(next(iter(one["loc"]), ""))
                if one["type"] == "missing":
                    raise OptionError(key, f'{name} needs "{key}"; add it') from None
                if not (as_written and SECRET_NAME.search(str(options.get(key, options)))):
                    raise OptionError(key, f"{key or name}: {problem_in_words(one['msg'])}") from None
            return None
        except (Exception, SystemExit) as error:
            raise UnusableError(fault_of(name, error)) from None


def _is_deferred(plugin: type, name: str) -> bool:
    """Whether calling the method would not run its body, as with a coroutine or a generator.

    A message would then count as sent, though nothing had run. `fetch` may be a generator, since its result is
    iterated.
    """
    method = getattr(plugin, name)
    is_async = inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method)
    return is_async or (inspect.isgeneratorfunction(method) and name != "fetch")


def option_keys(plugin: type[BaseModel]) -> dict[str, Any]:
    """Each field, by its key in the settings."""
    return {field.alias or name: field for name, field in plugin.model_fields.items()}


def about(plugin: type) -> str:
    return (plugin.__doc__ or "").strip().partition("\n")[0]


def variables_in(options: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(SECRET_NAME.findall(str(list(options.values())))))


@cache
def _entry_point(group: str, noun: str, name: str) -> str:
    """The target of the plug-in's entry point.

    A failure is not cached, so a running process finds a package once it is installed.
    """
    package, _, short = name.partition(":")
    try:
        points = metadata.distribution(package).entry_points.select(group=group)
    except metadata.PackageNotFoundError:
        fix = "install it beside Watchline, or correct the name; `watchline plugins` lists what is there"
        raise UnusableError(f"the package {package} is not installed on {socket.gethostname()}; {fix}") from None
    except (ValueError, TypeError):
        raise UnusableError(f"the entry points of {package} cannot be read; install it again") from None
    targets = sorted({point.value for point in points if canonical(point.name) == short})
    if not targets:
        raise UnusableError(f'{package} has no {noun} "{short}"; {suggest(short, sorted(points.names))}')
    if len(targets) > 1:
        raise UnusableError(f'{package} has more than one {noun} "{short}" ({", ".join(targets)}); upgrade or mend it')
    return targets[0]


@cache
def _imported(target: str) -> object:
    """What an entry point names, or else why it cannot be imported."""
    late = TimeoutError(f"it takes over {_IMPORT_SECONDS} s")
    try:
        return within(_IMPORT_SECONDS, metadata.EntryPoint("", target, "").load, late)
    except (Exception, SystemExit) as error:
        return f"{target} cannot be imported ({_in_words(error)})"


def _in_words(error: BaseException) -> str:
    if isinstance(error, ValidationError):  # Its message quotes the input, and may show part of a secret.
        first = error.errors()[0]
        return f"{'.'.join(map(str, (error.title, *first['loc'])))}: {first['msg']}"
    return one_line(f"{type(error).__name__}: {error}".removesuffix(": "))
