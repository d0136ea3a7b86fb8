"""The workspace's rules file: reading it, checking a draft against the whole configuration, and saving it."""

import hashlib
import os
import re
import tomllib
from contextlib import suppress
from itertools import count
from pathlib import Path

from watchline.app.config.rules.draft import RulesDraft
from watchline.app.config.settings import load_configuration, load_settings, read_sources, rules_path
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import PRESETS, load_rules
from watchline.events.errors import FileError, StorageError, UsageError
from watchline.events.sources import Source
from watchline.system.files import replace_typed_file
from watchline.system.typed_files import LINE_END, encoding_of, key_name, read_bytes, text_of

_MOST_CHARS = 200_000
_SETTING = re.compile(r"""(?im)^(\ufeff?[ \t]*)(?:#[ \t]*)?(["']?rules["']?[ \t]*=[ \t]*)("[^"\n]*"|'[^'\n]*')""")
"""Matches the `rules` setting, even when it is commented out as in the starter file."""


class ConflictError(UsageError):
    pass


class RulesFile:
    """The rules file as it was when this object was created."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = load_settings(workspace)
        source = rules_path(workspace, self._settings)
        self._data = read_bytes(source)
        self.is_preset = source in PRESETS.values()
        self.path = self._free_path() if self.is_preset else source
        """Where a draft is saved."""
        self.text = text_of(source, self._data)
        self.version = hashlib.sha256(os.fsencode(self._settings.rules) + b"\0" + self._data).hexdigest()

    def draft(self, text: str) -> RulesDraft:
        """Parse the text into a draft. Raises a FileError that names the line of any mistake."""
        if len(text) > _MOST_CHARS:
            raise UsageError(f"the rules have over {_MOST_CHARS:,} characters; shorten them, or edit the file itself")
        text = LINE_END.sub("\n", text).replace("\ufeff", "")
        return RulesDraft(text, load_rules(self.path, text))

    def sources(self, draft: RulesDraft) -> list[Source]:
        """Return the sources that the draft may name. If they cannot be read, return none; `check` reports why."""
        with suppress(UsageError):
            return read_sources(self._workspace, self._settings, draft.rules.kinds)
        return []

    def check(self, draft: RulesDraft, version: str) -> None:
        """Raise an error if the file has changed since `version`, or the workspace would not load with this draft."""
        if version != self.version:
            raise ConflictError("someone has changed the rules since this page was opened")
        load_configuration(self._workspace, self._settings, draft=(self.path, draft.text))

    def write(self, text: str) -> None:
        """Write the rules. The caller, `save_rules`, holds the lock and has checked the text."""
        data = text.replace("\n", "\r\n" if b"\r\n" in self._data else "\n").encode()
        if not self.is_preset:
            replace_typed_file(self.path, data, "save again")
            return
        settings = _naming(self._workspace.settings, self.path.name)
        # Write the rules first, so that the settings never name a missing file.
        replace_typed_file(self.path, data, "save again")
        try:
            replace_typed_file(self._workspace.settings, settings, "save again")
        except StorageError:
            if load_settings(self._workspace).rules != self.path.name:
                self.path.unlink()
            raise

    def _free_path(self) -> Path:
        names = (f"rules-{number}.toml" if number > 1 else "rules.toml" for number in count(1))
        return next(path for name in names if not os.path.lexists(path := self._workspace.root / name))


def save_rules(workspace: Workspace, text: str, version: str) -> None:
    """Save these rules, unless the file has changed since `version` or the workspace would not load with them."""
    with workspace.locked("settings"):
        file = RulesFile(workspace)
        draft = file.draft(text)
        file.check(draft, version)
        file.write(draft.text)


def _naming(settings: Path, name: str) -> bytes:
    """Return the settings file's bytes with `rules` set to this name, and nothing else changed."""
    data = read_bytes(settings) if settings.exists() else b""
    text = data.decode(encoding := encoding_of(data))
    mark, newline = "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n"
    edits = [f'{text[: one.start()]}{one[1]}{one[2]}"{name}"{text[one.end() :]}' for one in _SETTING.finditer(text)]
    for edited in (*edits, f'{mark}rules = "{name}"{newline}{text.removeprefix(mark)}'):
        with suppress(tomllib.TOMLDecodeError):
            if _pairs(edited) == sorted([*(one for one in _pairs(text) if one[0] != "rules"), ("rules", repr(name))]):
                return edited.encode(encoding)
    raise FileError(settings, None, '`rules` cannot be changed as it is written; write it as rules = "default"')


def _pairs(text: str) -> list[tuple[str, str]]:
    tables = tomllib.loads(LINE_END.sub("\n", text).replace("\ufeff", ""))
    return sorted((key_name(key), repr(value)) for key, value in tables.items())
