"""A review's eight sections, the queue first, as Markdown that also reads well as it is."""

from collections import Counter
from collections.abc import Iterable, Iterator
from textwrap import wrap

from watchline.curation.review.comparison import GAPS
from watchline.curation.review.exclusions import clock
from watchline.curation.review.review import NOT_RUN, Row
from watchline.curation.review.state import SCHEMA
from watchline.events.counting import counted
from watchline.events.escaping import markdown_link, markdown_prose, markdown_title

_EMPTY = {
    "baseline-created": "A baseline was taken, so nothing is claimed to be new. Review again from its state.",
    "no-material-change": "Every source was covered, and nothing new is worth attention.",
    "insufficient-coverage": "Nothing was selected, but that is not the same as nothing new: see the coverage below.",
}


def markdown(review: Row, state_block: str | None) -> str:
    is_brief = review["contract"]["depth"] == "brief"
    sections = {
        "Ranked attention queue": _queue(review, is_brief),
        "Source coverage": _coverage(review, is_brief),
        "Excluded, duplicate, and unresolved items": _set_aside(review, 3 if is_brief else 10),
        "Checkpoint and outcome": _checkpoint(review),
        "Watchlist contract": _contract(review["contract"]),
        "Next monitor state": _state(review, state_block),
        "Downstream handoffs": _handoffs(review["handoffs"], 0 if is_brief else 5),
        "Capability status": _capabilities(review["capabilities"]),
    }
    gaps = sum(row["coverage"] in GAPS for row in review["coverage"])
    covered = f"{gaps} of {counted(len(review['coverage']), 'source')} not covered" if gaps else "every source covered"
    if left_out := ", ".join(markdown_prose(row["id"]) for row in review["left_out"]):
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
            "Why: " + markdown_prose("; ".join(row["reasons"])),
        ]
        if not is_brief:
            basis = f"Confidence {row['confidence']}, from its {row['evidence']}; {row['limitations'][0]}"
            lines.append(markdown_prose(f"{basis}. Key {row['key']}"))
        yield f"{number}. **{markdown_title(row['title']) or 'Untitled'}**"
        yield from (f"{' ' * len(str(number))}  - {line}" for line in lines)
        yield ""
    if review["outcome"] == "no-material-change" and review["left_out"]:
        names = ", ".join(markdown_prose(row["id"]) for row in review["left_out"])
        yield f"Nothing new is worth attention in the sources that were read. Left out: {names}."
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
            if said := "; ".join(filter(None, (row["reason"], new, logged))):
                yield f"  - {markdown_prose(row['id'])}: {markdown_prose(said)}"
            else:
                quiet.append(markdown_prose(row["id"]))
        names = ", ".join(quiet) + ("" if is_brief or not quiet or coverage == "baseline" else ": nothing new")
        yield from wrap(
            names, 110, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
        )
    if review["left_out"]:
        yield f"- **Left out: {len(review['left_out'])}.**"
        yield from (f"  - {markdown_prose(row['id'])}: {markdown_prose(row['reason'])}" for row in review["left_out"])


def _set_aside(review: Row, most: int) -> Iterator[str]:
    def some(heading: str, lines: Iterable[str]) -> Iterator[str]:
        lines = list(lines)
        yield f"- {heading}: {len(lines)}"
        yield from (f"  - {line}" for line in lines[:most])
        if lines[most:]:
            yield f"  - and {len(lines) - most} more, which --json lists"

    yield from some(
        "Excluded",
        (f"{_titled(row)}: {markdown_prose(row['rule'] + ', as ' + row['reason'])}" for row in review["excluded"]),
    )
    yield f"- Matching no interest: {review['unmatched']}"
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
    yield f"- Outcome: {review['outcome']}"
    if checkpoint["kind"] == "new":
        yield f"- Checkpoint: {markdown_prose(checkpoint['locator'])}; first-baseline mode"
    elif checkpoint["error"]:
        yield f"- Checkpoint: not valid, so nothing was compared. {markdown_prose(checkpoint['error'])}"
    else:
        keys = (
            f"a valid state with {counted(checkpoint['prior_keys'], 'key')}"
            if checkpoint["kind"] == "state"
            else "a date"
        )
        yield f"- Checkpoint: {markdown_prose(checkpoint['locator'])}, {keys}; cutoff {checkpoint['cutoff']}"
    yield from (f"- {markdown_prose(limit[0].upper() + limit[1:])}" for limit in checkpoint["limits"])


def _contract(contract: Row) -> Iterator[str]:
    def listed(name: str) -> str:
        return markdown_prose("; ".join(contract[name])) or "none"

    yield f"- Sources: {len(contract['sources'])}, as of {contract['as_of']} ({contract['as_of_basis']})"
    yield f"- Interests: {listed('interests')}. Ranking: {contract['ranking']}"
    yield f"- Profile: {contract['profile']}" + (
        f" ({listed('profile_interests')})" if contract["profile_interests"] else ""
    )
    yield f"- Exclusions: {listed('exclusions')}. Limit: {contract['limit'] or 'none'}"
    yield f"- Audience: {markdown_prose(contract['audience'])}. Depth: {contract['depth']}"
    yield f"- Confidence: {contract['confidence']}"


def _state(review: Row, block: str | None) -> Iterator[str]:
    state = review["state"] or review["proposed_baseline"]
    counts = (
        f"{SCHEMA} as of {state['asOf']}: {counted(len(state['items']), 'key')} compared, "
        f"{len(state['pendingItems'])} pending."
    )
    if not review["state"]:
        yield "There is none, since the checkpoint could not be used. It is left as it is.\n"
    yield (
        counts
        if review["state"]
        else f"Proposed replacement baseline, which would forget what the old one knew: {counts}"
    )
    if block:
        yield "\n```json\n" + block.replace("`", "\\u0060") + "```"
    elif review["capabilities"]["persistence"] == NOT_RUN:
        yield "It was not saved: give --state-out FILE, and that file as --checkpoint next time."


def _handoffs(handoffs: list[Row], most: int) -> Iterator[str]:
    for row in handoffs[:most]:
        yield f"- {row['to']} ({row['status']}): {row['purpose']}: {', '.join(map(_link, row['items'][:3]))}"
    shown = {row["to"] for row in handoffs[:most]}
    for to, count in Counter(row["to"] for row in handoffs[most:]).items():
        yield f"- {to} ({NOT_RUN}): {count}{' more' if to in shown else ''} proposed, which --json lists"
    if not handoffs:
        yield "None is proposed."


def _capabilities(capabilities: Row) -> Iterator[str]:
    yield from (
        f"- {name.capitalize()}: {markdown_prose(status)}" for name, status in capabilities.items() if status != NOT_RUN
    )
    yield f"- {', '.join(name for name, status in capabilities.items() if status == NOT_RUN).capitalize()}: {NOT_RUN}"
