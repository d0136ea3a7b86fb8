"""The model catalog as a source. It is watched for as long as the workspace pins a model."""

from pathlib import Path

from pydantic import BaseModel, Field, field_validator

from watchline.app.config.whitelist.reader import checked_url
from watchline.events.errors import FileError
from watchline.events.sources import CATALOG_ID, CATALOG_KIND, Source
from watchline.system.typed_files import is_present, parse_json, read_text

_KEY = "openrouter_tier_overrides"


class OpenRouterSettings(BaseModel, frozen=True, extra="forbid"):
    url: str = Field(default="https://openrouter.ai/api/v1/models", min_length=1)

    @field_validator("url")
    @classmethod
    def _is_usable(cls, url: str) -> str:
        return checked_url(url)


def read_catalog(pins_file: Path, settings: OpenRouterSettings) -> list[Source]:
    """Return the catalog as a list of one source, or an empty list if no model is pinned."""
    if not (pins := _pins(pins_file)):
        return []
    catalog = Source(
        id=CATALOG_ID,
        title="OpenRouter model catalog",
        kind=CATALOG_KIND,
        type="openrouter",
        url=settings.url,
        homepage="https://openrouter.ai/models",
        cadence_hint="irregular",
        pins=tuple(sorted(pins)),
        why_watched=f'it is watched because models are pinned; to stop that, take "{_KEY}" out of {pins_file}',
    )
    return [catalog]


def _pins(path: Path) -> frozenset[str]:
    """Return the pinned model ids. Other tools share the file, so only one key is read."""
    if not is_present(path) or not (text := read_text(path)).strip():
        return frozenset()
    config = parse_json(path, text)
    tiers = (config.get(_KEY) or {}) if isinstance(config, dict) else None
    if not isinstance(tiers, dict) or not all(isinstance(pin, str | None) for pin in tiers.values()):
        line = text.count("\n", 0, max(0, text.find(_KEY))) + 1
        raise FileError(path, line, f'the pins cannot be read; write {{"{_KEY}": {{"opus": "vendor/model"}}}}')
    return frozenset(pin.strip() for pin in tiers.values() if pin and pin.strip())
