"""A source as a row of a table."""

from watchline.app.ops import Row
from watchline.events.times import from_now

SOURCE_COLUMNS = ("SOURCE", "KIND", "STATE", "LAST CHECK", "NEXT", "NOTE")


def source_cells(row: Row) -> tuple[str, ...]:
    note = f"{row['reason']} ({row['failures']} in a row)" if row["failures"] > 1 else row["reason"]
    if row["state"] == "stale":
        note = f"nothing published since {row['newest_entry'][:10]}, far longer than its habit"
    elif row["state"] == "overdue" and not row["last_check"]:
        note = f"{note or 'never checked'}; `watchline run` or `serve` checks it"
    elif row["state"] == "ok" and not row["has_entries"]:
        note = note or "nothing has matched yet"
    due = from_now(row["next_check"])
    return row["id"], row["kind"], row["state"], from_now(row["last_check"]), "due" if "ago" in due else due, note
