"""The `[stories]` table of the settings."""

from pydantic import BaseModel


class StorySettings(BaseModel, frozen=True, extra="forbid"):
    """How items are joined into stories."""
