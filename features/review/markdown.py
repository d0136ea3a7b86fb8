"""A review's queue and coverage, as Markdown that also reads well as it is."""

from collections.abc import Iterable, Iterator
from textwrap import wrap

from watchline.features.review.comparison import GAPS
from watchline.features.review.exclusions import clock
from watchline.features.review.review import NOT_RUN, Row
from watchline.text.escaping import markdown_link, markdown_prose, markdown_title
from watchline.text.plurals import counted

_NAMED_AT_MOST = 10
_EMPTY = {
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
    if set_aside := list(_set_aside(review, 3 if is_brief else 10)):
        sections["Not queued"] = set_aside
    gaps = sum(row["coverage"] in GAPS for row in review["coverage"])
    covered = f"{gaps} of {counted(len(review['coverage']), 'source')} not covered" if gaps else "every source covered"
    if left_out := _left_out(review):
        covered = covered if gaps else f"{counted(len(review['coverage']), 'source')} covered"
        covered += f"; left out: {left_out}"
    counts = f"{len(review['queue'])} to look at; {covered}"
    blocks = [
        f"# Watchlist review: {review['outcome']}",
        f"{counts}." if not (error := review["checkpoint"]["error"]) else markdown_prose(error),
    ]
    return (
        "\n\n".join([*blocks, *(f"## {name}\n\n" + "\n".join(lines).rstrip() for name, lines in sections.items())])
        + "\n"
    )


def _left_out(review: Row) -> str:
    """The coverage section has every name."""
    names = [markdown_prose(row["id"]) for row in review["left_out"]]
    more = f" and {len(names) - _NAMED_AT_MOST} more" if names[_NAMED_AT_MOST:] else ""
    return ", ".join(names[:_NAMED_AT_MOST]) + more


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


def _titled(row: Row) -> str:
    return f"{markdown_title(row['title']) or 'Untitled'} ({markdown_prose(row['source'])}, {_link(row)})"


def _queue(review: Row, is_brief: bool) -> Iterator[str]:
    for number, row in enumerate(review["queue"], 1):
        date = (
            row["published"][:10] + (" (no zone)" if "zone" in row["date_basis"] else "")
            if row["published"]
            else "undated"
        )
        facts = (
            row["source_title"],
            row["creator"],
            date,
            row["format"],
            row["duration"] and clock(row["duration"]),
            row["language"],
        )
        lines = [
            markdown_prose(" · ".join(dict.fromkeys(filter(None, facts)))),
            _link(row),
            *([f"Says: {markdown_prose(row['excerpt'])}"] if row["excerpt"] else []),
            "Why: " + markdown_prose("; ".join(row["reasons"])),
        ]
        if not is_brief:
            basis = f"Confidence {row['confidence']}, from its {row['evidence']}; {row['limitations'][0]}"
            lines.append(markdown_prose(f"{basis}. Key {row['key']}"))
        yield f"{number}. **{markdown_title(row['title']) or 'Untitled'}**"
        yield from (f"{' ' * len(str(number))}  - {line}" for line in lines)
        yield ""
    if review["outcome"] == "no-material-change" and review["left_out"]:
        yield f"Nothing new is worth attention in the sources that were read. Left out: {_left_out(review)}."
    elif not review["queue"]:
        yield _EMPTY[review["outcome"]]
    if review["held_over"]:
        yield (
            counted(len(review["held_over"]), "more is past the limit, and stays", "more are past the limit, and stay")
            + " pending in the next state."
        )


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


def _set_aside(review: Row, most: int) -> Iterator[str]:
    def some(heading: str, lines: Iterable[str]) -> Iterator[str]:
        lines = list(lines)
        if lines:
            yield f"- {heading}: {len(lines)}"
        yield from (f"  - {line}" for line in lines[:most])
        if lines[most:]:
            yield f"  - and {len(lines) - most} more, which --json lists"

    yield from some(
        "Excluded",
        (f"{_titled(row)}: {markdown_prose(row['rule'] + ', as ' + row['reason'])}" for row in review["excluded"]),
    )
    yield from some(
        "Matching no interest",
        (
            _titled(row) + (f": {markdown_prose(row['excerpt'])}" if row["excerpt"] else "")
            for row in review["unmatched_items"]
        ),
    )
    yield from some(
        "Duplicates, merged", ("\n    = ".join(map(_titled, row["originals"])) for row in review["duplicates"])
    )
    for kind, heading in (("duplicate", "Possible duplicates, not merged"), ("date", "Unresolved dates")):
        rows = [row for row in review["unresolved"] if row["kind"] == kind]
        pairs = ("\n    and ".join(_titled(one) for one in (row, row.get("other")) if one) for row in rows)
        yield from some(
            heading, (f"{pair}: {markdown_prose(row['reason'])}" for pair, row in zip(pairs, rows, strict=True))
        )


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
