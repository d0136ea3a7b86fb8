"""The archive that a claim names: a folder, a zip file or a tar file. Only its list of files is read."""

import os
import posixpath
import tarfile
import time
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from watchline.features.claims.citations import Citations, UncheckableError, row, unchecked
from watchline.features.claims.events import Finding, Reference
from watchline.features.claims.folder import EvidenceFolder
from watchline.text.plurals import counted

_MOST_FILES = 100_000
_SECONDS = 30


def archive_rows(cited: Citations, folder: EvidenceFolder) -> Iterator[Reference]:
    for typed in cited.texts("archive_path"):
        try:
            if is_folder := (path := folder.find(typed)).is_dir():
                names = _bounded(_in_folder(path))
            else:
                with folder.open(typed) as file:
                    names = _packed(file)
            finding, notes = _finding(cited, names, is_folder=is_folder)
            relevant = finding != "supports" or cited.type == "ARCHIVE_CREATED"
            yield row("archive", typed, finding if relevant else "noted", notes)
        except UncheckableError as error:
            yield unchecked("archive", typed, error)


def _finding(cited: Citations, names: Sequence[str], *, is_folder: bool) -> tuple[Finding, str]:
    holds = f"it holds {counted(len(names), 'file')}"
    if isinstance(cited.value("files_archived"), list):
        held = [f"/{_normalised(name)}" for name in names]
        for typed in cited.texts("files_archived"):
            if not any(name.endswith(f"/{_normalised(typed)}") for name in held):
                if any(name.endswith(f"/{posixpath.basename(_normalised(typed))}") for name in held):
                    return "unchecked", f"it has {typed} only in another folder"
                return "contradicts", f"it lacks {typed}"
        return "supports", f"{holds}, and each that is named"
    try:
        count = cited.count("files_archived")
    except UncheckableError:
        raise UncheckableError("files_archived is neither a list nor a count", True) from None
    # The archive may also hold a generated summary that the claim does not count.
    if count is not None and len(names) not in (count, count + (cited.value("summary_generated") is True)):
        return "contradicts", f"{holds}, not {count}"
    return "supports" if names and not (is_folder and count is None) else "noted", holds


def _normalised(name: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(name.replace("\\", "/")))


def _in_folder(path: Path) -> Iterator[str]:
    for parent, _, files in os.walk(path):
        yield from (Path(parent, name).as_posix() for name in files)


def _packed(file: BinaryIO) -> list[str]:
    try:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        if is_zip:
            with zipfile.ZipFile(file) as packed:
                return _bounded(one.filename for one in packed.infolist() if not one.is_dir())
        with tarfile.open(fileobj=file) as tar:
            return _bounded(one.name for one in tar if not one.isdir())
    except UncheckableError:
        raise
    except Exception as error:  # Each format, and each compression in it, fails with errors of its own.
        raise UncheckableError("it is no zip or tar file, or is damaged", True) from error


def _bounded(names: Iterator[str]) -> list[str]:
    found, deadline = [], time.monotonic() + _SECONDS
    for name in names:
        found.append(name)
        if len(found) > _MOST_FILES or time.monotonic() > deadline:
            raise UncheckableError("it is too large to list", True)
    return found
