"""Compare the configured sources with the log, to find those that are new, changed or renamed. Pure."""

from collections.abc import Sequence

from watchline.events.source_events import SourceListed
from watchline.events.sources import Source
from watchline.projections.sources.state import Listing


def listings(known: Sequence[Listing], sources: Sequence[Source]) -> list[SourceListed]:
    """The events that list the new and changed sources. A source keeps its history if its id or URL is unchanged."""
    by_id = {state.id: state for state in known if state.id}
    unmoved = {source.id for source in sources if source.id in by_id and by_id[source.id].url == source.address}
    unclaimed = {
        state.url: state for state in sorted(known, key=lambda state: bool(state.id)) if state.id not in unmoved
    }
    renames, others = [], []
    for source in sources:
        state = by_id[source.id] if source.id in unmoved else None
        if state and (state.title, state.kind, state.homepage) == (source.title, source.kind, source.homepage):
            continue
        listed = SourceListed(
            source_id=source.id,
            title=source.title,
            kind=source.kind,
            url=source.address,
            homepage=source.homepage,
        )
        if not state and (former := unclaimed.pop(listed.url, None)):
            renames.append(listed.model_copy(update={"renamed_from": former.id or source.id}))
        else:
            others.append(listed)
    # Renames go first: a new source may be taking the id that one of them gives up.
    return renames + others
