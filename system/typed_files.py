"""Files that people write by hand: read in whatever encoding they were saved, with errors that name the line."""

import re
import tomllib
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import orjson
from pydantic import BaseModel, ValidationError

from watchline.events.errors import FileError, suggest
from watchline.text.charsets import detect

Model = TypeVar("Model", bound=BaseModel)
Place = Sequence[str | int]

LINE_END = re.compile(r"\r*\n|\r")

_ENDLESS_KEY = re.compile(r"""(?m)(?:^|[{,\[])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){100}""")
"""Matches a dotted key with 100 parts or more. `tomllib`'s memory use grows with the square of their number."""
_TOO_DEEP = "it is nested too deeply"


def encoding_of(data: bytes) -> str:
    """The codec that keeps a byte-order mark as a character, so that the text encodes to the same bytes again."""
    name = (detect(data, "cp1252") or "utf-8").removesuffix("-sig")
    return f"{name}-{'le' if data[0] == 0xFF else 'be'}" if name in ("utf-16", "utf-32") else name


def is_present(path: Path) -> bool:
    """Whether an optional file exists. A broken link is an error: what it led to would be dropped unnoticed."""
    if path.exists():
        return True
    for link in (path, *path.parents):
        if link.is_symlink() and not link.exists():
            raise FileError(link, None, f"it is a broken link to {link.readlink()}; restore that, or delete the link")
    return False


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, None, f"cannot be read: {error.strerror}") from error


def read_text(path: Path) -> str:
    return text_of(path, read_bytes(path))


def text_of(path: Path, data: bytes) -> str:
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise FileError(path, line, "this is not text in a known encoding; save it as UTF-8") from error
    return tidied(text)


def tidied(text: str) -> str:
    """The text with plain line ends, and without byte-order marks or a DOS end-of-file mark."""
    return (LINE_END.sub("\n", text) if "\r" in text else text).replace("\ufeff", "").removesuffix("\x1a")


def composed(text: str) -> str:
    """Normalise for comparing: macOS saves an accent apart from its letter, and pasting adds no-break spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def key_name(key: str) -> str:
    """Normalise a key, which may be written in any letter case, with `-` or `_`."""
    return key.strip().lower().replace("-", "_")


def problem_in_words(message: str) -> str:
    """Reword a pydantic message so that it can follow the name of a key."""
    return message.removeprefix("Value error, ").replace("Input should", "should", 1)


def parse_json(path: Path, text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise FileError(path, error.lineno, f"not valid JSON ({error.msg}); check its commas and quotes") from None


class SharedTable(BaseModel, frozen=True):
    """A model whose TOML table also holds other models' keys. The hint for a mistyped key considers those too."""

    @classmethod
    @abstractmethod
    def other_models(cls) -> Sequence[type[BaseModel]]: ...


def keys_of(*models: type[BaseModel]) -> dict[str, Any]:
    """The type of each key that these models read."""
    return {field.alias or name: field.annotation for model in models for name, field in model.model_fields.items()}


