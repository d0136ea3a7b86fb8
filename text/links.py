"""When two links are one page."""

import re

_TRACKING = re.compile(r"(utm_\w*|fbclid|gclid|dclid|msclkid|mc_cid|mc_eid|igshid|_hsenc|_hsmi|mkt_tok)(=|$)", re.I)


def is_web(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def untracked(link: str) -> str:
    """Without a fixed list of tracking parameters. Its fragment and all other parameters stay."""
    if "?" not in link:
        return link
    address, mark, fragment = link.partition("#")
    path, _, query = address.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair and not _TRACKING.match(pair))
    return f"{path}{kept and '?'}{kept}{mark}{fragment}"


def canonical(link: str) -> str:
    """Also with what cannot make it another page: the scheme, the host's letter case and a default port."""
    parts = re.fullmatch(r"(?is)https?://([^/?#]*?)(?::80|:443)?(?![^/?#])(.*)", untracked(link.strip()))
    return f"https://{parts[1].lower()}{parts[2]}" if parts else link
