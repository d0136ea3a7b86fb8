"""The incubator's folders and the catalogue, on disk."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from watchline.events.errors import FileError
from watchline.features.kfm.catalogue import HEADING
from watchline.features.kfm.draft import PREFIX, Draft
from watchline.system.files import replace_file, storage, sync_path
from watchline.system.typed_files import encoding_of, read_text

ENTRY = "CATALOGUE-ENTRY.md"


@dataclass(frozen=True)
class Incubator:
    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / name / ENTRY

    def scan(self) -> tuple[dict[str, Draft], set[str]]:
        """The drafts by name, and the other names that are in use."""
        drafts: dict[str, Draft] = {}
        occupied: set[str] = set()
        with storage("read", self.folder):
            for folder in self.folder.iterdir() if self.folder.exists() else ():
                if not folder.name.startswith(PREFIX):
                    continue
                if self.path(folder.name).is_file():
                    drafts[folder.name] = self._read(folder.name)
                elif not _is_free(folder):
                    occupied.add(folder.name)
        return drafts, occupied

    def write(self, name: str, text: str) -> Draft:
        replace_file(self.path(name), text.encode())
        return Draft(text)

    def remove(self, name: str) -> None:
        """Remove a draft's folder. If it is a symbolic link, remove only the link."""
        folder = self.folder / name
        with storage("remove", folder):
            if folder.is_symlink():
                folder.unlink()
            else:
                shutil.rmtree(folder)
            sync_path(self.folder)

    def _read(self, name: str) -> Draft:
        try:
            return Draft(read_text(self.path(name)))
        except FileError as error:
            return Draft("", str(error))


def append_section(catalogue: Path, section: str) -> None:
    def appended(text: str, newline: str) -> str:
        if not text.strip("\ufeff \t\r\n"):
            text += HEADING.replace("\n", newline)
        gap = 0 if text.endswith(newline * 2) else 1 if text.endswith(newline) else 2
        return text + newline * gap + section.replace("\n", newline)

    edit(catalogue, appended)


def edit(path: Path, change: Callable[[str, str], str]) -> None:
    """Rewrite a file in its own encoding. `change` gets its text as saved, and its line end."""
    with storage("read", path):
        data = path.read_bytes() if path.exists() else b""
    encoding = encoding_of(data)
    text = data.decode(encoding).removesuffix("\x1a")
    line_end = re.search(r"\r*\n|\r", text)
    try:
        content = change(text, line_end[0] if line_end else "\n").encode(encoding)
    except UnicodeEncodeError as error:
        problem = f'it is saved as {encoding}, which has no "{error.object[error.start]}"; save it as UTF-8'
        raise FileError(path, None, problem) from error
    replace_file(path.resolve(), content)


def _is_free(folder: Path) -> bool:
    """Whether the folder is empty, apart from a temporary file that a crash left."""
    if folder.is_symlink() or not folder.is_dir():
        return False
    try:
        return all(path.match(f".{ENTRY}.*.tmp") for path in folder.iterdir())
    except FileNotFoundError:  # A reader holds no lock, and someone has just decided on its draft.
        return True
