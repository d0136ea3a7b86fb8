"""Repair rules for reports: their ranges follow one another, their ids are unique, and their counts are right."""

from functools import partial

from watchline.app.repair.new_log import NewLog, RepeatError
from watchline.app.repair.pieces import Body, Piece, RepairNote
from watchline.app.repair.sides import Side
from watchline.app.reports import tally
from watchline.events.source_events import Batch
from watchline.projections.read_model import ReadModel


class ReportRepair:
    def __init__(self, log: NewLog, notes: list[RepairNote]) -> None:
        self._log = log
        self._notes = notes
        self._number = self._reported = 0
        self.batches: list[Batch] = []
        """The checks in the quiet reports that are left out."""
        self.last_change = 0
        """The last position at which the new log differs from what its writers saw."""

    def published(self, side: Side, piece: Piece, body: Body) -> Body:
        first, last = self._reported + 1, body["to"] if piece.has_true_range else len(self._log)
        if last < first:
            raise RepeatError
        report = body | {"from": first, "to": last}
        if report != piece.body or self.last_change >= first:
            report = self._log.read(partial(_counted, report))
        if "quiet" in report and any(map(report.get, ("surfaced", "skipped", "muted", "damped"))):
            # A quiet report has no file, so the other side's items are left for the next report.
            self.batches += [Batch.model_validate(report["unchanged"])] if "unchanged" in report else []
            raise RepeatError
        day, _, number = body["report_id"].rpartition("-")
        self._number, self._reported = max(self._number + 1, int(number)), last
        if self._number != int(number):
            report["report_id"] = f"{day}-{self._number:04}"
            if "quiet" not in report:
                self._notes.append(
                    RepairNote(piece.line, f"the report {body['report_id']} becomes {report['report_id']}")
                )
        if (more := report["surfaced"] - body["surfaced"]) > 0:
            self._notes.append(
                RepairNote(piece.line, f"the report {report['report_id']} gains items that no report had: {more}")
            )
        if not piece.has_true_range:
            self._notes.append(
                RepairNote(piece.line, f"the report cannot have ended at {piece.body['to']}, and now ends at {last}")
            )
        return report


def without_lost_wording(side: Side, report: Body) -> Body:
    """Drop a quiet report's reference to an earlier report's title and notes, if that earlier report is lost."""
    if not (like := (report.get("quiet") or {}).get("like")) or ((earlier := side.at(like)) and earlier.new):
        return report
    return report | {"quiet": {name: value for name, value in report["quiet"].items() if name != "like"}}


def _counted(report: Body, state: ReadModel) -> Body:
    counts = tally(state, report["from"], report["to"])
    unnamed = sorted(counts.source_ids - {source["source_id"] for source in report["sources"]})
    titles = {source.id: source.title for source in state.sources.named(unnamed).values()}
    optional = {"damped": counts.damped, "muted": counts.muted}
    return {
        **{name: value for name, value in report.items() if name not in optional},
        **{name: value for name, value in optional.items() if value},
        "mode": "normal" if counts.has_items else report["mode"],
        "sources": [
            *report["sources"],
            *({"source_id": one, "title": titles.get(one) or one, "read": False} for one in unnamed),
        ],
        "surfaced": counts.surfaced,
        "skipped": counts.skipped,
        "kfm_candidates": counts.kfm_candidates,
    }
