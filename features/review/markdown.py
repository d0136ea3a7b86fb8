"""A review's queue and coverage, as Markdown that is also readable as plain text."""

from collections.abc import Iterable, Iterator
from textwrap import wrap

from watchline.app.ops import Row
from watchline.features.review.comparison import GAPS
from watchline.features.review.exclusions import duration_text
from watchline.features.review.review import NOT_RUN
from watchline.text.escaping import markdown_link, markdown_prose, markdown_title
from watchline.text.plurals import counted, first_few

_NAMED_AT_MOST = 10
_WHY_EMPTY = {
    "baseline-created": "A baseline was taken, so nothing is claimed to be new. Review again from its state.",
    "no-material-change": "Every source was covered, and nothing new is worth attention.",
    "insufficient-coverage": "Nothing was selected, but that is not the same as nothing new: see the coverage below.",
}


def markdown(review: Row) -> str:
    is_brief = review["contract"]["depth"] == "brief"
    sections: dict[str, Iterable[str]] = {
        "Ranked attention queue": _queue(review, is_brief),
        "Source coverage": [*_coverage(review, is_brief), "", *_checkpoint(review)],
    }
    if not_queued := list(_not_queued(review, 3 if is_brief else 10)):
        sections["Not queued"] = not_queued
    gaps = sum(row["coverage"] in GAPS for row in review["coverage"])
    sources, left_out = counted(len(review["coverage"]), "source"), _left_out(review)
    covered = f"{gaps} of {sources} not covered" if gaps else f"{sources if left_out else 'every source'} covered"
    summary = f"{len(review['queue'])} to look at; {covered}" + (f"; left out: {left_out}." if left_out else ".")
    error = review["checkpoint"]["error"]
    blocks = [f"# Watchlist review: {review['outcome']}", markdown_prose(error) if error else summary]
    blocks += (f"## {name}\n\n" + "\n".join(lines).rstrip() for name, lines in sections.items())
    return "\n\n".join(blocks) + "\n"


def _left_out(review: Row) -> str:
    """The first few sources that were left out. The coverage section names them all."""
    names = [markdown_prose(row["id"]) for row in review["left_out"]]
    return first_few(names, _NAMED_AT_MOST)


def _names(rows: Iterable[Row], ending: str = "") -> list[str]:
    names = ", ".join(markdown_prose(row["id"]) for row in rows)
    return wrap(
        names and names + ending,
        110,
        initial_indent="  - ",
        subsequent_indent="    ",
        break_on_hyphens=False,
        break_long_words=False,
    )


def _link(row: Row) -> str:
    address = markdown_link(row["link"])
    return f"<{address}>" if address else "no link"


def _heading(row: Row) -> str:
    return markdown_title(row.get("heading") or row["title"]) or "Untitled"


def _titled(row: Row, note: str | None = None) -> str:
    line = f"{_heading(row)} ({markdown_prose(row['source'])}, {_link(row)})"
    return f"{line}: {markdown_prose(note)}" if note else line


def _queue(review: Row, is_brief: bool) -> Iterator[str]:
    for number, row in enumerate(review["queue"], 1):
        zone = " (no zone)" if "zone" in row["date_basis"] else ""
        date = row["published"][:10] + zone if row["published"] else "undated"
        duration = row["duration"] and duration_text(row["duration"])
        facts = (row["source_title"], row["creator"], date, row["format"], duration, row["language"])
        lines = [
            markdown_prose(" · ".join(dict.fromkeys(filter(None, facts)))),
            _link(row),
            *([f"Says: {markdown_prose(row['excerpt'])}"] if row["excerpt"] else []),
            "Why: " + markdown_prose("; ".join(row["reasons"])),
        ]
        if not is_brief:
            basis = f"Confidence {row['confidence']}, from its {row['evidence']}; {row['limitations'][0]}"
            lines.append(markdown_prose(f"{basis}. Key {row['key']}"))
        yield f"{number}. **{_heading(row)}**"
        yield from (f"{' ' * len(str(number))}  - {line}" for line in lines)
        yield ""
    if review["outcome"] == "no-material-change" and review["left_out"]:
        yield f"Nothing new is worth attention in the sources that were read. Left out: {_left_out(review)}."
    elif not review["queue"]:
        yield _WHY_EMPTY[review["outcome"]]
    if held := len(review["held_over"]):
        more = counted(held, "more is past the limit, and stays", "more are past the limit, and stay")
        yield f"{more} pending in the next state."


