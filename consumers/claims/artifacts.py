"""The artifacts that a claim names, with the hashes and counts that it gives for them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from watchline.consumers.claims import logs
from watchline.consumers.claims.cited import Cited, Place, row, unchecked
from watchline.consumers.claims.folder import UncheckableError
from watchline.consumers.claims.junit import Tally, read_report, total
from watchline.events.claims import ClaimType, Finding, Reference
from watchline.events.typed_files import encoding_of

_READ_AT_MOST = 20_000_000
_HASHED_AT_MOST = 2_000_000_000
_TEST_HASH, _BUILD_HASH = "test_output_hash", "build_log_hash"
_TESTS: dict[ClaimType, logs.Outcome] = {
    "TEST_PASSED": "success",
    "INTEGRATION_VERIFIED": "success",
    "TEST_FAILED": "failure",
}
_BUILDS: dict[ClaimType, logs.Outcome] = {"BUILD_SUCCEEDED": "success", "BUILD_FAILED": "failure"}
_CLAIMED = _TESTS | _BUILDS


class _Artifact(NamedTuple):
    typed: str
    digest: str
    text: str
    tally: Tally | None
    problem: str


def decoded(data: bytes) -> str | None:
    """None for what is not text. PowerShell saves a command's output as UTF-16."""
    encoding = encoding_of(data)
    text = data.decode("utf-8" if encoding == "cp1252" else encoding, "replace").removeprefix("\ufeff")
    return None if "\0" in text else text


def artifact_rows(cited: Cited, place: Place) -> Iterator[Reference]:
    named, artifacts = cited.texts("artifact_paths"), []
    for typed in named:
        try:
            artifacts.append(_read(typed, place))
        except UncheckableError as error:
            yield unchecked("artifact", typed, error)
    hashes = {key: cited.texts(key) for key in (_TEST_HASH, _BUILD_HASH)}
    digests = {key: {_digest(typed) for typed in given} for key, given in hashes.items()}
    reports = [one.tally for one in artifacts if one.tally]
    tally = total(reports) if reports and not any(one.problem for one in artifacts) else None
    whole = tally if len(artifacts) == len(named) else None
    for one in artifacts:
        if one.problem:
            yield row("artifact", one.typed, "unchecked", one.problem)
        elif one.tally:
            yield row("report", one.typed, _report_finding(cited.type, one.tally, whole), f"JUnit: {one.tally}")
        else:
            hashed = one.digest in digests[_TEST_HASH if cited.type in _TESTS else _BUILD_HASH]
            yield row(
                "artifact", one.typed, *_log_finding(cited.type, one.text, hashed=hashed, has_report=bool(reports))
            )
    spare = [one for one in artifacts if not any(one.digest in given for given in digests.values())]
    for key, given in hashes.items():
        # A JUnit report is no build log, so it cannot be what a build's hash was meant for.
        meant = [one for one in spare if key == _TEST_HASH or not one.tally] if len(artifacts) == len(named) else []
        yield from (_hash_row(key, typed, artifacts, meant) for typed in given)
    for key, finding in (("test_count", _test_count), ("error_count", _error_count)):
        try:
            if (count := cited.count(key)) is not None:
                yield row(key, count, *finding(cited.type, count, whole, artifacts), None)
        except UncheckableError as error:
            yield unchecked(key, cited.value(key), error)
    for text in cited.texts("command_outputs", "verification_summaries"):
        doubt = _CLAIMED.get(cited.type) == "success" and logs.mentions_failure(text)
        notes = "it mentions a failure" if doubt else "the claimant's word"
        yield row("output", text, "unchecked" if doubt else "noted", notes, None)


def _read(typed: str, place: Place) -> _Artifact:
    with place.folder.open(typed) as file:
        if (size := file.seek(0, 2)) > _HASHED_AT_MOST:
            raise UncheckableError(f"it is over {_HASHED_AT_MOST // 10**9} GB, and was not read", True)
        file.seek(0)
        digest = hashlib.sha256(data := file.read(_READ_AT_MOST))
        while file.tell() < size and (more := file.read(1 << 20)):
            digest.update(more)
    text, tally, problem = decoded(data) or "", None, ""
    if text and size > _READ_AT_MOST:
        problem = f"it is over {_READ_AT_MOST // 10**6} MB, so only its hash was taken"
    else:
        try:
            tally = read_report(text)
        except UncheckableError as error:
            problem = str(error)
    return _Artifact(typed, digest.hexdigest(), text, tally, problem)


