"""What part of a page links to and shows, without what changes from one visit or deployment to the next."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import cast

from watchline.events.links import canonical, untracked
from watchline.events.masking import without_login
from watchline.producers.feeds.links import resolve
from watchline.producers.secrets import Secrets
from watchline.producers.watches.page_tree import Element

_MAX_CHARS = 500

_PARTS = re.compile(r"([^?#]*)\??([^#]*)(.*)", re.S)
_ORIGIN = re.compile(r"https://[^/?#]*")
_NO_TARGET = re.compile(r"\Z|#(?![/!])|javascript:", re.I)
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.I)
# Cloudflare hides a mail address with a new key in every reply: the first byte, XORed with each of the others.
_HIDDEN_MAIL = re.compile(r"/cdn-cgi/l/email-protection#((?:[0-9a-f]{2}){2,300})\Z")

_NOISE = re.compile(
    r"""(?ix)
      (?: _ga | _gl | [gw]braid | gad_source | (?:y|tt|tw)clid | srsltid | li_fat_id | ref_src | trk | vero_id
        | (?:mtm|pk)_\w+ | __hs\w+ | hsCtaTracking
        | _ | cb | _cb | cache[-_]?bust(?:er)? | bust | no[-_]?cache | rand | random | rnd
        | phpsessid | jsessionid | cfid | cftoken | _?(?:wp)?nonce | _?[cx]srf(?:[-_]?token)?
        | x-(?:amz|goog)-[\w-]+
      ) (?:=|\Z)
    | (?:sid|session[-_]?id) = \w{24,} \Z
    | _?(?:t|ts|timestamp) = [12]\d{9}(?:\d{3})? \Z"""
)
# A link that is signed for a while, as CloudFront, S3 and Azure write it.
_SIGNED = re.compile(r"(?i)(?:^|&)(?:signature|sig)=")
_SIGNING = re.compile(r"(?i)(?:signature|sig|expires|policy|key-pair-id|awsaccesskeyid|googleaccessid|s[et]|sk\w+)=")
# On a page these may name a video or a release, so they count. On a file, so does a 2, a 1.4 or a 2026.
_STAMP_NAME = r"_?(?:v|ver|rev|t|ts|time|timestamp|h|hash|m|mtime)="
_ASSET_STAMP = re.compile(rf"(?i){_STAMP_NAME}|version=|itok=|[0-9a-f]+\Z")
_FILE_STAMP = re.compile(rf"(?i)(?:{_STAMP_NAME})?(?!(?:19|20)\d\d\Z)(?:\d{{3,}}|[0-9a-f]{{6,}})\Z")
_ASSET = re.compile(r"(?i)\.(?:css|m?js|png|jpe?g|gif|svg|webp|avif|ico|woff2?)\Z")
_FILE = re.compile(r"(?i)\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|ics|epub|zip|t?gz|dmg|exe|msi|mp[34])\Z")


def stable(link: str) -> str:
    """Without tracking, cache-busting, session and signing parameters. A link that has none stays as written."""
    link = _SESSION_IN_PATH.sub("", link)
    path, query, fragment = cast(re.Match[str], _PARTS.match(link)).groups()
    patterns = [_NOISE]
    if _SIGNED.search(query):
        patterns.append(_SIGNING)
    if _ASSET.search(path):
        patterns.append(_ASSET_STAMP)
    elif _FILE.search(path):
        patterns.append(_FILE_STAMP)
    pairs = [pair for pair in query.split("&") if pair]
    kept = [pair for pair in pairs if untracked(f"?{pair}") and not any(one.match(pair) for one in patterns)]
    return link if kept == pairs else f"{path}{'?' if kept else ''}{'&'.join(kept)}{fragment}"


class References:
    """A link to the page's own site is given from its root, so that the site can move without an edit."""

    def __init__(self, url: str, base: str, secrets: Secrets) -> None:
        self._origin = found[0] if (found := _ORIGIN.match(canonical(url))) else ""
        self._base = base
        self._secrets = secrets

    def within(self, elements: Iterable[Element]) -> Iterator[str]:
        """Link targets and images' descriptions, in page order. A link around an element is that element's too."""
        for element in elements:
            for one in (*element.iterancestors("a"), *element.iter("a", "area", "img")):
                if target := self.target(one.get("href", "")):
                    yield target
                if description := one.get("alt", "").strip():
                    yield description

    def target(self, href: str) -> str:
        """Empty for a link that leads to nothing but the page itself or a script."""
        if _NO_TARGET.match(href := href.strip()):
            return ""
        if hidden := _HIDDEN_MAIL.search(href):
            key, *address = bytes.fromhex(hidden[1])
            return f"mailto:{bytes(byte ^ key for byte in address).decode(errors='replace')}"
        link = canonical(stable(without_login(self._secrets.scrub(resolve(self._base, href)))))
        if (origin := _ORIGIN.match(link)) and origin[0] == self._origin:
            link = "/" + link[origin.end() :].removeprefix("/")
        if len(link) > _MAX_CHARS:
            return f"{link[:_MAX_CHARS]}…{sha256(link.encode(errors='ignore')).hexdigest()[:12]}"
        return link
