"""Step 4b: a news search for each kept story that only aggregators carry."""

from functools import partial
from typing import Any

from watchline.events.editions import Backing, Story, Work
from watchline.features.editions.citations.addresses import is_on
from watchline.features.editions.corroboration import corroborate, entity_in
from watchline.features.editions.desk import EditionContext


def step(desk: EditionContext) -> Work:
    lacking = [
        key for key, story in desk.edition.fresh.items() if desk.edition.is_kept(key) and _lacks_primary(desk, story)
    ]
    found = {key: desk.once(f"search-{key}", partial(_search, desk, key)) for key in lacking}
    return Work(backing={key: Backing.model_validate(one) for key, one in found.items()})


def _lacks_primary(desk: EditionContext, story: Story) -> bool:
    return story.tier != 1 and all(is_on(link, desk.persona.aggregators) for link in (story.link, *story.also))


def _search(desk: EditionContext, key: str) -> dict[str, Any]:
    entity = desk.work.scores[key].entity or entity_in(desk.work.stories[key].title)
    if desk.offline or not desk.settings.news_search:
        why = "not searched offline" if desk.offline else "edition.news-search is empty"
        return Backing(tag="WEAK_ATTRIBUTION", query=entity, failure=why).model_dump(mode="json")
    return corroborate(entity, desk.settings.news_search, desk.persona.outlets, desk.limits).model_dump(mode="json")
