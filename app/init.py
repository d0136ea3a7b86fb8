"""A first workspace."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from watchline.app.application import Watchline
from watchline.app.config.settings import Settings, load_configuration, load_settings, rules_path
from watchline.app.config.whitelist.edit import EMPTY
from watchline.app.workspace import Workspace
from watchline.consumers.classifier.rules import PRESETS, preset_named
from watchline.events.errors import UsageError
from watchline.system.files import replace_file
from watchline.system.typed_files import read_bytes, read_text

_STARTER = Path(__file__).with_name("starter")

_OWN_FILES = """\
# Watchline's indexes, which it rebuilds from the log.
{output}/*.sqlite3
{output}/*.sqlite3-*
# Its locks, and files whose writing was cut short.
{output}/locks/
{output}/**/*.lock
{output}/**/.*.tmp
# Its credentials: people's passwords, tokens and sessions.
{output}/private/
"""
_SECRETS = "# Where the values of ${NAME} are usually kept.\n.env\n.env.*\n*.env\n!.env.example\n"


@dataclass
class Started:
    files: list[tuple[Path, bool]] = field(default_factory=list)
    """Each path, and whether it was created."""
    not_done: list[str] = field(default_factory=list)
    """What was asked for but would have changed or broken a file, and how to do it by hand."""
    has_examples: bool = False
    """Whether the new whitelist lists example sources."""

    def add(self, path: Path, content: bytes) -> bool:
        self.files.append((path, made := _create(path, content)))
        return made


def make_workspace(workspace: Workspace, preset: str | None = None, *, empty: bool = False) -> Started:
    """Create the starter files that are missing, so that they fit the files that exist."""
    wanted, started = preset_named("default" if preset is None else preset), Started()
    settings = (_STARTER / workspace.settings.name).read_bytes()
    if wanted != PRESETS["default"] and not os.path.lexists(workspace.settings):
        if misfit := _misfit(workspace, wanted.stem):
            started.not_done.append(f"The preset {wanted.stem} does not fit the whitelist: {misfit}")
        else:
            settings = settings.replace(b'# rules = "default"', f'rules = "{wanted.stem}"'.encode())
    started.add(workspace.settings, settings)

    in_force = _preset_in_force(workspace)
    if preset is not None and in_force != wanted:
        fix = f'set rules = "{wanted.stem}" in {workspace.settings}'
        started.not_done.append(
            f"The rules were not changed. To use the preset, {fix}, and give each source one of its kinds."
        )
    name = in_force.stem if in_force else "empty"
    if name == "design" and (empty or wanted != in_force):
        name = "empty"  # Of the starter whitelists, only design's lists sources.
    if started.add(workspace.whitelist, (_STARTER / "whitelists" / f"{name}.md").read_bytes()):
        started.has_examples = name == "design"
    elif empty:
        started.not_done.append("No source was removed. `watchline sources remove ID` removes one.")
    _ignore_in_git(workspace, started)
    return started


def _misfit(workspace: Workspace, preset: str) -> str:
    """Why the existing whitelist cannot be read under this preset; empty if it can."""
    try:
        if workspace.whitelist.exists():
            load_configuration(workspace, Settings(rules=preset))
    except UsageError as error:
        return str(error)
    return ""


def _preset_in_force(workspace: Workspace) -> Path | None:
    try:
        path = rules_path(workspace, load_settings(workspace))
    except UsageError:
        return None  # The next command that needs the settings says what is wrong with them.
    return path if path in PRESETS.values() else None


def _ignore_in_git(workspace: Workspace, started: Started) -> None:
    """Write a `.gitignore`. If the project already has one, the patterns go in a second one, in the output folder."""
    path, ours = workspace.root / ".gitignore", _OWN_FILES.format(output=f"/{workspace.output.name}")
    if started.add(path, (ours + _SECRETS).encode()):
        return
    theirs = read_bytes(path).splitlines() if path.is_file() else []
    if not {*ours.encode().splitlines()} <= {*theirs}:
        started.add(workspace.output / path.name, _OWN_FILES.format(output="").encode())
    if not any(b".env" in line for line in theirs):
        started.not_done.append(f"If you keep secrets in a file such as .env, add it to {path}.")


def start_empty_whitelist(app: Watchline) -> None:
    """Give a new workspace an empty whitelist for the web app to add to. A whitelist that was lost stays an error."""
    path = app.workspace.whitelist
    if path.exists() and read_text(path).strip():
        return
    if app.settings.watch or not app.read(lambda state: list(state.sources.all())):
        replace_file(path, EMPTY)


def create(path: Path, starter: Path) -> bool:
    """Copy a starter file, unless the path is taken. Returns whether it was copied."""
    return _create(path, starter.read_bytes())


def _create(path: Path, content: bytes) -> bool:
    if os.path.lexists(path):
        return False
    # Written atomically: half a file, left by a full disk, would be kept by the next `init`.
    replace_file(path, content)
    return True
