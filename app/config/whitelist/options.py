"""Setting an option on an entry's line, in whichever form the line is written. No I/O."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from watchline.app.config.whitelist.fields import options_in
from watchline.app.config.whitelist.lines import visible_lines
from watchline.app.config.whitelist.reader import WhitelistEntry, read_line

_TITLE = re.compile(r"\A.*?\]\s*\(")
_OPENING, _CLOSING = " \t`<\"'", " \t`>\"'"


def with_option(line: str, key: str, value: str, kinds: Collection[str], divider: str) -> str:
    """Return the line with only this option changed, or raise ValueError. A `redirect-host` is added, not replaced.

    A comment or the rationale may look like a field, so each possible edit is parsed again until one is right.
    """
    if "`" in value or not value.isprintable():
        raise ValueError(f"its {key} holds a character that the whitelist cannot")
    title, fields = _read(line, kinds)
    is_added = key not in fields or key == "redirect-host"
    wanted = fields | {key: {*fields.get(key, ()), value} if is_added else {value}}
    for edited in _additions(line, f"{divider}`{key}: {value}`") if is_added else _replacements(line, key, value):
        with suppress(ValueError):
            if _read(edited, kinds) == (title, wanted):
                return edited
    raise ValueError(f"its {key} cannot be set on this line")


def _read(line: str, kinds: Collection[str]) -> tuple[str, dict[str, set[str]]]:
    visible = visible_lines(line.rstrip())[0]
    entry = WhitelistEntry(0, visible, source := read_line(visible, kinds))
    fields = entry.fields | {"url": source.url}
    return f"{source.title} {source.homepage}", {key: {*value.split("\n")} for key, value in fields.items()}


def _fields(line: str, key: str) -> Iterator[re.Match[str]]:
    for field in options_in(_TITLE.sub(lambda title: " " * len(title[0]), line, count=1)):
        if re.sub(r"[\s_]+", "-", (field["key"] or field["bare_key"]).strip().lower()) == key:
            yield field


def _additions(line: str, field: str) -> Iterator[str]:
    """Yield the line with the field added after the URL, which keeps it in the URL's cell in a table row."""
    for url in _fields(line, "url"):
        yield line[: url.end()] + field + line[url.end() :]


def _replacements(line: str, key: str, value: str) -> Iterator[str]:
    for field in _fields(line, key):
        start, end = field.span("value" if field["key"] else "bare_value")
        written = line[start:end]
        before, after = (
            written[: len(written) - len(written.lstrip(_OPENING))],
            written[len(written.rstrip(_CLOSING)) :],
        )
        yield line[:start] + before + value + after + line[end:]
        yield line[: field.start()] + f"`{key}: {value}`" + line[field.end() :]
