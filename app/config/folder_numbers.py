"""A number for each folder, for programs that cannot take a name.

It comes from the folder's name. A file keeps the numbers of the folders that such a program has made, emptied or
renamed, since it expects those to stay.
"""

from collections.abc import Iterable

from pydantic import TypeAdapter, ValidationError

from watchline.app.workspace import Workspace
from watchline.events.errors import StorageError
from watchline.projections.sources.numbers import number_for
from watchline.system.files import replace_file, storage

NO_FOLDER, NO_FOLDER_TITLE = 1, "All"
"""What stands for the folder of a source that has none."""

_KEPT = TypeAdapter(dict[int, str])


class FolderNumbers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.output / "folder-numbers.json"

    def titles(self, folders: Iterable[str]) -> dict[int, str]:
        """These folders and the kept ones, by number. Names that differ only in letter case are one folder."""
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
