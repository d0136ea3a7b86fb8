"""Edits to the text of a rules file. Comments and unrelated lines stay as they were."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Item, Table

from watchline.app.config.rules.form import Values
from watchline.consumers.classifier.rules import Conditions, Rules
from watchline.events.errors import UsageError
from watchline.events.item_events import SKIP
from watchline.system.typed_files import key_name

TableName = Literal["rule", "skip", "candidate"]

_HEADER = re.compile(r"""\s*(\[\[?)\s*["']?([\w-]+)["']?\s*\]\]?\s*(#.*)?\s*""")
_WORDS_ON_ONE_LINE = 8


class _Block(NamedTuple):
    """The line range of one table. It includes the comment directly above the header, which moves with the table."""

    start: int
    header: int
    end: int


@dataclass(frozen=True)
class RulesDraft:
    """Valid rules and their text. Each edit method returns the new text. Tables are numbered from 0."""

    text: str
    rules: Rules

    def tables(self, name: TableName) -> tuple[Conditions, ...]:
        return getattr(self.rules, name) or ()

    def adding(self, name: TableName, values: Values) -> str:
        lines, blocks = self._lines(), self._blocks(name)
        end = blocks[-1].end if blocks else len(lines)
        lines[end:end] = ["\n", _edited(f"[[{name}]]\n", values), *["\n" for line in lines[end:][:1] if line.strip()]]
        return self._with_class("".join(lines), values)

    def changing(self, name: TableName, number: int, values: Values) -> str:
        lines, block = self._lines(), self._blocks(name)[number]
        lines[block.header : block.end] = [_edited("".join(lines[block.header : block.end]), values)]
        return self._with_class("".join(lines), values)

    def removing(self, name: TableName, number: int) -> str:
        """Remove the table but keep its comment lines, which may be about its neighbours."""
        lines, block = self._lines(), self._blocks(name)[number]
        comments = list(filter(_is_comment, lines[block.start : block.end]))
        takes_gap = not comments and block.start and not lines[block.start - 1].strip()
        lines[block.start - bool(takes_gap) : block.end] = comments
        return "".join(lines)

    def swapping(self, name: TableName, number: int) -> str:
        """Swap this table with the next one."""
        lines = self._lines()
        first, second = (slice(block.start, block.end) for block in self._blocks(name)[number : number + 2])
        lines[second], lines[first] = lines[first], lines[second]
        return "".join(lines)

    def _lines(self) -> list[str]:
        return [f"{line}\n" for line in self.text.removesuffix("\n").split("\n")]

    def _blocks(self, name: TableName) -> list[_Block]:
        lines = self._lines()
        headers = {number: found for number, line in enumerate(lines) if (found := _HEADER.fullmatch(line))}
        blocks, limit = [], len(lines)
        for header, found in reversed(headers.items()):
            start = header
            while start and _is_comment(lines[start - 1]):
                start -= 1
            end = 1 + max(n for n in range(header, limit) if lines[n].strip() and not _is_comment(lines[n]))
            while end < limit and _is_comment(lines[end]):
                end += 1
            if (found[1], key_name(found[2])) == ("[[", name):
                blocks.append(_Block(start, header, end))
            limit = start
        if len(blocks) != len(self.tables(name)):
            raise UsageError(f"this file does not have a [[{name}]] table for each {name}; edit it as text")
        return blocks[::-1]

    def _with_class(self, text: str, values: Values) -> str:
        """Add the rule's class to `classes` if it is new. It becomes the report's last section."""
        if (values.get("class") or SKIP) in (SKIP, *self.rules.sections):
            return text
        lines = text.split("\n")
        first_table = next(number for number, line in enumerate(lines) if _HEADER.fullmatch(line))
        head = _parsed("".join(f"{line}\n" for line in lines[:first_table]))
        key = next(key for key in head if key_name(key) == "classes")
        if isinstance(classes := head[key], list):
            classes.append(values["class"])
        else:
            head[key] = [classes, values["class"]]
        return head.as_string() + "\n".join(lines[first_table:])


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _parsed(part: str) -> tomlkit.TOMLDocument:
    """Parse part of the file. This fails if a line in a multi-line string was mistaken for a table header."""
    try:
        return tomlkit.parse(part)
    except TOMLKitError:
        raise UsageError("this file is written in a way that the form cannot change; edit it as text") from None


def _edited(text: str, values: Values) -> str:
    """Return `text`, which is one table with its header, with these values set or removed."""
    document = _parsed(text)
    [[table]] = document.values()
    assert isinstance(table, Table)
    spelled = {key_name(key): key for key in table}
    for name, value in values.items():
        key = spelled.get(name, name.replace("_", "-"))
        if value:
            table[key] = _written(name, value)
        elif key in table:
            del table[key]
    return document.as_string()


def _written(name: str, value: str | list[str]) -> Item:
    if isinstance(value, list):
        return tomlkit.item(value).multiline(len(value) > _WORDS_ON_ONE_LINE)
    # Between single quotes, a pattern's backslashes need no doubling.
    return tomlkit.string(value, literal=name != "class" and "'" not in value and value.isprintable())
