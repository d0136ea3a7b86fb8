"""The user's own checkers, in the workspace's `checkers/`: each has a manifest, a program and perhaps a lag."""

import os
import re
from pathlib import Path

from pydantic import ValidationError

from watchline.events.errors import FileError
from watchline.producers.source_type import Manifest
from watchline.system.typed_files import parse_json, read_text

TYPE_NAME = re.compile("[a-z0-9_]+")
_MANIFEST = ".watch.json"


def names(folder: Path) -> list[str]:
    found = (path.name.removesuffix(_MANIFEST) for path in folder.glob(f"*{_MANIFEST}"))
    return sorted(filter(TYPE_NAME.fullmatch, found))


def program(folder: Path, name: str) -> Path | None:
    """A checker's executable. It must have a manifest, so that a job cannot run any other file in the folder."""
    if not TYPE_NAME.fullmatch(name) or not (folder / f"{name}{_MANIFEST}").is_file():
        return None
    others = (path for path in sorted(folder.glob(f"{name}.*")) if path.stem == name and path.suffix != ".lag")
    found = [path for path in (folder / f"{name}.py", folder / name, *others) if path.is_file()]
    return next((path for path in found if os.access(path, os.X_OK)), found[0] if found else None)


def fault(folder: Path, name: str) -> str | None:
    """Why a user's checker cannot be run."""
    if not (found := program(folder, name)):
        return f"there is no checkers/{name}.py beside its manifest"
    return None if os.access(found, os.X_OK) else f"checkers/{found.name} is not executable; run chmod +x on it"


def manifest(folder: Path, name: str) -> Manifest | None:
    if not TYPE_NAME.fullmatch(name) or not (path := folder / f"{name}{_MANIFEST}").is_file():
        return None
    document = parse_json(path, read_text(path))
    if not isinstance(document, dict) or document.get("schema_version") != 1:
        raise FileError(path, None, 'it needs "schema_version": 1; `watchline checkers new` writes a manifest')
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        place, problem = error.errors()[0]["loc"], error.errors()[0]["msg"].lower()
        example = '; write it as [["a_field"], ["another", "alternative"]]' if place[0] == "required" else ""
        raise FileError(path, None, f'"{place[0]}": {problem}{example}') from None


def lag(folder: Path, name: str) -> int:
    path = folder / f"{name}.lag"
    written = read_text(path).strip() if path.exists() else ""
    if not re.fullmatch("[0-9]{0,8}", written):
        raise FileError(path, 1, "write one whole number of seconds, such as 30")
    return int(written or 0)
