"""How a watched page's links are recorded: without what changes from one visit or deployment to the next.

Stored ids and hashes are made from these spellings, so they must not change. To compare links, use `links.link_key`.
"""

import re
from typing import cast

from watchline.text.links import untracked

_PARTS = re.compile(r"([^?#]*)\??([^#]*)(.*)", re.S)
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.I)

# Neither may be a date, such as 2026040112, 20260401b or feb2026.
_EPOCH = r"(?!20[2-9]\d[01]\d[0-3])[12]\d{9}(?:\d{3})?"
_HASH = r"(?!\d*+(?:feb|dec)\d*+(?![a-f]))(?=\d*+[a-f][0-9a-f])(?=[a-f]*+\d)[0-9a-f]{6,}+"

_NOISE = re.compile(
    rf"""(?ix)
      (?: _ga | _gl | [gw]braid | gad_source | (?:y|tt|tw)clid | srsltid | li_fat_id | ref_src | trk | vero_id
        | (?:mtm|pk)_\w+ | __hs\w+ | hsCtaTracking
        | _ | cb | _cb | cache[-_]?bust(?:er)? | bust | no[-_]?cache | rand | random | rnd
        | phpsessid | jsessionid | cfid | cftoken | _?(?:wp)?nonce | _?[cx]srf(?:[-_]?token)?
        | x-(?:amz|goog)-[\w-]+
      ) (?:=|\Z)
    | (?:sid|session[-_]?id) = \w{{24,}} \Z
    | si = (?!\d+\Z)
    | _?(?:t|ts|timestamp) = {_EPOCH} \Z"""
)
# A link that is signed for a while, as CloudFront, S3 and Azure write it.
_SIGNED = re.compile(r"(?i)(?:^|&)(?:signature|sig)=")
_SIGNING = re.compile(r"(?i)(?:signature|sig|expires|policy|key-pair-id|awsaccesskeyid|googleaccessid|s[et]|sk\w+)=")
# On a page these may name a video or a release, so they count. On a document they name its edition.
_STAMP_NAME = r"_?(?:v|ver|version|rev|t|ts|time|timestamp|h|hash|m|mtime)="
_ANY_STAMP = re.compile(rf"(?i){_STAMP_NAME}|(?:itok|w|width|height|dpr|resize|quality)=|[0-9a-f]+\Z")
_FILE_STAMP = re.compile(rf"(?i)(?:{_STAMP_NAME})?(?:{_EPOCH}|{_HASH})\Z")
# A name that is nothing but a hash is all that tells one upload from another, so it stays.
_IN_ASSET_NAME = re.compile(rf"(?i)(?<=[^/])(?:[-._](?:{_HASH}|\d{{2,4}}x\d{{2,4}}|\d{{3,4}}w)|@\dx)(?=[-._@])")
_ASSET = re.compile(r"(?i)\.(?:css|m?js|png|jpe?g|gif|svg|webp|avif|ico|woff2?)\Z")
_FILE = re.compile(r"(?i)\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|ics|epub|zip|t?gz|dmg|exe|msi|mp[34])\Z")


def stable(link: str, *, is_image: bool = False) -> str:
    """The link as it goes into the page's hash. If this changes, the page was edited."""
    path, query, fragment = _split(link)
    if is_image or _ASSET.search(path):
        folder, slash, name = path.rpartition("/")
        return _joined(folder + slash + _IN_ASSET_NAME.sub("", name), query, fragment, _ANY_STAMP)
    return _joined(path, query, fragment, _FILE_STAMP if _FILE.search(path) else None)


def row_id(link: str) -> str:
    """The id of the page's row that has this link. A document's next edition keeps the id."""
    path, query, fragment = _split(link)
    return _joined(path, query, fragment, _ANY_STAMP if _ASSET.search(path) or _FILE.search(path) else None)


def _split(link: str) -> tuple[str, str, str]:
    parts = cast(re.Match[str], _PARTS.match(_SESSION_IN_PATH.sub("", link)))
    return parts[1], parts[2], parts[3]


def _joined(path: str, query: str, fragment: str, stamp: re.Pattern[str] | None) -> str:
    """Rebuild a link without the stamp or any tracking, cache, session or signing parameter. Sort the rest by name."""
    patterns = [one for one in (_NOISE, stamp, _SIGNED.search(query) and _SIGNING) if one]
    kept = [pair for pair in query.split("&") if untracked(f"?{pair}") and not any(one.match(pair) for one in patterns)]
    kept.sort(key=lambda pair: pair.partition("=")[0])
    return f"{path}{'?' if kept else ''}{'&'.join(kept)}{fragment}"
