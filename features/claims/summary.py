"""Formats a branch's claims as Markdown for a pull request."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from watchline.features.claims.record import ClaimRecord
from watchline.text.escaping import one_line
from watchline.text.headings import clipped
from watchline.text.plurals import counted

MOST_BYTES = 60_000
"""The size limit of a summary. A comment on GitHub holds at most 65,536 characters."""
_ROWS_SHOWN = 12

Result = Literal["failed", "to review", "passed", "not checked"]
_SECTIONS: dict[Result, str] = {
    "failed": "",
    "to review": "A rule found a doubt or a risky subject, and left the verdict to a reviewer.",
    "passed": "Only what is listed under each was checked. That does not show that the code is right.",
    "not checked": "No rule could hold these messages against their diffs.",
}


def result_of(record: ClaimRecord) -> Result:
    """The claim's section of the summary. A report with no passing run fails, and so does an unreadable commit."""
    if record.passes_gate:
        return "passed"
    rows = record.policy.evidence_checked if record.policy else ()
    is_unread = any(one.kind in ("commit", "evidence") and one.finding == "unchecked" for one in rows)
    is_refuted = record.status == "FAIL" or (record.policy and record.policy.verdict == "FAIL")
    if is_refuted or is_unread or record.claim.claim_type == "TEST_PASSED":
        return "failed"
    is_silent = record.policy and record.policy.rule_name == "unsupported" and not record.review
    return "not checked" if is_silent else "to review"


def summary_of(revisions: str, records: Sequence[ClaimRecord]) -> str:
    """The Markdown summary. Failures come first, so that they are the last to be cut when it is too long."""
    counts = Counter(map(result_of, records))
    totals = ", ".join(f"{counts[result]:,} {result}" for result in _SECTIONS if counts[result] or result == "failed")
    text = f"## Claims in {_code(revisions)}: {totals}\n"
    if merges := sum(map(_is_plain_merge, records)):
        text += f"\nThe passes include {counted(merges, 'merge')}. A merge passes if it adds no line of its own.\n"
    if not any(one.claim.claim_type == "TEST_PASSED" for one in records):
        text += "\nNo test report was given.\n"
    size, shown = len(text.encode()), 0
    for result, about in _SECTIONS.items():
        heading = f"\n### {result.capitalize()}\n\n" + (f"{about}\n\n" if about else "")
        for record in (one for one in records if result_of(one) == result):
            entry, heading = heading + "\n  - ".join(_lines(record)) + "\n", ""
            if (size := size + len(entry.encode())) > MOST_BYTES:
                return f"{text}\nAnother {len(records) - shown:,} did not fit here. `--json` lists them all.\n"
            text, shown = text + entry, shown + 1
    return text


def _is_plain_merge(record: ClaimRecord) -> bool:
    rows = record.policy.evidence_checked if record.policy else ()
    return record.passes_gate and any((one.kind, one.finding) == ("merge", "supports") for one in rows)


def _lines(record: ClaimRecord) -> Iterator[str]:
    subject = record.claim.description.partition("\n")[0]
    yield f"- {_code(record.id[:8])} {_code(subject)}"
    if review := record.review:
        whose = "its own author" if review.trust_level == "self_review" else _code(review.watcher_agent)
        yield f"{review.verdict} from {whose}: {_code(review.reasoning)}"
    if not (policy := record.policy):
        return
    if policy.rule_name == "high_risk" and not review:
        yield _text(policy.reason.partition(", so its risk is HIGH")[0])
    rows = [one for one in policy.evidence_checked if one.finding != "noted" or one.kind in ("test", "report")]
    rows.sort(key=lambda one: one.finding != "contradicts")
    for one in rows[:_ROWS_SHOWN]:
        yield (f"{_code(one.reference)}: " if one.reference else "") + _text(one.notes)
    if rows[_ROWS_SHOWN:]:
        yield f"and {len(rows) - _ROWS_SHOWN} more"


def _code(text: str) -> str:
    """Put text in a code span, which disables markup, links and mentions. `##[`, a CI command, is broken up."""
    text = re.sub(r"##(?=\w*\[)", "## ", one_line(text).replace("`", "'")).strip()
    return f"`{clipped(text, 200)}`" if text else "(blank)"


def _text(text: str) -> str:
    """Leave a note as prose if it has only harmless characters. Otherwise, as with a path, put it in a code span."""
    return text if re.fullmatch(r"""[A-Za-z](?:[A-Za-z0-9 ,;'"()]|: )*""", text) else _code(text)
