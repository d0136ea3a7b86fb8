"""The `[judge]` table of `watchline.toml`."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from watchline.app.config.tables import SettingsTable
from watchline.app.config.whitelist.reader import checked_url
from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME, tokens_masked


class JudgeSettings(SettingsTable, frozen=True):
    table = "judge"
    url: str | None = None
    model: str | None = Field(default=None, pattern=r"\S")
    key: str | None = None
    allow_http: bool = False
    timeout_seconds: float = Field(default=120, gt=0, le=86_400)
    attempts: int = Field(default=3, gt=0, le=20)
    context_chars: int = Field(default=60_000, ge=1000, le=10_000_000)
    context_tokens: int = Field(default=2048, gt=0, le=100_000_000)
    """The server's context window, for replies that give no token count. The default is Ollama's smallest."""
    reply_tokens: int = Field(default=4000, gt=0, le=1_000_000)

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        if not is_web(url) and not SECRET_NAME.fullmatch(url):
            raise ValueError('give an http(s) address, or "${NAME}" for one in the environment')
        if tokens_masked(url) != url:
            raise ValueError('it spells out a password; put that in the environment, and write "${NAME}" here')
        return checked_url(url) if is_web(url) else url

    @field_validator("key")
    @classmethod
    def _is_a_name(cls, key: str) -> str:
        if not SECRET_NAME.fullmatch(key):
            raise ValueError('put the key in an environment variable, and write "${NAME}" here')
        return key

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.url or self.model or self.key) and not (self.url and self.model):
            raise ValueError(f'"{"model" if self.url else "url"}" is missing; add it')
        return self