class TomlFile:
    """A TOML file whose keys may be in any letter case, with `-` or `_`."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` is a draft, to be read in place of what the file holds."""
        self.path = path
        self._text = read_text(path) if text is None else text

    def as_written(self) -> dict[str, Any]:
        if found := _ENDLESS_KEY.search(self._text):
            raise FileError(self.path, self._text.count("\n", 0, found.start()) + 1, _TOO_DEEP)
        try:
            return tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            raise self._syntax_error(str(error)) from error
        except RecursionError as error:
            raise FileError(self.path, None, _TOO_DEEP) from error
        except ValueError as error:  # Python refuses to read thousands of digits.
            raise FileError(self.path, None, "a number in it has too many digits; shorten it") from error

    def load(self, model: type[Model], context: object = None) -> Model:
        """Validate the file as `model`. `context` is passed to the model's validators."""
        table = self.as_written()
        try:
            return model.model_validate(self._normalised(table, ()), context=context)
        except RecursionError as error:
            raise FileError(self.path, None, _TOO_DEEP) from error
        except ValidationError as error:
            # A mistyped key also makes the right one missing, and the typo is the better clue.
            first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            place = first["loc"]
            key = ".".join(part.replace("_", "-") for part in place if isinstance(part, str))
            if first["type"] == "extra_forbidden":
                raise self.error(place, f'unknown setting "{key}"; {_fix(model, place)}') from error
            if first["type"] == "missing":
                raise self.error(place, f'"{key}" is missing; add it') from error
            problem = problem_in_words(first["msg"])
            problem = re.sub(r"valid dictionary.*", "table", problem).replace("valid tuple", "list")
            raise self.error(place, f"{key}: {problem}".removeprefix(": ")) from error

    def error(self, place: Place, problem: str) -> FileError:
        return FileError(self.path, self._line_of(place), problem)

    def _syntax_error(self, message: str) -> FileError:
        found = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", message)
        line = int(found[1]) if found and found[1] else self._text.rstrip().count("\n") + 1
        problem = message[: found.start()] if found else message
        fix = 'write `key = "text"` or `key = 123`, each key once'
        written = self._text.split("\n")[line - 1]
        if written.lstrip().startswith(("```", "~~~")):
            fix = "delete this Markdown fence, and its partner"
        elif re.search("[“”‘’\u00a0]", written):
            fix = "replace its curly quotes or no-break spaces with plain ones"
        elif problem.startswith("Cannot declare") and (name := re.match(r"\s*\[([^][]+)\]", written)):
            problem = f"[{name[1]}] is there twice"
            fix = f"move its keys to the one at line {self._line_of(_parts(name[1]))}, and delete this heading"
        return FileError(self.path, line, f"not valid TOML ({problem}); {fix}")

    def _normalised(self, value: Any, place: Place) -> Any:
        if isinstance(value, list):
            return [self._normalised(member, (*place, index)) for index, member in enumerate(value)]
        if isinstance(value, bool):
            return str(value).lower()  # Still a boolean to pydantic, but no longer the number 1.
        if not isinstance(value, dict):
            return value
        table = {}
        for key, member in value.items():
            if key_name(key) in table:
                raise self.error((*place, key), f'"{key}" is set twice, in two spellings; keep one')
            table[key_name(key)] = self._normalised(member, (*place, key))
        return table

    def _line_of(self, place: Place) -> int:
        """The line whose table and key match the longest prefix of `place`. `tomllib` keeps no line numbers."""
        wanted = [key_name(part) if isinstance(part, str) else part for part in place]
        table: list[str | int] = []
        repeats: dict[str, int] = {}
        best, best_line = 0, 1
        for number, line in enumerate(self._text.split("\n"), 1):
            if header := re.match(r"""\s*(\[\[?)([\w\s."'-]+)\]\]?\s*(#|$)""", line):
                here = table = _parts(header[2])
                if header[1] == "[[":
                    repeats[str(table)] = index = repeats.get(str(table), -1) + 1
                    table.append(index)
            elif pair := re.match(r"""([\w\s."'-]+)=""", line):
                here = table + _parts(pair[1])
            else:
                continue
            shared = next((n for n, part in enumerate(here) if wanted[n : n + 1] != [part]), len(here))
            if shared > best:
                best, best_line = shared, number
        return best_line


def _parts(dotted: str) -> list[str | int]:
    return [key_name(part.strip().strip("\"'")) for part in dotted.split(".")]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return keys_of(*model.other_models(), model) if issubclass(model, SharedTable) else keys_of(model)


def _fix(root: type[BaseModel], place: Place) -> str:
    key = str(place[-1])
    model = root
    for part in place[:-1]:
        model = _model_in(_fields(model).get(str(part))) or model
    if key in _fields(root):
        return "move it above the first [table]"
    for name, annotation in _fields(root).items():
        if (table := _model_in(annotation)) and key in _fields(table):
            return f"move it under [{name}]"
    return suggest(key.replace("_", "-"), (name.replace("_", "-") for name in _fields(model)))
