"""A source as a row of a table, and its troubles as lines."""

from collections.abc import Sequence

from watchline.app.ops import Row
from watchline.app.ops.coverage import GAP, RESUMED, SKIPPED
from watchline.app.ops.troubles import MUTED, UNCHECKED, Trouble, labels
from watchline.events.times import from_now

SOURCE_COLUMNS = ("SOURCE", "KIND", "STATE", "LAST CHECK", "NEXT", "NOTE")


def source_cells(row: Row, reasons: Sequence[str] = ()) -> tuple[str, ...]:
    """Return a source's table cells. `reasons` say why the source is not covered."""
    [label, *others], note = labels(row, reasons), row["reason"]
    if row["failures"] > 1:
        note += f" ({row['failures']} in a row, since {from_now(row['failing_since'])})"
    if label == "stale":
        note = f"nothing published since {row['newest_entry'][:10]}, far longer than its habit"
    elif label == UNCHECKED:
        note = f"{note or 'never checked'}; `watchline run` or `serve` checks it"
    elif label in (GAP, SKIPPED):
        note = f"items may have been missed; see `watchline sources show {row['id']}`"
    elif label == "ok" and not row["has_entries"]:
        note = note or "nothing has matched yet"
    elif label == RESUMED:
        note = "`watchline run` or `serve` catches up"
    if MUTED in others:
        note = f"muted; {note}".removesuffix("; ")
    due = from_now(row["next_check"])
    return row["id"], row["kind"], label, from_now(row["last_check"]), "due" if "ago" in due else due, note


def trouble_lines(trouble: Trouble) -> list[str]:
    times = [f"{at[:16].replace('T', ' ')} UTC" for at in (trouble.since, trouble.until) if at]
    period = f" from {times[0]} to {times[1]}" if times[1:] else f" since {times[0]}" if times else ""
    return [
        f"{trouble.label.capitalize()}{period}",
        *(f"  {line}" for line in (trouble.meaning, trouble.next_step) if line),
    ]
