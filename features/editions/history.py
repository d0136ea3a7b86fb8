"""Tells `explain` which editions published an item."""

from collections.abc import Iterator
from urllib.parse import quote

from watchline.app.ops import Row
from watchline.features.editions.events import EditionPublished
from watchline.projections.read_model import ReadModel
from watchline.text.links import link_key


def page_of(persona: str, date: str) -> str:
    return f"/editions/{quote(persona, safe='')}/{date or 'next'}"


def _editions_with(state: ReadModel, item: Row) -> Iterator[Row]:
    key = item["link"] and link_key(item["link"])
    for event in state.log.events(EditionPublished):
        edition = event.payload
        if any(one.item == item["id"] or (key and link_key(one.link) == key) for one in edition.stories):
            yield {
                "type": edition.type,
                "position": event.position,
                "in_words": f"Published in {edition.name}, of {edition.date}",
                "page": page_of(edition.persona, edition.date),
                "details": edition.model_dump(include={"persona", "date", "number", "headline", "folder"}),
            }


USES = (_editions_with,)
