"""The `[vectors]` table of `watchline.toml`."""

from pydantic import Field

from watchline.app.config.tables import SettingsTable


class VectorSettings(SettingsTable, frozen=True):
    table = "vectors"
    items: int | None = Field(default=None, ge=0, le=10_000_000)
    """How many of the latest items keep their vectors. By default none do where stories are denied the model."""
    run_seconds: float = Field(default=10, ge=0, le=86_400)
    """The longest that a `run` spends on making them."""
