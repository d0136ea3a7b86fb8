"""Which links to older pages are followed, and the address that each stands for.

A link is only ever requested from the listed address's own origin, so content cannot lead a check anywhere else.
"""

from urllib.parse import quote, unquote, urljoin, urlsplit, urlunsplit

from watchline.events.checks import PageLink
from watchline.events.sources import Backfill
from watchline.system.secrets import Secrets
from watchline.text.links import is_web, site_of

_LONGEST_LINK = 4000
_IN_URL = "%/:@?&=+,;$!*'()[]~"


def page_link(href: str, base_url: str, page: str, secrets: Secrets, backfill: Backfill) -> PageLink:
    """Turn a link to an older page into a target to request, or a refusal.

    `href` was found at `base_url`, in the reply to a request for `page`. `secrets` belong to the listed address.
    """
    if backfill == "off":
        return PageLink(refusal='it has older pages, which are not read since it has "backfill: off"')
    try:
        link = urlsplit(address := secrets.scrub(urljoin(base_url, href.strip())))
    except ValueError:
        address = ""
    if not is_web(address) or len(address) > _LONGEST_LINK:
        return PageLink(refusal="its link to older pages is not a usable web address")
    listed = secrets.scrub(secrets.expanded_url())
    # If the listed address redirects, older pages at the address that it leads to are allowed too.
    places = (listed,) if page.startswith("/") else (listed, base_url)
    if _place(address) in map(_place, places):
        as_written = _pairs(urlsplit(href.strip()).query if "?" in href else link.query)
        return PageLink(target="?" + _quoted("&".join(one for one in as_written if secrets.scrub(one) == one)))
    if site_of(address) != site_of(listed):
        return PageLink(refusal="its older pages are on another host, and are not read")
    if backfill != "host":
        return PageLink(refusal='its older pages have another address on its host, which "backfill: host" allows')
    if secrets.scrub(href) != href or "${" in address:
        return PageLink(refusal="its link to older pages holds its secret, which is sent only to the listed address")
    return PageLink(target=_quoted(urlunsplit(("", "", "/" + link.path.lstrip("/"), link.query, ""))))


def numbered_link(parameter: str, page: str, secrets: Secrets) -> str:
    """The link to the page after this one, where a parameter of the query numbers them from 1."""
    pairs = _pairs(urlsplit(page or secrets.expanded_url()).query)
    numbers = [one.partition("=")[2] for one in pairs if _name(one) == parameter]
    number = int(numbers[-1]) if numbers and numbers[-1].isdecimal() and len(numbers[-1]) < 10 else 1
    return "?" + "&".join([*(one for one in pairs if _name(one) != parameter), f"{parameter}={max(number, 1) + 1}"])


def page_address(page: str, secrets: Secrets) -> str:
    """The address to request for a `PageLink.target`, or the listed address if `page` is empty."""
    listed = secrets.expanded_url()
    if not page:
        return listed
    parts, (path, _, query) = urlsplit(listed), page.partition("?")
    if path:
        return urlunsplit((parts.scheme, parts.netloc, "/" + path.lstrip("/"), query, ""))
    secret = [one for one in _pairs(parts.query) if secrets.scrub(one) != one]
    names = set(map(_name, secret))
    pairs = [*secret, *(one for one in _pairs(query) if _name(one) not in names)]
    return urlunsplit((parts.scheme, parts.netloc, parts.path, "&".join(pairs), ""))


def _place(address: str) -> tuple[str, str]:
    return site_of(address), unquote(urlsplit(address).path).rstrip("/")


def _pairs(query: str) -> list[str]:
    return [pair for pair in query.split("&") if pair]


def _name(pair: str) -> str:
    return unquote(pair.partition("=")[0])


def _quoted(text: str) -> str:
    return quote(text, safe=_IN_URL, errors="replace")
