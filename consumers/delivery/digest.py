"""The part of a report that a route has chosen."""

from collections import Counter
from collections.abc import Iterator

from watchline.events.item_events import SKIP, ItemClassified
from watchline.events.report_events import KfmCandidate, Note, ReportPublished
from watchline.events.sources import CATALOG_ID
from watchline.events.work import RouteFilter
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import Report
from watchline.text.plurals import counted


def digest(chosen: RouteFilter, published: ReportPublished, state: ReadModel) -> Report:
    """Narrow a report to a route's filter. Skipped counts and notes stay, as they tell the reader what is not shown."""
    report, sources = Report.of(state, published), _ids(chosen.sources, state)
    published = report.published  # For a quiet report, this copy has the omitted fields filled in.
    items = [item for item in report.items if _is_chosen(item, sources, chosen.classes)]
    notes = [one for one in published.notes if not sources or one.source_id in sources]
    notes += [*_unchecked(chosen, published, state), *_of_other_classes(report, sources, chosen.classes)]
    narrowed: dict[str, object] = {"notes": notes}
    if sources or chosen.classes:
        skipped = sum(item.classification == SKIP for item in items)
        narrowed |= {"surfaced": len(items) - skipped, "skipped": skipped}
    if chosen.classes:
        narrowed["classes"] = [name for name in published.classes if name in chosen.classes]
    if sources:
        candidates = state.log.events(KfmCandidate, published.start, published.end)
        narrowed |= {
            "quiet": None,
            "sources": [one for one in published.sources if one.source_id in sources],
            "damped": {name: count for name, count in published.damped.items() if name in sources},
            "muted": {name: count for name, count in published.muted.items() if name in sources},
            "kfm_candidates": sum(one.payload.about_source() in sources for one in candidates),
        }
    return Report.holding(published.model_copy(update=narrowed), items)


def is_in_digest(chosen: RouteFilter, item: ItemClassified, state: ReadModel) -> bool:
    return _is_chosen(item, _ids(chosen.sources, state), chosen.classes)


def _unchecked(chosen: RouteFilter, published: ReportPublished, state: ReadModel) -> Iterator[Note]:
    """A note for each chosen source that the report does not cover. The catalog is never marked as read."""
    covered = {one.source_id for one in published.sources if one.read or one.source_id == CATALOG_ID}
    covered |= {one.source_id for one in published.notes}
    for name in chosen.sources:
        if covered.isdisjoint(_ids((name,), state)):
            yield Note(source_id=name, note="not checked for this report, so it may have something new")


def _of_other_classes(report: Report, sources: set[str], classes: tuple[str, ...]) -> Iterator[Note]:
    theirs = (item for item in report.items if _is_chosen(item, sources, ()))
    for name, count in Counter(item.source_id for item in theirs if not _is_chosen(item, sources, classes)).items():
        left_out = counted(count, "entry of another class is", "entries of other classes are")
        yield Note(source_id=name, note=f"{left_out} left out (see: watchline report {report.published.report_id})")


def _is_chosen(item: ItemClassified, sources: set[str], classes: tuple[str, ...]) -> bool:
    return (not sources or item.source_id in sources) and (not classes or item.classification in (*classes, SKIP))


def _ids(sources: tuple[str, ...], state: ReadModel) -> set[str]:
    """These source ids and their former ids, since a report may be older than a rename."""
    keys = {source.key for source in state.sources.named(sources).values()}
    return {
        *sources,
        *(name for name, key in state.sources.former_ids().items() if key in keys and not state.sources.get(name)),
    }
