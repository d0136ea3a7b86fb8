"""A disk that promises no more than POSIX, put in place of the system calls of `system/files.py` and `store/log.py`.

A file's bytes are durable once it is synced, and a name once its folder is. Of the bytes appended since the last sync,
a power loss keeps some prefix, perhaps followed by zeros.
"""

import errno
import io
import os
import posixpath
from pathlib import PurePosixPath
from types import SimpleNamespace

LOG = "/workspace/.design/telemetry/events.jsonl"
_ROOT = "/workspace"
_FIRST_DESCRIPTOR = 1 << 30
"""No real file has it, so macOS's F_FULLFSYNC fails and `sync` goes on to `fsync`."""


class Disk:
    """Holds one file, the log, and the folders above it. To `system/files.py` it is the `os` module."""

    O_RDONLY, O_RDWR, O_APPEND, O_CREAT = os.O_RDONLY, os.O_RDWR, os.O_APPEND, os.O_CREAT

    def __init__(self, scheduler):
        self._scheduler = scheduler
        self.names = {"/", _ROOT}
        self._synced_names = set(self.names)
        self.content = b""
        self._synced = 0
        self.room = None
        """How many more bytes fit, while it is nearly full."""
        self.watch = lambda data: None
        """Is shown what is about to be appended to the log."""
        self._open = {}
        self._next_descriptor = _FIRST_DESCRIPTOR

    def durable(self):
        """What any power loss would leave of the log."""
        return self.content[: self._synced] if self._synced_names == self.names else b""

    def is_being_appended_to(self):
        return any(flags & os.O_APPEND for _, flags in self._open.values())

    def lose_power(self):
        random = self._scheduler.random
        for name in sorted(self.names):
            if posixpath.dirname(name) not in self.names or (name not in self._synced_names and random.random() < 0.5):
                self.names.remove(name)
        unsynced = self.content[self._synced :]
        kept = unsynced[: self.cut(unsynced)]
        if random.random() < 0.2:
            kept = kept.ljust(len(unsynced), b"\0")
        self.content = self.content[: self._synced] + kept if LOG in self.names else b""
        self._synced, self._synced_names = len(self.content), set(self.names)
        return f"{len(kept)} of {len(unsynced)} unsynced bytes kept"

    def cut(self, data):
        """Anywhere, but often just before or after a newline, where chance alone would seldom fall."""
        random = self._scheduler.random
        anywhere = random.randint(0, len(data))
        after = data.rfind(b"\n", 0, anywhere) + 1
        return random.choice([anywhere, anywhere, after, after, max(0, after - 1), len(data)])

    def open(self, path, flags, mode=0):
        name = str(path)
        creating = name not in self.names and flags & os.O_CREAT
        self._scheduler.step("open", name)
        if creating and posixpath.dirname(name) in self.names:
            self.names.add(name)
        self.must_exist(name)
        self._next_descriptor += 1
        self._open[self._next_descriptor] = name, flags
        return self._next_descriptor

    def close(self, descriptor):
        del self._open[descriptor]

    def fstat(self, descriptor):
        self._scheduler.step("fstat")
        return SimpleNamespace(st_size=len(self.content))

    def pread(self, descriptor, count, offset):
        self._scheduler.step("pread")
        return self.content[offset : offset + count]

    def write(self, descriptor, data):
        assert self._open[descriptor][1] & os.O_APPEND, "the log is only ever appended to"
        data = bytes(data)
        self._scheduler.step("write", data)
        self.watch(data)
        if self.room is not None:
            if not self.room and data:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if len(data) > self.room:
                data = data[: max(1, self.cut(data[: self.room]))]
                self._scheduler.fault("short write", len(data))
                self.room = len(data)
            self.room -= len(data)
        self.content += data
        return len(data)

    def fsync(self, descriptor):
        name, _ = self._open[descriptor]
        self._scheduler.step("fsync" if name == LOG and self._synced < len(self.content) else "idle fsync", name)
        if name == LOG:
            self._synced = len(self.content)
        else:
            self._synced_names |= {one for one in self.names if posixpath.dirname(one) == name}

    def must_exist(self, name):
        if name not in self.names:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))

    def path(self, name=LOG):
        return _Path(self, self._scheduler, name)


class _Path:
    """As much of `pathlib.Path` as the log uses."""

    def __init__(self, disk, scheduler, name):
        self._disk, self._scheduler, self._name = disk, scheduler, name

    def __str__(self):
        return self._name

    @property
    def parent(self):
        return self._disk.path(posixpath.dirname(self._name))

    @property
    def parents(self):
        return [] if self._name == "/" else [self.parent, *self.parent.parents]

    def absolute(self):
        return PurePosixPath(self._name)

    def exists(self):
        return self._name in self._disk.names

    is_dir = exists

    def mkdir(self, exist_ok):
        self._scheduler.step("mkdir", self._name)
        self._disk.names.add(self._name)

    def stat(self):
        self._scheduler.step("stat")
        self._disk.must_exist(self._name)
        return SimpleNamespace(st_size=len(self._disk.content))

    def open(self, mode, buffering=-1):
        assert mode == "rb"
        self._scheduler.step("open", self._name)
        self._disk.must_exist(self._name)
        return _Reader(self._disk)


class _Reader(io.RawIOBase):
    """Sees what is appended after it was opened, synced or not, as a real reader does."""

    def __init__(self, disk):
        self._disk, self._offset = disk, 0

    def seek(self, offset):
        self._offset = offset

    def tell(self):
        return self._offset

    def read(self, size):
        found = self._disk.content[self._offset : self._offset + size]
        self._offset += len(found)
        return found

    def readline(self, limit=None):
        content, start = self._disk.content, self._offset
        end = content.find(b"\n", start) + 1 or len(content)
        line = content[start : end if limit is None else min(end, start + limit)]
        self._offset += len(line)
        return line
