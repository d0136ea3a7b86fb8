"""Every schema that is made from a model. `make schemas` writes them; a test fails when the files are behind."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from watchline.events.schema_export import DIALECT, Untitled, event_schemas
from watchline.features.claims.submission import Submission
from watchline.features.review.state import MonitorState

_FILES: dict[str, type[BaseModel]] = {"claim": Submission, "sd-monitor-state": MonitorState}


def generated() -> dict[str, dict[str, Any]]:
    files = {
        name: {"$schema": DIALECT, **model.model_json_schema(schema_generator=Untitled), "title": name}
        for name, model in _FILES.items()
    }
    return event_schemas() | files


if __name__ == "__main__":
    for name, schema in generated().items():
        Path("schemas", f"{name}.schema.json").write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
