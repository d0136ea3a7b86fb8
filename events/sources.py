"""A source: one thing that is watched."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict

CATALOG_ID = "openrouter-catalog"
CATALOG_KIND = "model-catalog"

SECRET_NAME = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_CREDENTIALS = re.compile(r"(?i)\b([a-z][a-z0-9+.-]{0,15}://)([^/?#\s]*)@")
_SECRET_PARAMETER = re.compile(r"(?i)([?&](?:password|passwd|pass|pwd)=)([^&#\s`]+)")


def masked(text: str) -> str:
    """The text with the password of each URL in it hidden. A `${NAME}` is only a name, and stays."""

    def hide(secret: str) -> str:
        return secret if not secret or SECRET_NAME.fullmatch(secret) else "***"

    def credentials(match: re.Match[str]) -> str:
        user, colon, password = match[2].partition(":")
        # A user name with no password is how services pass a token.
        return f"{match[1]}{user}:{hide(password)}@" if password else f"{match[1]}{hide(user)}{colon}@"

    return _SECRET_PARAMETER.sub(lambda match: match[1] + hide(match[2]), _CREDENTIALS.sub(credentials, text))


def is_web(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


class Source(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    title: str
    kind: str
    url: str
    """As written, so it may hold a password: show and record `address` instead."""
    homepage: str = ""
    type: Literal["feed", "arena", "openrouter"] = "feed"
    cadence_hint: str = ""
    min_delay_ms: int | None = None
    redirect_hosts: tuple[str, ...] = ()

    @property
    def address(self) -> str:
        return masked(self.url)

    @property
    def is_local(self) -> bool:
        """Whether only the log's host may check it: it is a file, or its URL spells out a password."""
        return not is_web(self.url) or self.url != self.address
