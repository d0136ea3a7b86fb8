"""Numeric ids for folders, which Miniflux API clients need in place of names.

A folder's number is derived from its name. A file stores the numbers of the folders that a client has created, emptied
or renamed, because the client expects those numbers not to change.
"""

from collections.abc import Iterable

from pydantic import TypeAdapter, ValidationError

from watchline.app.workspace import Workspace
from watchline.events.errors import StorageError
from watchline.projections.sources.numbers import number_for
from watchline.system.files import replace_file, storage

NO_FOLDER, NO_FOLDER_TITLE = 1, "All"
"""The number and title of the stand-in folder for sources that are in no folder."""

_KEPT = TypeAdapter(dict[int, str])


class FolderNumbers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.output / "folder-numbers.json"

    def titles(self, folders: Iterable[str]) -> dict[int, str]:
        """Map number to title for these folders and the stored ones. Names that differ only in case are one folder."""
        titles = self._kept() | {NO_FOLDER: NO_FOLDER_TITLE}
        known = {"", *map(str.casefold, titles.values())}
        for folder in sorted(set(folders)):
            if folder.casefold() not in known:
                known.add(folder.casefold())
                titles[number_for(folder.casefold(), titles)] = folder
        return titles

    def keep(self, number: int, title: str | None) -> None:
        """Store the folder's title under its number. With no title, forget the number."""
        if number == NO_FOLDER:
            return
        with self._workspace.locked("folder-numbers"):
            kept = {one: name for one, name in (self._kept() | {number: title}).items() if name}
            replace_file(self._path, _KEPT.dump_json(kept, indent=2))

    def _kept(self) -> dict[int, str]:
        try:
            with storage("read", self._path):
                return _KEPT.validate_json(self._path.read_bytes()) if self._path.exists() else {}
        except ValidationError:
            raise StorageError(f"{self._path} is damaged; delete it, which loses only the empty folders") from None
