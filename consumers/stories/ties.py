"""Hard evidence: the same article, or the same id. A wrong tie holds back an alert, so a doubtful tie is made soft."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from zlib import crc32

from watchline.consumers.stories.articles import articles, is_standing_page
from watchline.consumers.stories.subjects import MANY, Subjects, subjects
from watchline.consumers.stories.titles import contradict, marks_of
from watchline.events import times
from watchline.events.item_events import ItemSeen
from watchline.events.stories import Evidence, Join
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.read_model import ReadModel
from watchline.projections.stories.groups import Groups, Member
from watchline.text.links import link_key

_STILL_NEWS = timedelta(days=30)
"""An item that comes this long after another is a follow-up, whatever they share."""
_COMPARED = 50
"""How many holders of a key, and how many members of a group, are looked at."""
_SAMPLED = 1000
"""How many of a source's items are searched for a link that it repeats."""
_ADVISORY_ID = re.compile(r"(?i)\b(?:cve|ghsa)(?:-\w+)+")
_DASHED = re.compile(r"\d+[-/:]\d")
_WITH_SUFFIX = re.compile(r"(\d++(?:\.\d++)++)((?:[ab]|p(?!1\b))\d+|(?<=\d\.\d\.\d)[a-z]\b)?")
"""A version and its suffix, as in 3.14.0b4, 9.8p2 and 1.1.1w. People write 9.8 for 9.8p1."""


@dataclass(slots=True, eq=False)
class Clues:
    entry: InboxEntry
    title: str
    links: dict[str, bool]
    subjects: Subjects
    keys: dict[str, int]
    """Its links and its own ids, each with its hash."""


def clues_of(entry: InboxEntry, item: ItemSeen) -> Clues:
    links = articles(item)
    about = subjects(item, links)
    return Clues(
        entry, item.title, links, about, {key: crc32(key.encode(errors="replace")) for key in (*links, *about.own)}
    )


def _tell_of_two_things(link: str, one: str, other: str) -> bool:
    """Whether two titles that share a link name two releases, or two pieces of news on a page that has many."""
    if _name_two_releases(one, other):
        return True
    if not is_standing_page(link):
        return False
    words = [set(re.findall(r"\w+", title.casefold())) for title in (one, other)]
    return contradict(marks_of(one), marks_of(other)) or 2 * len(words[0] & words[1]) <= min(map(len, words))


def _name_two_releases(one: str, other: str) -> bool:
    """Whether each title has a version that the other lacks. They may share another, such as a platform's."""
    ours, theirs = _versions(one), _versions(other)
    return any(ours[form] - theirs[form] and theirs[form] - ours[form] for form in ours.keys() & theirs.keys())


def _versions(title: str) -> dict[str, set[str]]:
    """The title's versions, grouped by form, since two titles of one article may each use another form.

    The forms are 2.3.1, a date or bulletin number, the number in "Firefox 133", and the suffix in 3.14.0b4.
    """
    title, found = _ADVISORY_ID.sub("", title), defaultdict(set)
    for kind, numbers in marks_of(title).items():
        for number in numbers:
            if kind == "version":
                found["dashed" if _DASHED.match(number) else "dotted"].add(number)
            elif kind != "year" and number.isdigit():
                found[f"after {kind}"].add(number)
    for version, suffix in _WITH_SUFFIX.findall(title):
        found[f"suffix of {version}"].add(suffix)
    return found


def has_new_subject(before: ItemSeen, after: ItemSeen) -> bool:
    """Whether an edit has made an item about another advisory, paper or release."""
    was, now = (subjects(item, articles(item)).named for item in (before, after))
    has_new_id = any(ids - was[scheme] for scheme, ids in now.items() if scheme in was)
    return has_new_id or _name_two_releases(before.title, after.title)


def _general_links_of(state: ReadModel, key: int) -> set[str]:
    source = state.sources.keyed(key)
    own = (source.homepage, source.url) if source else ()
    return set(map(link_key, (*own, *state.stories.repeated_links(key, _SAMPLED))))


