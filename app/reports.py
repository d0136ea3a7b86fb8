"""Publishing a report, and writing the snapshot and the reports as files."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from watchline.app.config.settings import Configuration
from watchline.app.ops.coverage import BEHIND, not_covered
from watchline.app.ops.source_status import EMPTY, source_row
from watchline.app.project_notes import add_insight
from watchline.app.workspace import Workspace
from watchline.consumers.recorder import unchanged
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.item_events import SKIP, ItemClassified, ItemsDamped
from watchline.events.payloads import Payload
from watchline.events.report_events import DEFAULT_TITLE, Note, Quiet, ReportPublished, ReportSource
from watchline.events.source_events import Batch, CoverageGap, SourceChecked
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.reports.rendering import Report, distinct, feeds_read, summary_line
from watchline.projections.snapshot import Snapshot
from watchline.system.files import holds, replace_file, write_file
from watchline.text.plurals import counted


class Tally(NamedTuple):
    """What a report counts in its range of the log."""

    has_items: bool
    """Whether any item was classified, muted or not."""
    source_ids: set[str]
    """The sources of the surfaced and skipped items."""
    surfaced: int
    skipped: int
    kfm_candidates: int
    damped: dict[str, int]
    muted: dict[str, int]


def tally(state: ReadModel, first: int, last: int) -> Tally:
    classified = [event.payload for event in state.log.events(ItemClassified, first, last)]
    items = distinct(item for item in classified if not item.muted)
    skipped = sum(item.classification == SKIP for item in items)
    return Tally(
        has_items=bool(classified),
        source_ids={item.source_id for item in items},
        surfaced=len(items) - skipped,
        skipped=skipped,
        kfm_candidates=state.work.candidates_after(first - 1),
        damped=state.versions.damped_by_source(first, last),
        muted=dict(Counter(item.source_id for item in distinct(item for item in classified if item.muted))),
    )


def write_snapshot(workspace: Workspace, state: ReadModel) -> bool:
    if (snapshot := Snapshot(state)) and not holds(workspace.snapshot, snapshot):
        write_file(workspace.snapshot, snapshot)
    return bool(snapshot)


def write_report(workspace: Workspace, report: Report, *, kept: bool, latest: bool) -> None:
    markdown = report.markdown().encode()
    if kept:
        replace_file(workspace.kept_report(report.published.report_id), markdown)
    if latest:
        replace_file(workspace.report, markdown)


def publish(
    workspace: Workspace,
    store: Store,
    config: Configuration,
    results: Sequence[CheckResult],
    options: RunOptions,
    *,
    times_in_snapshot: bool = True,
) -> Report:
    """Record the checks that changed nothing, and report everything since the last report.

    The report's files are written before its event, so a crash repeats items and never drops one.
    Without `times_in_snapshot`, a report with no items leaves the snapshot as it is.
    """

    def draft(state: ReadModel) -> ReportPublished:
        return _draft(state, config, results, options, times.stamp(store.clock())[:10])

    def decide_if_quiet(state: ReadModel) -> tuple[Sequence[Payload], Report | None]:
        last_item = max(state.log.last_of(ItemClassified), state.log.last_of(ItemsDamped))
        if last_item > state.reports.reported_until() or _seeds(state, results, options):
            return unchanged.of_a_run(state, results), None
        report = Report.of(state, event := _quiet(state, draft(state), unchanged.run_batch(state, results)))
        write_report(workspace, report, kept=False, latest=True)
        return [event], report

    def decide(state: ReadModel) -> tuple[list[Payload], Report]:
        report = Report.of(state, draft(state))
        write_snapshot(workspace, state)
        write_report(workspace, report, kept=True, latest=True)
        return [report.published], report

    written = [workspace.snapshot, workspace.report, workspace.log]
    with store.transaction():
        if report := store.write(decide_if_quiet):
            if times_in_snapshot or not workspace.snapshot.exists():
                store.read(partial(write_snapshot, workspace))
        else:
            report = store.write(decide)
            written.insert(2, workspace.kept_report(report.published.report_id))
    paths = [workspace.relative(path) for path in written if path.exists()]
    add_insight(workspace.output, summary_line(report.published), paths)
    return report


def _quiet(state: ReadModel, report: ReportPublished, batch: Batch | None) -> ReportPublished:
    """Build the event of a report with no items. It refers to earlier events, so it always takes the same few bytes."""
    sets = state.source_sets
    sources = sets.spelled(sets.of(source.source_id for source in report.sources))
    own = {} if batch and batch.checked == sources else {"roster": sets.roster(), "sources": sources}
    quiet = Quiet(feeds=feeds_read(report), like=state.reports.worded_like(report), **own)
    wording = {"title": DEFAULT_TITLE, "classes": [], "notes": []} if quiet.like else {}
    return report.model_copy(update={"sources": [], "redacted": False, "quiet": quiet, "unchanged": batch, **wording})


def _is_first_run(state: ReadModel) -> bool:
    return not state.sources.any_seeded_by(state.reports.reported_until())


def _seeds(state: ReadModel, results: Sequence[CheckResult], options: RunOptions) -> bool:
    """Whether a report with no items is the one that seeds the snapshot."""
    has_read = any(result.succeeded for result in results)
    return has_read and options.since is None and (options.refresh or _is_first_run(state))


def _draft(
    state: ReadModel, config: Configuration, results: Sequence[CheckResult], options: RunOptions, today: str
) -> ReportPublished:
    first, last = state.reports.reported_until() + 1, state.log.position
    counts = tally(state, first, last)
    known = state.sources.listings()
    read = {result.source_id: result for result in results if result.succeeded}
    seeding = not (counts.has_items or counts.damped) and _seeds(state, results, options)

    titles = {source.id: source.title for source in config.sources}
    titles |= {source.id: source.title for source in known if source.id and source.id not in titles}
    shown = read.keys() | counts.source_ids
    listed_read = read.keys() - config.unlisted
    order = {source_id: place for place, source_id in enumerate([*titles, *sorted(shown - titles.keys())])}
    notes = [Note(source_id=one.source_id, note=one.reason) for one in results if not one.succeeded]
    notes += _gap_notes(state, first, last)
    notes += _coverage_notes(state, config, read, first, last)
    notes += _unclassified_notes(state)
    if not seeding and not _is_first_run(state):
        notes += _seeding_notes(state, first, last)
    return ReportPublished(
        report_id=f"{today}-{state.reports.next_number():04}",
        start=first,
        end=last,
        mode="seed" if seeding else "normal",
        since=options.since,
        sources=[
            ReportSource(source_id=source_id, title=titles.get(source_id) or source_id, read=source_id in listed_read)
            for source_id in order
            if source_id in shown
        ],
        title=config.rules.report_title,
        classes=config.rules.sections,
        notes=sorted(notes, key=lambda note: order.get(note.source_id, len(order))),
        surfaced=counts.surfaced,
        skipped=counts.skipped,
        kfm_candidates=counts.kfm_candidates,
        damped=counts.damped,
        muted=counts.muted,
        redacted=True,
    )


def _gap_notes(state: ReadModel, first: int, last: int) -> Iterator[Note]:
    for event in state.log.events(CoverageGap, first, last):
        if not state.holes.is_recovered(event):
            found, _, advice = event.payload.reason.partition("; ")
            note = f"possible gap: {found}, so others may have come and gone unseen"
            yield Note(source_id=event.payload.source_id, note=f"{note}; {advice}" if advice else note)
    for check in (event.payload for event in state.log.events(SourceChecked, first, last)):
        if check.note:
            yield Note(source_id=check.source_id, note=check.note)


def _unclassified_notes(state: ReadModel) -> Iterator[Note]:
    pending = Counter(event.payload.about_source() or "?" for event in state.work.pending("classifier", 10_000))
    for source_id, count in pending.items():
        waiting = counted(count, "recorded item awaits", "recorded items await")
        yield Note(source_id=source_id, note=f"{waiting} the classifier, and will be in a later report")


def _seeding_notes(state: ReadModel, first: int, last: int) -> Iterator[Note]:
    for event in state.log.events(SourceChecked, first, last):
        if (seeded := event.payload.seeded) is not None:
            entries = counted(seeded, "entry that was", "entries that were")
            yield Note(source_id=event.payload.source_id, note=f"new source, seeded with {entries} not surfaced")


def _coverage_notes(
    state: ReadModel, config: Configuration, read: Mapping[str, CheckResult], first: int, last: int
) -> list[Note]:
    """Notes on the sources whose check succeeded, but that are empty or not covered up to now."""
    checks = (event.payload for event in state.log.events(SourceChecked, first, last))
    seeded_empty = {check.source_id for check in checks if check.seeded == 0}
    rows = [
        source_row(
            state, source, unchanged.after(state.sources.get(source.id), read.get(source.id)), config.settings.schedule
        )
        for source in config.sources
        if source.id in seeded_empty or (source.watch and source.id in read)
    ]
    left_out, notes = not_covered(state, rows, times.stamp(times.now())), []
    for row in rows:
        if row["id"] in seeded_empty and not row["has_entries"]:
            notes.append(Note(source_id=row["id"], note=EMPTY))
        elif {"stalled", BEHIND} & {*left_out.get(row["id"], ())}:
            note = f"covered only up to {times.whole_seconds(row['last_success'])}"
            notes.append(Note(source_id=row["id"], note=f"{note}: {row['reason']}" if row["reason"] else note))
    return notes
