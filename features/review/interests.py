"""Provides the review's profile and ranking to the inbox and the digests."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from watchline.app.inbox.interests import Fit, InterestRanking, Interests
from watchline.app.people.roles import ME
from watchline.events.erasures import ERASED
from watchline.events.item_events import ItemSeen
from watchline.features.ranking import Text, taste
from watchline.features.review.profile import PUBLIC, SELF, interests_for, profile_path


def _stated(root: Path, person: str) -> list[str]:
    """The person's interests from the profile. `me` owns it; anyone else gets those that name them or are public."""
    audience = {ME.name: SELF, SELF: PUBLIC}.get(person, person.replace("_", "-"))
    return interests_for(audience, path) if (path := profile_path("auto", root)) else []


def _fits(interests: Interests, items: Iterable[tuple[int, ItemSeen]]) -> Iterator[Fit | None]:
    liked = {taste.Liked(one.id, _text(one.item), one.is_starred): one for one in interests.liked}
    texts = [(key, _text(item)) for key, item in items]
    for fit in taste.fits(interests.stated, list(liked), list(map(_text, interests.usual)), texts):
        yield fit and Fit(fit.score, liked[fit.cause] if isinstance(fit.cause, taste.Liked) else fit.cause)


def _text(item: ItemSeen) -> Text:
    return Text("" if item.title == ERASED else item.title, item.summary, item.tags)


RANKINGS = (InterestRanking(_stated, _fits),)