def _coverage(review: Row, is_brief: bool) -> Iterator[str]:
    groups: dict[tuple[str, str | None], list[Row]] = {}
    for row in sorted(review["coverage"], key=lambda row: row["coverage"] not in GAPS):
        groups.setdefault((row["coverage"], row["gap_since"]), []).append(row)
    for (coverage, since), rows in groups.items():
        hint = " `--accept-gap ID` moves past it." if coverage == "truncated" else ""
        yield f"- **{coverage.capitalize()}: {len(rows)}.**" + (f" Unverifiable since {since}." if since else "") + hint
        quiet = []
        for row in rows:
            new = f"{row['new']} new of {row['entries']}" if row["new"] and not is_brief else ""
            logged = f"in the log as of {row['retrieved_at']}" if row["read_from"] == "log" and not is_brief else ""
            damped = row["damped"] and counted(row["damped"], "change") + " held back as noise"
            dormant = row["dormant_since"] and f"dormant, with nothing new since {row['dormant_since'][:10]}"
            if said := "; ".join(filter(None, (row["reason"], new, damped, dormant, logged))):
                yield f"  - {markdown_prose(row['id'])}: {markdown_prose(said)}"
            else:
                quiet.append(row)
        yield from _names(quiet, "" if is_brief or coverage == "baseline" else ": nothing new")
    if review["left_out"]:
        yield f"- **Left out: {len(review['left_out'])}.**"
        for reason in dict.fromkeys(row["reason"] for row in review["left_out"]):
            yield from _names((row for row in review["left_out"] if row["reason"] == reason), f": {reason}")
    if any(row["damped"] for row in review["coverage"]):
        yield "- `watchline damped` shows the noise that the log holds."


def _not_queued(review: Row, most: int) -> Iterator[str]:
    unresolved = review["unresolved"]
    groups = {
        "Excluded": [_titled(row, f"{row['rule']}, as {row['reason']}") for row in review["excluded"]],
        "Matching no interest": [_titled(row, row["excerpt"]) for row in review["unmatched_items"]],
        "Duplicates, merged": ["\n    = ".join(map(_titled, row["originals"])) for row in review["duplicates"]],
        "Possible duplicates, not merged": [
            f"{_titled(row)}\n    and {_titled(row['other'], row['reason'])}" for row in unresolved if "other" in row
        ],
        "Unresolved dates": [_titled(row, row["reason"]) for row in unresolved if row["kind"] == "date"],
    }
    for heading, lines in groups.items():
        if lines:
            yield f"- {heading}: {len(lines)}"
        yield from (f"  - {line}" for line in lines[:most])
        if lines[most:]:
            yield f"  - and {len(lines) - most} more, which --json lists"


def _checkpoint(review: Row) -> Iterator[str]:
    checkpoint = review["checkpoint"]
    if checkpoint["error"]:
        yield "The checkpoint could not be used, so nothing was compared. It is left as it is."
    elif checkpoint["kind"] == "new":
        yield f"Checkpoint: {markdown_prose(checkpoint['locator'])}; a baseline as of {review['contract']['as_of']}."
    else:
        yield f"Checkpoint: {markdown_prose(checkpoint['locator'])}; from {checkpoint['cutoff']}."
    yield from (f"{markdown_prose(limit[0].upper() + limit[1:])}." for limit in checkpoint["limits"])
    if review["state"] and review["capabilities"]["persistence"] == NOT_RUN:
        yield "To go on from here next time, give --state-out FILE, and then that file as --checkpoint."
