"""The keys of a watch that fetches an address as a feed is fetched."""

from typing import Annotated

from pydantic import AfterValidator, field_validator

from watchline.events.lists import ONE_OR_MANY
from watchline.producers.source_type import Fields, Strings
from watchline.text.ignore_rules import checked_rule
from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME


class WebFields(Fields, frozen=True):
    url: str
    ignore: Annotated[tuple[Annotated[str, AfterValidator(checked_rule)], ...], ONE_OR_MANY] = ()
    redirect_host: Strings = ()
    user_agent: str = ""
    auth_header: Strings = ()
    basic_auth: str | None = None
    """The logins are checked when the settings are read, and are sent from the `Source`, as a feed's are."""

    @field_validator("url")
    @classmethod
    def _is_web(cls, url: str) -> str:
        if not (is_web(url := url.strip()) or SECRET_NAME.fullmatch(url)) or not url.isprintable():
            raise ValueError("write one address that starts with https:// or http://")
        return url

    @field_validator("user_agent")
    @classmethod
    def _fits_a_header(cls, user_agent: str) -> str:
        if not (user_agent.isascii() and user_agent.isprintable()) or "${" in user_agent:
            raise ValueError("write one line of ASCII, with no ${NAME}")
        return user_agent.strip()
