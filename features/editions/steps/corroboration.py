"""Step 4b: a news search for each kept story that only aggregators carry."""

from functools import partial
from typing import Any

from watchline.features.editions.citations.addresses import is_on
from watchline.features.editions.context import EditionContext
from watchline.features.editions.corroboration import corroborate, entity_in
from watchline.features.editions.events import Backing, Story, Work


def step(context: EditionContext) -> Work:
    lacking = [
        key
        for key, story in context.edition.fresh.items()
        if context.edition.is_kept(key) and _lacks_primary(context, story)
    ]
    found = {key: context.once(f"search-{key}", partial(_search, context, key)) for key in lacking}
    return Work(backing={key: Backing.model_validate(one) for key, one in found.items()})


def _lacks_primary(context: EditionContext, story: Story) -> bool:
    return story.tier != 1 and all(is_on(link, context.persona.aggregators) for link in (story.link, *story.also))


def _search(context: EditionContext, key: str) -> dict[str, Any]:
    entity = context.work.scores[key].entity or entity_in(context.work.stories[key].title)
    if context.offline or not context.settings.news_search:
        why = "not searched offline" if context.offline else "edition.news-search is empty"
        return Backing(tag="WEAK_ATTRIBUTION", query=entity, failure=why).model_dump(mode="json")
    return corroborate(entity, context.settings.news_search, context.persona.outlets, context.limits).model_dump(
        mode="json"
    )
