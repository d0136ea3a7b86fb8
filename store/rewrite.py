"""Replacing the log with other lines, and the originals that a repair keeps beside it."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from watchline.events.errors import StorageError
from watchline.store.event_store import EventStore
from watchline.system.files import append_lines, copy_permissions, make_folder, storage, sync, sync_path, write_file


def originals(log: Path) -> list[Path]:
    """The logs that repairs have replaced, oldest first."""
    return sorted(_originals_folder(log).glob(f"{log.stem}-*{log.suffix}"))


def next_original(log: Path) -> Path:
    """Return the path at which to keep the current log. An interrupted rewrite may have linked it there already."""
    names = (_originals_folder(log) / f"{log.stem}-{number:04}{log.suffix}" for number in count(1))
    return next(name for name in names if not name.exists() or name.samefile(log))


def _originals_folder(log: Path) -> Path:
    return log.with_name("originals")


class Rewrite:
    """A file of lines as it was when it was opened. Other programs may go on appending to it."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path = path
        self._file = file
        self.size = os.fstat(file.fileno()).st_size

    def lines(self) -> Iterator[bytes]:
        """Yield the lines from position 1, with their line endings; the last may have none. Passes cannot overlap."""
        self._file.seek(0)
        while line := self._file.readline(self.size - self._file.tell()):
            yield line

    def replace(self, lines: Iterable[bytes], *, keep_as: Path | None = None) -> None:
        """Replace the file with these lines, which include their endings, followed by anything appended meanwhile.

        A crash leaves the old file or the new one. `lines` may be a generator that reads `self.lines()`.
        """
        target = self._path.resolve()
        # Always the same name, so that the next rewrite removes what a crash has left of this one.
        draft = target.with_name(f".{target.name}.rewrite.tmp")
        with storage("write", self._path):
            try:
                with self._created(draft) as new:
                    new.writelines(lines)
                    self._file.seek(self.size)
                    shutil.copyfileobj(self._file, new)
                copied = self._file.tell()
                if not os.path.samestat(os.fstat(self._file.fileno()), target.stat()) or target.stat().st_size < copied:
                    raise StorageError(f"{self._path} was replaced while it was being rewritten; run this again")
                if keep_as:
                    self._keep(keep_as)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
            self._file.seek(copied)
            if late := self._file.read():
                append_lines(target, [late.removesuffix(b"\n")])
            sync_path(target.parent)

    def _keep(self, path: Path) -> None:
        make_folder(path.parent)
        write_file(path.with_name(".gitignore"), [b"*\n"])
        if not path.exists():
            try:
                os.link(self._path.resolve(), path)  # A hard link takes no space, and also gets late appends.
            except OSError:
                with self._created(partial := path.with_name(".partial.tmp")) as copy:
                    self._file.seek(0)
                    shutil.copyfileobj(self._file, copy)
                partial.replace(path)
        sync_path(path)
        sync_path(path.parent)

    @contextmanager
    def _created(self, path: Path) -> Iterator[BinaryIO]:
        """Create a file with the old file's permissions, set before any text is written, and sync it at the end."""
        path.unlink(missing_ok=True)
        path.touch(0o600)
        with path.open("wb", buffering=1 << 18) as file:
            copy_permissions(path, os.fstat(self._file.fileno()))
            yield file
            file.flush()
            sync(file.fileno())


@contextmanager
def rewriting_file(path: Path) -> Iterator[Rewrite]:
    """Open a file that has no index, such as a kept original, for rewriting."""
    with storage("read", path):
        file = path.open("rb")
    with file:
        yield Rewrite(path, file)


@contextmanager
def rewriting(store: EventStore[Any]) -> Iterator[Rewrite]:
    """Open the log for rewriting, under the writers' lock. Do not read or write through `store` inside the block.

    The index recognises the log only by its last line, which a rewrite may leave unchanged. So the index is discarded
    first: even if this process dies, the next read rebuilds it. The caller must discard any `OnDemandIndex`.
    """
    with store.transaction(), rewriting_file(store.log.path) as rewrite:
        store.discard_index()
        yield rewrite
