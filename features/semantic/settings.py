"""The `[vectors]` table of `watchline.toml`."""

from pydantic import Field

from watchline.app.config.tables import SettingsTable


class VectorSettings(SettingsTable, frozen=True):
    table = "vectors"
    items: int | None = Field(default=None, ge=0, le=10_000_000)
    """How many of the latest items have their vectors cached. By default none, if stories may not use the model."""
    run_seconds: float = Field(default=10, ge=0, le=86_400)
    """The longest time that a `run` spends on making vectors."""
