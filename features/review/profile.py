"""A profile: interests, each with the audiences that may see it."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from watchline.consumers.classifier.rules import Names
from watchline.system.typed_files import TomlFile

SELF, PUBLIC = "self", "public"


class _Interest(BaseModel, frozen=True, extra="forbid"):
    topic: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    confirmed: bool = False
    audiences: Names = (SELF,)


class _Profile(BaseModel, frozen=True, extra="forbid"):
    interest: tuple[_Interest, ...] = ()


def interests_for(audience: str, path: Path) -> list[str]:
    """All that leaves this module, so nothing else, not even a count, can reach another audience."""
    interests = (one for one in TomlFile(path).load(_Profile).interest if one.confirmed)
    return [one.topic for one in interests if audience == SELF or {audience, PUBLIC} & {*one.audiences}]
