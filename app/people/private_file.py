"""A JSON file that only the workspace's owner can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from watchline.app.workspace import Workspace
from watchline.events.errors import StorageError
from watchline.system.files import make_private_folder, replace_file, storage, write_file

Model = TypeVar("Model", bound=BaseModel)


class PrivateFile(Generic[Model]):
    def __init__(self, workspace: Workspace, name: str, empty: Model, if_damaged: str) -> None:
        self._workspace, self._name, self._empty, self._if_damaged = workspace, name, empty, if_damaged
        self._path = workspace.private / f"{name}.json"
        self._last_read: tuple[bytes | None, Model] = (None, empty)

    def read(self) -> Model:
        """The file's content, or the empty value if the file is missing.

        A damaged file raises StorageError, since treating it as empty would let everyone in.
        """
        with storage("read", self._path):
            try:
                content = self._path.read_bytes()
            except FileNotFoundError:
                return self._empty
        known, value = self._last_read
        if content != known:
            try:
                value = self._empty.model_validate_json(content)
            except ValidationError:
                # pydantic's own message would quote the hashes.
                raise StorageError(f"{self._path} is damaged; {self._if_damaged}") from None
            self._last_read = (content, value)
        return value

    @contextmanager
    def editing(self) -> Iterator[Model]:
        """Yield a copy to change under a lock. The copy is saved unless the block raises."""
        with self._workspace.locked(self._name):
            yield (value := self.read().model_copy(deep=True))
            make_private_folder(self._path.parent)
            replace_file(self._path.with_name(".gitignore"), b"*\n", private=True)
            write_file(self._path, [value.model_dump_json(indent=2).encode(), b"\n"], private=True)
