"""The entries that each source showed, their keys, and the merging of entries that are one item."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import zip_longest

from watchline.events.entries import Details, Entry
from watchline.events.sources import Source
from watchline.features.review.versions import ItemVersions
from watchline.text.links import canonical, is_web, link_key
from watchline.text.masking import masked

_VIDEO = re.compile(r"yt:video:([\w-]+)$|https://(?:(?:m\.)?youtube\.com/(?:watch\?v=|shorts/)|youtu\.be/)([\w-]+)$")
_FRONT_PAGE = re.compile("https://[^/?#]*/?")
_TOKEN = re.compile(r"([?&][\w-]*(?:token|key|secret|auth|sig|signature)=)(?!\$\{)[^&#]+", re.IGNORECASE)
_GLOBAL_ID = re.compile(r"(?:urn:|tag:|doi:).+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def locator_of(source: Source) -> str:
    """The source's address. A state may be shared, so any parameter that is named like a token is hidden."""
    return _TOKEN.sub(r"\1***", source.address)


def is_window(source: Source) -> bool:
    """Whether the source lists its latest entries, as a feed does. The other sources report each event once."""
    return source.watch.is_window if source.watch else source.type != "openrouter"


@dataclass(frozen=True)
class Observation:
    """What the log and the fresh check show of one source."""

    source: Source
    entries: Sequence[Entry] | None
    """None if neither the source nor the log could show any."""
    reason: str = ""
    """Why the source is not covered up to now."""
    through: str | None = None
    """The time up to which the source's last good check covers it."""
    holes: Sequence[tuple[str, str, str]] = ()
    """Spans in which the log may have missed something: from, to and why."""
    watched_since: str | None = None
    records: Sequence[ItemVersions] = ()
    """The versions of each entry, in the same order."""
    is_fresh: bool = True
    """Whether the review's own check read the source."""
    has_failed: bool = False
    """Whether that check failed, so that the entries come from the log alone."""
    keep_from: str | None = None
    """The state keeps every key seen after this time: a run may still record its item, which must not look new."""
    damped: int = 0
    last_activity: str | None = None
    log_id: str | None = None
    log_position: int | None = None

    @property
    def is_available(self) -> bool:
        return self.entries is not None and not self.has_failed


@dataclass(frozen=True, eq=False)
class Sighting:
    """One entry of one source."""

    source: Source
    entry: Entry
    keys: tuple[str, ...]
    """The entry's id, then its canonical URL. With neither, a fingerprint of its text."""
    record: ItemVersions | None = None

    @property
    def is_listed(self) -> bool:
        return not self.record or self.record.is_listed

    @property
    def fingerprint(self) -> str:
        return f"text:{self.entry.hash[:16]}"

    @property
    def locator(self) -> str:
        return masked(self.entry.link) or locator_of(self.source)

    @property
    def date(self) -> str | None:
        """The publication time, or None if it is missing or has no zone."""
        return self.entry.published if self.entry.zoned else None


def sightings_of(observation: Observation) -> list[Sighting]:
    source, pairs = observation.source, zip_longest(observation.entries or (), observation.records)
    distinct = {(entry.id, entry.link, entry.hash): (entry, record) for entry, record in pairs}.values()
    offered = [dict.fromkeys(filter(None, (_id_key(source, entry), _url_key(entry.link)))) for entry, _ in distinct]
    uses = Counter(key for keys in offered for key in keys)
    found = {}
    for (entry, record), candidates in zip(distinct, offered, strict=True):
        # An id or a link that several entries share identifies none of them.
        keys = tuple(key for key in candidates if uses[key] == 1) or (f"text:{source.id}:{entry.hash[:16]}",)
        found[keys] = Sighting(source, entry, keys, record)
    return list(found.values())


def _id_key(source: Source, entry: Entry) -> str:
    if entry.id == entry.hash:
        return ""
    if is_web(entry.id):
        return _url_key(entry.id)
    if _VIDEO.match(entry.id):
        return entry.id
    # Most ids mean something only to the source that gave them.
    return f"id:{entry.id}" if _GLOBAL_ID.fullmatch(entry.id) else f"id:{source.id}:{entry.id}"


@lru_cache(1)  # An entry's id is often its link.
def _url_key(link: str) -> str:
    if not is_web(link) or _FRONT_PAGE.fullmatch(address := canonical(masked(link))):
        return ""  # A link to a site's front page does not identify an entry.
    video = _VIDEO.match(address.replace("://www.", "://", 1))
    return f"yt:video:{video[2]}" if video else f"url:{address}"


@lru_cache(1 << 16)  # Comparing and merging both ask for every key.
def comparable(key: str) -> str:
    """Normalise a key so that two spellings of one link compare equal. The keys that states store must not change."""
    return f"url:{link_key(key.removeprefix('url:'))}" if key.startswith("url:") else key


@dataclass(frozen=True, eq=False)
class MergedItem:
    """Sightings that share a key, and so are one item."""

    sightings: Sequence[Sighting]

    @property
    def first(self) -> Sighting:
        return self.sightings[0]

    @property
    def key(self) -> str:
        return self.first.keys[0]

    @cached_property
    def details(self) -> Details:
        stated = [one.entry.details for one in self.sightings if one.entry.details]
        creator, form, language = (
            next(filter(None, (getattr(one, name) for one in stated)), "") for name in ("creator", "format", "language")
        )
        return Details(creator, form, next(filter(None, (one.duration for one in stated)), None), language)


def merged(sightings: Sequence[Sighting]) -> list[MergedItem]:
    """Group the sightings that have any key in common (union-find), in the order of each group's first."""
    parents = list(range(len(sightings)))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = number = parents[parents[number]]
        return number

    holders: dict[str, int] = {}
    for number, sighting in enumerate(sightings):
        for key in sighting.keys:
            low, high = sorted((root(holders.setdefault(comparable(key), number)), root(number)))
            parents[high] = low
    groups: dict[int, list[Sighting]] = {}
    for number, sighting in enumerate(sightings):
        groups.setdefault(root(number), []).append(sighting)
    return [MergedItem(group) for group in groups.values()]
