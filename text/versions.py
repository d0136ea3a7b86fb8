"""The version in a release's title, and how big a step it is."""

import re
import unicodedata
from collections.abc import Iterable

MAJOR, MINOR, PATCH, PRERELEASE = VERSION_LABELS = ("major", "minor", "patch", "prerelease")

_TITLE_CHARS = 300

_MARK = r"(?<![a-z0-9])(?:v|ver|version|release|rel|r)[ ._-]?"
_DAY = r"20\d\d(?P<dash>[.-]?)(?:0[1-9]|1[0-2])(?P=dash)(?:0[1-9]|[12]\d|3[01])(?!\d)"
_DOTTED = re.compile(
    rf"""(?<![\d$€£])(?<!\d[._])
    (?!{_DAY}|0\d|[0-3]?\d\.[01]?\d\.(?:19|20)\d\d(?![.\d]))  # not a date
    (?P<number>\d++(?P<dot>[._])\d++(?:(?P=dot)\d++)*+)
    (?!\ ?(?:%|[kmgt]i?b\b)|["”x]|\.x\b)  # not an amount, nor a series such as 3.1.x
    """,
    re.VERBOSE,
)
_DATED = re.compile(rf"(?:^|{_MARK}|(?<!\d)(?=\d{{4}}\.))(?P<number>{_DAY})")
_MARKED = re.compile(rf"{_MARK}(?P<number>\d{{1,4}}+)(?![.-]?\d|\.x)")
_NAMED = re.compile(
    r"^(?:[a-z][\w.+/]*[ @-]){0,3}(?P<number>\d{1,3})(?= ?(?:$|[(+]|released|is out|lts|esr)|[ -]?(?:beta|rc|ea\b))"
)

_STAGE = r"alpha|beta|rc|pre-?release|preview|nightly|canary|snapshot|milestone|release candidate|early access"
_TAG = rf"{_STAGE}|pre|dev|devel|development|next|insiders?|experimental|unstable|edge|test|eap?|cr"
_TAGGED = re.compile(rf"(?:[._~-][a-z0-9]++)*?[._~-]?(?:(?:{_TAG})(?![a-z])|(?<![a-z])[abm]\.?\d++(?![a-z]))|-0$")
_STAGE_AFTER = re.compile(
    rf"[ :,(\[–—-]+(?:(?:public|developer|technical|tech|first|second|third) )?(?:{_STAGE})"
    r"(?:$|(?!, [a-z])[^a-z ]| (?:[^a-z&]|is\b|now\b|release|available|build))| (?:dev|eap) ?\d"
)
_STAGE_BEFORE = re.compile(
    rf"(?<![^ (\[])(?<!out of )(?:{_STAGE})(?:[ ._-](?:build|release|version|v?\d[\d.-]*+))*+"
    r"(?:[ ._(-]*v?$|[:)\]]| (?:[–—-]|for|of) )"  # Not "Fix the preview crash in 1.2.3".
)
_ROLLING = re.compile(r"^(?:\S+ ){0,2}\(?(?:nightly|canary|pre-?release)\)?(?:$|[ :._-]+(?:\d|build|release|\())")
_ANOTHER = re.compile(r"[^ ,]*(?: [a-z]+ ?\d+)?(?:,|,? and| &| to| →| ->) (?=v?\d+\.\d)")
_REISSUE = re.compile(r"[._-]?post\d*|[+-](?:hotfix|patch|security)|[a-z]\b|_?p[2-9]|u\d|-[1-9]\d?$")


def version_label(title: str) -> str | None:
    """`major` for 2.0.0, `minor` for 2.1.0, `patch` for 2.1.3 and `prerelease` for 2.1.0-rc1. None with no version.

    The title alone decides, so the answer is the same whatever was released before it, and in whatever order.
    """
    text = _plain(title)
    found = _DOTTED.search(text) or _DATED.search(text) or _MARKED.search(text) or _NAMED.search(text)
    if not found:
        return PRERELEASE if _ROLLING.search(text) else None
    before, after = text[: found.start("number")], text[found.end() :]
    if _TAGGED.match(after) or _STAGE_AFTER.match(after) or _STAGE_BEFORE.search(before):
        # In "3.13.0a4 and 3.12.2", the stable release must not be skipped with the other.
        another = _ANOTHER.match(after)
        return (another and version_label(after[another.end() :])) or PRERELEASE
    if found.re is _DATED:
        return MINOR  # A day says nothing of a release's size, and whoever skips patches must not miss them all.
    _, minor, *rest = map(int, [*re.findall(r"\d+", found["number"]), "0"])
    return PATCH if any(rest) or _REISSUE.match(after) else MINOR if minor else MAJOR


def are_releases(titles: Iterable[str]) -> bool:
    """Whether most titles name a release. "Episode 12" does not count, nor does a number deep in a headline."""
    texts = [text for title in titles if (text := _plain(title))]
    return 2 * sum(map(_names_a_release, texts)) > len(texts)


def _names_a_release(text: str) -> bool:
    found = _DOTTED.search(text) or _MARKED.search(text) or re.search(rf"(?=\d{{4}}\.){_DAY}$", text)
    return text.count(" ", 0, found.start()) <= 3 if found else bool(_ROLLING.search(text))


def _plain(title: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", title[:_TITLE_CHARS]).lower().split())
