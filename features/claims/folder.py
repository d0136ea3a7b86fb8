"""Opens the files that a claim names. Only plain files are read, and no path or link may leave the repository."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from watchline.features.claims.citations import UncheckableError
from watchline.features.claims.git import Git

# Files that are never opened: reviewers see every artifact, and the judge may be a hosted service.
_SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.(?:ssh|aws|gnupg|kube|docker)/|secrets?/|\.env(?:rc|[._-][^/]*)?$"
    r"|(?:[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials)|id_(?:rsa|dsa|ecdsa|ed25519))$"
    r"|\.?(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|ini|txt))?$)"
    r"|\.(?:env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate)$"
)


class EvidenceFolder:
    """The `--repo` folder and its repository. A batch of claims shares one instance, to reuse git's cached answers."""

    def __init__(self, given: Path) -> None:
        self._spelled = given.absolute()
        self._given = Path(os.path.realpath(given))
        # Find the repository root (`top`) without git, whose `core.worktree` setting could point anywhere.
        above = (self._given, *self._given.parents)
        self.top = next((one for one in above if _is_checkout(one) or _is_bare(one)), self._given)
        self.git = Git(self.top)

    def names(self, typed: str) -> list[str]:
        """The files that a typed path may mean, relative to `top`: read from the `--repo` folder, then from `top`."""
        if "\0" in typed or not typed.strip():
            raise UncheckableError("it is not a path")
        if not (found := self.nearest(typed) + self._from(self.top, typed)):
            raise UncheckableError("it is not a path inside the repository, and was not opened")
        return list(dict.fromkeys(found))

    def nearest(self, typed: str) -> list[str]:
        """The path's `names` when it is read from the `--repo` folder only."""
        return self._from(self._given, typed)

    def has(self, name: str) -> bool:
        return os.path.lexists(self.top / name)

    def _from(self, base: Path, typed: str) -> list[str]:
        """The path from `base`, made relative to `top`: as written, and with backslashes read as separators."""
        found = []
        for spelling in (typed, typed.strip().replace("\\", "/")):
            if spelling.startswith(f"{self._spelled}/"):
                spelling = spelling.replace(f"{self._spelled}/", f"{self._given}/", 1)
            path = Path(posixpath.normpath(posixpath.join(base, spelling)))
            if self.top in path.parents:
                found.append(path.relative_to(self.top).as_posix())
        return list(dict.fromkeys(found))

    def find(self, typed: str) -> Path:
        for name in self.names(typed):
            path = Path(os.path.realpath(self.top / name))
            if self.top not in path.parents:
                raise UncheckableError("it is a link that leads out of the repository, and was not opened")
            if any(part.lower() == ".git" for part in path.relative_to(self.top).parts) or _is_bare(self.top):
                raise UncheckableError("it is among git's own files, and was not opened")
            if self.has(name):
                return path
        raise UncheckableError("there is no such file in the repository's folder", exists=False)

    @contextmanager
    def open(self, typed: str) -> Iterator[BinaryIO]:
        path = self.find(typed)
        if _SECRET_FILE.search(path.relative_to(self.top).as_posix()):
            raise UncheckableError("its name is that of a file of secrets, so it was not opened", exists=True)
        try:
            if not stat.S_ISREG((found := path.lstat()).st_mode):
                raise UncheckableError("it is not a plain file", exists=True)
            # Since that check, the file may have been swapped for a link, or for a pipe that would block.
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                if not os.path.samestat(found, os.fstat(file.fileno())):
                    raise UncheckableError("it was replaced while it was read", exists=True)
                yield file
        except OSError as error:
            raise UncheckableError(f"it cannot be read: {error.strerror or error}", exists=True) from error


def _is_checkout(path: Path) -> bool:
    return os.path.lexists(path / ".git")


def _is_bare(path: Path) -> bool:
    return path.name != ".git" and all(os.path.lexists(path / name) for name in ("HEAD", "objects", "refs"))
