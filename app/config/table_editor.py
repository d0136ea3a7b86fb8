"""Editing the `[[watch]]`, `[[view]]` or `[[route]]` tables of `watchline.toml`. No other byte is changed."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import String

from watchline.events.errors import FileError
from watchline.system.files import replace_typed_file
from watchline.system.typed_files import encoding_of, key_name, read_bytes, text_of, tidied

_HEADER = re.compile(r"""\s*\[(\[?)\s*["']?([\w-]+)["']?\s*(\.[^\]]*)?\]\]?\s*(#.*)?\s*""")
_VALUE = r'''"""(?:[^\\]|\\[\s\S])*?"{3,5}|\'\'\'[\s\S]*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|[^\s#]+'''
_PAIR = re.compile(rf"""(?m)^[ \t]*["']?(?P<key>[\w-]+)["']?[ \t]*=[ \t]*(?P<value>{_VALUE})(?P<rest>[^\r\n]*)""")


class TableEditor:
    """The caller must hold the settings lock. Tables are numbered from 0, and nothing is written until `save`."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name
        self._data = read_bytes(path) if path.exists() else b""
        self._encoding = encoding_of(self._data)
        self._text = self._data.decode(self._encoding)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"

    def tables(self) -> list[dict[str, Any]]:
        return self._parsed(self._text)[0]

    @property
    def draft(self) -> str:
        """The file's text with the edits so far, as it would be read after `save`."""
        return text_of(self._path, self._encoded())

    def add(self, table: Mapping[str, Any]) -> None:
        text, newline = self._text, self._newline
        is_apart = not text.strip("\ufeff") or text.endswith(2 * newline)
        gap = "" if is_apart else newline if text.endswith("\n") else 2 * newline
        values = {key: _quoted(value) if isinstance(value, str) else value for key, value in table.items()}
        spelt = next((key for key in _loaded(text) if key_name(key) == self._name), self._name)
        written = tomlkit.dumps({spelt: [values]}).replace("\n", newline)
        self._change(text + gap + written, [*self.tables(), table])

    def remove(self, number: int) -> None:
        """Remove the table but keep its comments, which may be about its neighbours."""
        kept = [line for line, inside in self._lines(number) if not inside or line.lstrip().startswith("#")]
        mark, tables = "\ufeff" if self._text.startswith("\ufeff") else "", self.tables()
        del tables[number]
        self._change(mark + "".join(kept).lstrip("\ufeff"), tables)

    def set(self, number: int, key: str, value: str, *, after: str) -> None:
        """Set a key in the table. A new key goes on the line below the key `after`."""
        tables, text, start = self.tables(), self._text, 0
        pairs: dict[str, re.Match[str]] = {}
        for line, inside in self._lines(number):
            if inside and (pair := _PAIR.match(text, start)):
                pairs.setdefault(key_name(pair["key"]), pair)
            start += len(line)
        written, quoted = next((one for one in tables[number] if key_name(one) == key), key), _quoted(value).as_string()
        if tables[number].get(written) == value:
            return
        if pair := pairs.get(key):
            text = text[: pair.start("value")] + quoted + text[pair.end("value") :]
        elif pair := pairs.get(after):
            text = f"{text[: pair.end()]}{self._newline}{key} = {quoted}{text[pair.end() :]}"
        tables[number][written] = value
        self._change(text, tables)

    def save(self) -> None:
        if (data := self._encoded()) != self._data:
            replace_typed_file(self._path, data, "try again")

    def _encoded(self) -> bytes:
        try:
            return self._text.encode(self._encoding)
        except UnicodeEncodeError:
            raise FileError(self._path, None, f"its encoding cannot hold this {self._name}; save it as UTF-8") from None

    def _lines(self, wanted: int) -> list[tuple[str, bool]]:
        """Return each line of the file, and whether it belongs to table number `wanted`."""
        number, inside, lines = -1, False, []
        for line in re.findall("[^\n]*\n|[^\n]+", self._text):
            if header := _HEADER.fullmatch(line.lstrip("\ufeff")):
                ours = key_name(header[2]) == self._name
                number += bool(ours and header[1] and not header[3])
                inside = ours and number == wanted
            lines.append((line, inside))
        return lines

    def _change(self, text: str, expected: list[Any]) -> None:
        with suppress(tomllib.TOMLDecodeError):
            if self._parsed(text) == (expected, self._parsed(self._text)[1]):
                self._text = text
                return
        problem = f"it cannot be edited safely as it is written; make each {self._name} a [[{self._name}]] table"
        raise FileError(self._path, None, problem)

    def _parsed(self, text: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Return the tables that this editor edits, and the rest of the file's values."""
        tables = {key_name(key): value for key, value in _loaded(text).items()}
        return tables.pop(self._name, []), tables


def _loaded(text: str) -> dict[str, Any]:
    return tomllib.loads(tidied(text))


def _quoted(text: str) -> String:
    """Use single quotes where possible for a text that has double quotes, so that those need no backslashes."""
    return tomlkit.string(text, literal='"' in text and not re.search(r"['\\]", text) and text.isprintable())
