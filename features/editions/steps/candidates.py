"""Step 3: one candidate a story, and none that has been published."""

import re
from collections.abc import Iterable
from hashlib import sha256

from watchline.features.editions.archive import canonical, published_urls
from watchline.features.editions.citations.addresses import is_redirect
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import INBOX, Story, Work
from watchline.features.editions.rendered import links

_TELLING_TITLE = 4
"""Words. Two sources may well each have a shorter one, such as "Release notes", and mean different things."""


def step(context: EditionContext) -> Work:
    found = [
        Story.model_validate(one)
        for key in ("from-sources", "from-inbox")
        for one in context.edition.noted[key]["stories"]
    ]
    published = published_urls(context.persona.published)
    # What the prep saw and left out comes again only if the editor has since put it in the inbox.
    seen = {mark for story in context.work.stories.values() for mark in _marks(story)}
    drafted = {canonical(link) for link in links(context.work.body)}
    stories: dict[str, Story] = {}
    old = 0
    for story in merged(map(_untagged, found)):
        marks = _marks(story)
        if published & marks:
            old += 1
        elif not (drafted & marks or (seen & marks and not story.why)):
            stories[_key(story, [*stories, *context.work.stories])] = story.model_copy(
                update={"late": bool(context.edition.prep)}
            )
    return Work(stories=stories, notes=(f"Left out as published already: {old}.",) if old else ())


def merged(stories: Iterable[Story]) -> list[Story]:
    """The primary source speaks for a story: its own address before a redirect, then the lowest tier."""
    kept: list[Story] = []
    places: dict[str, int] = {}
    for story in sorted(stories, key=lambda one: (is_redirect(one.link), one.tier == INBOX, one.tier)):
        twins = (places[mark] for mark in sorted(_marks(story)) if mark in places)
        # Within one source only the address counts: a daily note may have the same title every day.
        place = next((at for at in twins if _is_same(kept[at], story)), len(kept))
        if place == len(kept):
            kept.append(story)
        else:
            first = kept[place]
            also = (link for link in (*first.also, story.link, *story.also) if canonical(link) != canonical(first.link))
            more = {"also": tuple(dict.fromkeys(also)), "why": " ".join(filter(None, (first.why, story.why)))}
            kept[place] = first.model_copy(update=more | {"summary": first.summary or story.summary})
        places = dict.fromkeys(_marks(story), place) | places
    return kept


def _is_same(one: Story, other: Story) -> bool:
    return one.source_id != other.source_id or canonical(other.link) in _marks(one)


def _marks(story: Story) -> set[str]:
    words = re.findall(r"\w+", story.title.casefold())
    return {*map(canonical, (story.link, *story.also)), *([" ".join(words)] * (len(words) >= _TELLING_TITLE))}


def _untagged(story: Story) -> Story:
    """A news search ends each title with its publisher, and repeats both as the summary."""
    title, dash, publisher = story.title.rpartition(" - ")
    if not (is_redirect(story.link) and dash and story.summary.endswith(publisher)):
        return story
    return story.model_copy(update={"title": title, "summary": "", "source": publisher})


def _key(story: Story, taken: list[str]) -> str:
    name = sha256(canonical(story.link).encode(errors="replace")).hexdigest()
    return next(name[:length] for length in range(6, len(name)) if name[:length] not in taken)
