"""The published JSON Schemas, each complete in itself, and their loader."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator

FOLDER = Path(__file__).parent


def load(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((FOLDER / f"{name}.schema.json").read_bytes())
    return schema


@cache
def _validator(name: str, part: str | None) -> "Draft202012Validator":
    from jsonschema import Draft202012Validator  # Slow to import, and most runs validate nothing.

    schema = load(name)
    if part:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{part}"}
    return Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)


def first_problem(name: str, document: Any, part: str | None = None) -> str | None:
    """Where and why a document fails a schema, or one of its `$defs`: `.entries[3].hash: …`."""
    for error in _validator(name, part).iter_errors(document):
        message = error.message if len(error.message) <= 160 else f"…{error.message[-160:]}"
        return f"{error.json_path.removeprefix('$')}: {message}"
    return None
