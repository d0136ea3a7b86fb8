"""The keys of every Slack watch, and one call of a Web API method."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, field_validator

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.producers.parsing.dates import parse_date
from watchline.producers.source_type import Fields, SourceQuery, Strings

Reply = TypeVar("Reply", bound=BaseModel)

_TEMPORARY = (
    "ratelimited",
    "rate_limited",
    "service_unavailable",
    "internal_error",
    "fatal_error",
    "request_timeout",
    "team_added_to_org",
    "org_login_required",
)
_FIXES = {
    code: fix
    for fix, codes in {
        "set its credential to a valid token": "not_authed invalid_auth account_inactive token_revoked token_expired",
        "give the token the scope and reinstall the app": "missing_scope no_permission",
        "use a user token (xoxp-)": "not_allowed_token_type is_bot",
        "check channel_id, and that the token's user or bot is a member": (
            "channel_not_found not_in_channel channel_is_limited_access method_not_supported_for_channel_type"
        ),
        "check thread_ts, and that the thread is in that channel": "thread_not_found",
        "ask the workspace's administrator": (
            "access_denied accesslimited ekm_access_denied enterprise_is_restricted team_access_not_granted"
            " two_factor_setup_required"
        ),
        "check base_url, or upgrade Watchline": "unknown_method method_deprecated deprecated_endpoint",
    }.items()
    for code in codes.split()
}


class SlackFields(Fields, frozen=True):
    base_url: str = "https://slack.com/api"
    filter_user_ids: Strings = ()
    filter_keywords: Strings = ()

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        if not re.fullmatch(r"(?i:https?)://[^\s/?#@]+(/[^\s?#]*)?", url := url.strip()):
            raise ValueError('write an address with no login or query, such as "https://slack-gov.com/api"')
        return url.rstrip("/")


async def call(
    query: SourceQuery[Any], method: str, parameters: dict[str, str], shape: type[Reply]
) -> tuple[Reply, int | None]:
    """Call a method. Return the reply, and the second in which Slack answered by its own clock."""
    if not (token := query.credential()):
        raise SourceError('it names no token; add credential = "SLACK_TOKEN" and set that variable', "misconfig")
    reply = await query.api.get(f"{query.fields.base_url}/{method}", parameters, {"Authorization": f"Bearer {token}"})
    if reply.status != 200:
        raise reply.refusal()
    document = reply.json()
    if document.get("ok") is not True:
        raise _refusal(method, document, reply.retry_after)
    served = parse_date(reply.headers.get("date", ""))
    try:
        return shape.model_validate(document), times.micros(served[0]) if served else None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise SourceError(f"the reply to {method} is not as Slack documents it, at {place}") from None


def _refusal(method: str, document: dict[str, Any], retry_after: float | None) -> SourceError:
    if not isinstance(code := document.get("error"), str):
        return SourceError(f'the reply to {method} has neither "ok": true nor an error; check base_url')
    said = f"Slack answered {method} with {code}"
    if code in _TEMPORARY:
        return SourceError(said, "ratelimited", retry_after)
    if code not in _FIXES:
        return SourceError(said)
    needed = f" (it needs {document['needed']})" if document.get("needed") else ""
    return SourceError(f"{said}{needed}; {_FIXES[code]}", "misconfig")
