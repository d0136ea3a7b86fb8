"""A source's troubles in words for people: what each means, since when, and what to do next.

Whether a source is covered is decided in `coverage.py`. Here, `reasons` are what `not_covered` returned for it.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from watchline.app.ops import Row
from watchline.app.ops.coverage import BEHIND, BEST_EFFORT, DAMAGED_LOG, GAP, NOT_WATCHED, PUSHED, RESUMED, SKIPPED
from watchline.app.ops.next_steps import after_failure
from watchline.app.ops.source_status import CLOCK_WAS_AHEAD, NEW_ADDRESS
from watchline.events import times
from watchline.events.source_events import PAUSED
from watchline.projections.holes import Hole
from watchline.projections.read_model import ReadModel
from watchline.text.plurals import counted

UNCHECKED, RECOVERED, MUTED = "not checked yet", "recovered", "muted"
LABELS = (
    *("failing", "stalled", "overdue", PAUSED, DAMAGED_LOG, GAP, SKIPPED, BEHIND, RESUMED, "empty", "stale"),
    *(UNCHECKED, BEST_EFFORT, NOT_WATCHED, "removed", MUTED, PUSHED, "ok"),
)
"""A source's possible labels, the most urgent first."""

_RECOVERED_FOR = timedelta(days=1)
_HOLES_AT_MOST = 300
_DATES_MAY_LAG = timedelta(hours=36)
"""An entry's date may be a day with no time and no zone."""


class Trouble(NamedTuple):
    """One trouble of a source. In its sentences, commands and file names are in backticks."""

    label: str
    meaning: str
    next_step: str = ""
    since: str | None = None
    until: str | None = None
    detail: str = ""
    """The source's own message. It may hold fetched text."""


def is_unchecked(row: Row) -> bool:
    """Whether the source is `overdue` or `new` only because its present address has never been checked."""
    is_untried = not row["last_check"] or row["reason"] == NEW_ADDRESS
    return row["state"] in ("overdue", "new") and is_untried and row["reason"] != CLOCK_WAS_AHEAD


