"""The list of sources, filtered, with those that need attention first."""

from collections import Counter
from dataclasses import dataclass

from watchline.app.ops import Row
from watchline.app.ops.coverage import not_covered
from watchline.app.ops.health import Watched
from watchline.app.ops.troubles import LABELS, labels
from watchline.events.errors import UsageError, suggest
from watchline.projections.read_model import ReadModel

NOT_COVERED = "not covered"


@dataclass(frozen=True)
class SourceFilter:
    words: str = ""
    """Each word must be in the title, id, address, folder or kind."""
    folder: str = ""
    state: str = ""
    """A label, or `NOT_COVERED`."""

    def passes(self, row: Row) -> bool:
        text = " ".join(row[name] for name in ("title", "id", "url", "folder", "kind")).casefold()
        return (
            all(word in text for word in self.words.casefold().split())
            and self.folder.casefold() in ("", row["folder"].casefold())
            and self.state in ("", *row["labels"], *[NOT_COVERED] * bool(row["not_covered"]))
        )


def with_standing(state: ReadModel, watched: Watched, rows: list[Row], since: str) -> list[Row]:
    """The rows of `Watched`, each with its `folder`, its `labels` and the reasons why it is `not_covered`."""
    left_out, folders = not_covered(state, rows, since), {one.id: one.folder for one in watched.sources or ()}
    return [
        row
        | {
            "folder": folders.get(row["id"], ""),
            "not_covered": (reasons := left_out.get(row["id"], [])),
            "labels": labels(row, reasons),
        }
        for row in rows
    ]


def source_list(state: ReadModel, watched: Watched, chosen: SourceFilter, since: str) -> Row:
    """Return the sources that pass the filter, and counts of all the sources, whatever the filter."""
    if chosen.state not in ("", NOT_COVERED, *LABELS):
        raise UsageError(f'no source can be "{chosen.state}"; {suggest(chosen.state, LABELS)}')
    rows = with_standing(state, watched, watched.rows(state), since)
    rows.sort(key=lambda row: LABELS.index(row["labels"][0]))
    counts = Counter(label for row in rows for label in row["labels"])
    return {
        "total": len(rows),
        "covered": sum(not row["not_covered"] for row in rows),
        "counts": {label: counts[label] for label in LABELS if counts[label]},
        "folders": sorted({row["folder"] for row in rows} - {""}, key=str.casefold),
        "matching": list(filter(chosen.passes, rows)),
    }
