"""The event models as JSON Schemas. `make schemas` writes them; a test fails when the files are behind."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from watchline.events.payloads import PAYLOADS

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_TEXT = {"type": "string", "minLength": 1}
_ENVELOPE: dict[str, Any] = {
    "type": "object",
    "required": ["type", "timestamp", "sessionId", "payload"],
    "additionalProperties": False,
    "properties": {
        "type": _TEXT,
        "timestamp": {"type": "string", "format": "date-time"},
        "sessionId": _TEXT,
        "payload": {"type": "object"},
        "stage": {"enum": ["brief", "explore", "plan", "design", "verify"]},
        "cycle": _TEXT,
        "_truncated": {"type": "boolean"},
        "_meta": {
            "type": "object",
            "required": ["pid", "host", "source"],
            "additionalProperties": False,
            "properties": {
                "pid": {"type": "integer"},
                "host": {"type": "string"},
                "source": {"type": "string"},
            },
        },
    },
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def event_schemas() -> dict[str, dict[str, Any]]:
    """By name: `envelope` for any line of the log, and each event's type for its payload."""
    about = "One line of events.jsonl. The schema named after its type describes its payload."
    schemas = {"envelope": {"$schema": _DIALECT, "title": "envelope", "description": about, **_ENVELOPE}}
    for kind, model in PAYLOADS.items():
        payload = model.model_json_schema(schema_generator=_Untitled)
        schemas[kind] = {"$schema": _DIALECT, **payload, "title": f"{kind} payload"}
    return schemas


if __name__ == "__main__":
    for name, schema in event_schemas().items():
        Path("schemas", f"{name}.schema.json").write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
