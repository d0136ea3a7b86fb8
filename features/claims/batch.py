"""Reads a file of claims: one JSON object, a list of objects, or one after another as in JSON Lines."""

import json
import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import orjson
from pydantic import ValidationError

from watchline.events.errors import suggest
from watchline.features.claims.events import ClaimSubmitted, ClaimType, Risk
from watchline.features.claims.projection import Claims
from watchline.features.claims.submission import Evidence, Submission, differences
from watchline.projections.read_model import ReadModel
from watchline.system.typed_files import problem_in_words

_DEEPEST = 20
_MOST_BYTES = 1_000_000
_SPACE, _BETWEEN = re.compile(r"\s*"), re.compile(r"[\s,]*")
_CHOICES = {"claim_type": get_args(ClaimType), "risk_level": get_args(Risk)}
_PATTERNS = {
    "id": "use a UUID, or up to 100 letters, digits and . - _ : @ /",
    "description": "it is blank; say what was done",
    "evidence": "give an http(s) address",
}


class ClaimBatch(NamedTuple):
    claims: list[tuple[int, ClaimSubmitted]]
    """Each claim with the line on which it starts."""
    problems: list[tuple[int, str]]


class _Object(dict[str, Any]):
    """A JSON object that remembers a repeated key. A plain dict would silently keep the last value."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        keys = sorted(key for key, _ in pairs) if len(pairs) > len(self) else []
        self.repeated = next((key for key, after in pairwise(keys) if key == after), None)


_DECODER = json.JSONDecoder(object_pairs_hook=_Object)


def read_batch(text: str, repo: str) -> ClaimBatch:
    batch = ClaimBatch([], [])
    for line, value in _values(text, batch.problems):
        try:
            _check_values(value, 0)
            if not isinstance(value, dict):
                raise ValueError("a claim is a JSON object; write it in { }")
            if len(orjson.dumps(value)) > _MOST_BYTES:
                raise ValueError("the claim is over 1 MB; put long output in a file, and name it in artifact_paths")
            batch.claims.append((line, Submission.model_validate(value).event(repo)))
        except ValidationError as error:
            batch.problems.append((line, _explained(error)))
        except ValueError as error:
            batch.problems.append((line, str(error)))
    return batch


def _values(text: str, problems: list[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value with its line number. After a bad value, resume at the next line that starts with `{`."""
    at, counted, line = _after(_SPACE, text, 0), 0, 1
    while at < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, end = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            end = len(text) if text[at] == "[" or (found := text.find("\n{", at)) < 0 else found
            # The decoder notices a truncated line only on the next line, so move the error back.
            stopped = min(getattr(error, "pos", at), at + len(text[at:end].rstrip()))
            problems.append((line + text.count("\n", at, stopped), _unreadable(error, text[at:end])))
        else:
            yield from _members(text, at, line, value) if isinstance(value, list) else [(line, value)]
        at = _after(_SPACE, text, end)


def _members(text: str, start: int, line: int, members: list[Any]) -> Iterator[tuple[int, Any]]:
    at = start + 1
    for member in members:
        at = _after(_BETWEEN, text, at)
        line, start = line + text.count("\n", start, at), at
        yield line, member
        at = _DECODER.raw_decode(text, at)[1]


def _after(skipped: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := skipped.match(text, at)) else at


def _unreadable(error: Exception, written: str) -> str:
    fix = "write one JSON object for each claim"
    if written.startswith(("```", "~~~")) or re.search(r"\n(```|~~~)", written):
        fix = "delete the Markdown fence"
    elif re.search("[“”\u00a0]", written):
        fix = "replace its curly quotes or no-break spaces with plain ones"
    return f"not valid JSON ({getattr(error, 'msg', 'it is too deep or too long')}); {fix}"


def _check_values(value: object, depth: int) -> None:
    """Refuse values that Python can parse but the log could not store unchanged."""
    if depth > _DEEPEST:
        raise ValueError(f"it is nested more than {_DEEPEST} deep; flatten it")
    if isinstance(value, _Object) and value.repeated is not None:
        raise ValueError(f'"{value.repeated}" is given twice; keep one')
    if isinstance(value, dict | list):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_values(member, depth + 1)
    elif isinstance(value, int | float) and not (abs(value) < 2**63 and math.isfinite(value)):
        raise ValueError("it has a number that is too large, or is NaN; write that in quotes")
    elif isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise ValueError("it has half of a \\u surrogate pair; remove that")


def _explained(error: ValidationError) -> str:
    # A mistyped key also makes the right one missing, and the typo is the better clue.
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = first["loc"] if first["loc"][:1] == ("evidence",) else first["loc"][:1]
    key = ".".join(map(str, place))
    if first["type"] == "extra_forbidden":
        known = (Evidence if len(place) > 1 else Submission).model_fields
        elsewhere = ' Other evidence goes in "evidence_refs".' if len(place) > 1 else ""
        return f'unknown key "{key}"; {suggest(str(place[-1]), known)}{elsewhere}'
    if first["type"] == "missing":
        return f'"{key}" is missing; add it'
    if choices := _CHOICES.get(key):
        fix = suggest(str(first["input"]), [one.lower() for one in choices])
        close = next((one for one in choices if f'"{one.lower()}"' in fix), None)
        return f'there is no {key} "{first["input"]}"; ' + (
            f'did you mean "{close}"?' if close else f"use one of: {', '.join(choices)}"
        )
    if first["type"] == "string_pattern_mismatch":
        return f"{key}: {_PATTERNS[str(place[0]).removeprefix('claim_')]}"
    problem = problem_in_words(first["msg"])
    return f"{key}: {re.sub(r'valid dictionary.*', 'JSON object', problem)}".removeprefix(": ")


def admit(batch: ClaimBatch, state: ReadModel) -> tuple[list[ClaimSubmitted], list[tuple[int, str]]]:
    """Return the claims that are not in the log yet, and an error for each line that reuses another claim's id."""
    new: dict[str, tuple[int, ClaimSubmitted]] = {}
    conflicts = []
    for line, claim in batch.claims:
        if recorded := Claims(state.log).get(claim.claim_id):
            where, earlier = "recorded", recorded.claim
        else:
            first, earlier = new.setdefault(claim.claim_id, (line, claim))
            where = f"on line {first}"
        if differing := ", ".join(differences(claim, earlier)):
            conflicts.append(
                (line, f"claim {claim.claim_id} is already {where} with another {differing}; give this one a new id")
            )
    return [claim for _, claim in new.values()], conflicts
