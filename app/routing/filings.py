"""The history of each source's folder. A digest is made long after its items arrived, and a source may have moved."""

from collections.abc import Iterator, Sequence

from watchline.app.config.settings import Configuration
from watchline.events.alerts import SourcesFiled
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.routing import Stretch


def record_filings(store: Store, config: Configuration) -> None:
    """Record which folder each source is in. Only digests need that, so a workspace with none records nothing."""

    def decide(state: ReadModel) -> tuple[list[SourcesFiled], None]:
        known = {
            name: folder for event in state.log.events(SourcesFiled) for name, folder in event.payload.folders.items()
        }
        changed = {source.id: source.folder for source in config.sources if known.get(source.id, "") != source.folder}
        return [SourcesFiled(folders=changed)] if changed else [], None

    if any(route.has_digests and route.query for route in config.settings.route):
        store.write(decide)


def moved_sources(state: ReadModel, sources: Sequence[Source], first: int) -> Iterator[tuple[Stretch, list[Source]]]:
    """Yield each stretch of the log from `first` on, with the sources that were in another folder then than now.

    Each source has the folder that it had then.
    """
    events = list(state.log.events(SourcesFiled))
    logged = {one.key: one for one in state.sources.listings() if one.id}
    keys = state.sources.former_ids() | {one.id: key for key, one in logged.items() if one.id}
    now = {source.id: source.folder for source in sources}
    then: dict[int, str] = {}
    for event, following in zip(events, [*(one.position for one in events[1:]), state.log.position], strict=False):
        then |= {keys[name]: folder for name, folder in event.payload.folders.items() if keys.get(name) in logged}
        moved = [
            Source(id=one.id, title=one.title, kind=one.kind, url=one.url, folder=folder)
            for key, folder in (then.items() if following >= first else ())
            if (one := logged[key]).id and now.get(one.id, "") != folder
        ]
        if moved:
            yield Stretch(event.position, following), moved
