"""The `[stories]` table of the settings."""

import os
from typing import Literal

from pydantic import BaseModel


class StorySettings(BaseModel, frozen=True, extra="forbid"):
    """How items are joined into stories."""

    evidence: Literal["auto", "words", "hard", "off"] = "auto"
    """`auto` uses hard evidence, shared words, and the model if the `semantic` extra is installed."""
    model: str | None = None
    """A model's name on Hugging Face, or a local folder."""

    @property
    def model_name(self) -> str | None:
        return self.model or os.environ.get("WATCHLINE_STORY_MODEL") or None

    @property
    def uses_model(self) -> bool:
        return self.evidence == "auto" and self.model_name != "none"
