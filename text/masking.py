"""Passwords and tokens in addresses, found and hidden."""

import re
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from watchline.text.links import is_web
from watchline.text.tokens import is_random, is_random_segment, is_token, may_name_token, names_token

SECRET_NAME = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
HIDDEN = "***"

_CREDENTIALS = re.compile(r"(?i)\b([a-z][a-z0-9+.-]{0,15}://)([^/?#\s]*)@")
_PASSWORD_PARAMETER = re.compile(r"(?i)([?&;](?:password|passwd|pwd)=)([^&\s`]+)")
_PASS_PARAMETER = re.compile(r"(?i)([?&;]pass=)([^&\s`]+)")
_USER_PARAMETER = re.compile(r"(?i)[?&;](?:u|user|user_?name|login|email)=")
# The second form is that of an address inside another, as a feed proxy is given one.
_PARAMETER = re.compile(r"(?i)(?:[?&;#](?P<name>(?:[\w.\[\]-]|%5[BD]){1,64}+)=|%(?:3F|26)(?P<inner>[\w.-]{1,64}+)%3D)")
_VALUE = re.compile(r"""(?:[^&\s`"<>#']|'(?=\w))++""")
_INNER_VALUE = re.compile(r"""(?:(?!%26)[^&\s`"<>#'])++""")
_JUDGED_CHARS = 200
"""Only this much of a value decides whether it is a token. To judge each value whole would take quadratic time."""
_PRIVATE_SEGMENT = re.compile(r"(?i)(/(?:private[/-]|(?:token|secret|auth|key|api_?key)/))([\w-]{16,}+)")
_ORIGIN_PATH_AND_REST = re.compile(r"(?s)([^/]*//[^/?#]*)([^?#]*)(.*)")
_SEGMENT = re.compile(r"(?i)(/(?:(?P<feed>feeds?|rss|atom|ical)/(?:[0-9]{1,15}/)?)?)(?P<value>[\w=-]{16,}+)(?![%:@$])")
_FEED_WORD = re.compile(r"(?i)[/._-](?:feeds?|rss2?|atom|ical|ics|xml)(?![a-z0-9])|\.json\b")
_PUBLIC_FEED = re.compile(
    r"""(?x) /public/
    | //(?:www\.)?(?:github|reddit)\.com/ | //news\.google\.com/
    | /feeds/[0-9]+/(?:[0-9]+/)?(?:posts|comments|pages)/(?:default|summary|full)\b  # Blogger
    | /d/playlist/  # Omny Studio
    | /channel/UC[\w-]{22}$  # a YouTube channel, through a bridge
    | /tags/\w+\.rss$  # a Mastodon hashtag
    """
)
"""Matches well-known public feeds' addresses, up to the query. A random segment in them is a public id."""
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
    | (?i:(?<=http://)|(?<=https://)) [\w.%~+*${}=@-]+ @ )""",
    re.VERBOSE,
)


class Credential(NamedTuple):
    """A secret that an address spells out, between the texts that mark it as one."""

    before: str
    value: str
    after: str = ""
    is_password: bool = True
    is_wordlike: bool = False
    """Whether the same letters are likely to turn up in a text by chance."""
    is_guess: bool = False
    """Whether it is only guessed to be a secret: neither its name nor its value shows that, as in `key=log4j`."""
    may_be_public: bool = False
    """Whether it could equally be the public id of a show or a project, which the items' links need."""


StandIn = Callable[[Credential], str]
"""Gives the text that replaces a secret."""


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
    return _replace_passwords(text, lambda credential: HIDDEN) if "@" in text or "=" in text else text


def tokens_masked(text: str) -> str:
    """The text with passwords and tokens hidden. Not for a publisher's link, which needs its token to work."""
    return _replace_tokens(masked(text), lambda credential: HIDDEN)


def recorded_address(url: str) -> str:
    """Like `tokens_masked`, but adds four digits of each token's hash, to tell apart sources that differ only there.

    A password gets no digits, since they would confirm a guess at it.
    """

    def stand_in(credential: Credential) -> str:
        return HIDDEN + (
            "" if credential.is_password else sha256(credential.value.encode(errors="replace")).hexdigest()[:4]
        )

    return _replace_tokens(masked(url), stand_in, is_feed=is_web(url))


def with_tokens_named(url: str, name: str) -> tuple[str, list[str]]:
    """The address with a `${NAME}` for each secret that it spells out, and those names."""
    names: list[str] = []

    def stand_in(_: Credential) -> str:
        names.append(f"{name}_{len(names) + 1}" if names else name)
        return f"${{{names[-1]}}}"

    return _replace_tokens(_replace_passwords(url, stand_in), stand_in, is_feed=True), names


def without_password(link: str) -> str:
    """The link without its password, for a shared file. It still leads to its page, which will ask for a login."""
    return link if masked(link) == link else masked(_CREDENTIALS.sub(r"\1", link, count=1))


def links_masked(text: str) -> str:
    """Like `masked`, for prose and JSON, where only a whole web address is taken to hold a password."""
    return _WEB_ADDRESS.sub(lambda address: masked(address[0]), text)


def credentials_in(url: str) -> list[Credential]:
    """The secrets that `recorded_address` hides."""
    found = []

    def note(credential: Credential) -> str:
        found.append(credential)
        return HIDDEN

    _replace_tokens(_replace_passwords(url, note), note, is_feed=is_web(url))
    return found


def _replace_tokens(text: str, stand_in: StandIn, *, is_feed: bool = False) -> str:
    """Replace the tokens in paths and parameters. `is_feed` means the text is a feed's address, however it looks."""
    text = _WEB_ADDRESS.sub(lambda address: _replace_in_path(address[0], stand_in, is_feed), text)
    return _replace_in_parameters(text, stand_in) if "=" in text or "%" in text else text


def _replace_in_path(url: str, stand_in: StandIn, is_feed: bool) -> str:
    """Replace a path's tokens: those after a word such as "private", and in a feed's address any random segment."""

    def marked(match: re.Match[str]) -> str:
        return match[1] + stand_in(_token(match[1], match[2])) if is_token("key", match[2]) else match[0]

    def unmarked(match: re.Match[str]) -> str:
        if not is_random_segment(match["value"][:_JUDGED_CHARS]):
            return match[0]
        token = Credential(match[1], match["value"], is_password=False, is_guess=True, may_be_public=not match["feed"])
        return match[1] + stand_in(token)

    url = _PRIVATE_SEGMENT.sub(marked, url)
    origin, path, rest = _ORIGIN_PATH_AND_REST.split(url)[1:4]
    if _PUBLIC_FEED.search(origin + path) or not (is_feed or _FEED_WORD.search(origin + path)):
        return url
    return origin + _SEGMENT.sub(unmarked, path) + rest


def _replace_in_parameters(text: str, stand_in: StandIn) -> str:
    def password(match: re.Match[str]) -> str:
        is_secret = has_user or is_token("pass", SECRET_NAME.sub("", match[2]))
        if not is_secret or match[2] == HIDDEN or SECRET_NAME.fullmatch(match[2]):
            return match[0]
        return match[1] + stand_in(Credential(match[1][1:], match[2]))

    has_user = bool(_USER_PARAMETER.search(text))
    text, done = _PASS_PARAMETER.sub(password, text), 0
    parts: list[str] = []
    for found in _PARAMETER.finditer(text):
        name, start = found["name"] or found["inner"], found.end()
        if start <= done or not may_name_token(name):
            continue
        opening = _value(found, start + _JUDGED_CHARS)
        rest = SECRET_NAME.sub("", opening)
        if not opening.startswith(HIDDEN) and is_token(name, rest, is_beside_name=rest != opening):
            before, value = found[0][1 if found["name"] else 3 :], _value(found, len(text))
            parts += (text[done:start], stand_in(_token(before, value, name)))
            done = start + len(value)
    return "".join(parts) + text[done:]


def _token(before: str, value: str, name: str = "") -> Credential:
    is_wordlike = not is_random(value[:_JUDGED_CHARS], name)
    is_guess = is_wordlike and not names_token(name)
    return Credential(before, value, is_password=False, is_wordlike=is_wordlike, is_guess=is_guess)


def _value(parameter: re.Match[str], end: int) -> str:
    written = (_VALUE if parameter["name"] else _INNER_VALUE).match(parameter.string, parameter.end(), end)
    return written[0].rstrip(",;:)") if written else ""


def _replace_passwords(text: str, stand_in: StandIn) -> str:
    def hide(before: str, secret: str, after: str = "") -> str:
        is_harmless = secret in ("", HIDDEN) or SECRET_NAME.fullmatch(secret)
        return before + (secret if is_harmless else stand_in(Credential(before, secret, after))) + after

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
    return _PASSWORD_PARAMETER.sub(lambda match: match[1][0] + hide(match[1][1:], match[2]), text)


def _is_host_and_path(before_at: str) -> bool:
    """Whether the "@" after this belongs to a path or a query, as in "host:8080/@user"."""
    host = _HOST.fullmatch(before_at)
    return bool(host and (re.search(r"[.\[$]|^localhost$", host["name"]) or re.search(r"/$|\?.*=", host["path"])))
