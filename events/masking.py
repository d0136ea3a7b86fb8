"""Passwords in addresses, found and hidden."""

import re
from collections.abc import Callable

SECRET_NAME = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_CREDENTIALS = re.compile(r"(?i)\b([a-z][a-z0-9+.-]{0,15}://)([^/?#\s]*)@")
_SECRET_PARAMETER = re.compile(r"(?i)([?&;](?:password|passwd|pass|pwd)=)([^&\s`]+)")
# No scheme, a slash too few or too many, or a password with a character that ends a host.
_MISTYPED = re.compile(
    r"""(?ix) (?P<start> \b(?!file:)[a-z][a-z0-9+.-]{0,15}(?::/++|;?//) | (?<![^\s"'`<(])(?://)?(?!file:|mailto:) )
    (?P<user> [^\s:/?\#\\\["'`<(]{0,256}+ ) : (?!\\|//) (?P<password> \S{1,512} ) @"""
)
# As in the mail search "from:billing@shop.example", which unlike a feed's address has no path.
_MAIL_OPERATOR = re.compile(r"(?i)(?:^|[={])-?(?:from|to|cc|bcc|list|deliveredto|rfc822msgid|subject)$")
_PATH = re.compile(r"[^\s/]{0,256}+/")
_WEB_ADDRESS = re.compile(r'(?i)https?://[^\s"<>]+')
_HOST = re.compile(r"(?:[^/?#]*@)?(?P<name>[^/?#@:]+|\[[^/?#@]+\])(?::(?:\d+|\$\{\w+\}))?(?P<path>[/?].*)")
# A user name with no password is a token on the web, and only a name elsewhere, as in "ssh://git@host".
_LINK_LOGIN = re.compile(
    r"(?i)\s*+(?:https?://(?P<web>[^/?#\\]*@)|(?:[a-z][a-z0-9+.-]*+:)?//(?P<other>[^/?#\\:]*+:[^/?#\\]*@))"
)
# Prose does not say where an address ends, so a user name there has no comma, bracket or quote.
_PROSE_LOGIN = re.compile(
    r"""//(?: (?<=[:="']//) [\w.%~+*!$&;{}@=-]*+ : [^/?\#\\\s"<>]* @
    | (?i:(?<=http://)|(?<=https://)) [\w.%~+*${}=-]++ @ )""",
    re.VERBOSE,
)


def without_login(link: str) -> str:
    """A publisher's link without its `user:password@`. It still leads to its page, which will ask for a login."""
    if "@" not in link or not (found := _LINK_LOGIN.match(link)):
        return link
    return link[: found.start("web" if found["web"] else "other")] + link[found.end() :]


def without_logins(text: str) -> str:
    """Prose or HTML without the `user:password@` of any address in it."""
    return _PROSE_LOGIN.sub("//", text) if "@" in text else text


def masked(text: str) -> str:
    """The text with the password of each URL in it hidden. A `${NAME}` is only a name, and stays."""
    return _replace_passwords(text, lambda before, password, after: "***") if "@" in text or "=" in text else text


def without_password(link: str) -> str:
    """For a file that is meant to be shared. The link still leads to its page, which will ask for a login."""
    return link if masked(link) == link else masked(_CREDENTIALS.sub(r"\1", link, count=1))


def links_masked(text: str) -> str:
    """For prose and JSON, where only a whole web address is taken to hold a password."""
    return _WEB_ADDRESS.sub(lambda address: masked(address[0]), text)


def passwords(url: str) -> list[tuple[str, str, str]]:
    """What `masked` hides, each between the texts that mark it as a password."""
    found = []

    def note(before: str, password: str, after: str) -> str:
        found.append((before, password, after))
        return "***"

    _replace_passwords(url, note)
    return found


def _replace_passwords(text: str, stand_in: Callable[[str, str, str], str]) -> str:
    def hide(before: str, secret: str, after: str = "") -> str:
        is_harmless = secret in ("", "***") or SECRET_NAME.fullmatch(secret)
        return before + (secret if is_harmless else stand_in(before, secret, after)) + after

    def mistyped(match: re.Match[str]) -> str:
        if match["start"].endswith("://") and _is_host_and_path(f"{match['user']}:{match['password']}"):
            return match[0]
        if not match["start"] and _MAIL_OPERATOR.search(match["user"]) and not _PATH.match(match.string, match.end()):
            return match[0]
        return match["start"] + hide(f"{match['user']}:", match["password"], "@")

    def credentials(match: re.Match[str]) -> str:
        user, colon, password = match[2].partition(":")
        # A user name with no password is how services pass a token.
        return match[1] + (hide(f"{user}:", password, "@") if password else hide("", user, f"{colon}@"))

    if "@" in text:
        text = _CREDENTIALS.sub(credentials, _MISTYPED.sub(mistyped, text))
    return _SECRET_PARAMETER.sub(lambda match: match[1][0] + hide(match[1][1:], match[2]), text)


def _is_host_and_path(before_at: str) -> bool:
    """Whether the "@" after this belongs to a path or a query, as in "host:8080/@user"."""
    host = _HOST.fullmatch(before_at)
    return bool(host and (re.search(r"[.\[$]|^localhost$", host["name"]) or re.search(r"/$|\?.*=", host["path"])))
