"""The event models as JSON Schemas."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from watchline.events.registry import payloads

DIALECT = "https://json-schema.org/draft/2020-12/schema"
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


class Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def event_schemas() -> dict[str, dict[str, Any]]:
    """The schemas by name: `envelope` for any line of the log, and each event's type for its payload."""
    about = "One line of events.jsonl. The schema named after its type describes its payload."
    schemas = {"envelope": {"$schema": DIALECT, "title": "envelope", "description": about, **_ENVELOPE}}
    for kind, model in payloads().items():
        payload = model.model_json_schema(schema_generator=Untitled)
        schemas[kind] = {"$schema": DIALECT, **payload, "title": f"{kind} payload"}
    return schemas
