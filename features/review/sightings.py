"""What each source showed, and which of it is one item."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from watchline.events.entries import Details, Entry
from watchline.events.sources import CATALOG_ID, Source
from watchline.features.review.records import Record
from watchline.text.links import canonical, is_web, link_key
from watchline.text.masking import masked

_VIDEO = re.compile(r"yt:video:([\w-]+)$|https://(?:(?:m\.)?youtube\.com/(?:watch\?v=|shorts/)|youtu\.be/)([\w-]+)$")
_FRONT_PAGE = re.compile("https://[^/?#]*/?")
_TOKEN = re.compile(r"([?&][\w-]*(?:token|key|secret|auth|sig|signature)=)(?!\$\{)[^&#]+", re.IGNORECASE)
_WORLDWIDE = re.compile(r"(?:urn:|tag:|doi:).+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def locator_of(source: Source) -> str:
    """A state may be passed around, so whatever is named like a token is hidden too."""
    return _TOKEN.sub(r"\1***", source.address)


def is_window(source: Source) -> bool:
    """Whether it lists what it has now, as a feed does. The rest tell of events, each once."""
    return source.watch.is_window if source.watch else source.id != CATALOG_ID


@dataclass(frozen=True)
class Observation:
    source: Source
    entries: Sequence[Entry] | None
    """None if neither the source nor the log could show any."""
    reason: str = ""
    """Why it is not covered up to now."""
    through: str | None = None
    """Its last good check, or as far as that saw."""
    holes: Sequence[tuple[str, str, str]] = ()
    """Spans in which the log may have missed something: from, to and why."""
    watched_since: str | None = None
    records: Mapping[Entry, Record] = field(default_factory=dict)
    is_fresh: bool = True
    """Whether the review itself read it."""
    has_failed: bool = False
    """The review could not read it, so the entries are the log's alone."""
    keep_from: str | None = None
    """A key that a review saw after this time may yet be recorded, and must be known then."""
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
    """Surest first: an external id, a canonical URL; with neither, a fingerprint."""
    record: Record | None = None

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
        """None where it is not stated, or has no zone."""
        return self.entry.published if self.entry.zoned else None


def sightings_of(observation: Observation) -> list[Sighting]:
    """An id or a link that several entries share names none of them."""
    source, entries = observation.source, observation.entries or ()
    distinct = list({(entry.id, entry.link, entry.hash): entry for entry in entries}.values())
    offered = [tuple(dict.fromkeys(filter(None, (_id_key(source, entry), _url_key(entry.link))))) for entry in distinct]
    uses = Counter(key for keys in offered for key in keys)
    found = {
        keys or (f"text:{source.id}:{entry.hash[:16]}",): entry
        for entry, keys in zip(
            distinct, (tuple(key for key in keys if uses[key] == 1) for keys in offered), strict=True
        )
    }
    return [Sighting(source, entry, keys, observation.records.get(entry)) for keys, entry in found.items()]


def _id_key(source: Source, entry: Entry) -> str:
    if entry.id == entry.hash:
        return ""
    if is_web(entry.id):
        return _url_key(entry.id)
    if _VIDEO.match(entry.id):
        return entry.id
    # Most ids mean something only to the source that gave them.
    return f"id:{entry.id}" if _WORLDWIDE.fullmatch(entry.id) else f"id:{source.id}:{entry.id}"


@lru_cache(1)  # An entry's id is often its link.
def _url_key(link: str) -> str:
    if not is_web(link) or _FRONT_PAGE.fullmatch(address := canonical(masked(link))):
        return ""  # A site's front page is every entry's link, and none's.
    video = _VIDEO.match(address.replace("://www.", "://", 1))
    return f"yt:video:{video[2]}" if video else f"url:{address}"


def comparable(key: str) -> str:
    """Equal for two keys of one link. The keys themselves are stored, so they keep their spelling."""
    return f"url:{link_key(key.removeprefix('url:'))}" if key.startswith("url:") else key


@dataclass(frozen=True, eq=False)
class MergedItem:
    """Sightings that are established to be one thing. Every original is kept."""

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
    """Joined by any key in common, in the order of their first sightings."""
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
