"""From the new items to the queue: exclude, rank, and cut at the limit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from watchline.curation.ranking import Ranker, Relevance, Text
from watchline.curation.review.comparison import CANDIDATES, UNDATED, Lane, Novelty
from watchline.curation.review.exclusions import REPEATS, Exclusion
from watchline.curation.review.sightings import Item, Sighting, merged
from watchline.events.entries import Entry


@dataclass(frozen=True)
class Wishes:
    interests: Sequence[str] = ()
    profile_interests: Sequence[str] = ()
    exclusions: Sequence[Exclusion] = ()
    limit: int | None = None


class Pick(NamedTuple):
    item: Item
    novelty: Novelty
    relevance: Relevance | None = None
    has_left: bool = False


@dataclass
class Selection:
    queue: list[Pick] = field(default_factory=list)
    held_over: list[Pick] = field(default_factory=list)
    excluded: list[tuple[Item, str, str]] = field(default_factory=list)
    """With the rule and the reason."""
    unmatched: list[Item] = field(default_factory=list)
    undated: list[Item] = field(default_factory=list)
    duplicates: list[Item] = field(default_factory=list)
    similar: list[tuple[Item, Item, str]] = field(default_factory=list)
    ranking: str = "newest first"


def select(lanes: Sequence[Lane], wishes: Wishes, ranker: Ranker) -> Selection:
    novelties = {
        sighting: novelty for lane in lanes for sighting, novelty in lane.sightings.items() if novelty != "ahead"
    }
    selection, picks = Selection(), []
    texts = {alias for lane in lanes for row in lane.compared for alias in row.aliases}
    for item in merged(list(novelties)):
        found = [novelties[sighting] for sighting in item.sightings]
        if "known" in found:
            continue
        if novelty := next((one for one in found if one in CANDIDATES), None):
            item = Item(sorted(item.sightings, key=lambda sighting: novelties[sighting] not in CANDIDATES))
            selection.duplicates += [item] if len(item.sightings) > 1 else []
            if verdict := _excluded(item, wishes.exclusions, texts):
                selection.excluded.append((item, *verdict))
            else:
                picks.append(Pick(item, novelty))
                texts.add(item.first.fingerprint)
        elif "old" not in found:
            selection.undated.append(item)
    picks.sort(key=lambda pick: pick.item.first.entry.published or "", reverse=True)
    if picks:
        picks = _ranked(picks, wishes, ranker, selection)
    elif wishes.interests or wishes.profile_interests:
        selection.ranking = "nothing new to rank"
    for pick in _departed(lanes, {key for sighting in novelties for key in sighting.keys}):
        if verdict := _excluded(pick.item, wishes.exclusions, texts):
            selection.excluded.append((pick.item, *verdict))
        else:
            picks.append(pick)
    limit = len(picks) if wishes.limit is None else wishes.limit
    selection.queue, selection.held_over = picks[:limit], picks[limit:]
    return selection


def _excluded(item: Item, exclusions: Sequence[Exclusion], texts: set[str]) -> tuple[str, str] | None:
    for rule, why in exclusions:
        # A title alone shows nothing.
        if rule == REPEATS and item.first.entry.summary and item.first.fingerprint in texts:
            return rule, "its title and text are those of an earlier item"
        if reason := why(item):
            return rule, reason
    return None


def _ranked(picks: list[Pick], wishes: Wishes, ranker: Ranker, selection: Selection) -> list[Pick]:
    def texts(of: Sequence[Pick]) -> list[Text]:
        return [Text(entry.title, entry.summary, entry.tags) for entry in (pick.item.first.entry for pick in of)]

    if interests := list(dict.fromkeys([*wishes.interests, *wishes.profile_interests])):
        scored = []
        for pick, relevance in zip(picks, ranker.relevance(interests, texts(picks)), strict=True):
            if relevance:
                # What was asked for now outranks the profile.
                order = (set(wishes.interests).isdisjoint(relevance.interests), -relevance.score)
                scored.append((order, pick._replace(relevance=relevance)))
            else:
                selection.unmatched.append(pick.item)
        picks = [pick for _, pick in sorted(scored, key=lambda pair: pair[0])]
        selection.ranking = ranker.name
    selection.similar = [(picks[one].item, picks[other].item, why) for one, other, why in ranker.similar(texts(picks))]
    return picks


def _departed(lanes: Sequence[Lane], listed: set[str]) -> list[Pick]:
    """Held over, and gone from the feed since. The checkpoint keeps no text, so there is only the link to show."""
    listed = listed | {key for lane in lanes for row in lane.compared for key in (row.key, *row.aliases)}
    sightings = []
    for lane in lanes:
        for row in lane.departed():
            keys = (row.key, *(alias for alias in row.aliases if not alias.startswith("text:")))
            if row.reason != UNDATED and listed.isdisjoint(keys):
                entry = Entry(row.key, "", title=row.locator, summary="", link=row.locator, published=row.published)
                sightings.append(Sighting(lane.observation.source, entry, keys))
    return [Pick(item, "held over", has_left=True) for item in merged(sightings)]
