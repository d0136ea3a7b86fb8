"""Replay: every projection again, from the log alone."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from watchline.importing import read_snapshot
from watchline.projections.report import Report
from watchline.projections.state import State
from watchline.publishing import write_report, write_snapshot
from watchline.workspace import Workspace

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Replay:
    lines: int
    reports: int
    snapshot: bool


def replay(workspace: Workspace) -> Replay:
    def rebuild(state: State) -> Replay:
        feeds = {}
        with suppress(ValueError):
            feeds = read_snapshot(workspace)
        known = {source.id for source in state.sources() if source.seeded} | state.former_ids()
        if only_there := sorted(feeds.keys() - known):
            # Until a run has imported them, the snapshot is the only record of those sources.
            logger.warning(
                "%s is left as it is, because the log knows nothing of %s; `watchline run` imports it",
                *(workspace.snapshot, ", ".join(only_there[:5])),
            )
        snapshot = not only_there and write_snapshot(workspace, state)
        reports = state.reports()
        for report_id, position in reports:
            report = Report.of(state, state.report_at(position).payload)
            write_report(workspace, report, latest=report_id == reports[-1][0])
        if state.ends_torn():
            logger.warning("%s:%d is passed over: it is cut off", workspace.log, state.position + 1)
        return Replay(state.position, len(reports), snapshot)

    with workspace.existing_ledger() as ledger:
        ledger.rebuild_index()
        return ledger.read(rebuild)
