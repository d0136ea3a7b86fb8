"""Compare the configured sources with the log, to find those that are new, changed or renamed. Pure."""

from collections import defaultdict
from collections.abc import Sequence

from watchline.events.source_events import SourceListed
from watchline.events.sources import Source
from watchline.projections.sources.state import Listing


def listings(known: Sequence[Listing], sources: Sequence[Source]) -> list[SourceListed]:
    """The events that list the new and changed sources. A source keeps its history if its id or URL is unchanged."""
    by_id = {state.id: state for state in known if state.id}
    unmoved = {source.id for source in sources if source.id in by_id and by_id[source.id].url == source.address}
    formers = _former_listings(
        [state for state in known if state.id not in unmoved], [one for one in sources if one.id not in unmoved]
    )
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
        if former := formers.get(source.id):
            renames.append(listed.model_copy(update={"renamed_from": former.id or source.id}))
        else:
            others.append(listed)
    # Renames go first: a new source may be taking the id that one of them gives up.
    return renames + others


def listing_of(known: Sequence[Listing], source: Source) -> Listing | None:
    """The listing whose history the source has, or will take once it is listed."""
    own = next((state for state in known if state.id == source.id), None)
    return own if own and own.url == source.address else _former_listings(known, [source]).get(source.id, own)


def _former_listings(unclaimed: Sequence[Listing], sources: Sequence[Source]) -> dict[str, Listing]:
    """Map the id of each renamed source to its listing, which has the same address.

    Several may share an address. They are paired by title, and the rest in order.
    """
    ids = {source.id for source in sources}
    states_at: dict[str, list[Listing]] = defaultdict(list)
    # The likeliest come last: those whose id has just gone, and of those the newest.
    for state in sorted(unclaimed, key=lambda state: (bool(state.id), state.id not in ids)):
        states_at[state.url].append(state)
    formers: dict[str, Listing] = {}
    unpaired_at: dict[str, list[str]] = defaultdict(list)
    for source in sources:
        states = states_at.get(source.address, [])
        if namesakes := [state for state in states if state.id and state.title == source.title]:
            formers[source.id] = namesakes[-1]
            states.remove(namesakes[-1])
        elif states:
            unpaired_at[source.address].append(source.id)
    for url, names in unpaired_at.items():
        formers.update(zip(names, sorted(states_at[url][-len(names) :], key=lambda state: state.key), strict=False))
    return formers
