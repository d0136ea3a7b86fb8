"""Step 3: lists the candidate stories, without duplicates and without those already published."""

import re
from collections.abc import Iterable
from hashlib import sha256

from watchline.features.editions.archive import cited_link_key, published_urls
from watchline.features.editions.citations.addresses import is_redirect
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import INBOX, Story, Work
from watchline.features.editions.rendered import links

_DISTINCTIVE_TITLE_WORDS = 4
"""Two sources may share a shorter title, such as "Release notes", and mean different things."""


def step(context: EditionContext) -> Work:
    noted = context.edition.noted
    found = map(Story.model_validate, [*noted["from-sources"]["stories"], *noted["from-inbox"]["stories"]])
    published = published_urls(context.persona.published)
    # A story that the prep saw and left out is offered again only if the editor has since put it in the inbox.
    seen = {identity for story in context.work.stories.values() for identity in _identities(story)}
    drafted = {cited_link_key(link) for link in links(context.work.body)}
    stories: dict[str, Story] = {}
    old = 0
    for story in merged(map(_without_publisher, found)):
        identities = _identities(story)
        if published & identities:
            old += 1
        elif not (drafted & identities or (seen & identities and not story.why)):
            key = _key(story, [*stories, *context.work.stories])
            stories[key] = story.model_copy(update={"late": bool(context.edition.prep)})
    return Work(stories=stories, notes=(f"Left out as published already: {old}.",) if old else ())


def merged(stories: Iterable[Story]) -> list[Story]:
    """Merge duplicates. The version that is kept is chosen by a direct link, then the lowest tier, inbox last."""
    kept: list[Story] = []
    places: dict[str, int] = {}
    for story in sorted(stories, key=lambda one: (is_redirect(one.link), one.tier == INBOX, one.tier)):
        twins = (places[identity] for identity in sorted(_identities(story)) if identity in places)
        # Within one source only the address counts: a daily note may have the same title every day.
        place = next((at for at in twins if _is_same(kept[at], story)), len(kept))
        if place == len(kept):
            kept.append(story)
        else:
            first = kept[place]
            also = (
                link
                for link in (*first.also, story.link, *story.also)
                if cited_link_key(link) != cited_link_key(first.link)
            )
            more = {"also": tuple(dict.fromkeys(also)), "why": " ".join(filter(None, (first.why, story.why)))}
            kept[place] = first.model_copy(update=more | {"summary": first.summary or story.summary})
        places = dict.fromkeys(_identities(story), place) | places
    return kept


def _is_same(one: Story, other: Story) -> bool:
    return one.source_id != other.source_id or cited_link_key(other.link) in _identities(one)


def _identities(story: Story) -> set[str]:
    words = re.findall(r"\w+", story.title.casefold())
    keys = set(map(cited_link_key, (story.link, *story.also)))
    return keys | {" ".join(words)} if len(words) >= _DISTINCTIVE_TITLE_WORDS else keys


def _without_publisher(story: Story) -> Story:
    """Clean a news search's story, whose title ends with the publisher and whose summary only repeats both."""
    title, dash, publisher = story.title.rpartition(" - ")
    if not (is_redirect(story.link) and dash and story.summary.endswith(publisher)):
        return story
    return story.model_copy(update={"title": title, "summary": "", "source": publisher})


def _key(story: Story, taken: list[str]) -> str:
    name = sha256(cited_link_key(story.link).encode(errors="replace")).hexdigest()
    return next(name[:length] for length in range(6, len(name)) if name[:length] not in taken)
