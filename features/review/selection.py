"""Builds the queue from the new items: applies the exclusions, ranks, and cuts at the limit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from watchline.events.entries import Entry
from watchline.features.ranking import Ranker, Relevance, Text, phrases_in
from watchline.features.review.comparison import CANDIDATES, UNDATED, Comparison, Novelty
from watchline.features.review.exclusions import REPEATS, Exclusion
from watchline.features.review.options import ReviewOptions
from watchline.features.review.sightings import MergedItem, Sighting, is_window, merged
from watchline.features.review.versions import SeenVersion


class Pick(NamedTuple):
    """An item that is new and not excluded."""

    item: MergedItem
    novelty: Novelty
    relevance: Relevance | None = None
    has_left: bool = False
    versions: Sequence[SeenVersion] = ()
    """The versions that no review has shown. The one to show is first."""


@dataclass
class Shortlist:
    queue: list[Pick] = field(default_factory=list)
    held_over: list[Pick] = field(default_factory=list)
    excluded: list[tuple[MergedItem, str, str]] = field(default_factory=list)
    """Each item with the rule and the reason."""
    unmatched: list[Pick] = field(default_factory=list)
    undated: list[MergedItem] = field(default_factory=list)
    duplicates: list[MergedItem] = field(default_factory=list)
    similar: list[tuple[MergedItem, MergedItem, str]] = field(default_factory=list)
    ranking: str = "newest first"


def select(comparisons: Sequence[Comparison], options: ReviewOptions, ranker: Ranker) -> Shortlist:
    novelties = {sighting: comparison.sightings[sighting] for comparison in comparisons for sighting in comparison.due}
    unseen = {sighting: versions for comparison in comparisons for sighting, versions in comparison.unseen.items()}
    selection, picks = Shortlist(), []
    texts = {alias for comparison in comparisons for row in comparison.compared for alias in row.aliases}
    # Merging is slow, and needless when every entry is old or known, as in a baseline.
    for item in merged(list(novelties)) if set(novelties.values()) - {"old", "known"} else ():
        found = [novelties[sighting] for sighting in item.sightings]
        fresh = [sighting for sighting in item.sightings if novelties[sighting] in CANDIDATES]
        if "known" in found:
            # An edit, or an event at a known link, is news all the same.
            fresh = [one for one in fresh if novelties[one] == "edited" or not is_window(one.source)]
            if not fresh:
                continue
        if fresh:
            item = MergedItem([*fresh, *(sighting for sighting in item.sightings if sighting not in fresh)])
            selection.duplicates += [item] if len(item.sightings) > 1 else []
            if verdict := _excluded(item, options.exclusions, texts):
                selection.excluded.append((item, *verdict))
            else:
                versions = [version for one in fresh for version in unseen[one][::-1] or _latest(one)]
                picks.append(Pick(item, novelties[item.first], versions=versions))
                texts.add(item.first.fingerprint)
        elif "old" not in found:
            selection.undated.append(item)
    picks.sort(key=_time_of, reverse=True)
    if picks:
        picks = _ranked(picks, options, ranker, selection)
    elif options.interests or options.profile_interests:
        selection.ranking = "nothing new to rank"
    for pick in _departed(comparisons):
        if verdict := _excluded(pick.item, options.exclusions, texts):
            selection.excluded.append((pick.item, *verdict))
        else:
            picks.append(pick)
    limit = options.limit or len(picks)
    selection.queue, selection.held_over = picks[:limit], picks[limit:]
    return selection


def _latest(sighting: Sighting) -> list[SeenVersion]:
    return [sighting.record.latest] if sighting.record else []


def _time_of(pick: Pick) -> str:
    """The time to sort by: when it was seen for an edit or an undated new item, and otherwise when it was published."""
    published, version = pick.item.first.entry.published, next(iter(pick.versions), None)
    if version and (pick.novelty == "edited" or (version.is_news and not published)):
        return version.recorded_at or "9999"
    return published or ""


def _excluded(item: MergedItem, exclusions: Sequence[Exclusion], texts: set[str]) -> tuple[str, str] | None:
    for rule, why in exclusions:
        # Two items may share a title, so a repeat needs a summary too.
        if rule == REPEATS and item.first.entry.summary and item.first.fingerprint in texts:
            return rule, "its title and text are those of an earlier item"
        if reason := why(item):
            return rule, reason
    return None


def _ranked(picks: list[Pick], options: ReviewOptions, ranker: Ranker, selection: Shortlist) -> list[Pick]:
    texts = [_texts(pick) for pick in picks]
    shown = [some[0] for some in texts]
    if interests := list(dict.fromkeys([*options.interests, *options.profile_interests])):
        scored, given = [], set(options.interests)
        results = iter(ranker.relevance(interests, [text for some in texts for text in some]))
        for pick, some in zip(picks, texts, strict=True):
            found = list(islice(results, len(some)))
            if pick.versions and not any(found):
                found = [phrases_in(interests, version.item.full_text) for version in pick.versions]
            if matches := [(relevance, at) for at, relevance in enumerate(found) if relevance]:
                relevance, at = max(matches, key=lambda match: match[0].score)
                # An interest from --interests outranks one from the profile.
                order = (given.isdisjoint(relevance.interests), -relevance.score)
                versions = [*pick.versions[at : at + 1], *pick.versions[:at], *pick.versions[at + 1 :]]
                scored.append((order, Pick(pick.item, pick.novelty, relevance, versions=versions), some[at]))
            else:
                selection.unmatched.append(pick)
        scored.sort(key=itemgetter(0))
        picks, shown = [pick for _, pick, _ in scored], [text for _, _, text in scored]
        selection.ranking = ranker.name
    selection.similar = [(picks[one].item, picks[other].item, why) for one, other, why in ranker.similar(shown)]
    return picks


def _texts(pick: Pick) -> list[Text]:
    """A text for each version, since an earlier version of a page may match where the latest does not."""
    entry = pick.item.first.entry
    texts = [Text(one.item.title, one.item.summary, one.item.tags) for one in pick.versions]
    return texts or [Text(entry.title, entry.summary, entry.tags)]


def _departed(comparisons: Sequence[Comparison]) -> list[Pick]:
    """Items that were held over and have left their feed. A state keeps no text, so only their links are shown."""
    if not (
        departed := [
            (comparison, row) for comparison in comparisons for row in comparison.departed() if row.reason != UNDATED
        ]
    ):
        return []
    known = {key for comparison in comparisons for sighting in comparison.due for key in sighting.keys}
    known |= {key for comparison in comparisons for row in comparison.compared for key in (row.key, *row.aliases)}
    sightings = []
    for comparison, row in departed:
        keys = (row.key, *(alias for alias in row.aliases if not alias.startswith("text:")))
        if known.isdisjoint(keys):
            entry = Entry(row.key, "", title=row.locator, summary="", link=row.locator, published=row.published)
            sightings.append(Sighting(comparison.observation.source, entry, keys))
    return [Pick(item, "held over", has_left=True) for item in merged(sightings)]
