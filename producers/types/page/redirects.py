"""Tells a redirect to a stand-in, such as a sign-in page, from a redirect to the watched content."""

import re
from copy import deepcopy
from hashlib import sha256
from urllib.parse import parse_qsl, unquote

from lxml import etree

from watchline.events.errors import SourceError
from watchline.events.source_events import Cursor
from watchline.producers.http.getter import Reply
from watchline.producers.types.page.tree import Element, select, text_of
from watchline.text.links import is_web

_AROUND_PATH = re.compile(r"(?is)^https?://[^/?#]*|[?#].*")
_LOCALE_OR_ENDING = re.compile(r"^/[a-z]{2}(?:[-_][a-z]{2,4})?(?=/|\Z)|(?:/index)?\.(?:html?|php|aspx?)\Z|/\Z")
# Matches only a whole part of an address, since "/blog/our-new-login" is an article.
_STAND_IN = re.compile(
    r"""(?x) (?: (?:wp-|user[-_]?|service)? (?:log|sign)[-_]?(?:in|on) | sso | saml2? | oauth2?
      | auth | authenticate | authorize | sessions?/new | anmeld(?:en|ung) | connexion
      | consent | captcha | maintenance | unavailable | (?:access[-_]?)?denied | not[-_]?found | 40[134]
    ) (?=[.;]|\Z)"""
)
_HEADLINE = re.compile(
    r"""(?ix) (?:^|[|·•:–—-]\s) (?:please\s)?
    (?: (?:log|sign)[\s-]?(?:in|on) | anmeld(?:en|ung) | connexion | se\sconnecter | iniciar\ssesión | ログイン | 登录 )
    (?: [.!]?\Z | \s?[|·•:–—-] | \s(?:to|required|or)\b )"""
)
_DEMAND = re.compile(
    r"(?i)\b(?:(?:must|need to|have to) (?:be )?(?:log|sign)(?:ged|ed)? ?in|(?:log|sign) ?in to (?:continue|view))\b"
)
_SHORT_PAGE = 500
_RETURNING = re.compile(r"(?i)next|continue|dest|goto|return|redirect|back|target|service|relay|callback")
_MARGINS = ("header", "nav", "aside", "footer", "dialog")
_ACCOUNT_FIELD = re.compile(r"(?i)user|login|account|identifier|one-time-code|otp|passcode|saml")


def redirect_marks(reply: Reply) -> Cursor:
    """What the cursor keeps of where the page was found, for `refuse_stand_in` to compare the next reply with."""
    if not _has_led_elsewhere(reply):
        return {"answers": "directly"}
    return {"answers": "by redirect", "section": _section(reply.url)}


def refuse_stand_in(asked: str, reply: Reply, root: Element | None, cursor: Cursor) -> None:
    """Fail the check if a redirect led away from the watched content. `root` is the page reached, if it is HTML."""
    is_temporary = bool(reply.diverted_from)
    # Its query is left out: it may repeat the watch's own, with a secret in it.
    reached = reply.url.partition("?")[0][:400]
    if _stand_in_words(reply.url, is_temporary) - _stand_in_words(asked, True) or _looks_like_stand_in(
        asked, reply.url, root, is_temporary
    ):
        raise SourceError(
            f"redirects to {reached} which looks like a sign-in page or another stand-in; "
            "renew the watch's access, or set url to that address if it is the page that you want"
        )
    if not _has_led_elsewhere(reply):
        return
    if cursor.get("answers") == "directly":
        raise SourceError(
            f"redirects for the time being to {reached} though it used to answer itself; if that is a sign-in page, "
            "renew the watch's access; if you want it, set url to it, or give the watch a new id to follow the redirect"
        )
    # A sign-in page may be in any language or drawn by a script, but it is still short and in another section.
    if cursor.get("section") not in (None, _section(reply.url)) and root is not None and _is_short(root):
        raise SourceError(
            f"redirects to {reached} which is a short page in another part of the site than before; if that is a "
            "sign-in page, renew the watch's access; if you want it, give the watch a new id to follow the redirect"
        )


