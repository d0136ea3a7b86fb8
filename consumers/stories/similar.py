"""Soft evidence: a title joins the story whose titles are, on average, most like it."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from watchline.consumers.stories.cores import ESTABLISHED, Scores, are_distinct, second_core
from watchline.consumers.stories.likeness import ENOUGH_WORDS, Likeness
from watchline.consumers.stories.ties import Ties
from watchline.consumers.stories.titles import Title, contradict, lead_words, marks_of, stems_of, words_for
from watchline.consumers.stories.vocabulary import GENERAL
from watchline.consumers.stories.window import Window, fill_one_form, share_only_a_name
from watchline.events.stories import HARD, SIMILAR, Evidence, Join
from watchline.projections.stories.groups import Groups

_DAYS_APART = 6
_STORIES_TRIED = 8
_MEMBERS_COMPARED = 12
_MOST_DIVIDED = 40
_SURE = 0.6
"""Titles whose words have at least this cosine need no second opinion from the model."""
_LOOK_ALIKE = 0.45
_FOUNDED = 3
"""One word in common can add a title to a story of this size, but cannot start one."""
_FEWEST_IN_A_LEAD, _SHARED_BY_LEADS = 12, 4


class _Match(NamedTuple):
    likeness: float
    evidence: Evidence
    other: Title


class Similar:
    """Finds the joins that similar titles suggest, for one batch of titles, in order."""

    def __init__(self, window: Window, groups: Groups, ties: Ties, likeness: Likeness, *, is_flood: bool) -> None:
        self._is_flood = is_flood
        self._window = window
        self._groups = groups
        self._ties = ties
        self._likeness = likeness

    def joins(self, title: Title, least: float) -> Iterator[Join]:
        """Yield the title's joins. Apply each before taking the next, as a title may show that two stories are one.

        `least` is the likeness that a join requires.
        """
        if self._is_flood:
            neighbours = self._window.close_neighbours(title)
        else:
            neighbours = self._window.neighbours(title, 1 if self._likeness.model else 2)
        if not neighbours:
            return
        cosine, floor = self._window.cosine, 0 if self._likeness.model else ENOUGH_WORDS
        ranked = [(-found, other.item, other) for other in neighbours if (found := cosine(title, other)) >= floor]
        nearest: dict[int, Title] = {}
        for *_, other in sorted(ranked):
            if len(nearest) < _STORIES_TRIED and _are_of_a_time(title, other):
                nearest.setdefault(self._groups[other.item].story, other)
        others = list(nearest.values())
        while matches := [
            match for other in others if (match := self._match(title, other)) and match.likeness >= least
        ]:
            best = max(matches, key=attrgetter("likeness"))
            shared = self._window.heaviest(set(title.stems).intersection(best.other.stems))
            yield Join(item=title.item, other=best.other.item, evidence=best.evidence, detail=words_for(title, shared))
            others.remove(best.other)

    def division(self, item: int) -> tuple[int, ...]:
        """The items that should leave this item's story together. Early titles were joined on little evidence."""
        members = self._groups.story(item)
        if not 2 * ESTABLISHED <= len(members) <= _MOST_DIVIDED:
            return ()
        if any(
            member.evidence not in (*SIMILAR, *HARD) or member.item not in self._window.titles for member in members
        ):
            return ()
        titles = [self._window.titles[found] for found in sorted(member.item for member in members)]
        leaving = {title.item for title in second_core(titles, self._scores(titles))}
        is_clean = all(mate.item in leaving for found in leaving for mate in self._groups.hard_group(found))
        return tuple(sorted(leaving)) if is_clean else ()

    def _match(self, title: Title, other: Title) -> _Match | None:
        """The match of two titles' stories, or None. Cheap checks come first, so the model is asked only in doubt."""
        if self._groups[title.item].story == self._groups[other.item].story:
            return None
        ours, theirs = self._titles(title), self._titles(other)
        pairs = list(product(ours, theirs))
        likeness = fmean(self._likeness.by_words(pairs)) if len(title.stems & other.stems) > 1 else 0
        is_sure = likeness * ENOUGH_WORDS >= _SURE
        if likeness < 1 and not self._likeness.model:
            return None
        if (not is_sure and self._is_thin(title, other, ours, theirs)) or self._are_apart(title, other, ours, theirs):
            return None
        are_established = min(len(ours), len(theirs)) >= ESTABLISHED
        if by_meaning := None if is_sure else self._likeness.by_meaning(pairs):
            # A story has several angles, and a few titles need share only one of them.
            likeness = fmean(by_meaning if are_established else sorted(by_meaning)[len(pairs) // 2 :])
        if likeness < 1 or (are_established and are_distinct(ours, theirs, self._scores([*ours, *theirs]))):
            return None
        return _Match(likeness, "meaning" if by_meaning else "words", other)

    def _is_thin(self, title: Title, other: Title, ours: Sequence[Title], theirs: Sequence[Title]) -> bool:
        """Whether the titles may well share no more than a topic."""
        shared = title.stems & other.stems
        if share_only_a_name(title, other):
            size = max(len({self._groups[one.item].hard for one in titles}) for titles in (ours, theirs))
            if size < (_FOUNDED if len(shared) == 1 else 2):
                return True
        if all(map(self._window.is_habitual, shared - GENERAL)):
            return True
        return not _leads_agree(title, other)

    def _are_apart(self, title: Title, other: Title, ours: Sequence[Title], theirs: Sequence[Title]) -> bool:
        """Whether a name, a number, an id or a person says that they are two stories, however alike."""
        if fill_one_form(title, other) or self._numbers_differ(title, other, ours, theirs):
            return True
        stories = self._groups.story(title.item), self._groups.story(other.item)
        return self._groups.were_split(title.item, other.item) or self._ties.differ(*stories)

    def _numbers_differ(self, title: Title, other: Title, ours: Sequence[Title], theirs: Sequence[Title]) -> bool:
        if own := marks_of(title.text):
            look_alike = self._window.cosine(title, other) > _LOOK_ALIKE
            if contradict(own, marks_of(other.text), look_alike=look_alike):
                return True
        marked = [marks for one in ours if (marks := marks_of(one.text))]
        found = [contradict(one, marks) for one in marked for two in theirs if (marks := marks_of(two.text))]
        return 2 * sum(found) > len(found)

    def _titles(self, title: Title) -> list[Title]:
        """The latest titles in this title's story."""
        known = self._window.titles
        latest = self._groups.story(title.item)[-_MEMBERS_COMPARED:]
        return [known[member.item] for member in latest if member.item in known] or [title]

    def _scores(self, titles: Sequence[Title]) -> Scores:
        pairs = list(combinations(titles, 2))
        found = self._likeness.by_meaning(pairs) or self._likeness.by_words(pairs)
        return {way: score for pair, score in zip(pairs, found, strict=True) for way in (pair, pair[::-1])}


def _are_of_a_time(one: Title, other: Title) -> bool:
    if one.day and other.day and abs(one.day - other.day) > _DAYS_APART:
        return False
    return abs(one.arrived - other.arrived) <= _DAYS_APART


def _leads_agree(one: Title, other: Title) -> bool:
    """Whether the summaries support the join. If both are long enough, the items must share several specific words."""
    ours, theirs = lead_words(one), lead_words(other)
    if min(len(ours), len(theirs)) < _FEWEST_IN_A_LEAD:
        return True
    ours.update(one.text.lower().split())
    theirs.update(other.text.lower().split())
    return len((one.stems & other.stems).union(stems_of(ours & theirs)) - GENERAL) >= _SHARED_BY_LEADS