def reasons_in_words(rows: Sequence[Row], left_out: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The result of `not_covered`, for people: a source that was never checked is not called overdue."""
    unchecked = {row["id"] for row in rows if is_unchecked(row)}
    return {name: [UNCHECKED] if name in unchecked else reasons for name, reasons in left_out.items()}


def labels(row: Row, reasons: Sequence[str]) -> list[str]:
    """Return the source's labels, most urgent first. `ok` means that it is read, covered and not muted."""
    muted = [MUTED] if row["muted_at"] and row["state"] != "removed" else []
    if is_unchecked(row):
        return [UNCHECKED, *muted]
    return sorted({row["state"], *reasons, *muted} - {"ok"}, key=LABELS.index) or ["ok"]


def troubles(state: ReadModel, row: Row, reasons: Sequence[str], since: str, *, serving: bool) -> list[Trouble]:
    """Return a `Trouble` for each label except `ok`, and one for a recent recovery. `since` is as for `not_covered`."""
    holes = state.holes.since(row["id"], since, _HOLES_AT_MOST)
    found = [_trouble(label, row, holes, serving) for label in labels(row, reasons) if label != "ok"]
    lately = times.stamp(times.now() - _RECOVERED_FOR)
    failed = next((hole for hole in holes if hole.state == "failed"), None)
    is_read = row["state"] not in ("overdue", PAUSED, "removed")
    if failed and not failed.is_open and failed.end >= lately and is_read:
        caught_up = ", and has caught up" if failed.caught_up and not reasons else ""
        meaning = f"It is being read again after {counted(failed.checks, 'failed check')}{caught_up}."
        found.append(Trouble(RECOVERED, meaning, since=failed.end))
    return found


def _trouble(label: str, row: Row, holes: Sequence[Hole], serving: bool) -> Trouble:
    if label in (GAP, SKIPPED):
        return _missed(label, row, [hole for hole in holes if hole.state == ("gap" if label == GAP else "skipped")])
    if label == PAUSED and row.get("push"):
        step = f"Resume it, and have its senders try again: `watchline sources resume {row['id']}`."
        return Trouble(label, "It is paused, so the items that are sent to it are refused.", step, row["paused_at"])
    if label == "failing":
        checks = "Its last check" if row["failures"] == 1 else f"Its last {row['failures']:,} checks"
        meaning, step = f"{checks} failed, so its new items are not arriving.", after_failure(row["id"], row["reason"])
        return Trouble(label, meaning, step, row["failing_since"], detail=row["reason"])
    run = "Run `watchline run` to check it once, or `watchline serve` to keep checking it."
    if serving:
        run = "`watchline serve` is running. If this lasts, look at its log, and with Redis see that a worker is up."
    show = f"`watchline sources show {row['id']}`"
    meaning, step, since = {
        UNCHECKED: ("Watchline has not looked at it yet.", run, None),
        "overdue": ("Its check is late, so its new items are not arriving.", run, row["last_check"]),
        "stalled": (
            "Its checks get no further, so its later activity is not arriving.",
            f"Narrow the watch, or correct its checker. {show} lists its latest checks.",
            row["failing_since"] or row["last_success"],
        ),
        BEHIND: (
            "It is still reading older activity, so the latest has not arrived.",
            "Each check reads some more. If it does not catch up, narrow the watch or check it more often.",
            row["last_success"],
        ),
        BEST_EFFORT: (
            "This kind of source can leave items out without any sign.",
            "Where nothing may be missed, watch the channel itself.",
            None,
        ),
        PUSHED: (
            "Programs send its items. Watchline cannot tell what they did not send, so it never counts as covered.",
            "" if row["has_entries"] else f"Send it items with `watchline emit item --source {row['id']}`.",
            None,
        ),
        DAMAGED_LOG: (
            "The log is damaged, or was merged from two copies, so some of its items may be missing.",
            "Run `watchline log repair`.",
            None,
        ),
        NOT_WATCHED: (
            "The time that it watches has not begun.",
            "To begin sooner, change its `last_checked_ts`.",
            None,
        ),
        "empty": (
            "It can be read, but has never had an entry.",
            "Check that this is the address that you want.",
            row["watched_since"],
        ),
        "stale": (
            "It can be read, but has been silent for far longer than its habit.",
            "Look at its site. If newer posts are there, the feed has moved: put the new address in place of this one.",
            row["newest_entry"],
        ),
        PAUSED: (
            "It is paused, so it is not checked and its new items are not arriving.",
            f"Resume it to catch up: `watchline sources resume {row['id']}`.",
            row["paused_at"],
        ),
        RESUMED: ("It was resumed, and its next check will catch up.", run, row["resumed_at"]),
        MUTED: (
            "It is muted: its items are recorded, and nobody is told of them.",
            f"To be told of later ones, unmute it: `watchline sources unmute {row['id']}`.",
            row["muted_at"],
        ),
        "removed": ("It is no longer checked. Its items are kept.", "Add it again to carry on with it.", None),
    }[label]
    is_plain = label in ("empty", "stale", "removed", RESUMED, MUTED, PUSHED, DAMAGED_LOG) or row["paused_at"]
    return Trouble(label, meaning, step, since, detail="" if is_plain else row["reason"])


def _missed(label: str, row: Row, holes: Sequence[Hole]) -> Trouble:
    """`holes` is latest first. It is empty if later failures have pushed these holes past `_HOLES_AT_MOST`."""
    if label == SKIPPED:
        meaning = "`--refresh` took what it had published as seen, so those items never came to the inbox."
        again = f"--since {holes[-1].start[:10]}" if holes else "--since DATE"
        step = f"To bring back those that it still lists, run `watchline run {again} --source {row['id']}`."
    else:
        meaning = "Items may have been missed between two checks."
        step = (
            "Look on the source's own site for what it published in that time. "
            "`watchline serve` checks a busy source more often, which makes gaps rarer."
        )
    if label == GAP and holes and re.search("could not be read|backfill", holes[0].reason):
        day = (times.parse(holes[-1].start) - _DATES_MAY_LAG).date()
        archive = f"`watchline run --since {day} --source {row['id']}`"
        allowed = (
            "you give it `backfill: host`" if "backfill: host" in holes[0].reason else "you remove `backfill: off`"
        )
        once = "its older pages can be read" if "could not be read" in holes[0].reason else allowed
        step = f"Once {once}, {archive} reads the archive and closes the gap."
    if not holes:
        return Trouble(label, meaning, step)
    meaning += f" This is the latest of {len(holes)}." * (len(holes) > 1)
    return Trouble(label, meaning, step, holes[0].start, holes[0].end, holes[0].reason * (label == GAP))
