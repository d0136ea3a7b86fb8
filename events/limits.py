"""The limits under which a source is read."""

from pydantic import BaseModel, ConfigDict, Field


class Limits(BaseModel):
    """Exceeding a limit fails that source's check, with a note that names the setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    body_mb: float = Field(default=50, gt=0, le=10_000)
    fetch_seconds: float = Field(default=30, gt=0, le=86_400)
    parse_seconds: float = Field(default=30, gt=0, le=86_400)
    entries: int = Field(default=20_000, gt=0, le=10_000_000)
    pages: int = Field(default=100, gt=0, le=100_000)
    redirects: int = Field(default=5, ge=0, le=100)
    checker_output_mb: float = Field(default=1, gt=0, le=1000)
    summary_chars: int = Field(default=16_000, gt=0, le=100_000_000)

    @property
    def body_bytes(self) -> int:
        return int(self.body_mb * 1024 * 1024)
