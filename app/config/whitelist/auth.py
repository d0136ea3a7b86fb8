"""The login options of a private feed. Errors never quote a value, in case a secret was typed in place of its name."""

import re

from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME

_HEADER = re.compile(r"([A-Za-z0-9][A-Za-z0-9_.-]*) *: *([ -~]+)")
# These headers decide where a request goes, and how its reply is read.
_RESERVED = re.compile(r"host|connection|upgrade|range|te|(?:content|transfer|proxy|if)-.*|accept-encoding", re.I)


def read_auth(url: str, header_lines: list[str], basic_auth: str | None) -> tuple[tuple[tuple[str, str], ...], str]:
    """Validate and return the headers and the basic auth, with each `${NAME}` unexpanded."""
    if not header_lines and basic_auth is None:
        return (), ""
    headers = tuple(map(_header, header_lines))
    if basic_auth is not None:
        user, colon, password = basic_auth.partition(":")
        if not (colon and SECRET_NAME.fullmatch(password or user) and _has_valid_names(user)):
            raise ValueError("write basic-auth as `basic-auth: user:${NAME}`, and put the password in that variable")
    if (headers or basic_auth) and not (is_web(url) or SECRET_NAME.fullmatch(url)):
        raise ValueError("auth-header and basic-auth are for web addresses; a file needs neither")
    names = [name.lower() for name, _ in headers]
    if len(set(names)) < len(names):
        raise ValueError("auth-header gives one header twice; keep one")
    if names.count("authorization") + bool(basic_auth) + bool(re.match(r"\w+://[^/?#]*@", url)) > 1:
        raise ValueError("it logs in twice; keep one of basic-auth, an Authorization header and a user in the url")
    return headers, basic_auth or ""


def _header(written: str) -> tuple[str, str]:
    header = _HEADER.fullmatch(written)
    if not header or not SECRET_NAME.search(header[2]) or not _has_valid_names(header[2]):
        raise ValueError(
            "write auth-header as `auth-header: Authorization: Bearer ${NAME}`, with the backticks, "
            "and put the secret in that variable"
        )
    if _RESERVED.fullmatch(header[1]):
        raise ValueError(f"auth-header cannot set {header[1]}; name the header that carries the secret")
    return header[1], header[2]


def _has_valid_names(text: str) -> bool:
    return "${" not in SECRET_NAME.sub("", text)
