"""A report's notes on sources whose check succeeded, and that should still not pass for read."""

from collections.abc import Sequence

from watchline.app.config.settings import Configuration
from watchline.app.ops.coverage import BEHIND, not_covered
from watchline.app.ops.standing import EMPTY, source_row
from watchline.events import times
from watchline.events.checks import CheckResult
from watchline.events.payloads import Note, SourceChecked
from watchline.projections.read_model import ReadModel


def coverage_notes(
    state: ReadModel, config: Configuration, results: Sequence[CheckResult], first: int, last: int
) -> list[Note]:
    """A check that failed, was held or is overdue has a note already, and so has a gap."""
    read = {result.source_id for result in results if result.succeeded}
    checks = (event.payload for event in state.log.events(SourceChecked, first, last))
    seeded_empty = {check.source_id for check in checks if check.seeded == 0}
    rows = [
        source_row(state, source, state.sources.get(source.id), config.settings.schedule)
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
