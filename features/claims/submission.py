"""A claim as an agent writes it. `schemas/claim.schema.json` is made from this."""

import json
import re
from typing import Annotated, Any, Self
from uuid import UUID, uuid5

from pydantic import BaseModel, ConfigDict, Field, StrictInt, field_validator, model_validator

from watchline.events.payloads import Text
from watchline.features.claims.events import ClaimSubmitted, ClaimType, Risk

_IDS = UUID("6f0d3c0e-5d0b-4b8e-9a55-0c1f6b7a2e41")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LABELS = ("feature_id", "phase", "agent_name", "invocation_id", "session_id", "supervisor_session_id", "created_at")
_IGNORED = "In an exported record. It is ignored: the policy gives its own verdict."

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:@/-]{0,99}$")]
Words = Annotated[str, Field(pattern=r"\S")]


class Evidence(BaseModel, extra="forbid"):
    """A list that is not empty replaces the same key of `evidence_refs`."""

    command_outputs: list[Text] = []
    file_paths: list[Text] = []
    artifact_ids: list[Text] = []
    artifact_paths: list[Text] = []
    commit_hashes: list[Text] = []
    pr_urls: list[Annotated[str, Field(pattern=r"^https?://\S+$")]] = []
    verification_summaries: list[Text] = []


class Submission(BaseModel):
    """One claim, as `watchline claims submit` takes it."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"anyOf": [{"required": ["description"]}, {"required": ["claim_description"]}]},
    )

    id: Id | None = Field(default=None, description="Usually a UUID. Without one, it is derived from the content.")
    claim_id: Id | None = Field(default=None, description="Another name for `id`.")
    claim_type: ClaimType
    description: Words | None = None
    claim_description: Words | None = Field(default=None, description="Another name for `description`.")
    risk_level: Risk | None = Field(default=None, description="LOW unless given.")
    evidence_refs: dict[str, Any] | None = None
    evidence: Evidence | None = None
    feature_id: str | StrictInt | None = None
    phase: str | StrictInt | None = None
    agent_name: str | None = None
    invocation_id: str | None = None
    session_id: str | None = Field(default=None, description="The claimant's. A PASS from it is a self-review.")
    supervisor_session_id: str | None = Field(default=None, description="Likewise.")
    created_at: str | None = None
    policy_verdict: str | None = Field(default=None, description=_IGNORED)
    policy_reason: str | None = Field(default=None, description=_IGNORED)
    final_status: str | None = Field(default=None, description=_IGNORED)

    @field_validator("claim_type", "risk_level", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return re.sub("[ -]", "_", value.strip().upper()) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        if not (self.description or self.claim_description):
            raise ValueError('"description" is missing; add what was done')
        for one, other in (("id", "claim_id"), ("description", "claim_description")):
            if len({getattr(self, one), getattr(self, other)} - {None}) > 1:
                raise ValueError(f'"{one}" and "{other}" differ; keep one')
        return self

    def event(self, repo: str) -> ClaimSubmitted:
        lists = self.evidence.model_dump(exclude_defaults=True) if self.evidence else {}
        content: dict[str, Any] = {
            "claim_type": self.claim_type,
            "description": (self.description or self.claim_description or "").strip(),
            "risk_level": self.risk_level or "LOW",
            "evidence_refs": (self.evidence_refs or {}) | lists,
            **{name: text for name in _LABELS if (text := _label(getattr(self, name)))},
        }
        given = self.id or self.claim_id or str(uuid5(_IDS, json.dumps(content, sort_keys=True)))
        return ClaimSubmitted(claim_id=given.lower() if _UUID.fullmatch(given) else given, repo=repo, **content)


def _label(value: str | int | None) -> str:
    return "" if value is None else str(value).strip()


def differences(one: ClaimSubmitted, other: ClaimSubmitted) -> list[str]:
    """The fields in which two claims differ, apart from `repo`."""
    return [name for name, value in one if name != "repo" and value != getattr(other, name)]
