"""An entry as fetched, and the limits under which it is read."""

import re
from dataclasses import dataclass
from hashlib import sha256

from pydantic import BaseModel, ConfigDict, Field


@dataclass(frozen=True, slots=True)
class Details:
    """Empty, or None, where the feed does not say."""

    creator: str = ""
    format: str = ""
    duration: int | None = None
    language: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    """The source's own id, else the link, else the hash. Not always unique within a document."""
    hash: str
    """SHA-256 of the title, a newline and the whole summary."""
    title: str
    summary: str
    link: str
    """Empty when the entry has none."""
    published: str | None
    """`YYYY-MM-DDTHH:MM:SSZ`."""
    zoned: bool = True
    """False when the date had no zone, or an unknown one, and was read as UTC."""
    tags: tuple[str, ...] = ()
    details: Details | None = None
    """Read only when asked for."""


class Limits(BaseModel):
    """Passing one fails that source, with a note that names the setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    body_mb: float = Field(default=50, gt=0, le=10_000)
    fetch_seconds: float = Field(default=30, gt=0, le=86_400)
    entries: int = Field(default=20_000, gt=0, le=10_000_000)
    redirects: int = Field(default=5, ge=0, le=100)
    checker_output_mb: float = Field(default=1, gt=0, le=1000)
    summary_chars: int = Field(default=16_000, gt=0, le=100_000_000)

    @property
    def body_bytes(self) -> int:
        return int(self.body_mb * 1024 * 1024)


def shape_of(title: str, summary: str) -> str:
    """A hash of a text with its numbers left out."""
    return sha256(re.sub(r"\d[\d.,]*", "0", f"{title}\n{summary}").encode()).hexdigest()[:12]
