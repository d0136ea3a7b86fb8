"""Checks made in this process with no scheduler, for a dry run or a review, whose results go to no log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from watchline.app.workspace import Workspace
from watchline.events.checks import Check, CheckResult, Request
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import LocalSpacing


def finished_checks(
    workspace: Workspace, requests: Sequence[Request], judge: Callable[[list[Check]], Sequence[CheckResult]]
) -> Iterator[tuple[Check, CheckResult]]:
    """Yield each check with its result, after making the follow-ups that `judge` asks for."""
    spacing = LocalSpacing()
    while requests:
        asked, follow_ups = {request.check_id: request for request in requests}, []
        with closing(check_all(requests, spacing, workspace.root, checkers=workspace.checkers)) as batches:
            for batch in batches:
                for check, result in zip(batch, judge(batch), strict=True):
                    if result.follow_up:
                        follow_ups.append(asked[check.check_id].followed_by(result.follow_up))
                    else:
                        yield check, result
        requests = follow_ups
