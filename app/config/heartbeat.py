"""The `[heartbeat]` table of the settings: the external monitor to ping while checks are being made."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, field_validator

from watchline.events.times import MINUTE, seconds_in
from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME


class HeartbeatSettings(BaseModel, frozen=True, extra="forbid"):
    url: str = Field(default="", repr=False)
    """The whole URL is a secret: anyone who has it can silence the monitor."""
    every: Annotated[float, BeforeValidator(seconds_in)] = MINUTE
    allow_http: bool = False

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, written: str) -> str:
        if (url := written.strip()) and not (is_web(url) or SECRET_NAME.fullmatch(url)):
            raise ValueError('write an address that starts with https://, or a variable such as "${HEARTBEAT_URL}"')
        return url
