"""Which parameters and path segments of an address hold a token. Pure.

A name such as `access_token` is enough. A name such as `key` could equally select a page, so its value decides.
"""

import re
from urllib.parse import unquote_plus

_CERTAIN = re.compile(
    r".*(?:token|secret|signature|credentials?|password|passwd|passphrase|passcode)"
    r"|.*(?:api|access|app|auth|client|consumer|license|pass|private|secret|security|subscription)key"
    r"|auth|authorization|authentication|bearer|creds?|hmac|jwt|otp|sig|sas|pw|pwd"
)
_DOUBTFUL = re.compile(
    r".*(?:key|auth|pass|(?:token|secret|key)id|verifier)|(?:access|auth)code"
    r"|access|api|appid|pin|private|sess|session|sessionid|.*sessid|sid|tk|tok"
)
_VAGUE = re.compile(r"code|feed|hash|k|t|ticket")
"""Some services use these names for a token, and many more for something else."""
_HARMLESS = re.compile(
    r"(?:cache|category|filter|group|issue|lang|order|page|project|query|search|sort|space|tag|topic)key"
    r"|(?:by|com|over)pass"
)
_SWITCH = re.compile(r"(?i)none|true|false|yes|no|on|off|[01]|basic|public|anonymous")

_WORDS = re.compile(r"[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15})*|[A-Z]{1,15}|[0-9]{1,5}|[A-Za-z][0-9]{1,2}")
_DATE = re.compile(r"(?:19|20)[0-9]{2}[01][0-9](?:[0-3][0-9])?")
_NOT_A_WORD = re.compile(r"(?i)[b-df-hj-np-tv-xz]{6}|secret|token|passw")
_LONG_AND_RANDOM = re.compile(r"[\w=+/.~%-]{20,}")
_DIGITS_AT_MOST = 8
"""The most digits in a plain value: as many as a date has."""
_ALTERNATION = re.compile(r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16,}|[0-9]{12,}|[0-9A-Fa-f-]{32,}")
_NAME_AND_NUMBER = re.compile(r"[A-Z]?[a-z]{2,20}(?:[A-Z][a-z]{2,20})*+[0-9]{0,4}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SLUG_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_CASE_CHANGE = re.compile(r"[a-z0-9][A-Z]")
_RARE_SPELLING = re.compile(r"q(?!u)|j(?![aeiou])|(?<![aeiou])x")


def may_name_token(name: str) -> bool:
    name = _bare(name)
    return not _HARMLESS.fullmatch(name) and any(kind.fullmatch(name) for kind in (_CERTAIN, _DOUBTFUL, _VAGUE))


def names_token(name: str) -> bool:
    """Whether a parameter of this name is a token whatever its value."""
    return bool(_CERTAIN.fullmatch(_bare(name)))


def is_token(name: str, value: str, *, is_beside_name: bool = False) -> bool:
    """Whether a parameter's value is a token.

    With `is_beside_name`, the value is only the text beside a `${NAME}`, such as "Bearer ".
    """
    name = _bare(name)
    if _CERTAIN.fullmatch(name) and not is_beside_name:
        return bool(value) and not (name == "auth" and _SWITCH.fullmatch(value))
    if _VAGUE.fullmatch(name) and not _LONG_AND_RANDOM.fullmatch(value):
        return False
    return not _is_plain(unquote_plus(value))


def is_random(value: str, name: str = "") -> bool:
    """Whether the value is too random to occur in a text by chance, unlike "log4j", "ETH-USD" or "CVE-2031-44551"."""
    value = unquote_plus(value)
    alternations = len(_ALTERNATION.findall(value))
    fewest = 3 if names_token(name) or len(value) >= 12 else 4
    if len(value) >= 8 and (alternations >= 6 or alternations >= max(fewest, len(value) / 4)):
        return True
    return any(_NOT_A_WORD.search(run) or not _NAME_AND_NUMBER.fullmatch(run) for run in _LONG_RUN.findall(value))


def is_random_segment(segment: str) -> bool:
    """Whether a segment of a path is random throughout, unlike a slug such as "release-notes-3f9a8c7b1d2e"."""
    if _is_name(segment):
        return False
    parts = re.split("[-_]", segment)
    if len(parts) == 1 or _UUID.fullmatch(segment):
        return is_random(segment)
    # A token with dashes is base64, which mixes the cases. A slug is in lower case, or is mostly words.
    word_letters = sum(len(part) for part in parts if _SLUG_WORD.fullmatch(part))
    if len(_CASE_CHANGE.findall(segment)) >= 2 and word_letters < len(segment) / 2:
        return True
    return is_random(segment) and (max(map(len, parts)) >= 20 or (not segment.islower() and word_letters < 5))


def _is_name(segment: str) -> bool:
    """Whether the segment is mostly pronounceable words, as "PlanetPostgreSQL" and "99percentinvisible" are."""
    parts = _NAME_PART.findall(segment)
    letters = "".join(filter(_SLUG_WORD.fullmatch, parts)).lower()
    return (
        len(letters) >= 0.6 * len(segment)
        and len(parts) <= len(segment) / 3
        and sum(map(str.isdigit, parts)) <= 1
        and sum(map("aeiouy".count, letters)) >= len(letters) / 5
        and max(letters, default="") > "f"  # Or it may be hexadecimal.
        and not _RARE_SPELLING.search(letters)
    )


def _bare(name: str) -> str:
    return re.sub("[^a-z]", "", unquote_plus(name).lower())


def _is_plain(value: str) -> bool:
    """Whether the value is words and small numbers, as "pricing", "release-notes" and "PROJ-123" are."""
    parts = re.findall(r"[^\W_]+", value)
    return (
        sum(map(str.isdigit, value)) <= _DIGITS_AT_MOST and not _NOT_A_WORD.search(value) and all(map(_is_word, parts))
    )


def _is_word(part: str) -> bool:
    return bool(_WORDS.fullmatch(part) or _DATE.fullmatch(part)) or (part.isalpha() and not part.isascii())
