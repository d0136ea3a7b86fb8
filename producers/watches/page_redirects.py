"""Telling a redirect to a stand-in, such as a sign-in page, from one to the watched page's own content."""

import re
from urllib.parse import parse_qsl, unquote

from watchline.events.errors import SourceError
from watchline.events.sources import is_web
from watchline.producers.watches.page_tree import Element, select, text_of

_AROUND_PATH = re.compile(r"(?is)^https?://[^/?#]*|[?#].*")
_LOCALE_OR_ENDING = re.compile(r"^/[a-z]{2}(?:[-_][a-z]{2,4})?(?=/|\Z)|(?:/index)?\.(?:html?|php|aspx?)\Z|/\Z")
# A whole part of a path, or the first of a host: "/blog/our-new-login" is an article.
_STAND_IN = re.compile(
    r"""(?x) (?<=/) (?: (?:wp-|user[-_]?|service)? (?:log|sign)[-_]?(?:in|on) | sso | saml2? | oauth2?
      | authenticate | authorize | sessions?/new | anmeld(?:en|ung) | connexion
      | consent | captcha | maintenance | unavailable | (?:access[-_]?)?denied | not[-_]?found | 40[134]\.html
    ) (?=[/.;]|\Z)"""
)
_HEADLINE = re.compile(
    r"""(?ix) (?:^|[|·•:–—-]\s) (?:please\s)?
    (?: (?:log|sign)[\s-]?(?:in|on) | anmeld(?:en|ung) | connexion | se\sconnecter | iniciar\ssesión | ログイン | 登录 )
    (?: [.!]?\Z | \s?[|·•:–—-] | \s(?:to|required|or)\b )"""
)
_RETURNING = re.compile(r"(?i)next|continue|dest|goto|return|redirect|back|target|service|relay|callback")
_FURNITURE = ("header", "nav", "aside", "footer", "dialog")


def refuse_stand_in(asked: str, reached: str, root: Element | None, *, is_temporary: bool) -> None:
    """`root` is the page that was reached, if it is HTML."""
    if _has_new_name(asked, reached) or _shows_signs(asked, reached, root, is_temporary):
        # Its query is left out: it may repeat the watch's own, with a secret in it.
        raise SourceError(
            f"redirects to {reached.partition('?')[0][:400]} which looks like a sign-in page or another stand-in; "
            "renew the watch's access, or set url to that address if it is the page that you want"
        )


def _shows_signs(asked: str, reached: str, root: Element | None, is_temporary: bool) -> bool:
    query = reached.partition("?")[2]
    if _path(asked) == _path(reached) and (not is_temporary or query in ("", asked.partition("?")[2])):
        return False
    if root is not None and (_says_sign_in(root) or (is_temporary and _asks_password(root))):
        return True
    is_sent_home = not (_path(reached) or query) and bool(_path(asked)) and is_web(asked)
    return is_temporary and (is_sent_home or _promises_return(asked, query))


def _path(url: str) -> str:
    """Without what leaves it the same page: a language, a last slash, an ending."""
    return _LOCALE_OR_ENDING.sub("", unquote(_AROUND_PATH.sub("", url)).lower())


def _has_new_name(asked: str, reached: str) -> bool:
    """Whether the address that was reached has a stand-in's name that the watch's own has not."""
    before, after = (set(_STAND_IN.findall(url.partition("?")[0].lower())) for url in (asked, reached))
    return not after <= before


def _says_sign_in(root: Element) -> bool:
    return any(_HEADLINE.search(text_of(one)) for one in select(root, "head > title, h1")[:2])


def _promises_return(asked: str, query: str) -> bool:
    """As "?next=/news" does."""
    return any(
        _RETURNING.search(name) and value.startswith(("/", "http")) and _path(value) == _path(asked)
        for name, value in parse_qsl(query)
    )


def _asks_password(root: Element) -> bool:
    """A login box in the margin of every page is no sign."""
    fields = (one for one in root.iter("input") if one.get("type", "").lower() == "password")
    return any(next(field.iterancestors(*_FURNITURE), None) is None for field in fields)
