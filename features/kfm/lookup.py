"""Which entries of the catalogue explain an error message. Pure."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from watchline.events.errors import UsageError
from watchline.features.kfm.blocks import is_blank, is_placeholder
from watchline.features.kfm.matcher import SymptomMatcher
from watchline.system.typed_files import composed
from watchline.text.escaping import without_escapes
from watchline.text.headings import cut
from watchline.text.masking import tokens_masked
from watchline.text.patterns import GIVEN_UP, compiled

Entry = Mapping[str, str]
Row = dict[str, Any]

LONGEST = 32_000_000
TOO_LONG = f"the text is over {LONGEST // 1_000_000} MB; give the part with the error, as `tail -n 5000` does"
SEVERITIES = ("low", "medium", "high")

_SECONDS, _CHARACTERS_A_SECOND = 1, 10_000_000
_SHOWN_FIELDS = ("id", "severity", "diagnosis", "remedy", "symptom", "root_cause", "fix", "pattern")
_QUOTED_CHARS = 200
_SIMILAR_SHOWN, _LINES_AT_EACH_END, _LINE_CHARS = 3, 100, 1000


def entry_pattern(pattern: str) -> Any:
    """Compile an entry's pattern so that `^` and `$` match at each line. Raise ValueError if it is unusable."""
    if is_blank(pattern) or is_placeholder(pattern):
        raise ValueError("not written yet")
    compiled(pattern, ignore_case=False)  # Compile it as written first, so that an error has the right offset.
    expression = compiled(f"(?m){pattern}", ignore_case=False)
    try:
        if expression.search("", timeout=_SECONDS):
            raise ValueError("one that fits an empty text; require some words of the error message")
    except GIVEN_UP:
        raise ValueError("too slow to search; make it simpler") from None
    return expression


def look_up(entries: Sequence[Entry], written: str) -> Row:
    """Look a text up. `matches` are the entries whose pattern is found. `similar` is filled only if there are none."""
    if len(written) > LONGEST:
        raise UsageError(TOO_LONG)
    text = composed(without_escapes(written.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")))
    if not text or text.isspace():
        raise UsageError("the text is empty; give an error message, and add 2>&1 to a command that you pipe in")
    seconds = _SECONDS + len(text) / _CHARACTERS_A_SECOND
    hits, untried = [], []
    for entry in entries:
        try:
            if found := entry_pattern(composed(entry.get("pattern", ""))).search(text, timeout=seconds):
                hits.append((entry, found))
        except ValueError as error:
            untried.append({"id": entry["id"], "problem": f"its pattern is {error}"})
        except GIVEN_UP:
            untried.append({"id": entry["id"], "problem": "its pattern took too long on this text; make it simpler"})
    hits.sort(key=lambda hit: _rank(hit[0], hit[1][0]), reverse=True)
    matches = [
        _row(entry, found[0] or _line_at(text, found.start()), text.count("\n", 0, found.start()) + 1)
        for entry, found in hits
    ]
    return {"matches": matches, "similar": [] if hits else _similar(entries, text), "untried": untried}


def _rank(entry: Entry, matched: str) -> tuple[int, int]:
    """A sort key: how much of the match the pattern spells out, so that `.*` earns nothing, and then the severity."""
    words, matched = set(re.findall(r"\w+", re.sub(r"\\.", " ", entry["pattern"].lower()))), matched.lower()
    severity = entry.get("severity", "").lower()
    spelled = sum(len(word) for word in words if word in matched)
    return spelled, SEVERITIES.index(severity) if severity in SEVERITIES else 1


def _similar(entries: Sequence[Entry], text: str) -> list[Row]:
    """The entries whose words are most like those of a line near the start or the end of the text.

    The error message usually stands there. Each line is compared alone, or a stack trace would outweigh the message.
    """
    lines = text.rstrip().split("\n")
    numbers = range(len(lines))
    # A short message shares little with a whole entry, so the symptom and the diagnosis are compared alone too.
    parts = [{"id": one["id"], key: one[key]} for one in entries for key in ("symptom", "diagnosis") if key in one]
    matcher = SymptomMatcher([*entries, *parts])
    best: dict[str, tuple[float, int]] = {}
    for number in sorted({*numbers[:_LINES_AT_EACH_END], *numbers[-_LINES_AT_EACH_END:]}):
        for kfm_id, confidence in matcher.matches(lines[number][:_LINE_CHARS]):
            best[kfm_id] = max(best.get(kfm_id, (0, 0)), (confidence, number))
    rows = [
        _row(entry, lines[best[entry["id"]][1]], best[entry["id"]][1] + 1)
        | {"similarity": round(best[entry["id"]][0], 2)}
        for entry in entries
        if entry["id"] in best
    ]
    return sorted(rows, key=lambda row: -row["similarity"])[:_SIMILAR_SHOWN]


def _line_at(text: str, start: int) -> str:
    return text[text.rfind("\n", 0, start) + 1 : start + _LINE_CHARS].partition("\n")[0]


def _row(entry: Entry, matched: str, line: int) -> Row:
    shown = {key: None if is_placeholder(value := entry.get(key, "")) else value or None for key in _SHOWN_FIELDS}
    quoted = cut(" ".join(tokens_masked(matched[: 10 * _QUOTED_CHARS]).split()), _QUOTED_CHARS)
    return shown | {"matched": quoted, "line": line}
