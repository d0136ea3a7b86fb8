"""When two links are the same. Compare by `link_key`; the other spellings here are for what is stored or hashed."""

import re
from urllib.parse import quote, unquote_to_bytes

_TRACKING = re.compile(r"(utm_\w*|fbclid|gclid|dclid|msclkid|mc_cid|mc_eid|igshid|_hsenc|_hsmi|mkt_tok)(=|$)", re.I)
_ORIGIN_AND_REST = re.compile(r"(?is)https?://([^/?#]*?)(?::80|:443)?(?![^/?#])(.*)")
_HOST_PATH_AND_REST = re.compile(r"(?s)https://(?:www\.)?([^/?#]*)([^?#]*)(.*)")
_NEEDS_NO_ESCAPE = re.compile(r"[\w./?#&=+~-]*", re.ASCII)
# Unescaped, these would divide the link in another way: / ? # & = + and % itself.
_ESCAPED_DELIMITER = re.compile(r"(?i)(%(?:2[356BF]|3[DF]))")


def is_web(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def link_key(link: str) -> str:
    """A key that is equal for two spellings of the same link.

    The scheme, `www.`, the host's letter case, a default port, a last slash, percent-encoding and tracking parameters
    do not count. A fragment does: each entry of a changelog has its own.
    """
    if not (parts := _HOST_PATH_AND_REST.fullmatch(canonical(link))):
        return link
    return f"https://{parts[1]}{_evenly_escaped(parts[2].rstrip('/') + parts[3].removesuffix('#'))}"


def site_of(link: str) -> str:
    """The link's host and port, without a login, `www.` or a default port. Empty if it is not a web address."""
    parts = _ORIGIN_AND_REST.fullmatch(link)
    return parts[1].rpartition("@")[2].lower().removeprefix("www.") if parts else ""


def untracked(link: str) -> str:
    """The link without a fixed list of tracking parameters. Stored hashes depend on this, so it must not change."""
    if "?" not in link:
        return link
    address, mark, fragment = link.partition("#")
    path, _, query = address.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair and not _TRACKING.match(pair))
    return f"{path}{kept and '?'}{kept}{mark}{fragment}"


def canonical(link: str) -> str:
    """`untracked`, as https, with a lower-case host and no default port. Stored keys and hashes depend on it too."""
    parts = _ORIGIN_AND_REST.fullmatch(untracked(link.strip()))
    return f"https://{parts[1].lower()}{parts[2]}" if parts else link


def _evenly_escaped(text: str) -> str:
    if _NEEDS_NO_ESCAPE.fullmatch(text):
        return text
    return "".join(
        piece.upper() if number % 2 else quote(unquote_to_bytes(piece.encode(errors="replace")), "/?#:@!$&'*+,;=")
        for number, piece in enumerate(_ESCAPED_DELIMITER.split(text))
    )
