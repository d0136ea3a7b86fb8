"""Which parameters of an address hold a token. Pure.

A name such as `access_token` says so by itself. One such as `key` may as well choose a page, so its value decides.
"""

import re
from urllib.parse import unquote_plus

_CERTAIN = re.compile(
    r".*(?:token|secret|signature|credentials?|password|passwd|passphrase|passcode)"
    r"|.*(?:api|access|app|auth|client|consumer|license|pass|private|secret|security|subscription)key"
    r"|authorization|bearer|hmac|jwt|sig|sas|pw|pwd"
)
_DOUBTFUL = re.compile(
    r".*(?:key|auth|pass)|(?:access|auth)code|access|appid|pin|sess|session|sessionid|.*sessid|sid|tok"
)
_VAGUE = re.compile(r"code|feed|hash|k|t|ticket")
"""Some services name a token so, and many more something else."""

_WORDS = re.compile(r"[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15})*|[A-Z]{1,15}|[0-9]{1,8}|[A-Za-z][0-9]{1,2}")
_UNSPEAKABLE = re.compile(r"(?i)[b-df-hj-np-tv-xz]{6}|secret|token|passw")
_LONG_AND_RANDOM = re.compile(r"[\w=+/.~%-]{20,}")
_DIGITS_AT_MOST = 8
"""Those of a date."""


def may_name_token(name: str) -> bool:
    name = _bare(name)
    return bool(_CERTAIN.fullmatch(name) or _DOUBTFUL.fullmatch(name) or _VAGUE.fullmatch(name))


def is_token(name: str, value: str, *, is_beside_name: bool = False) -> bool:
    """`is_beside_name`: the value is only what stands beside a `${NAME}`, such as "Bearer "."""
    name = _bare(name)
    if _CERTAIN.fullmatch(name) and not is_beside_name:
        return bool(value)
    if _VAGUE.fullmatch(name) and not _LONG_AND_RANDOM.fullmatch(value):
        return False
    return not _is_plain(unquote_plus(value))


def is_wordlike(name: str, value: str) -> bool:
    """As in `token=bitcoin` and `key=python3`, which would otherwise take a word out of every entry."""
    name = _bare(name)
    return bool(
        re.fullmatch("[A-Za-z]{1,8}|[0-9]{1,7}", value)
        or (not _CERTAIN.fullmatch(name) and name.endswith("key") and re.fullmatch("[A-Za-z]{1,8}[0-9]{1,4}", value))
    )


def _bare(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _is_plain(value: str) -> bool:
    """Whether it is words and small numbers, as "pricing", "release-notes" and "PROJ-123" are."""
    parts = re.findall(r"[^\W_]+", value)
    return (
        sum(map(str.isdigit, value)) <= _DIGITS_AT_MOST
        and not _UNSPEAKABLE.search(value)
        and all(_WORDS.fullmatch(part) or (part.isalpha() and not part.isascii()) for part in parts)
    )