def _report_finding(kind: ClaimType, tally: Tally, whole: Tally | None) -> Finding:
    """`whole` is the sum of all the reports, if all could be read."""
    if _TESTS.get(kind) == "success":
        return "contradicts" if tally.broken else "supports" if tally.passed else "noted"
    if kind == "TEST_FAILED":
        return "supports" if tally.broken else "contradicts" if whole and whole.passed and not whole.broken else "noted"
    return "unchecked" if tally.broken and kind == "BUILD_SUCCEEDED" else "noted"


def _log_finding(kind: ClaimType, text: str, *, hashed: bool, has_report: bool) -> tuple[Finding, str]:
    if not (claimed := _CLAIMED.get(kind)):
        return "noted", "it exists"
    outcome = (logs.outcome_of_tests if kind in _TESTS else logs.outcome_of_build)(text)
    if outcome == claimed and hashed:
        return "supports", f"it has the claimed hash, and reports {outcome}"
    if outcome == claimed:
        return "noted", f"it seems to report {outcome}, but the claim has no hash for it"
    if outcome != "unclear":
        return "unchecked", f"it seems to report {outcome}"
    settled = has_report and kind in _TESTS
    doubt = not settled and (hashed or (claimed == "success" and logs.mentions_failure(text)))
    return "unchecked" if doubt else "noted", "it is no JUnit report, and states no clear outcome"


def _digest(typed: str) -> str | None:
    found = re.fullmatch(r"(?:sha-?256:)?([0-9a-f]{64})", typed.strip().lower())
    return found and found[1]


def _hash_row(key: str, typed: str, artifacts: Sequence[_Artifact], meant: Sequence[_Artifact]) -> Reference:
    if not (digest := _digest(typed)):
        return unchecked(key, typed, UncheckableError("it is not sha256: and 64 hex digits"))
    if same := next((one for one in artifacts if one.digest == digest), None):
        return row(key, typed, "noted", f"it is that of {same.typed}")
    if meant:
        return row(
            key, typed, "contradicts", f"it differs from that of {meant[0].typed}, sha256:{meant[0].digest}", False
        )
    return row(key, typed, "unchecked", "no artifact was read to compare it with; name one in artifact_paths", None)


def _test_count(
    kind: ClaimType, count: int, tally: Tally | None, artifacts: Sequence[_Artifact]
) -> tuple[Finding, str]:
    if kind not in _TESTS:
        return "noted", "the claimant's word"
    if tally:
        # People count with or without the skipped tests, and for a failure may count only those that failed.
        failing = (tally.broken,) if kind == "TEST_FAILED" else ()
        agrees = count in (tally.tests, tally.tests - tally.skipped, *failing)
        if not agrees and count == tally.declared:
            return "unchecked", f"the report declares that many tests, but lists {tally.tests}"
        return "noted" if agrees else "contradicts", f"the report has {tally.tests} tests"
    if count and any(count in logs.counts_of_tests(one.text) for one in artifacts):
        return "noted", "the output has that count"
    return "unchecked", "no report or output shows that count"


def _error_count(kind: ClaimType, count: int, tally: Tally | None, _: Sequence[_Artifact]) -> tuple[Finding, str]:
    if count and _CLAIMED.get(kind) == "success":
        return "contradicts", f"a {kind} claim cannot have errors"
    if kind == "TEST_FAILED" and tally:
        agrees = count in (tally.errors, tally.broken) or (count and count == tally.failures)
        return (
            "noted" if agrees else "contradicts",
            f"the report has {tally.failures} failures and {tally.errors} errors",
        )
    if kind == "BUILD_FAILED" and not count:
        return "unchecked", "the build is said to have failed with no errors"
    return "noted", "the claimant's word"
