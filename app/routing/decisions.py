"""Decides what each route is sent now, as events. Nothing is written here, so a preview uses the same code."""

import logging
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from watchline.app.config.settings import Configuration
from watchline.app.inbox.interests import Interests, LikedItem
from watchline.app.routing.arrivals import Arrival, Arrivals, Choice
from watchline.app.routing.duplicates import Duplicates, Told
from watchline.consumers.delivery.routes import Route
from watchline.events.alerts import Alerts, DigestMade, HeldBack, Occasion, Reason
from watchline.projections.read_model import ReadModel
from watchline.text.masking import tokens_masked

logger = logging.getLogger(__name__)


class Decisions:
    """The decisions about one batch of items, for any number of routes."""

    def __init__(
        self, state: ReadModel, root: Path, config: Configuration, arrivals: Sequence[Arrival], now: str
    ) -> None:
        self._state = state
        self._interests = cache(lambda person: Interests(state, root, person, state.log.position))
        self._arrivals = arrivals
        self._ranks = {name: rank for rank, name in enumerate(config.rules.sections)}
        self.choices = Arrivals(state, config, arrivals, now).choices

    def told_before(self, route: Route, choice: Choice) -> Told:
        return self._duplicates.told_before(route, choice.arrivals) if _is_told_once(route) else {}

    def alerts(self, route: Route, choice: Choice, told: Told, already_sent: int = 0) -> Alerts | DigestMade:
        """A message for each item, or one summary if there are more than a person would read."""
        sent, held = self._split(route, choice, told)
        if route.to.is_for_people and route.burst and len(sent) > max(1, route.burst - already_sent):
            return self._digest(route, choice, held, "burst", sent[0].at)
        by_reason: dict[str, list[int]] = {}
        reasons = [(tokens_masked(reason), matched) for reason, matched in choice.reasons.items()]
        for one in sent:
            reason = next(reason for reason, matched in reasons if one.seen in matched)
            by_reason.setdefault(reason, []).append(one.position)
        return Alerts(by_reason={reason: (*causes,) for reason, causes in by_reason.items()}, held=(*held,))

    def digest(self, route: Route, choice: Choice, told: Told, occasion: Occasion, since: str) -> DigestMade:
        made = self._digest(route, choice, self._split(route, choice, told)[1], occasion, since)
        return self._by_interest(made, choice, route.person) if route.order == "interest" and made.stories else made

    def _by_interest(self, made: DigestMade, choice: Choice, person: str) -> DigestMade:
        """Move the stories that fit the person's interests to the front. A faint likeness does not count as a fit."""
        if (interests := self._interests(person)).problem:
            logger.warning("route %s: stated interests are left out: %s", made.route, interests.problem)
        seen = {one.position: one.seen for one in choice.arrivals}
        fits = {at: (fit.score, fit.cause) for at, fit in interests.fits(seen.values()).items() if fit.cause}
        best = {}
        for story in made.stories:
            if theirs := [fits[seen[cause]] for cause in story if seen[cause] in fits]:
                best[story] = max(theirs, key=lambda fit: fit[0])
        stories = sorted(made.stories, key=lambda story: -best[story][0] if story in best else 0)
        reasons = (_reason(story[0], best[story][1]) for story in stories if story in best)
        return made.model_copy(update={"stories": (*stories,), "ordered_for": person, "reasons": (*reasons,)})

    def _split(self, route: Route, choice: Choice, told: Told) -> tuple[Sequence[Arrival], Sequence[HeldBack]]:
        return self._duplicates.split(choice.arrivals, told) if _is_told_once(route) else (choice.arrivals, ())

    def _digest(
        self, route: Route, choice: Choice, held: Iterable[HeldBack], occasion: Occasion, since: str
    ) -> DigestMade:
        """Build a digest. A duplicate of an item in the same digest is not held back, but listed in that item's row."""
        inside = {one.position for one in choice.arrivals}
        held = [one for one in held if one.told not in inside]
        left_out = {one.cause for one in held}
        return DigestMade(
            route=route.name,
            occasion=occasion,
            since=since,
            query=route.shown_query,
            stories=self._by_importance(one for one in choice.arrivals if one.position not in left_out),
            held=(*held,),
            skipped=choice.skipped,
            muted=choice.muted,
        )

    def _by_importance(self, arrivals: Iterable[Arrival]) -> tuple[tuple[int, ...], ...]:
        """Group items into stories, sorted by class, then most sources, then new before edited, then latest first."""
        stories: dict[int, list[Arrival]] = {}
        for one in arrivals:
            stories.setdefault(self._story_ids.get(one.item, one.item), []).append(one)
        for story in stories.values():
            story.sort(key=self._rank)

        def importance(story: list[Arrival]) -> tuple[int, int, bool, int]:
            rank, is_edit = self._rank(story[0])
            return rank, -len({one.source for one in story}), is_edit, -story[0].position

        return tuple(tuple(one.position for one in story) for story in sorted(stories.values(), key=importance))

    def _rank(self, one: Arrival) -> tuple[int, bool]:
        return self._ranks.get(one.classification, len(self._ranks)), one.change == "edited"

    @cached_property
    def _duplicates(self) -> Duplicates:
        return Duplicates(self._state, self._arrivals)

    @cached_property
    def _story_ids(self) -> dict[int, int]:
        return self._state.stories.story_ids([one.item for one in self._arrivals])


def _reason(cause: int, why: str | LikedItem) -> Reason:
    if isinstance(why, str):
        return Reason(cause=cause, interest=why)
    return Reason(cause=cause, like=why.id, how="starred" if why.is_starred else "opened")


def _is_told_once(route: Route) -> bool:
    return route.to.is_for_people and route.once_per_story
