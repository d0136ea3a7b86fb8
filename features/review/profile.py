"""A profile: interests, each with the audiences that may see it."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, StringConstraints

from watchline.consumers.classifier.rules import checked_name
from watchline.events.lists import ONE_OR_MANY
from watchline.system.typed_files import TomlFile

SELF, PUBLIC = "self", "public"


def _audience(typed: str) -> str:
    """Normalise and check an audience's name. It may be a person's name, and so an e-mail address."""
    name = typed.strip().lower().replace("_", "-")
    return name if re.fullmatch(r"\w[\w.+@'-]*", name) else checked_name(typed)


class _Interest(BaseModel, frozen=True, extra="forbid"):
    topic: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    confirmed: bool = False
    audiences: Annotated[tuple[Annotated[str, AfterValidator(_audience)], ...], ONE_OR_MANY] = (SELF,)


class _Profile(BaseModel, frozen=True, extra="forbid"):
    interest: tuple[_Interest, ...] = ()


def profile_path(written: str, root: Path) -> Path | None:
    if written.lower() == "off":
        return None
    if written.lower() != "auto":
        return Path(written)
    path = Path(os.environ.get("WATCHLINE_PROFILE") or root / "profile.toml")
    return path if path.is_file() else None


def interests_for(audience: str, path: Path) -> list[str]:
    """The topics that this audience may see. Nothing else leaves the profile, not even a count of the others."""
    interests = (one for one in TomlFile(path).load(_Profile).interest if one.confirmed)
    return [one.topic for one in interests if audience == SELF or {audience, PUBLIC} & {*one.audiences}]
