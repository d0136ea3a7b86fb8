"""Writes that survive a crash, and disk errors put into words."""

import errno
import fcntl
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watchline.events.errors import StorageError

_FIXES = {
    errno.ENOSPC: "free some space",
    errno.EDQUOT: "free some space",
    errno.EFBIG: "raise the file size limit",
    errno.EACCES: "fix the permissions",
    errno.EPERM: "fix the permissions",
    errno.EROFS: "make the folder writable",
}


@contextmanager
def storage(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = _FIXES.get(error.errno or 0, "fix that")
        raise StorageError(
            f"cannot {action} {path}: {error.strerror or error}; {fix} and run again (nothing is lost)"
        ) from error


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        # On macOS, fsync stops at the drive's cache.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_path(path: Path) -> None:
    """Sync a file or folder that is not open for writing, if the file system supports that."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EROFS, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def sync_folders(path: Path) -> None:
    """Sync every folder above a file, since whoever created the file or a folder may not have."""
    for folder in path.parents:
        with suppress(PermissionError):
            sync_path(folder)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_path(folder.parent)


def make_private_folder(folder: Path) -> None:
    """Make a folder that only its owner can enter, from the moment that it exists."""
    with storage("write", folder):
        make_folder(folder.parent)
        if not folder.is_dir():
            folder.mkdir(0o700, exist_ok=True)
            _inherit_owner(folder, folder.parent.stat())
            sync_path(folder.parent)
        folder.chmod(0o700)


def file_hash(path: Path) -> str:
    """The SHA-256 of a file, or empty if there is no such file."""
    if not path.is_file():
        return ""
    with storage("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_mark(path: Path) -> tuple[int, int, int] | None:
    """A file's inode, size and modification time, which change when it does. None if `stat` fails."""
    with suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def holds(path: Path, parts: Iterable[bytes]) -> bool:
    """Whether the file exists and holds exactly these bytes."""
    if not path.is_file():
        return False
    with storage("read", path), path.open("rb", buffering=1 << 16) as file:
        return all(file.read(len(part)) == part for part in parts) and not file.read(1)


def replace_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """As `write_file`, but a file that already has this content is left alone."""
    with storage("write", path):
        if not holds(path, [content]):
            write_file(path, [content], private=private)


def replace_typed_file(path: Path, content: bytes, retry: str) -> None:
    """Replace a file that people also edit, and may have linked or made read-only. `retry` ends the error's advice."""
    # The file is replaced by a rename, which would ignore its permissions.
    if path.exists() and not os.access(path, os.W_OK):
        raise StorageError(f"cannot write {path}: it is read-only; fix the permissions and {retry}")
    replace_file(path.resolve(), content)


def write_file(path: Path, parts: Iterable[bytes], *, private: bool = False) -> None:
    """Replace a file atomically: readers see the old content or the new, never a part.

    Only the folder's owner can ever read a private file.
    """
    with storage("write", path):
        make_folder(path.parent)
        draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
        try:
            if private or path.exists():  # The old file may be private, and its mode is copied only at the end.
                draft.touch(0o600)
            with draft.open("wb", buffering=1 << 18) as file:
                file.writelines(parts)
                file.flush()
                sync(file.fileno())
            if private:
                _inherit_owner(draft, path.parent.stat())
            elif path.exists():
                copy_permissions(draft, path.stat())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        sync_path(path.parent)


def copy_permissions(path: Path, old: os.stat_result) -> None:
    _inherit_owner(path, old)
    path.chmod(old.st_mode)


def _inherit_owner(path: Path, old: os.stat_result) -> None:
    """Give `path` the owner and group of `old`, so that a service can still read its file after root has written it."""
    for owner in (old.st_uid, -1):  # Only root may give a file away, but a member may keep its group.
        with suppress(OSError):
            os.chown(path, owner, old.st_gid)
            break


def append_lines(path: Path, lines: list[bytes]) -> None:
    """Append and sync, to a file that other programs append to as well.

    A torn last line is sealed with a newline and never removed: another program may have written it.
    """
    with storage("write", path):
        make_folder(path.parent)
        content = b"\n".join([*lines, b""])
        descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            size = os.fstat(descriptor).st_size
            if size and os.pread(descriptor, 1, size - 1) != b"\n":
                content = b"\n" + content
            if os.write(descriptor, content) < len(content):
                # Do not write the rest: another program's line may come between, and silently corrupt this one.
                os.write(descriptor, b"\n")  # This raises the real error, if the disk still has it.
                raise OSError(errno.ENOSPC, "only part was written")
            sync(descriptor)
        finally:
            os.close(descriptor)
        if not size:
            sync_path(path.parent)