class Ties:
    """Ties one batch of items, in order, to those before them. An item that a hash finds is read again, to be sure."""

    def __init__(self, state: ReadModel, groups: Groups, batch: Sequence[Clues]) -> None:
        self._state = state
        self._groups = groups
        self._clues = {clues.entry.id: clues for clues in batch}
        hashes = {hashed for clues in batch for hashed in clues.keys.values()}
        self._holders = defaultdict(list, state.stories.holders(hashes, _COMPARED))
        self._general_links = cache(partial(_general_links_of, state))
        self._repeated: set[str] = set()
        """The links that one source gives to several items of this batch."""
        firsts: dict[tuple[int, str], Clues] = {}
        for clues in batch:
            for link, points in clues.links.items():
                if not points and firsts.setdefault((clues.entry.source, link), clues) is not clues:
                    self._repeated.add(link)
        self.keys: list[tuple[int, int]] = []

    def joins(self, clues: Clues) -> Iterator[Join]:
        """Yield the item's joins by hard evidence. Apply each before taking the next."""
        item = clues.entry.id
        if item != clues.entry.position and self._has_moved_on(clues):
            return
        for key, hashed in clues.keys.items():
            holders = self._holders[hashed]
            if holders and (join := self._join(clues, key, holders[-_COMPARED:])):
                yield join
            if item not in holders[-_COMPARED:]:
                holders.append(item)
                self.keys.append((hashed, item))

    def differ(self, one: Sequence[Member], other: Sequence[Member]) -> bool:
        """Whether these groups are about two ids of one scheme, or two releases."""
        ours = self._named(one)
        return bool(ours) and any(ours.get(scheme, ids) != ids for scheme, ids in self._named(other).items())

    def _join(self, clues: Clues, key: str, holders: Sequence[int]) -> Join | None:
        item, groups = clues.entry.id, self._groups
        others = [found for other in holders if other != item and (found := self._of(other)) and key in found.keys]
        if key in clues.links and self._is_general(key, [*others, clues]):
            return None
        follow_up = None
        others.sort(key=lambda found: -len(groups.story(found.entry.id)))  # An item that was split off comes last.
        for found in others:
            other = found.entry.id
            if groups[item].hard == groups[other].hard:
                return None
            if groups.were_split(item, other) or self._would_bridge(key, item, other):
                continue
            if key in clues.links and _tell_of_two_things(key, clues.title, found.title):
                continue
            if evidence := self._hard_evidence(key, clues, found):
                return Join(item=item, other=other, evidence=evidence, detail=key if evidence == "id" else "")
            follow_up = follow_up or other
        if follow_up and groups[item].story != groups[follow_up].story:
            return Join(
                item=item, other=follow_up, evidence="follow-up", detail="a link" if key in clues.links else key
            )
        return None

    def _would_bridge(self, key: str, item: int, other: int) -> bool:
        """Whether a join would tie together groups that are about different ids.

        Copies of one article may show more or less of its text, and so name more or fewer ids. They need only overlap.
        """
        one, two = self._groups.hard_group(item), self._groups.hard_group(other)
        if not all(key in clues.links for clues in (*self._all(one), *self._all(two))):
            return self.differ(one, two)
        ours, theirs = self._named(one), self._named(two)
        sides = ((ours[scheme], theirs[scheme]) for scheme in ours.keys() & theirs.keys())
        return any(ids.isdisjoint(others) and not ids | others >= MANY for ids, others in sides)

    def _hard_evidence(self, key: str, clues: Clues, other: Clues) -> Evidence | None:
        if times.parse(clues.entry.seen_at) - times.parse(other.entry.seen_at) > _STILL_NEWS:
            return None
        if key in clues.links:
            return "pointer" if clues.links[key] or other.links[key] else "link"
        # A source that writes twice about one id has more to say.
        ours, theirs = (
            {found.entry.source for found in self._all(self._groups.hard_group(one.entry.id))} for one in (clues, other)
        )
        return "id" if ours.isdisjoint(theirs) else None

    def _is_general(self, link: str, holders: Sequence[Clues]) -> bool:
        """Whether the link is a source's home page, or a link that one source gives to several items."""
        sources = [clues.entry.source for clues in holders if not clues.links[link]]
        if link in self._repeated or len(set(sources)) < len(sources):
            return True
        return len(holders) > 1 and any(link in self._general_links(source) for source in sources)

    def _has_moved_on(self, clues: Clues) -> bool:
        """Whether an edit has changed the subject of a tied item, which would then bridge two stories."""
        if len(self._groups.story(clues.entry.id)) == 1:
            return False
        return not set(self._read(self._state.inbox.entries_of(clues.entry.id)[0]).keys) <= set(clues.keys)

    def _named(self, group: Sequence[Member]) -> dict[str, frozenset[str]]:
        named: dict[str, frozenset[str]] = {}
        for clues in self._all(group):
            for scheme, ids in clues.subjects.named.items():
                named[scheme] = named.get(scheme, ids) | ids
        return named

    def _all(self, group: Sequence[Member]) -> list[Clues]:
        return [clues for member in group[:_COMPARED] if (clues := self._of(member.item))]

    def _of(self, item: int) -> Clues | None:
        if item not in self._clues and (entries := self._state.inbox.entries_of(item)):
            self._clues[item] = self._read(entries[-1])
        return self._clues.get(item)

    def _read(self, entry: InboxEntry) -> Clues:
        return clues_of(entry, next(self._state.versions.items_at([entry.position])).payload)
