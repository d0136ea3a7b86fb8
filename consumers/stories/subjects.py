"""The CVE, GHSA, DOI or arXiv id that an item is about, as against those that it only mentions. Pure."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from watchline.events.item_events import ItemSeen

RELEASE = "release"
MANY = frozenset(["many"])
"""The marker that stands in for a round-up's ids."""
_ADVISORIES = ("CVE", "GHSA")
_PAPERS = ("arXiv", "DOI")

_ID = re.compile(
    r"""(?=cve|ghsa|arxiv|10) (?<![a-z0-9]) (?:
        cve [-‐‑–_ ] (?P<CVE> \d{4} [-‐‑–_] \d{4,7}) (?!\d)
      | ghsa - (?P<GHSA> [a-z0-9]{4} - [a-z0-9]{4} - [a-z0-9]{4}) (?![a-z0-9])
      | arxiv (?: \.org/(?:abs|pdf|html)/ | \.org: | :\ ? | \. | \ )
        (?P<arXiv> \d{4}\.\d{4,5} | [a-z-]{2,16}/\d{7}) (?!\d)
      | (?P<DOI> (?<![.]) 10\.(?!48550/)\d{4,9}/ [^\s"<>?\#&]{1,200})
    )""",
    re.VERBOSE | re.ASCII,
)
_START_OF_DOI = re.compile(r"10\.\d{4}")
_DASH = re.compile("[‐‑–_]")
_AFTER_DOI = re.compile(r"(?:(?<=\d)v\d{1,2})?(?:[./](?:full|abstract|short|pdf|epdf|html|meta))*[.,;:)\]/]*$")
_VERSION = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+)+(?:[-.]?(?:alpha|beta|rc|a|b|p)\.?\d*\b)?)")
_RELEASED = re.compile(
    r"\b(?:releas(?:e|ed|es|ing)|announcing|is out|available)\b|^(?:[^\s:]+ ){0,2}v?\d\S*(?:$|:| [-(–])"
)
_OF_ADVISORY = re.compile(
    r"vulnerab|advisor|secur|exploit|attack|overflow|inject|bypass|denial|execut|escalat|traversal|disclos|flaw|patch"
    r"|fix|affect|cvss|severity|\brce\b"
)
_BULLETIN = re.compile(r"\b(?:[a-z]{1,4}sa|usn|dla|ghsa|zdi|vu|suse-su|icsa)[-#]\w{2,}")
"""Matches the numbers that distributions and vendors give their advisories."""
_CITES = re.compile(
    r"\b(?:similar|unlike|separate|unrelated|variant|incomplete|insufficient|regression|bypass(?:es)? (?:of|the)"
    r"|(?:new|second|another) (?:flaw|bug|zero-day|vulnerability)|(?:after|since)\b[^.]{0,60}\b(?:cve|ghsa))"
)
_DIGEST_TITLE = re.compile(r"\b(?:recap|round-?up|weekly|this week|digest|newsletter|podcast|episode|and more)\b")
_MORE_NUMBERS = re.compile(r"cve-\d{4}-\d{4,7}(?:, ?|/| and | & )\d{4,7}\b")
_ABOUT_A_PAPER = re.compile(r"\W*(?:comments? on|reply to|response to|retract|errat|corrigend|correction|withdraw)")
_SHORT_ADVISORY = 2000
"""In characters."""
_LONGEST_TEXT = 100_000
_ROUND_UP = 5
"""An item whose text names this many advisories is a round-up, even if its title names just one."""


class Subjects(NamedTuple):
    own: tuple[str, ...]
    """The ids that the item is about: at most one of each scheme, such as a GHSA id and its CVE."""
    named: dict[str, frozenset[str]]
    """By scheme, the ids that it features and the versions that it releases. Items that differ here are two stories."""


_NONE = Subjects((), {})


def subjects(item: ItemSeen, links: Iterable[str]) -> Subjects:
    """The ids that an item is about. `links` are the links of the article that the item stands for."""
    title, address = item.title.lower(), " ".join((item.entry_id or item.item_id, *links)).lower()
    body = f"{item.summary}{item.summary_rest} {item.html}{item.html_patch}{item.content}"
    if not (_may_have_id(f"{title} {address}") or "CVE-" in body or "cve-" in body or "GHSA-" in body):
        return _NONE
    addressed = _ids(address := unquote(address))
    if papers := {scheme: addressed[scheme] for scheme in _PAPERS if scheme in addressed}:
        return _subjects(papers)  # A paper is not the advisory that it studies, nor the paper that it comments on.
    text = item.full_text[:_LONGEST_TEXT].lower()
    named = _ids(f"{title} {address}")
    if _ABOUT_A_PAPER.match(title):
        named = {scheme: ids for scheme, ids in named.items() if scheme not in _PAPERS}
    mentioned = {scheme: ids for scheme, ids in _ids(text).items() if scheme in _ADVISORIES}
    names_many = _MORE_NUMBERS.search(title) or any(len(ids) >= _ROUND_UP for ids in mentioned.values())
    if names_many and not _is_record(address, addressed):
        return Subjects((), dict.fromkeys(_ADVISORIES, MANY))
    if versions := _released(title, address):
        named[RELEASE] = versions
    elif _is_advisory(title, address, text):
        are_aliases = named.keys() <= set(_ADVISORIES) and all(len(ids) == 1 for ids in mentioned.values())
        named = mentioned | named if are_aliases or not named else named
    return _subjects(named)


def _may_have_id(text: str) -> bool:
    return "cve" in text or "ghsa" in text or "arxiv" in text or bool(_START_OF_DOI.search(text))


def _is_advisory(title: str, address: str, text: str) -> bool:
    """Whether the item is an advisory about the id in its text. A teaser is as short, but may only mention an id."""
    if len(text) > _SHORT_ADVISORY or _DIGEST_TITLE.search(title) or _CITES.search(f"{title}. {text}"):
        return False
    return bool(_OF_ADVISORY.search(title) or _BULLETIN.search(f"{title} {address}") or _ID.match(text))


def _is_record(address: str, addressed: dict[str, frozenset[str]]) -> bool:
    """Whether its link or its id ends with an id, as that of a database's own record does."""
    endings = tuple(one.lower() for ids in addressed.values() for one in ids)
    return any(part.removesuffix(".html").endswith(endings) for part in address.split())


def _subjects(named: dict[str, frozenset[str]]) -> Subjects:
    ids = [ids for scheme, ids in named.items() if scheme != RELEASE]
    return Subjects(tuple(one for (one,) in ids) if all(len(found) == 1 for found in ids) else (), named)


def _released(title: str, address: str) -> frozenset[str]:
    return frozenset(_VERSION.findall(title) if _RELEASED.search(title) or "/releases/" in address else ())


def _ids(text: str) -> dict[str, frozenset[str]]:
    """The ids in a lower-case text, by scheme, spelled as they usually are."""
    found: dict[str, set[str]] = {}
    for match in _ID.finditer(text) if _may_have_id(text) else ():
        scheme, name = str(match.lastgroup), match[str(match.lastgroup)]
        if scheme == "DOI":
            written = f"doi:{_AFTER_DOI.sub('', name, count=1)}"
        else:
            written = f"arXiv:{name}" if scheme == "arXiv" else f"{scheme}-{_DASH.sub('-', name)}"
        found.setdefault(scheme, set()).add(written)
    return {scheme: frozenset(ids) for scheme, ids in found.items()}
