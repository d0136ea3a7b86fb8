"""`sd-monitor-state/v1`: what one review leaves for the next. It holds keys and times, and no text of any source."""

import json
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from watchline.events import times
from watchline.text.masking import recorded_address
from watchline.text.scrubbing import Scrubber, stand_ins_for

SCHEMA: Final = "sd-monitor-state/v1"


def time_text(moment: datetime) -> str:
    """A review keeps times as UTC text in whole seconds, which sorts in time order."""
    return times.whole_seconds(times.stamp(moment))


def shifted(time: str, **by: float) -> str:
    return time_text(times.parse(time) + timedelta(**by))


@lru_cache(maxsize=1 << 14)
def _utc(written: str) -> str:
    try:
        return max("1970-01-01T00:00:00Z", time_text(times.parse(written.strip().upper())))
    except (ValueError, OverflowError):
        raise ValueError("should be a time such as 2026-03-09T09:00:00Z") from None


Time = Annotated[str, AfterValidator(_utc), Field(description="ISO 8601; UTC unless it says otherwise.")]
_CLOCK_FIELDS = ("last_observed_at", "comparison_from", "covered_through", "watched_from", "observed_at")
"""The fields whose times come from the reviewer's clock, not from a source."""


class StatePart(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        strict=True,
        extra="allow",
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
    )


class Criterion(StatePart):
    key: str
    criterion: str
    materiality: str


class SourceMark(StatePart):
    id: str
    locator: str
    last_observed_at: Time | None
    access: str
    comparison_from: Time | None = Field(default=None, description="It may still hold unseen items from after this.")
    coverage: str | None = None
    covered_through: Time | None = Field(default=None, description="Every item until then is compared or pending.")
    watched_from: Time | None = Field(default=None, description="A watch's first boundary. No look-back passes it.")
    log_id: str | None = None
    log_position: int | None = Field(default=None, description="The length of that log when the boundary was set.")


class Keyed(StatePart):
    key: str
    source_id: str
    observed_at: Time
    locator: str
    aliases: list[str] = Field(default=[], description="Its other keys.")
    published: Time | None = None
    version: str | None = Field(default=None, description="A digest of the text that was compared, to tell an edit.")
    recorded_at: str | None = Field(default=None, description="The timestamp of the last event that was compared.")


class Compared(Keyed):
    watch_key: str
    observed_state: str


class Pending(Keyed):
    reason: str
    audience: str | None = Field(default=None, description="Whose review held it over, if not one's own.")
    comparison_from: Time | None = Field(default=None, description="The boundary that its date must be held against.")


class MonitorState(StatePart):
    name: Literal["sd-monitor-state/v1"] = Field(alias="schema")
    schema_version: Literal[1]
    subject: str
    as_of: Time
    watch: list[Criterion]
    sources: list[SourceMark]
    items: list[Compared]
    pending_items: list[Pending] = []

    def document(self) -> dict[str, Any]:
        document = self.model_dump(exclude_defaults=True)
        document.setdefault("pendingItems", [])
        return document

    def boundary_of(self, mark: SourceMark) -> str | None:
        return mark.comparison_from or (self.as_of if mark.coverage == "complete" else None)

    def without_tokens(self) -> "MonitorState":
        """Hide the tokens that an earlier release wrote, so that sources and items match those that are read today."""
        marks, scrubbers = [], {}
        for mark in self.sources:
            marks.append(mark.model_copy(update={"locator": recorded_address(mark.locator)}))
            if stand_ins := stand_ins_for(mark.locator):
                scrubbers[mark.id] = Scrubber()
                scrubbers[mark.id].learn(stand_ins)

        def hidden_in_row(row: Keyed) -> Keyed:
            if row.source_id not in scrubbers:
                return row
            scrub = scrubbers[row.source_id].scrub
            aliases = list(map(scrub, row.aliases))
            return row.model_copy(update={"key": scrub(row.key), "locator": scrub(row.locator), "aliases": aliases})

        return self.model_copy(
            update={
                "sources": marks,
                "items": list(map(hidden_in_row, self.items)),
                "pending_items": list(map(hidden_in_row, self.pending_items)),
            }
        )

    def without_future(self, now: str) -> "MonitorState":
        """Correct for a fast clock: set each time after `now` back to the newest date that its source showed."""
        if self.as_of <= now:
            return self
        newest: dict[str, str] = {}
        yesterday = shifted(now, days=-1)
        for row in (*self.items, *self.pending_items):
            if row.published and row.published <= now:
                # A date that may have been in the future when it was seen does not show how far the source was read.
                date = row.published if row.published <= row.observed_at <= now else min(row.published, yesterday)
                newest[row.source_id] = max(newest.get(row.source_id, ""), date)

        def set_back(part: StatePart, source_id: str) -> StatePart:
            ahead = (
                name for name in _CLOCK_FIELDS if name in type(part).model_fields and (getattr(part, name) or "") > now
            )
            return part.model_copy(update=dict.fromkeys(ahead, newest.get(source_id, yesterday)))

        return self.model_copy(
            update={
                "as_of": min([yesterday, *newest.values()]),
                "sources": [set_back(mark, mark.id) for mark in self.sources],
                "items": [set_back(row, row.source_id) for row in self.items],
                "pending_items": [set_back(row, row.source_id) for row in self.pending_items],
            }
        )


def read_state(text: str) -> MonitorState:
    """Parse a state file's text. Raise `ValueError` that says what is wrong, and where."""
    try:
        document = json.loads(text)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON (line {error.lineno}: {error.msg})") from None
    except (ValueError, RecursionError):
        raise ValueError("it is not valid JSON") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    version = document.get("schemaVersion")
    if isinstance(version, int | float) and version > 1:
        raise ValueError(f"its schemaVersion is {version}, and this Watchline reads version 1; upgrade Watchline")
    if isinstance(version, bool):
        raise ValueError("schemaVersion should be 1")
    try:
        return MonitorState.model_validate(document, by_name=False).without_tokens()
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])[1:]
        if first["type"] == "missing":
            raise ValueError(f"{place} is missing") from None
        problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise ValueError(f"{place} {problem}") from None


def state_json(document: dict[str, Any]) -> str:
    """JSON with one row on each line, so that two states can be compared by eye."""

    def member(value: object) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(f"    {json.dumps(row)}" for row in value) + "\n  ]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f"  {json.dumps(key)}: {member(value)}" for key, value in document.items()) + "\n}\n"
