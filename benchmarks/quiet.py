"""What finding nothing costs: the bytes of a run and of a day of `serve`, and the replay of a year of runs.

The run is real. For the larger figures, made-up results go through the real recorder and reports.
"""

import random
import shutil
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

from measuring import Target, measure
from parts import Bench
from workload import WATCHLINE, nginx, workspace

from watchline.app.application import Watchline
from watchline.app.reports import publish
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.source_events import Pace, SourceChecked

FEEDS, MANY, RUNS_A_YEAR = 200, 10_000, 17_520


def quiet(bench: Bench) -> Iterator[Target]:
    with nginx(bench.scratch / "site", FEEDS) as site:
        gone = [f"{site.urls[0]}.gone{number}" for number in range(3)]
        folder = workspace(bench.scratch / "real", [*site.urls[:90], *gone, *site.urls[90:]])
        run = [WATCHLINE, "-C", str(folder), "run"]
        measure(run)
        yield Target(f"bytes of a quiet run of {FEEDS} feeds, 3 more failing", _added(folder, measure, run), 1000)
        for path in random.Random(0).sample(sorted((site.folder / "www").iterdir()), FEEDS // 2):
            path.touch()
        yield Target("bytes when half of the ETags have moved", _added(folder, measure, run), 1000)
        site.replies()
        measure(run)
        yield Target("whole documents in the run after that", site.replies()[200], 0)

    costs = {}
    for count in (FEEDS, MANY):
        with Watchline.open(folder := _seeded(bench.scratch / str(count), count)) as app:
            added = _added(folder, _publish, app, _results(count, "unchanged"))
            yield Target(f"bytes of a quiet run of {count} sources of mixed kinds", added, 1000)
            year = Path(shutil.copytree(folder, bench.scratch / f"year-{count}", ignore=_no_index))
            hour = _added(folder, app.recorder.record_unchanged, _results(count, "unchanged", times.HOUR))
        before = _cpu(year, "replay")
        _repeat_last_run(year)
        costs[count] = (_cpu(year, "replay") - before, _cpu(year, "report", "--list"))
        print(f"  {count} sources: a year of runs adds {costs[count][0]:.2f} s of CPU to a replay")
    yield Target(f"MB of log for a day of serve with {MANY} sources", 24 * hour / 1e6, 1)
    yield Target(f"replay of a year of quiet runs: {MANY} sources to {FEEDS}", costs[MANY][0] / costs[FEEDS][0], 3)
    yield Target(
        "report --list: after a year to after two runs", costs[MANY][1] / _cpu(folder, "report", "--list"), 1.5
    )


def _no_index(_: str, names: list[str]) -> list[str]:
    return [name for name in names if ".sqlite3" in name]


def _cpu(folder: Path, *arguments: str) -> float:
    return measure([WATCHLINE, "-C", str(folder), *arguments]).cpu_seconds


def _added(folder: Path, action: Callable[..., object], *arguments: object) -> int:
    """To the log and to `insights.jsonl`. A new report file ends the benchmark."""

    def size() -> int:
        return sum(path.stat().st_size for path in folder.rglob("*.jsonl"))

    files, before = set(folder.rglob("*.md")), size()
    action(*arguments)
    if new := set(folder.rglob("*.md")) - files:
        raise SystemExit(f"a quiet run wrote {new.pop()}")
    return size() - before


def _has_etag(number: int) -> bool:
    return random.Random(number).random() < 0.6


def _results(count: int, status: str, spread: float = 0, at: str = "") -> list[CheckResult]:
    """Those with no `ETag` send a whole document, and so does a tenth of the others."""
    now, chance = times.now(), random.Random(count)
    return [
        CheckResult(
            check_id=f"{number}",
            source_id=f"feed-{number}",
            checked_at=at or times.stamp(now + timedelta(seconds=spread * chance.random())),
            status=status,
            outcome="clean",
            read=status == "unchanged" and (not _has_etag(number) or chance.random() < 0.1),
        )
        for number in range(count)
    ]


def _publish(app: Watchline, results: list[CheckResult]) -> None:
    publish(app.workspace, app.writable_store, app.configuration, results, RunOptions())


def _seeded(folder: Path, count: int) -> Path:
    workspace(folder, [f"http://127.0.0.1/{number}" for number in range(count)])
    results = _results(count, "recorded", at=times.stamp(times.now()))
    with Watchline.open(folder) as app:
        app.recorder.list_sources(app.configuration.sources)
        ends = (one.model_dump(include={"source_id", "check_id", "checked_at", "outcome", "reason"}) for one in results)
        cursors = ({"etag": "1"} if _has_etag(number) else {} for number in range(count))
        pace = Pace(window=1)
        app.record(*(SourceChecked(**end, cursor=cursor, pace=pace) for end, cursor in zip(ends, cursors, strict=True)))
        _publish(app, results)
    return folder


def _repeat_last_run(folder: Path) -> None:
    with Watchline.open(folder) as app:
        position, last = app.read(lambda state: (state.log.position, state.reports.last().payload))
        first, reports = times.parse(last.unchanged.at), []
        for run in range(1, RUNS_A_YEAR + 1):
            batch = last.unchanged.model_copy(update={"at": times.stamp(first + timedelta(minutes=30 * run))})
            span = {"start": (reports[-1] if reports else last).end + 1, "end": position + run - 1}
            reports.append(
                last.model_copy(update={"report_id": f"{batch.at[:10]}-{run + 2:04}", "unchanged": batch, **span})
            )
        app.writable_store.append(*reports)
