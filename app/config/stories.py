"""The `[stories]` table of the settings."""

from typing import Literal

from pydantic import BaseModel


class StorySettings(BaseModel, frozen=True, extra="forbid"):
    """How items are joined into stories."""

    evidence: Literal["auto", "words", "hard", "off"] = "auto"
    """`auto` is hard evidence, words, and the model if the `semantic` extra is installed."""
    model: str | None = None
    """A name on Hugging Face, or a folder."""