def _has_led_elsewhere(reply: Reply) -> bool:
    """Whether a temporary redirect led to another page, and not to another spelling of the same."""
    return bool(reply.diverted_from) and _path(reply.diverted_from) != _path(reply.url)


def _section(url: str) -> str:
    """A key for the URL's part of the site: equal for "/v1" and "/v2", and for "/blog/one" and "/blog/two".

    It is a hash, since the path may hold a session id.
    """
    path = re.sub(r"[0-9][0-9.]*", "0", _path(url))
    return sha256((path.rpartition("/")[0] or path).encode(errors="replace")).hexdigest()[:12]


def _looks_like_stand_in(asked: str, reached: str, root: Element | None, is_temporary: bool) -> bool:
    query = reached.partition("?")[2]
    if _path(asked) == _path(reached) and (not is_temporary or query in ("", asked.partition("?")[2])):
        return False
    if root is not None and (_has_sign_in_headline(root) or (is_temporary and _asks_for_login(root))):
        return True
    is_sent_home = not (_path(reached) or query) and bool(_path(asked)) and is_web(asked)
    return is_temporary and (is_sent_home or _names_way_back(asked, query))


def _path(url: str) -> str:
    """The path without the parts that do not make it another page: a language, a last slash, an extension."""
    return _LOCALE_OR_ENDING.sub("", unquote(_AROUND_PATH.sub("", url)).lower())


def _stand_in_words(url: str, is_temporary: bool) -> set[str]:
    """Words such as "login" in an address. "/docs/oauth/v2" is a guide, as is "/docs/sso" after a permanent move."""
    host, parts = url.lower().partition("//")[2].partition("/")[0], _path(url).split("/")[1:]
    ends = parts[:1] + parts[-1:] if is_temporary or len(parts) == 1 else []
    return {found[0] for part in (host, *ends) if (found := _STAND_IN.match(part))}


def _has_sign_in_headline(root: Element) -> bool:
    return any(_HEADLINE.search(text_of(one)) for one in select(root, "head > title, h1")[:2])


def _names_way_back(asked: str, query: str) -> bool:
    """Whether the query names the watched page as the way back, as "?next=/news" does."""
    return any(
        _RETURNING.search(name) and value.startswith(("/", "http")) and _path(value) == _path(asked)
        for name, value in parse_qsl(query)
    )


def _asks_for_login(root: Element) -> bool:
    """Whether the page demands a login. A login box in the margin does not count, nor a mention in a long page."""
    inputs = _outside_margins(root, "input")
    types = {one.get("type", "").lower() for one in inputs}
    if "password" in types:
        return True
    if not _is_short(root):
        return False
    text, headings = _main_text(root), map(text_of, _outside_margins(root, "h2")[:1])
    is_greeted = "email" in types and "welcome back" in text.lower()
    if is_greeted or _DEMAND.search(text) or any(map(_HEADLINE.search, headings)):
        return True
    # In any language, the markup names the field for the account, or the address that signs in.
    fields = (f"{one.get('name', '')} {one.get('autocomplete', '')}" for one in inputs)
    targets = [one.get("action", "") for one in _outside_margins(root, "form")]
    links = [one.get("href", "") for one in _outside_margins(root, "a")]
    if len(links) == 1:  # Such as "Continue with SSO". Among several links, one to a login is ordinary.
        targets += links
    return any(map(_ACCOUNT_FIELD.search, fields)) or any(_stand_in_words(target, True) for target in targets)


def _is_short(root: Element) -> bool:
    return len(_main_text(root)) <= _SHORT_PAGE


def _main_text(root: Element) -> str:
    """The text of `main`, or else of the body, without the margins."""
    main = deepcopy(next(iter(select(root, "main") or select(root, "body")), root))
    etree.strip_elements(main, *_MARGINS, with_tail=False)
    return text_of(main)


def _outside_margins(root: Element, tag: str) -> list[Element]:
    return [one for one in root.iter(tag) if next(one.iterancestors(*_MARGINS), None) is None]
