"""Erases items from editions: from their stories, questions, answers and drafts. Published files are left alone."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from watchline.app.application import Watchline
from watchline.app.erase.erasure import Erasure, Fields, FileChange, Holder
from watchline.events.envelope import Event
from watchline.events.erasures import ERASED
from watchline.events.errors import UsageError
from watchline.features.editions import events
from watchline.features.editions.persona import persona_named
from watchline.features.editions.settings import EditionSettings
from watchline.text.links import link_key

_TEXTS = (".md", ".txt", ".html", ".svg", ".json")


def _without_stories(value: Any, erasure: Erasure) -> Any:
    if isinstance(value, list):
        return [_without_stories(member, erasure) for member in value]
    if not isinstance(value, dict):
        return value
    if isinstance(link := value.get("link"), str) and link_key(link) in erasure.links:
        return value | {name: ERASED for name in ("title", "summary", "headline", "link") if value.get(name)}
    return {name: _without_stories(member, erasure) for name, member in value.items()}


def _work(event: Event[events.EditionStepDone | events.EditionReopened], erasure: Erasure) -> Fields:
    return {"work": events.Work.model_validate(_without_stories(event.payload.work.model_dump(mode="json"), erasure))}


def _noted(event: Event[events.EditionNoted], erasure: Erasure) -> Fields:
    return {"value": _without_stories(event.payload.value, erasure)}


def _published(event: Event[events.EditionPublished], erasure: Erasure) -> Fields:
    stories = _without_stories(event.payload.model_dump(mode="json")["stories"], erasure)
    return {"stories": tuple(map(events.PublishedStory.model_validate, stories))}


def _drafts(app: Watchline, erasure: Erasure) -> Iterator[FileChange]:
    """Clean the draft files. Otherwise the next run would log the erased text again, as the editor's change."""
    root, seen = app.workspace.root, set[Path]()
    begun = app.read(lambda state: [event.payload for event in state.log.events(events.EditionStarted)])
    for name, date in sorted({(one.persona, one.date) for one in begun}):
        with suppress(UsageError):  # If the persona is gone, its drafts are only reported as still quoting.
            folder = persona_named(name, root / EditionSettings.of(app.settings).personas, root).drafts
            for path in sorted({*folder.glob(f"{date}*"), *folder.glob(f"{date}/*")} - seen):
                seen.add(path)
                yield from erasure.cleaning(path) if path.suffix.lower() in _TEXTS else ()


HOLDERS = (
    Holder(events.EditionStarted, quoting=("notes", "picks")),
    Holder(events.EditionStepDone, ("work",), _work, quoting=("work",)),
    Holder(events.EditionReopened, ("work",), _work, quoting=("work", "reason")),
    Holder(events.EditionAsked, quoting=("about", "lines", "choices")),
    Holder(events.EditionDecided, quoting=("about", "words")),
    Holder(events.EditionJudged, quoting=("answer",)),
    Holder(events.EditionNoted, ("value",), _noted, quoting=("key", "value")),
    Holder(
        events.EditionPublished,
        ("stories",),
        _published,
        quoting=("headline", "override", "publication", "stories", "markdown"),
    ),
)
FILES = (_drafts,)
LOCKS = ("edition",)
